"""Plans a run in rounds. Early ones check stored results or extend studies, and the last makes the report."""

import sys
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from robustsweep.core.errors import UserError
from robustsweep.sweep.plan.backlog import Backlog
from robustsweep.sweep.plan.blocks import JobSizing
from robustsweep.sweep.plan.costs import Costs
from robustsweep.sweep.plan.extension import Extension
from robustsweep.sweep.plan.job import Job, Jobs
from robustsweep.sweep.plan.record import config_record
from robustsweep.sweep.plan.replays import plan_replays
from robustsweep.sweep.plan.stages import StagePlan
from robustsweep.sweep.plan.timing import measure_costs
from robustsweep.sweep.plan.trials import TrialPlan, plan_searches
from robustsweep.sweep.store import saved_plan
from robustsweep.sweep.store.config_records import require_no_clash, save_record
from robustsweep.sweep.store.events import Event, announce
from robustsweep.sweep.store.foreign_files import require_no_foreign_files
from robustsweep.sweep.store.job_specs import BlockSpec, StageSpec
from robustsweep.sweep.store.lock import lock_results
from robustsweep.sweep.store.page_notice import mark_page_out_of_date
from robustsweep.sweep.store.saved_plan import JobOutline, Outline, RunSettings
from robustsweep.sweep.store.writing import replacing, write_json
from robustsweep.sweep.study.sweep import Sweep

_MOST_IDLE_ROUNDS = 20


def plan_checks(backlog: Backlog, sizing: JobSizing, round: int = 0) -> Jobs:
    """Plan the jobs whose outcome decides what else is due."""
    costs = Costs(backlog)
    searches = plan_searches(backlog, costs) if backlog.searches_come_first else {}
    return searches | plan_replays(backlog, costs, sizing, round)


def plan_rest(backlog: Backlog, sizing: JobSizing, *, stop_early: bool = False) -> Jobs:
    """Plan the missing trials and the stages, as if each pending check had agreed."""
    trials = TrialPlan(backlog, Costs(backlog), sizing, stop_early=stop_early)
    return trials.jobs | StagePlan(backlog, trials.runs).jobs


class Rounds:
    """One run of a sweep. Call `begin`, and then `plan_next` for each round until one is the last."""

    def __init__(self, sweep: Sweep, sizing: JobSizing, *, stop_early: bool = False) -> None:
        self.sweep, self._sizing, self._stop_early = sweep, sizing, stop_early
        self._extension, self._round, self._idle_rounds = Extension(sweep), 0, 0
        self._record = config_record(replace(sweep, additions=self._extension.of_last_run))
        self.news: list[str] = []  # why the present round adds trials
        require_no_clash(sweep.store, self._record)
        require_no_foreign_files(sweep.store, self._record)

    def preview(self) -> Outline:
        """Plan without writing anything."""
        backlog = self._extension.backlog(self.sweep)
        return self._outline(plan_rest(backlog, self._sizing), is_last=True)

    def begin(self) -> ExitStack:
        """Take the lock and prepare the store. Closing what is returned ends the run."""
        sweep, store = self.sweep, self.sweep.store
        held = lock_results(store, enabled=sweep.config.lock)
        held.callback(saved_plan.discard, store)
        saved_plan.discard(store)
        store.events.unlink(missing_ok=True)
        save_record(store, self._record)
        save_tables(sweep)
        for key, shape in sweep.shapes.items():
            write_json(store.shape(key), shape)
        return held

    def plan_next(self) -> Outline:
        """Plan the next round, and save it for its jobs."""
        if self._round:
            self.sweep = replace(self.sweep, snapshot=self.sweep.snapshot.renewed())
        self._round += 1
        backlog = self._extension.backlog(self.sweep).with_earlier_trials_converted()
        self.news, self._extension.news = self._extension.news, []
        self._idle_rounds = 0 if self.news else self._idle_rounds + 1
        if self._idle_rounds > _MOST_IDLE_ROUNDS:
            raise UserError("files that the trials read keep changing. Run the command again when they rest.")
        measure_costs(backlog)
        jobs = plan_checks(backlog, self._sizing, self._round)
        is_last = not jobs and self._extension.is_finished
        # A scheme that fails in the cells that a study added is no reason to stop.
        stop_early = self._stop_early and not backlog.sweep.additions
        if is_last:
            jobs = plan_rest(backlog, self._sizing, stop_early=stop_early)
        elif not jobs:
            jobs = TrialPlan(backlog, Costs(backlog), self._sizing, stop_early=stop_early).jobs
        outline, store = self._outline(jobs, is_last=is_last), self.sweep.store
        if backlog.sweep.additions:
            save_record(store, backlog.record)
        if self._round == 1:
            for study in self.sweep.all_studies:
                for note in study.notes:
                    print(f"{study.name}: {note}", file=sys.stderr)
        if not is_last or jobs["report"].due:
            mark_page_out_of_date(store)
        saved_plan.save(run_settings(self.sweep), outline, [job.spec for job in jobs.values()])
        announce(store, Event("planned", str(self._round), text="\n".join(self.news)))
        return outline

    def _outline(self, jobs: Jobs, *, is_last: bool) -> Outline:
        makers = {job.spec.output: name for name, job in jobs.items() if isinstance(job.spec, BlockSpec)}

        def described(job: Job) -> JobOutline:
            spec = job.spec
            found = JobOutline(
                spec.awaited,
                [makers[path] for path in spec.awaited],
                job.summary,
                job.seconds,
                job.memory,
                job.due,
                job.trials,
            )
            if isinstance(spec, StageSpec):
                earlier = [name for name in spec.after if jobs[name].due]
                return found._replace(waits_for=found.waits_for + earlier, key=spec.key, receipt=spec.receipt)
            return found._replace(output=spec.output if isinstance(spec, BlockSpec) else None)

        return Outline(
            run=self.sweep.snapshot.run,
            round=self._round,
            is_last=is_last,
            studies=[study.name for study in self.sweep.all_studies],
            timeout=self.sweep.config.trial_timeout,
            jobs={name: described(job) for name, job in jobs.items()},
            config=self._record.name,
        )


def run_settings(sweep: Sweep, **more: Any) -> RunSettings:
    return RunSettings(
        store=sweep.store,
        run=sweep.snapshot.run,
        timeout=sweep.config.trial_timeout,
        memory=sweep.memory,
        search_path=list(map(str, sys.path)),
        sources=sweep.codebase.sources.read,
        environment=sweep.snapshot.environment,
        **more,
    )


def save_tables(sweep: Sweep) -> None:
    for study in sweep.studies:
        key = study.cells[0].recipe.table
        if key and study.table is not None:
            with replacing(sweep.store.table(key)) as partial, partial.open("wb") as file:
                np.save(file, study.table)
