"""Runs a sweep on this machine without Snakemake, which takes seconds to start.

The jobs and the store are the same, so either scheduler can continue the other's work. Each job is a fork of
this process, which must never import a user's module: its side effects would reach other schemes.
"""

import os
import signal
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from robustsweep.core.errors import UserError
from robustsweep.sweep.jobs import entry
from robustsweep.sweep.jobs.finish import finish
from robustsweep.sweep.plan.blocks import JobSizing
from robustsweep.sweep.plan.outdated import marking_page_if_refused
from robustsweep.sweep.plan.rounds import Rounds
from robustsweep.sweep.processes.settings import reuse_freed_memory
from robustsweep.sweep.processes.supervise import Plain, Stopped, Supervisor, kill_family, process_context
from robustsweep.sweep.schedulers.progress import UNFINISHED, Progress
from robustsweep.sweep.store import saved_plan
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.saved_plan import JobOutline, Outline
from robustsweep.sweep.study.sweep import load_sweep

# Past so many seconds of trials, the time that Snakemake takes to start, and for each stage, is negligible.
_MOST_SECONDS, _MORE_FOR_A_STAGE = 120, 10
_SHORTEST_JOB = 3.0
_NO_TIMEOUT = 1e6
_TICK_SECONDS = 0.2
# Importing these changes nothing for other code, so all jobs may share one import.
_SHARED_PACKAGES = ("numpy", "scipy", "sklearn", "pandas", "robustsweep")


@dataclass(frozen=True)
class _Round:
    store: Store
    outline: Outline
    modules: list[str]  # that its trials will import


class _Planner:
    """Plans in a child process, since planning imports the user's modules. That process holds the lock."""

    def __init__(self, configs: list[Path], cores: int, stop_early: bool) -> None:
        self._configs, self._sizing, self._stop_early = configs, JobSizing(cores, _SHORTEST_JOB), stop_early
        self._rounds: Rounds | None = None

    def __call__(self, _: None) -> _Round:
        try:
            if self._rounds is None:
                with marking_page_if_refused(self._configs):
                    sweep = load_sweep(self._configs)
                self._rounds = Rounds(sweep, self._sizing, stop_early=self._stop_early)
                self._lock = self._rounds.begin()
            outline = self._rounds.plan_next()
        except OSError as error:
            raise UserError(str(error)) from None
        loaded = [name for name, module in sys.modules.items() if getattr(module, "__spec__", None)]
        shared = [name for name in loaded if name.partition(".")[0] in _SHARED_PACKAGES]
        has_trials = any(job.output for job in outline.jobs.values())
        return _Round(self._rounds.sweep.store, outline, shared if has_trials else [])


def run_sweep(configs: list[Path], cores: int, *, stop_early: bool) -> int | None:
    """Return the exit status, or None if so much is due that Snakemake should run it."""
    reuse_freed_memory()
    with closing(Supervisor(Plain(partial(_Planner, configs, cores, stop_early)), _NO_TIMEOUT)) as planner:
        planned = _plan_next(planner)
        store = planned.store
        try:
            with closing(Progress(store)) as progress:
                while True:
                    jobs = planned.outline.jobs
                    if _is_long(jobs):
                        return None
                    progress.update()
                    _preload(planned.modules)
                    failed = run_jobs(store, jobs, cores, progress.update)
                    progress.explain(failed)
                    if failed or planned.outline.is_last:
                        break
                    planned = _plan_next(planner)
        finally:
            saved_plan.discard(store)
        if failed:
            print(UNFINISHED, file=sys.stderr)
            return 1
        progress.mention_printed_output()
        return finish(store)


def _is_long(jobs: Mapping[str, JobOutline]) -> bool:
    stages = sum(not job.output for job in jobs.values())
    return (
        sum(job.seconds for job in jobs.values() if job.output) > _MOST_SECONDS + _MORE_FOR_A_STAGE * stages
    )


def _plan_next(planner: Supervisor) -> _Round:
    (planned,) = planner.run([None])
    if isinstance(planned, Stopped):
        raise UserError(f"importing the study's code {planned.message}.")
    return planned


def _preload(modules: Iterable[str]) -> None:
    """Import once what the forks would each import."""
    if process_context().get_start_method() == "fork":
        for module in modules:
            import_module(module)
            if module == _module_of("plot"):
                import_module("robustsweep.report.warm_up").warm_up()


def run_jobs(
    store: Store, jobs: Mapping[str, JobOutline], cores: int, tick: Callable[[], None] = lambda: None
) -> list[str]:
    """Run the jobs that are due, and return those that failed. Jobs that need those never run."""
    waiting = {name: set(job.waits_for) for name, job in jobs.items() if job.due}
    running: dict[Any, tuple[str, Any]] = {}
    succeeded: set[str] = set()
    failed: list[str] = []
    try:
        while True:
            ready = [name for name, needed in waiting.items() if needed <= succeeded]
            idle = cores - len(running)
            for name in ready[:idle]:
                del waiting[name]
                _preload([_module_of(name)])
                process = process_context().Process(
                    target=_run_job, args=(store, name, max(idle // len(ready), 1))
                )
                process.start()
                running[process.sentinel] = name, process
            if not running:
                return failed
            if not any(jobs[name].output for name in waiting):  # while the last trials run
                _preload(map(_module_of, waiting))
            for sentinel in wait(list(running), _TICK_SECONDS):
                name, process = running.pop(sentinel)
                process.join()
                if process.exitcode:
                    failed.append(name)
                else:
                    succeeded.add(name)
            tick()
    finally:
        for _, process in running.values():
            kill_family(process.pid)
            process.join()


def _module_of(job: str) -> str:
    return f"robustsweep.sweep.jobs.{job.partition('/')[0]}"


def _run_job(store: Store, name: str, cores: int) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    log = store.log(name)
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("w") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    entry.main(import_module(_module_of(name)).run, str(store.results), name, cores=cores)
