"""What the store already holds."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from robustsweep.sweep.fingerprint.files import Files
from robustsweep.sweep.store.archive import read_header
from robustsweep.sweep.store.job_specs import StoredData
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.seeds import Seeds


class TrialRun(NamedTuple):
    """A run of one cell's trials in one file."""

    path: str
    start: int
    stop: int


def _by_cell() -> dict[str, Seeds]:
    return defaultdict(Seeds)


@dataclass
class Finished:
    """One scheme's trial files."""

    seeds: dict[str, Seeds] = field(default_factory=_by_cell)
    stopped: dict[str, Seeds] = field(default_factory=_by_cell)  # under a shorter timeout
    # Trials that read a file which has changed since, by the names of those files.
    outdated: dict[str, dict[str, Seeds]] = field(default_factory=lambda: defaultdict(_by_cell))
    runs: dict[str, list[TrialRun]] = field(default_factory=lambda: defaultdict(list))  # by cell
    damaged: list[Path] = field(default_factory=list)
    is_repeatable: bool = True
    cpu_seconds: float = 0.0
    wall_seconds: float = 0.0
    draws: float = 0.0  # of the trials behind `wall_seconds`


def changed_inputs(header: dict[str, Any], files: Files, winners: Collection[str]) -> list[str]:
    """Of a trial file: the files that it read, or else the winner that it scored."""
    is_superseded = header["winner"] and header["winner"]["id"] not in winners
    return files.changed(header["reads"]) or ["the search's result"] * bool(is_superseded)


def finished_trials(
    folders: Iterable[Path], timeout: float, files: Files | None = None, winners: Collection[str] = ()
) -> Finished:
    """Without `files`, a trial counts whatever has become of its inputs."""
    finished = Finished()
    for path in sorted(path for folder in folders for path in folder.glob("*.npz")):
        header = read_header(path, verify=True)
        if header is None:
            finished.damaged.append(path)
            continue
        finished.cpu_seconds += header["cpu_seconds"]
        if header.get("wall_seconds"):
            finished.wall_seconds += header["wall_seconds"]
            finished.draws += header["draws"]
        if files and (changed := changed_inputs(header, files, winners)):
            for cell, start, stop in header["pieces"]:
                finished.outdated[", ".join(changed)][cell] |= Seeds([(start, stop)])
            continue
        again: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for cell, seed in header["stopped"] if header["timeout"] < timeout else ():
            again[cell].append((seed, seed + 1))
        name = str(path)
        for cell, start, stop in header["pieces"]:
            finished.seeds[cell] |= Seeds([(start, stop)]) - Seeds(again.get(cell, ()))
            finished.runs[cell].append(TrialRun(name, start, stop))
        for cell, runs in again.items():
            finished.stopped[cell] |= Seeds(runs)
        finished.is_repeatable &= header.get("is_repeatable", True)
    return finished


def stored_data_sets(store: Store, files: Files | None = None) -> dict[str, list[StoredData]]:
    stored = defaultdict(list)
    for path in sorted(store.data.glob("*.npz")):
        header = read_header(path)
        if header is not None and not (files and files.changed(header["reads"])):
            for cell, start, stop in header["pieces"]:
                stored[cell].append(StoredData(str(path), start, stop, header["samples"]))
    return stored
