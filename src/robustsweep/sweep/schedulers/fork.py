"""Runs a saved plan's jobs on this machine without Snakemake, which takes seconds to start.

The jobs, their orders and the store are the same, so either can continue the other's work. Each job is a fork
of this process, which must never import a user's module: its side effects would reach other schemes.
"""

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib import import_module
from multiprocessing.connection import wait
from typing import Any

from robustsweep.sweep.jobs import main as job_entry
from robustsweep.sweep.processes.settings import collect_garbage_seldom
from robustsweep.sweep.processes.supervise import kill_family, process_context
from robustsweep.sweep.store.paths import Store

_TICK_SECONDS = 0.2
# By rule, what its jobs would each import.
_MODULES = {
    "aggregate": ["robustsweep.sweep.jobs.aggregate"],
    "judge": ["robustsweep.sweep.jobs.publish", "robustsweep.theory.judge"],
    "plot": ["robustsweep.sweep.jobs.publish", "robustsweep.report.study", "matplotlib.backends.backend_pdf"],
    "report": ["robustsweep.sweep.jobs.publish", "robustsweep.report.page.html"],
}


def preload(modules: Iterable[str]) -> None:
    """Import once what the forks would each import. Collecting their garbage would only copy pages."""
    if process_context().get_start_method() == "fork":
        gc.disable()
        for module in modules:
            import_module(module)
        if "xarray" in sys.modules:
            _spare_xarray_an_import()
        gc.freeze()
        gc.enable()


@cache
def _spare_xarray_an_import() -> None:
    """On first use it spends a quarter of a second importing dask.array, which no job needs."""
    if "dask.array" not in sys.modules:
        sys.modules["dask.array"] = None  # type: ignore[assignment]
        try:
            sys.modules["xarray"].DataArray([0]).astype(float)
        finally:
            del sys.modules["dask.array"]


def run_jobs(
    store: Store, jobs: Mapping[str, Mapping[str, Any]], cores: int, tick: Callable[[], None] = lambda: None
) -> list[str]:
    """Run the due jobs of a plan's outline, and return those that failed. Jobs that need those never run."""
    waiting = {name: set(job["waits_for"]) for name, job in jobs.items() if job["due"]}
    later_modules = [module for name in waiting for module in _MODULES.get(_rule(name), ())]
    running: dict[Any, tuple[str, Any]] = {}
    succeeded: set[str] = set()
    failed: list[str] = []
    try:
        while True:
            ready = [name for name, needed in waiting.items() if needed <= succeeded]
            for name in ready[: cores - len(running)]:
                del waiting[name]
                if _rule(name) in _MODULES:
                    preload(later_modules)
                process = process_context().Process(target=_run_job, args=(store, name))
                process.start()
                running[process.sentinel] = name, process
            if not running:
                return failed
            if all(_rule(name) in _MODULES for name in waiting):  # while the last trials run
                preload(later_modules)
            for sentinel in wait(list(running), _TICK_SECONDS):
                name, process = running.pop(sentinel)
                process.join()
                if process.exitcode:
                    failed.append(name)
                    continue
                succeeded.add(name)
                if _rule(name) == "plot":
                    (store.receipts / f"{name}.done").touch()  # Snakemake's flag for the figures
            tick()
    finally:
        for _, process in running.values():
            kill_family(process.pid)
            process.join()


def _rule(job: str) -> str:
    return job.partition("/")[0]


def _run_job(store: Store, name: str) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if _rule(name) in _MODULES:
        collect_garbage_seldom()
    log = store.log(name)
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("w") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    job_entry.main(str(store.results), name)
