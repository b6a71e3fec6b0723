"""Which of the stored trials and data sets hold, which are out of date, and which a replay must confirm."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from robustsweep.sweep.fingerprint.dependencies import Dependencies, in_words
from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.fingerprint.snapshot import Changes, Snapshot
from robustsweep.sweep.store.archive import read_any_header, read_header
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.replays import Batch, read_batches
from robustsweep.sweep.store.seeds import NO_SEEDS, Seeds, Trial
from robustsweep.sweep.store.trial_files import TrialFile, TrialHeader, seeds_by_cell

ByCell = dict[str, Seeds]


class TrialRun(NamedTuple):
    """A run of one cell's trials in one file."""

    path: str
    start: int
    stop: int


class StoredData(NamedTuple):
    """A run of one cell's data sets in one file."""

    path: str
    start: int
    stop: int
    has_samples: bool


@dataclass(frozen=True)
class Unconfirmed:
    """One cell's trials in one file, whose context has changed. A `group` stands or falls together."""

    file: TrialFile
    cell: str
    seeds: Seeds
    dependencies: Dependencies
    cause: str
    version: str  # what the changed parts of the context were
    group: str
    was_refuted: bool  # in another context


class Conditions(NamedTuple):
    """What a stored trial is held against."""

    snapshot: Snapshot
    timeout: float
    memory: list[Any]
    winners: Collection[str]  # the ids of the searches' present winners


class TrialIndex:
    """One scheme's trial files."""

    def __init__(
        self, store: Store, folders: Iterable[Path], conditions: Conditions, *, only_with_fits: bool = False
    ) -> None:
        self._conditions = conditions
        self._changes: dict[int, tuple[Dependencies, Changes]] = {}
        self.seeds: ByCell = defaultdict(Seeds)
        self.runs: dict[str, list[TrialRun]] = defaultdict(list)  # by cell, with no seed twice
        self.dependencies: dict[tuple[str, str], Dependencies] = {}  # of those runs, by path and cell
        self.unconfirmed: list[Unconfirmed] = []
        self.outdated: dict[str, ByCell] = defaultdict(lambda: defaultdict(Seeds))  # by the reason
        self.superseded: set[str] = set()  # cells that have trials under another winner than the present one
        self.files: list[TrialFile] = []
        self.damaged: list[Path] = []
        unfinished: list[tuple[TrialFile, str, Seeds]] = []
        for folder in folders:
            batches = read_batches(store.replays / folder.name)
            for file in (file for file in self._open(folder) if file.header.has_fits or not only_with_fits):
                for cell, seeds in seeds_by_cell(file.header.pieces).items():
                    seeds -= self._due_again(file.header, cell)
                    if self._holds(file, cell, seeds, batches.get((file.header.id, cell), [])):
                        cut_short = (
                            _seeds_in([*file.header.stopped, *file.header.out_of_memory], cell) & seeds
                        )
                        self._add(file, cell, seeds - cut_short)
                        unfinished.append((file, cell, cut_short))
        # A trial that was cut short, and then ran under wider limits, is in two files.
        for file, cell, seeds in sorted(unfinished, key=lambda each: -each[0].header.timeout):
            self._add(file, cell, seeds)

    def _open(self, folder: Path) -> Iterable[TrialFile]:
        for path in sorted(folder.glob("*.npz")):
            if file := TrialFile.checked(path):
                self.files.append(file)
                yield file
            elif read_any_header(path, verify=True) is None:
                self.damaged.append(path)

    def _add(self, file: TrialFile, cell: str, seeds: Seeds) -> None:
        if new := seeds - self.seeds.get(cell, NO_SEEDS):
            self.seeds[cell] |= new
            self.runs[cell] += [TrialRun(str(file.path), *run) for run in new.runs]

    def _due_again(self, header: TrialHeader, cell: str) -> Seeds:
        again = NO_SEEDS
        for trials, is_due, reason in (
            (
                header.stopped,
                header.timeout < self._conditions.timeout,
                "stopped under a shorter trial_timeout",
            ),
            (
                header.out_of_memory,
                header.memory != self._conditions.memory,
                "ran out of memory under other limits",
            ),
        ):
            if is_due and (seeds := _seeds_in(trials, cell)):
                self.outdated[reason][cell] |= seeds
                again |= seeds
        return again

    def _holds(self, file: TrialFile, cell: str, seeds: Seeds, batches: list[Batch]) -> bool:
        """Say whether these trials count. If not, note them as out of date or as unconfirmed."""
        header = file.header
        # The latest confirmation also knows of inputs that the first run could not see.
        known = [*(each.dependencies for each in reversed(batches) if each.agreed), header.dependencies]
        changes = self._changes_to(known[0])
        reason = f"{in_words(changes.inputs)} changed" if changes.inputs else None
        if not reason and header.winner and header.winner["id"] not in self._conditions.winners:
            reason = "the search's result changed"
            self.superseded.add(cell)
        if not reason:
            if holding := next((each for each in known if not any(self._changes_to(each))), None):
                self.dependencies[str(file.path), cell] = holding
                return True
            cause = f"{in_words(changes.context)} changed"
            if not any(not each.agreed and not any(self._changes_to(each.dependencies)) for each in batches):
                refuted_by = batches[-1].name if batches and not batches[-1].agreed else ""
                version = digest([[each, known[0].context.get(each)] for each in changes.context])
                origin = "" if len(known) > 1 else header.origin
                found = Unconfirmed(
                    file, cell, seeds, known[0], cause, version, origin + refuted_by, bool(refuted_by)
                )
                self.unconfirmed.append(found)
                return False
            reason = f"{cause}, and a replay gave other results"
        self.outdated[reason][cell] |= seeds
        return False

    def _changes_to(self, dependencies: Dependencies) -> Changes:
        if id(dependencies) not in self._changes:
            self._changes[id(dependencies)] = dependencies, self._conditions.snapshot.changes(dependencies)
        return self._changes[id(dependencies)][1]

    def dependencies_of(self, runs: Mapping[str, list[TrialRun]]) -> list[Dependencies]:
        found = (self.dependencies[run.path, cell] for cell in runs for run in runs[cell])
        return list({id(each): each for each in found}.values())


def runs_within(
    runs: Mapping[str, list[TrialRun]], cells: Iterable[str], seeds: range
) -> dict[str, list[TrialRun]]:
    """Cut the runs of these cells to these seeds."""
    return {
        cell: [
            TrialRun(path, max(start, seeds.start), min(stop, seeds.stop))
            for path, start, stop in runs[cell]
            if start < seeds.stop and seeds.start < stop
        ]
        for cell in cells
        if cell in runs
    }


def _seeds_in(trials: Iterable[Trial], cell: str) -> Seeds:
    return Seeds((seed, seed + 1) for own, seed in trials if own == cell)


class DataIndex:
    """The data sets that hold. Drawing the others again costs less than replaying them would."""

    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self.runs: dict[str, list[StoredData]] = defaultdict(list)  # by cell
        self.dependencies: dict[str, Dependencies] = {}  # by path
        for path in sorted(store.data.glob("*.npz")):
            header = read_header(path)
            if header and not any(
                snapshot.changes(recorded := Dependencies.from_json(header["dependencies"]))
            ):
                self.dependencies[str(path)] = recorded
                for cell, start, stop in header["pieces"]:
                    self.runs[cell].append(StoredData(str(path), start, stop, header["samples"]))
