"""`robustsweep plan`: the trials done and to do, why each is due, and what the run will cost."""

import argparse
from datetime import timedelta

from tabulate import tabulate

from robustsweep.cube.added import History, times
from robustsweep.report.labels import counted
from robustsweep.sweep.plan.backlog import Backlog
from robustsweep.sweep.plan.blocks import JobSizing
from robustsweep.sweep.plan.costs import Costs
from robustsweep.sweep.plan.extension import Extension
from robustsweep.sweep.plan.job import Jobs
from robustsweep.sweep.plan.reasons import reason_pending, reasons_due
from robustsweep.sweep.plan.replays import plan_replays
from robustsweep.sweep.plan.rounds import plan_rest
from robustsweep.sweep.store.job_specs import ReplaySpec, SearchSpec
from robustsweep.sweep.study.limits import format_bytes
from robustsweep.sweep.study.study import Study
from robustsweep.sweep.study.sweep import load_sweep

_START_SECONDS = 0.3  # of a job
_STAGE_FILES = {"aggregate": "cube.nc", "judge": "verdicts.csv"}


def run(arguments: argparse.Namespace) -> None:
    sweep = load_sweep(arguments.configfile)
    extension = Extension(sweep)
    backlog = extension.backlog(sweep)
    planned = plan_replays(backlog, Costs(backlog), JobSizing(), 0) | plan_rest(backlog, JobSizing())
    for study in sweep.all_studies:
        if isinstance(study, Study):
            _print_schemes(backlog, study)
        else:
            print(f"{study.name}\n  {counted(study.trials, 'trial')} from {study.config['trials']['path']}")
        if stages := [rule for rule in ("aggregate", "judge", "plot") if planned[f"{rule}/{study.name}"].due]:
            print(f"  then: {', '.join(stages)}")
        for note in study.notes:
            print(f"  note: {note}")
        if isinstance(study, Study) and study.config.until_decided:
            _print_rounds(backlog, study, is_finished=extension.has_finished(study))
    _print_costs(backlog, planned)
    outputs = {
        f"{rule}/{each.name}": f"{each.name}/{file}"
        for each in sweep.all_studies
        for rule, file in _STAGE_FILES.items()
    }
    outputs["report"] = "report.html"
    results = sweep.store.results
    if stale := [name for job, name in outputs.items() if planned[job].due and (results / name).exists()]:
        print(f"\n{results}/ is out of date. Until the next run ends, do not quote {', '.join(stale)}.")


def _print_schemes(backlog: Backlog, study: Study) -> None:
    rows = []
    for scheme in study.schemes:
        own = backlog.schemes[scheme.key]
        reasons = reasons_due(backlog.sweep.store, study, own)
        causes = [
            *(f"{reason} ({count:,})" for reason, count in reasons.most_common()),
            reason_pending(study, own),
        ]
        done = len(study.cells_of(scheme)) * len(study.seeds) - reasons.total()
        delta = f" at δ = {scheme.variant.passed['delta']:g}" if scheme.variant.is_given_delta else ""
        rows.append(
            [
                scheme.variant.label + delta,
                f"{done:,}",
                f"{reasons.total():,}",
                "; ".join(filter(None, causes)),
            ]
        )
    searched = [backlog.searches.of(*pair) for pair in study.searched]
    if due := [search for search in searched if search.winner is None]:
        resumed = sum(bool(search.earlier) for search in due)
        why = [f"{resumed:,} go on from stored fits, if those reproduce"] if resumed else []
        rows.append(["searches", f"{len(searched) - len(due):,}", f"{len(due):,}", *why])
    elif searched:
        rows.append(["searches", f"{len(searched):,}", "0"])
    table = tabulate(
        rows,
        ["scheme", "done", "to do", "why"],
        "plain",
        disable_numparse=True,
        colalign=("left", "right", "right"),
    )
    print(study.name, *(f"  {line}".rstrip() for line in table.splitlines()), sep="\n")


def _print_rounds(backlog: Backlog, study: Study, *, is_finished: bool) -> None:
    """Say how far a study has extended itself, and the most that the rest of its budget can cost."""
    added, budget = backlog.sweep.additions.get(study.name), study.config.until_decided.budget
    history = added.history if added else History()
    spent = history.work
    if history.steps:
        rounds, trials = counted(history.rounds, "round"), history.trials
        print(f"  until decided: {rounds} added {trials:,} trials, {times(spent)} times the grid's work")
    if is_finished:
        print("  until decided: no further round")
        return
    costs = Costs(backlog)
    seconds = len(study.seeds) * sum(
        costs.scored_trial(scheme, cell) for scheme in study.schemes for cell in study.cells_of(scheme)
    )
    seconds += sum(
        costs.trial(scheme, cell) * cell.search.request.space.fits
        for scheme, cell in study.searched
        if cell.search
    )
    print(
        f"  until decided: further rounds may add at most {times(budget - spent)} times the grid's work, "
        f"about {timedelta(seconds=round((budget - spent) * seconds))} of CPU time"
    )


def _print_costs(backlog: Backlog, planned: Jobs) -> None:
    jobs = [job for job in planned.values() if job.due]
    to_do = sum(len(seeds) for own in backlog.schemes.values() for seeds in own.missing.values())
    due = f"{counted(to_do, 'trial')} in {counted(len(jobs), 'job')}"
    print(f"\nTo do: {due}. A trial that studies share is counted once.")
    if pending := sum(len(seeds) for own in backlog.schemes.values() for seeds in own.pending.values()):
        replayed = sum(job.trials for job in jobs if isinstance(job.spec, ReplaySpec))
        sample = "a sample" if any(own.earlier for own in backlog.schemes.values()) else f"{replayed:,}"
        print(
            f"First {sample} of {pending:,} stored trials will be replayed. "
            "If one differs, its scheme runs again."
        )
    if searches := [job.spec for job in jobs if isinstance(job.spec, SearchSpec)]:
        fits = sum(task.space.fits for spec in searches for task in spec.searches.values())
        print(f"Of those jobs, {len(searches):,} are searches, with up to {fits:,} fits in all.")
    if jobs:
        seconds = round(sum(job.seconds + _START_SECONDS for job in jobs))
        print(f"Estimated CPU time: {timedelta(seconds=seconds)}")
        print(f"Estimated memory:   {format_bytes(max(job.memory for job in jobs))} for the largest job")
        print(f"Estimated disk:     {format_bytes(sum(job.disk for job in jobs))} more")
