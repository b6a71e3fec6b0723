"""Finds the files of a results folder that none of its configs uses."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from robustsweep.sweep.plan.backlog import Backlog
from robustsweep.sweep.store.archive import FORMAT_VERSION, read_any_header
from robustsweep.sweep.store.config_records import ConfigRecord, StudyRecord, other_records
from robustsweep.sweep.store.index import DataIndex
from robustsweep.sweep.store.receipts import all_receipts
from robustsweep.sweep.store.seeds import NO_SEEDS, Seeds
from robustsweep.sweep.store.writing import read_json

_STUDY_RULES = ("aggregate", "judge", "plot")


class UnusedFiles:
    """
    Attributes:
        others: The other configs that have results here.
        unclaimed: Studies that an earlier release ran here, which did not record for which config.
    """

    def __init__(self, backlog: Backlog) -> None:
        self._backlog, self._store, self._own = backlog, backlog.sweep.store, backlog.record
        self.others: list[ConfigRecord] = [
            each for each in other_records(self._store, self._own) if each.studies
        ]
        self._theirs = [study for other in self.others for study in other.studies.values()]
        self._receipts = all_receipts(self._store)
        self._claimed = {name for record in (self._own, *self.others) for name in record.studies}
        self.unclaimed = [
            cube.parent.name
            for cube in sorted(self._store.results.glob("*/cube.nc"))
            if cube.parent.name not in self._claimed
            if not (receipt := self._receipts.get(f"aggregate/{cube.parent.name}"))
            or not receipt.dependencies.run
        ]

    def find(self) -> list[Path]:
        store = self._store
        tables = {study.table for study in (*self._own.studies.values(), *self._theirs)}
        kept_trials, trials = self._sort_trial_files()
        results = [*self._data_sets(), *trials, *self._searches(), *self._replays(kept_trials)]
        unused = [
            *results,
            *map(self._log_of, results),
            *self._dropped_studies(),
            *(path for path in store.tables.glob("*.npy") if path.stem not in tables),
            *(path for path in store.shapes.glob("*.json") if path.stem not in self._backlog.sweep.shapes),
            *store.root.rglob(".*.partial"),
            *store.scratch.rglob("*"),
            *(store.root / "orders").rglob("*"),  # the scratch files of earlier releases
        ]
        return sorted({path for path in unused if path.is_file()})

    def _data_sets(self) -> Iterator[Path]:
        index = DataIndex(self._store, self._backlog.sweep.snapshot)
        wanted = _wanted([*self._own.studies.values(), *self._theirs])
        used = {
            run.path
            for cell, runs in index.runs.items()
            for run in runs
            if wanted.get((None, cell), NO_SEEDS) & Seeds([(run.start, run.stop)])
        }
        return (path for path in self._store.data.glob("*.npz") if str(path) not in used)

    def _sort_trial_files(self) -> tuple[set[str], list[Path]]:
        """Return the ids of the trial files that stay, and the paths of the others."""
        used, theirs = set(self._own_trial_files()), _wanted(self._theirs)
        kept, unused = set(), []
        for path in self._store.trials.glob("*/*.npz"):
            header = read_any_header(path, verify=str(path) not in used) or {
                "pieces": [],
                "format_version": FORMAT_VERSION,
            }
            is_theirs = any(
                theirs.get((path.parent.name, cell), NO_SEEDS) & Seeds([(start, stop)])
                for cell, start, stop in header["pieces"]
            )
            is_earlier = header["format_version"] < FORMAT_VERSION or header.get("origin")
            if str(path) in used or is_theirs or (is_earlier and self.unclaimed):
                kept.add(header.get("id", ""))
            else:
                unused.append(path)
        return kept, unused

    def _own_trial_files(self) -> Iterator[str]:
        for own in self._backlog.schemes.values():
            for runs, wanted in ((own.index.runs, own.wanted), (own.kept.runs, own.missing)):
                for cell, seeds in wanted.items():
                    yield from (
                        run.path for run in runs.get(cell, ()) if seeds & Seeds([(run.start, run.stop)])
                    )
            yield from (str(each.file.path) for each in own.to_replay)
            yield from (str(each.file.path) for each in own.earlier)
            # A search that is due may find the same winner again.
            waiting = own.index.superseded.intersection(own.missing)
            yield from (
                str(file.path)
                for file in own.index.files
                if file.header.pieces[0].cell in waiting and self._backlog.searches_come_first
            )

    def _searches(self) -> Iterator[Path]:
        searches = self._backlog.searches.searches
        theirs = {folder for study in self._theirs for folder in study.searches}
        for path in self._store.searches.glob("*/*"):
            search = searches.get(path.parent.name)
            is_own = search and path in ([search.path] if search.header else search.earlier)
            if not (is_own or path.parent.name in theirs):
                yield path

    def _replays(self, kept_trials: set[str]) -> Iterator[Path]:
        """A batch counts only with all its files, so it stays as long as any of its trials does."""
        records = {path: read_json(path) or {} for path in self._store.replays.glob("*/*.json")}
        used = {
            each["batch"]
            for each in records.values()
            if any(file in kept_trials for file, _ in each.get("covered", ()))
        }
        return (path for path, each in records.items() if each.get("batch") not in used)

    def _dropped_studies(self) -> Iterator[Path]:
        store = self._store
        for name, receipt in self._receipts.items():
            rule, _, study = name.partition("/")
            if rule in _STUDY_RULES and study not in (*self._claimed, *self.unclaimed):
                yield from (store.results / file for file in receipt.files)
                yield from store.judged(study).glob("*")
                yield from (store.receipt(name), store.receipts / f"{name}.done", store.log(name))

    def _log_of(self, path: Path) -> Path:
        folder, *rest = path.relative_to(self._store.root).with_suffix("").parts
        rules = {"data": "generate", "trials": "estimate", "searches": "search", "replays": "replay"}
        return self._store.log("/".join([rules[folder], *rest]))


def _wanted(studies: Iterable[StudyRecord]) -> dict[tuple[str | None, str], Seeds]:
    """Gather the seeds by scheme and cell, and under None those of any scheme."""
    wanted: dict[tuple[str | None, str], Seeds] = defaultdict(Seeds)
    for study in studies:
        seeds = Seeds([(study.seeds[0], study.seeds[1])])
        for scheme in (None, *study.schemes):
            for cell in study.cells:
                wanted[scheme, cell] |= seeds
        for scheme, cell, start, stop in study.added:
            wanted[scheme, cell] |= Seeds([(start, stop)])
    return wanted
