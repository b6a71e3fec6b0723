"""What the `search`, `generate` and `estimate` jobs share: their child process's start, and their inputs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import Any

from robustsweep.sweep.fingerprint.files import FileDigests, Files
from robustsweep.sweep.fingerprint.frozen import freeze
from robustsweep.sweep.fingerprint.reads import ReadLog
from robustsweep.sweep.fingerprint.watcher import Watcher
from robustsweep.sweep.processes.settings import reuse_freed_memory
from robustsweep.sweep.processes.supervise import Supervisor
from robustsweep.sweep.store.archive import read_header
from robustsweep.sweep.store.job_specs import BlockSpec, EstimateSpec
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.saved_plan import restore_sources


class _InProcess:
    """In place of a `Supervisor`, for functions that exist only in this process."""

    def __init__(self, prepare: Callable[[], Callable[[Any], Any]]) -> None:
        self._prepared = cache(prepare)

    def run(self, items: Sequence[Any]) -> Iterator[Any]:
        return map(self._prepared(), items)

    def close(self) -> None:
        """There is no child to end."""


class _Unwatched:
    trial = nullcontext


def supervisor_for(order: BlockSpec, prepare: Callable[[], Callable[[Any], Any]]) -> Supervisor | _InProcess:
    return _InProcess(prepare) if order.in_process else Supervisor(prepare, order.timeout)


def enter_trial_process(store: Store, order: BlockSpec, log: ReadLog) -> Watcher | _Unwatched:
    """Before any of the user's code is imported. A process that was not forked has inherited nothing."""
    if order.in_process:
        return _Unwatched()
    reuse_freed_memory()
    freeze(order.code, restore_sources(store))
    return Watcher(log.path, store.results, order.code.named_files)


def inherited_reads(order: BlockSpec) -> FileDigests:
    """The files behind the data sets, kept fits and winner that a job starts from, and those of `depends`."""
    paths = {each.path for runs in order.stored.values() for each in runs}
    if isinstance(order, EstimateSpec):
        paths.update(*order.fitted.values())
    if order.winner_file:
        paths.add(order.winner_file)
    headers = filter(None, (read_header(Path(path)) for path in sorted(paths)))
    reads: FileDigests = {}
    files = Files()
    for recorded in [order.depends, *(header["reads"] for header in headers)]:
        files.require_unchanged(recorded)
        reads |= recorded
    return reads
