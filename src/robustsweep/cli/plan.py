"""`robustsweep plan`: the trials done and to do, why each is due, and what the run will cost."""

import argparse
from datetime import timedelta

from robustsweep.sweep.jobs.repeatability import unrepeatable_warning
from robustsweep.sweep.plan.reasons import reasons_due
from robustsweep.sweep.plan.stages import plan_stages
from robustsweep.sweep.plan.trials import TrialPlan
from robustsweep.sweep.store.job_specs import SearchSpec
from robustsweep.sweep.study.limits import spell_bytes
from robustsweep.sweep.study.sweep import load_sweep


def run(arguments: argparse.Namespace) -> None:
    plan = TrialPlan(load_sweep(arguments.configfile))
    stages = plan_stages(plan)
    studies = plan.sweep.studies
    width = max(len(scheme.variant.label) for study in studies for scheme in study.schemes) + 2
    for study in studies:
        print(f"{study.name}\n  {'scheme':<{width + 4}}{'done':>10}{'to do':>10}  why")
        for scheme in study.schemes:
            reasons = reasons_due(plan, study, scheme)
            done = study.trials // len(study.schemes) - reasons.total()
            why = "; ".join(f"{reason} ({count:,})" for reason, count in reasons.most_common())
            print(f"  {scheme.variant.label:<{width + 4}}{done:>10,}{reasons.total():>10,}  {why}".rstrip())
        searched = [
            plan.searches.of(one, cell) for one in study.schemes for cell in study.cells if cell.search
        ]
        if searched:
            waiting = sum(search.winner is None for search in searched)
            print(f"  {'searches':<{width + 4}}{len(searched) - waiting:>10,}{waiting:>10,}")
        if due := [rule for rule in ("aggregate", "judge", "plot") if stages[f"{rule}/{study.name}"].due]:
            print(f"  then: {', '.join(due)}")
        for note in study.notes:
            print(f"  note: {note}")
        for scheme in study.schemes:
            if not plan.finished[scheme.key].is_repeatable:
                print(f"  {unrepeatable_warning(scheme.variant.label)}")

    jobs = [job for job in (plan.jobs | stages).values() if job.due]
    to_do = sum(len(seeds) for missing in plan.missing.values() for seeds in missing.values())
    print(f"\nTo do: {to_do:,} trials in {len(jobs):,} jobs. A trial that studies share is counted once.")
    if searches := [job.order for job in jobs if isinstance(job.order, SearchSpec)]:
        fits = sum(order.space.fits for order in searches)
        print(f"Of those jobs, {len(searches):,} are searches, with up to {fits:,} fits in all.")
    if jobs:
        print(f"Estimated CPU time: {timedelta(seconds=round(sum(job.seconds + 1 for job in jobs)))}")
        print(f"Estimated memory:   {spell_bytes(max(job.memory for job in jobs))} for the largest job")
        print(f"Estimated disk:     {spell_bytes(sum(job.disk for job in jobs))} more")
    store = plan.sweep.store
    files = {"aggregate": "cube.nc", "judge": "verdicts.csv"}
    outputs = {f"{rule}/{study.name}": f"{study.name}/{files[rule]}" for study in studies for rule in files}
    outputs["report"] = "report.html"
    if stale := [
        name for job, name in outputs.items() if stages[job].due and (store.results / name).exists()
    ]:
        print(f"\n{store.results}/ is out of date. Until the next run ends, do not quote {', '.join(stale)}.")
