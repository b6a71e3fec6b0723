"""Runs work in a child process, so that a hang or a crash costs one item and not the block."""

import math
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, Protocol

import psutil

from robustsweep.core.errors import UserError, describe
from robustsweep.core.machine_faults import is_lack_of_memory, is_machine_fault
from robustsweep.sweep.processes.memory import out_of_memory_kills

_IMPORT_SECONDS = 600.0
_BATCH_SECONDS = 0.1  # Quick items report together, since waking the parent for each would add a tenth.

Work = Callable[[Any], Any]


@dataclass(frozen=True)
class Stopped:
    """Stands for the result of an item that ran out of time or memory, or killed its process."""

    message: str
    is_out_of_memory: bool = False


class MachineFault(UserError):
    """The machine could not run an item, even in a fresh process. That is no estimator's failure."""


class _OutOfMemory(MachineFault):
    pass


class _Late(Exception):
    pass


class Servant(Protocol):
    """Answers requests that the child makes of its parent while it works."""

    def fileno(self) -> int: ...
    def serve(self) -> None: ...
    def close(self) -> None: ...


class Setup(Protocol):
    """What each end of the pipe does when a child starts. The object is pickled for the child."""

    def in_child(self, pipe: Connection) -> Work: ...
    def in_parent(self, pipe: Connection, child: int) -> Servant | None: ...


@dataclass(frozen=True)
class Plain:
    """A setup in which the child only calls `prepare` to get its work."""

    prepare: Callable[[], Work]

    def in_child(self, pipe: Connection) -> Work:
        return self.prepare()

    def in_parent(self, pipe: Connection, child: int) -> None:
        return None


def process_context() -> Any:
    """Forking is quicker, but macOS's system libraries do not survive it."""
    can_fork = hasattr(os, "fork") and sys.platform != "darwin"
    return multiprocessing.get_context("fork" if can_fork else "spawn")


class Supervisor:
    """Runs `work(item)` in a child process. What the work raises ends the job.

    The time that a child takes to set up counts against no item.
    """

    def __init__(self, setup: Setup, timeout: float) -> None:
        self._setup, self._timeout = setup, timeout
        self._child: Any = None
        self._servant: Servant | None = None

    def run(self, items: Sequence[Any]) -> Iterator[Any]:
        """Yield each item's result in turn, or a `Stopped`."""
        done = 0
        stopped: dict[int, Stopped] = {}
        suspects: set[int] = set()  # Each gets a second chance, as the first item of a fresh process.
        while done < len(items):
            if done in stopped:
                done += 1
                yield stopped[done - 1]
                continue
            if done in suspects:
                self.close()
            first, end = (
                done,
                min((each for each in (*stopped, *suspects) if each > done), default=len(items)),
            )
            try:
                self._send(items[first:end])
                while done < end:
                    for result in self._receive(self._timeout):
                        done += 1
                        yield result
            except (_Late, MachineFault, EOFError, OSError) as error:  # the last two: the pipe ended
                if self._child is None:  # It could not be started.
                    raise
                # Results that had not been sent yet are lost, and are computed again.
                culprit = first + self._position.value
                try:
                    # The first time may be a leak from earlier items, or the job being killed, child first.
                    if isinstance(error, _Late) or culprit in suspects:
                        stopped[culprit] = self._blame(error)
                    suspects.add(culprit)
                finally:
                    self.close()

    def _send(self, items: Sequence[Any]) -> None:
        if self._child is None:
            self._start()
        self._position.value = 0
        self._pipe.send(items)

    def _start(self) -> None:
        context = process_context()
        self._pipe, far_end = context.Pipe()
        self._position = context.RawValue("q", 0)  # of the item under way, among those sent
        self._kills, self._is_prepared = out_of_memory_kills(), False
        child = context.Process(target=_serve, args=(self._setup, far_end, self._position))
        child.start()
        self._child = child
        far_end.close()
        self._servant = self._setup.in_parent(self._pipe, child.pid)
        try:
            self._receive(max(self._timeout, _IMPORT_SECONDS))
        except _Late:
            raise UserError(
                "importing the study's code did not end. Look for a wait at its top level."
            ) from None
        self._is_prepared = True

    def _receive(self, timeout: float) -> list[Any]:
        """Wait for the next batch of results. Raises `_Late` if one item takes longer than `timeout`."""
        # In slices, so that the hours for which a job may be suspended count as one slice.
        longest = timeout / max(math.ceil(timeout), 20)
        waited, position = 0.0, self._position.value
        while True:
            start = time.monotonic()
            ready = wait([self._pipe, *filter(None, [self._servant])], longest)  # type: ignore[list-item]
            if self._pipe in ready:
                message = self._pipe.recv()
                if isinstance(message, Exception):
                    raise message
                return message
            if ready and self._servant:
                self._servant.serve()
            waited += min(time.monotonic() - start, longest)
            if position != self._position.value:
                waited, position = 0.0, self._position.value
            elif waited > timeout:
                raise _Late

    def _blame(self, error: Exception) -> Stopped:
        """Say why the item stopped. Raises if neither the item nor its need of memory is the cause."""
        if isinstance(error, _Late):
            return Stopped(f"stopped at the trial_timeout of {self._timeout:g} s")
        if isinstance(error, _OutOfMemory) and self._is_prepared:
            return Stopped(f"ran out of memory ({error})", is_out_of_memory=True)
        if isinstance(error, MachineFault):
            raise error
        self._child.join(self._timeout)
        was_killed_for_memory = out_of_memory_kills() > self._kills
        if not self._is_prepared:
            cause = "for want of memory" if was_killed_for_memory else f"({_ending(self._child)})"
            raise UserError(f"importing the study's code killed its process {cause}") from None
        if was_killed_for_memory:
            return Stopped("ran out of memory (the kernel killed its process)", is_out_of_memory=True)
        return Stopped(f"killed its process ({_ending(self._child)})")

    def close(self) -> None:
        """End the child. A later `run` starts another."""
        if self._child is not None:
            if self._child.exitcode is None:  # Once it has been waited for, its id may be another's.
                kill_family(self._child.pid)
            if self._servant:
                self._servant.close()
            self._child.join()
            self._pipe.close()
            self._child = self._servant = None


def _serve(setup: Setup, pipe: Connection, position: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    results: list[Any] = []
    try:
        work = setup.in_child(pipe)
        pipe.send([])
        while True:
            items, sent_at = pipe.recv(), time.monotonic()
            for number, item in enumerate(items):
                position.value = number
                results.append(work(item))
                if number + 1 == len(items) or time.monotonic() > sent_at + _BATCH_SECONDS:
                    pipe.send(results)
                    results, sent_at = [], time.monotonic()
    except Exception as error:
        with suppress(OSError):  # The parent has gone.
            if results:
                pipe.send(results)
            pipe.send(_for_the_parent(error))
    threading.Event().wait()  # so that the parent still finds this process's children, and ends them


def _for_the_parent(error: Exception) -> Exception:
    if is_machine_fault(error):
        return (_OutOfMemory if is_lack_of_memory(error) else MachineFault)(describe(error))
    return error if isinstance(error, UserError) else RuntimeError(traceback.format_exc())


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)  # Only this ends a process from a thread.


def kill_family(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        # The process itself goes first, since it would take its children's deaths for an estimator's failure.
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()


def _ending(child: Any) -> str:
    code = child.exitcode
    return f"{signal.strsignal(-code)}, signal {-code}" if code and code < 0 else f"exit code {code}"
