"""Runs calls that return nothing in forks of this process, on cores that would otherwise be idle."""

from collections.abc import Callable, Iterable
from multiprocessing.process import BaseProcess

from robustsweep.sweep.processes.supervise import process_context


def side_by_side(calls: Iterable[Callable[[], None]], cores: int) -> None:
    """Make each call, and return when all are done. The next call is prepared while earlier ones run."""
    context = process_context()
    if cores == 1 or context.get_start_method() != "fork":
        for call in calls:
            call()
        return
    running: list[BaseProcess] = []
    try:
        for call in calls:
            running.append(context.Process(target=call))
            running[-1].start()
            if len(running) > cores:
                running[-cores - 1].join()
    finally:
        for process in running:
            process.join()
    if any(process.exitcode for process in running):
        raise RuntimeError("a process of this job failed")
