"""What the store already holds. A set of seeds is an int with bit s set for seed s."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from robustsweep.sweep.archive import read_header
from robustsweep.sweep.store import Store


def seed_range(start: int, stop: int) -> int:
    return (1 << stop) - (1 << start)


def runs(seeds: int) -> Iterator[tuple[int, int]]:
    """(start, stop) of each run of consecutive seeds."""
    return (run.span() for run in re.finditer("1+", f"{seeds:b}"[::-1]))


def request_of(key: str) -> str:
    """The part of a cell's or scheme's key that stays when its code changes."""
    return key.partition("-")[0]


@dataclass
class Finished:
    """One scheme's trial files."""

    seeds: dict[str, int] = field(default_factory=lambda: defaultdict(int))  # by cell
    stopped: dict[str, int] = field(default_factory=lambda: defaultdict(int))  # under a shorter timeout
    files: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    damaged: list[Path] = field(default_factory=list)
    cpu_seconds: float = 0.0
    draws: float = 0.0


def finished_trials(folder: Path, timeout: float) -> Finished:
    finished = Finished()
    for path in sorted(folder.glob("*.npz")):
        header = read_header(path, verify=True)
        if header is None:
            finished.damaged.append(path)
            continue
        again: dict[str, int] = defaultdict(int)
        for cell, seed in header["stopped"] if header["timeout"] < timeout else ():
            again[cell] |= 1 << seed
            finished.stopped[cell] |= 1 << seed
        name = str(path)
        for cell, start, stop in header["pieces"]:
            finished.seeds[cell] |= seed_range(start, stop) & ~again[cell]
            finished.files[cell].append(name)
        finished.cpu_seconds += header["cpu_seconds"]
        finished.draws += header["draws"]
    return finished


@dataclass(frozen=True)
class Held:
    """A run of one cell's data sets in one file."""

    path: str
    start: int
    stop: int
    samples: bool


def held_data_sets(store: Store) -> dict[str, list[Held]]:
    held = defaultdict(list)
    for path in sorted(store.data.glob("*.npz")):
        header = read_header(path)
        if header is not None:
            for cell, start, stop in header["pieces"]:
                held[cell].append(Held(str(path), start, stop, header["samples"]))
    return held
