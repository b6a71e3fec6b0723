"""`robustsweep run`: the sweep behind one progress bar. A short one runs here, and any other in Snakemake."""

import argparse
import os
import signal
import sys
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from robustsweep.cli import through_snakemake
from robustsweep.cli.progress import Progress
from robustsweep.core.errors import UserError
from robustsweep.sweep.jobs.finish import close
from robustsweep.sweep.plan.blocks import JobSizing
from robustsweep.sweep.processes.settings import collect_garbage_seldom, reuse_freed_memory
from robustsweep.sweep.processes.supervise import Stopped, Supervisor
from robustsweep.sweep.schedulers.fork import preload, run_jobs
from robustsweep.sweep.store.lock import lock_results
from robustsweep.sweep.store.paths import Store

# Of trials. Past this, Snakemake's start and its seconds for each job no longer matter.
_MOST_DIRECT_SECONDS = 120
_SHORTEST_FORKED_JOB = 3.0
_PLANNING_TIMEOUT = 1e6
# Importing these changes nothing for other code, so all jobs may share one import.
_SHARED_PACKAGES = ("numpy", "scipy", "sklearn", "pandas", "robustsweep")


@dataclass(frozen=True)
class _SavedPlan:
    store: Store
    modules: list[str]  # that its trials will import


class _Planner:
    """Lives in a child process, since planning imports the user's modules. That process holds the lock."""

    def __init__(self, cores: int, *, stop_early: bool) -> None:
        self.sizing, self.stop_early = JobSizing(cores, _SHORTEST_FORKED_JOB), stop_early

    def __call__(self, configs: list[Path]) -> _SavedPlan | None:
        """None if so much is due that Snakemake should run it."""
        from robustsweep.sweep.plan.stages import plan_jobs
        from robustsweep.sweep.store.job_specs import BlockSpec
        from robustsweep.sweep.store.saved_plan import save_plan
        from robustsweep.sweep.study.sweep import load_sweep

        collect_garbage_seldom()
        try:
            sweep = load_sweep(configs)
            self.lock = lock_results(sweep.store, enabled=sweep.config.lock)
            jobs = plan_jobs(sweep, self.sizing, measure=True, stop_early=self.stop_early)
            blocks = [job for job in jobs.values() if isinstance(job.order, BlockSpec)]
            if sum(job.seconds for job in blocks) > _MOST_DIRECT_SECONDS:
                return None
            save_plan(sweep, jobs)
        except OSError as error:
            raise UserError(str(error)) from None
        loaded = [name for name, module in sys.modules.items() if getattr(module, "__spec__", None)]
        shared = [name for name in loaded if name.partition(".")[0] in _SHARED_PACKAGES]
        return _SavedPlan(sweep.store, shared if blocks else [])


def run(arguments: argparse.Namespace) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the jobs end too
    try:
        status = None
        if not arguments.snakemake_options and through_snakemake.is_plain_workflow():
            status = _run_here(arguments)
        sys.exit(through_snakemake.run(arguments) if status is None else status)
    except KeyboardInterrupt:
        print("\nStopped. Run the command again to go on from the finished jobs.", file=sys.stderr)
        sys.exit(130)


def _run_here(arguments: argparse.Namespace) -> int | None:
    reuse_freed_memory()
    preload(["robustsweep.sweep.plan.stages", "robustsweep.sweep.jobs.estimate", "scipy.special"])
    cores = arguments.cores or _usable_cores()
    planner = partial(_Planner, cores, stop_early=not arguments.keep_failing)
    with closing(Supervisor(planner, _PLANNING_TIMEOUT)) as supervisor:
        (plan,) = supervisor.run([arguments.configfile])
        if isinstance(plan, Stopped):
            raise UserError(f"importing the study's code {plan.message}.")
        if plan is None:
            return None
        preload(plan.modules)
        with closing(Progress(plan.store)) as progress:
            failed = run_jobs(plan.store, progress.jobs, cores, progress.update)
            for job in (job for job in failed if job not in progress.explained):
                log = plan.store.log(job)
                progress.show_failure(f"{job} failed. From {log}:\n{log.read_text(errors='replace')[-3000:]}")
        if failed:
            print(through_snakemake.UNFINISHED, file=sys.stderr)
            return 1
        progress.mention_printed_output()
        return close(plan.store)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
