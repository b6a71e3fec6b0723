"""Runs a job's work in child processes, and finds out what that work depends on."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from pathlib import Path
from typing import Any, TypeVar

from robustsweep.sweep.fingerprint.access_log import InputChanged, LogFiles, LoggedUses, Recorder
from robustsweep.sweep.fingerprint.code import Code
from robustsweep.sweep.fingerprint.dependencies import UNSEEN, Dependencies, Dependency
from robustsweep.sweep.fingerprint.frozen import freeze
from robustsweep.sweep.fingerprint.snapshot import usual_context
from robustsweep.sweep.fingerprint.system_calls import Action, Listener, NeedsPrivileges, install_filter
from robustsweep.sweep.fingerprint.watcher import Watcher
from robustsweep.sweep.processes.settings import reuse_freed_memory
from robustsweep.sweep.processes.supervise import Supervisor, Work
from robustsweep.sweep.store.archive import required_header
from robustsweep.sweep.store.job_specs import JobSpec
from robustsweep.sweep.store.saved_plan import RunSettings

Result = TypeVar("Result")
_READ_THROUGH_PYTHON = {"numpy", "scipy", "sklearn"}  # Their compiled code opens no files.


class _InProcess:
    """Stands for a `Supervisor`, for functions that exist only in this process."""

    def __init__(self, prepare: Callable[[], Work]) -> None:
        self._prepared = cache(prepare)

    def run(self, items: Sequence[Any]) -> Iterator[Any]:
        return map(self._prepared(), items)

    def close(self) -> None:
        """Do nothing, since there is no child to end."""


@dataclass(frozen=True)
class _WatchedSetup:
    settings: RunSettings
    code: Code
    files: LogFiles
    asks_kernel: bool
    prepare: Callable[[], Work]

    def in_child(self, pipe: Connection) -> Work:
        """Start watching, before any of the user's code is imported.

        A process that was not forked inherits nothing.
        """
        reuse_freed_memory()
        sys.path[:] = self.settings.search_path
        freeze(self.code, self.settings.sources)
        if self.code.is_builtin:
            return self.prepare()
        recorder = Recorder(self.files)
        listener = install_filter() if self.asks_kernel else None
        pipe.send(listener is not None)
        if listener is not None:
            send_handle(pipe, listener, os.getppid())
            os.close(listener)
        elif self._has_compiled_code():
            recorder.dependency(UNSEEN)
        Watcher(recorder, has_kernel=listener is not None)
        work = self.prepare()

        def watched_work(item: Any) -> Any:
            recorder.next_trial()
            return work(item)

        return watched_work

    def in_parent(self, pipe: Connection, child: int) -> Listener | None:
        if self.code.is_builtin or not pipe.recv():
            return None
        recorder = Recorder(self.files)

        def note(action: Action, path: str | None, thread: int) -> None:
            if action == "execute":
                recorder.dependency(Dependency("environment"))
            if path is not None:
                recorder.access(
                    "read" if action == "execute" else action, path, "process" if thread == child else "child"
                )
            elif thread != child or self._has_compiled_code():
                recorder.dependency(UNSEEN)

        return Listener(recv_handle(pipe), note)

    def _has_compiled_code(self) -> bool:
        own = (self.settings.sources[module].path.suffix != ".py" for module in self.code.modules)
        return any(own) or not _READ_THROUGH_PYTHON.issuperset(self.code.libraries)


class Watch:
    """One attempt at a job's work."""

    def __init__(
        self, settings: RunSettings, spec: JobSpec, log: Path, own: set[str], asks_kernel: bool
    ) -> None:
        self.settings, self._spec, self._own, self._asks_kernel = settings, spec, own, asks_kernel
        self._files = LogFiles(log, settings.store.root, settings.store.own_files, settings.run)
        self._began = time.time_ns()
        self.inherited = inherited_dependencies(settings, spec)

    def supervisor(
        self, prepare: Callable[[], Work], timeout: float | None = None, *, fits: int = 1
    ) -> Supervisor | _InProcess:
        """Return a supervisor whose children get their work from `prepare`, which must be picklable."""
        if self.settings.in_process:
            return _InProcess(prepare)
        setup = _WatchedSetup(self.settings, self._spec.code, self._files, self._asks_kernel, prepare)
        return Supervisor(setup, timeout or fits * self.settings.timeout)

    def dependencies(self, *more: Dependency) -> Dependencies:
        """Return all that the work has depended on so far. `more` are further parts of its context."""
        if self.settings.in_process:
            return Dependencies(run=self.settings.run)
        snapshot = self.settings.snapshot(self._began)
        snapshot.require_unchanged(self.inherited)
        seen = LoggedUses(self._files.log, snapshot, self._own).dependencies()
        usual = snapshot.record(context=[*usual_context(self._spec.code), *more])
        return Dependencies.union([self.inherited, seen, usual])


def watched(settings: RunSettings, spec: JobSpec, work: Callable[[Watch], Result]) -> Result:
    """Call `work`, which must write nothing before it has asked for its dependencies. It may be called again.

    A file that changes under two attempts in a row is taken to be written by the trials themselves.
    """
    own: set[str] = set()
    asks_kernel = True
    while True:
        try:
            with tempfile.NamedTemporaryFile(dir=settings.store.scratch) as log:
                return work(Watch(settings, spec, Path(log.name), own, asks_kernel))
        except NeedsPrivileges:
            asks_kernel = False
        except InputChanged as change:
            if own:
                raise
            own = set(change.names)


def inherited_dependencies(settings: RunSettings, spec: JobSpec) -> Dependencies:
    """Return the dependencies of a job's inputs. Raises if one of their files has changed."""
    awaited = (Dependencies.from_json(required_header(path)["dependencies"]) for path in spec.awaited)
    parts, snapshot = [spec.inherited, *awaited], settings.snapshot()
    for part in parts:
        snapshot.require_unchanged(part)
    return Dependencies.union([*parts, Dependencies(run=settings.run)])
