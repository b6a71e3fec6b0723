"""Runs work in a child process, so that a hang or a crash costs one item and not the block."""

import math
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import psutil

from robustsweep.core.errors import UserError, describe
from robustsweep.core.machine_faults import is_machine_fault
from robustsweep.sweep.processes.memory import out_of_memory_kills

_IMPORT_SECONDS = 600.0


@dataclass(frozen=True)
class Stopped:
    """In place of the result of an item that ran out of time or killed its process."""

    message: str


class MachineFault(UserError):
    """The machine could not run an item, even in a fresh process. That is no estimator's failure."""


def process_context() -> Any:
    """Forking is quicker, but macOS's system libraries do not survive it."""
    can_fork = hasattr(os, "fork") and sys.platform != "darwin"
    return multiprocessing.get_context("fork" if can_fork else "spawn")


class Supervisor:
    """Runs `work(item)` in a child process, where each new process first calls `work = prepare()`.

    What either raises ends the job. `prepare` must be picklable, and its time counts against no item.
    """

    def __init__(self, prepare: Callable[[], Callable[[Any], Any]], timeout: float) -> None:
        self._prepare, self._timeout = prepare, timeout
        self._child: Any = None

    def run(self, items: Sequence[Any]) -> Iterator[Any]:
        """Each item's result in turn, or a `Stopped`."""
        done, retried = 0, None
        while done < len(items):
            try:
                if self._child is None:
                    self._start()
                self._pipe.send(items[done:])
                while done < len(items) and self._child is not None:
                    result = _receive(self._pipe, self._timeout, more_to_come=done + 1 < len(items))
                    if isinstance(result, Stopped):
                        self.close()
                    done += 1
                    yield result
            except (MachineFault, EOFError, OSError) as error:  # the last two: the pipe ended
                if self._child is None:  # it could not be started
                    raise
                # The first time may be a leak from earlier items, or the whole job being killed, child first.
                try:
                    stopped = self._blame(error) if retried == done else None
                finally:
                    self.close()
                retried = done
                if stopped:
                    done += 1
                    yield stopped

    def _start(self) -> None:
        context = process_context()
        self._pipe, far_end = context.Pipe()
        self._kills, self._is_prepared = out_of_memory_kills(), False
        child = context.Process(target=_serve, args=(self._prepare, far_end))
        child.start()
        self._child = child
        far_end.close()
        if isinstance(_receive(self._pipe, max(self._timeout, _IMPORT_SECONDS)), Stopped):
            raise UserError("importing the study's code did not end. Look for a wait at its top level.")
        self._is_prepared = True

    def _blame(self, error: Exception) -> Stopped:
        """Raises unless the item is at fault."""
        if isinstance(error, MachineFault):
            raise error
        self._child.join(self._timeout)
        if out_of_memory_kills() > self._kills:
            raise MachineFault("the kernel killed its process for want of memory") from None
        if not self._is_prepared:
            raise UserError(
                f"importing the study's code killed its process ({_ending(self._child)})"
            ) from None
        return Stopped(f"killed its process ({_ending(self._child)})")

    def close(self) -> None:
        """Ends the child. A later `run` starts another."""
        if self._child is not None:
            if self._child.exitcode is None:  # once it has been waited for, its id may be another's
                kill_family(self._child.pid)
            self._child.join()
            self._pipe.close()
            self._child = None


def _receive(pipe: Connection, timeout: float, *, more_to_come: bool = False) -> Any:
    """The next message, or a `Stopped` if it is late."""
    if not pipe.poll(0):
        # In slices, so that the hours for which a job may be suspended count as one slice.
        slices = max(math.ceil(timeout), 10)
        if not any(pipe.poll(timeout / slices) for _ in range(slices)):
            return Stopped(f"stopped at the trial_timeout of {timeout:g} s")
    message = pipe.recv_bytes()
    result = pickle.loads(message)
    if isinstance(result, Exception):
        raise result
    # Waking for each quick trial would add a tenth to its cost, and small results can wait in the pipe.
    if more_to_come and len(message) < 2000 and not pipe.poll(0):
        time.sleep(0.02)
    return result


def _serve(prepare: Callable[[], Callable[[Any], Any]], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        work = prepare()
        pipe.send(None)
        while True:
            for item in pipe.recv():
                pipe.send(work(item))
    except Exception as error:
        with suppress(OSError):  # the parent has gone
            if is_machine_fault(error):
                pipe.send(MachineFault(describe(error)))
            else:
                pipe.send(error if isinstance(error, UserError) else RuntimeError(traceback.format_exc()))
    threading.Event().wait()  # so that the parent still finds this process's children, and ends them


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def kill_family(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        # The process itself first: it would take its children's deaths for an estimator's failure.
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()


def _ending(child: Any) -> str:
    code = child.exitcode
    return f"{signal.strsignal(-code)}, signal {-code}" if code and code < 0 else f"exit code {code}"
