"""What each config that uses a results folder asked for at its last run, so that the others spare it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from robustsweep.core.errors import UserError
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.writing import read_json, write_json


class StudyRecord(NamedTuple):
    digest: str  # of the study as it is written
    schemes: list[str]
    cells: list[str]
    seeds: tuple[int, int]
    searches: list[str]
    table: str | None
    added: Sequence[tuple[str, str, int, int]] = ()  # a scheme, a cell, and the start and stop of the seeds


@dataclass(frozen=True, kw_only=True)
class ConfigRecord:
    """
    Attributes:
        files: The config's files, from the study folder. A dict from Python has none.
        results: The results folder, as the config names it.
        contents: A digest of what the files say.
        roots: Where the fingerprint `code` of all the user's functions starts.
        outputs: A digest of each requested figure and table, by its name in the folder without a suffix.
    """

    name: str
    files: list[str]
    results: str
    contents: str
    roots: list[str]
    code: dict[str, str]
    studies: dict[str, StudyRecord] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return " with ".join(self.files) or "a call of robustsweep.run"

    @property
    def exists(self) -> bool:
        return bool(self.files) and all(Path(file).is_file() for file in self.files)

    @property
    def digests(self) -> dict[str, str]:
        """Return what the config asks to be in the results folder, by name."""
        return {name: study.digest for name, study in self.studies.items()} | self.outputs

    @property
    def output_files(self) -> list[str]:
        suffixes = {"figures": (".png", ".pdf"), "tables": (".csv", ".tex")}
        return [name + suffix for name in self.outputs for suffix in suffixes.get(Path(name).parts[0], ())]


def read_records(store: Store) -> dict[str, ConfigRecord]:
    records = {}
    for path in sorted(store.configs.glob("*.json")):
        stored: Any = read_json(path)
        try:
            studies = {name: StudyRecord(*study) for name, study in stored["studies"].items()}
            records[path.stem] = ConfigRecord(**stored | {"name": path.stem, "studies": studies})
        except (TypeError, KeyError, AttributeError):
            continue
    return records


def other_records(store: Store, own: ConfigRecord) -> list[ConfigRecord]:
    """Return the other configs' records, without the names that `own` takes over when it runs."""
    others = []
    for other in _others(store, own):
        taken = _differing(own, other) if other.exists else set(own.digests)
        studies = {name: each for name, each in other.studies.items() if name not in taken}
        if not other.exists:  # Deleting a study's folder then gives up its trials too.
            studies = {name: each for name, each in studies.items() if (store.results / name).exists()}
        outputs = {name: each for name, each in other.outputs.items() if name not in taken}
        others.append(replace(other, studies=studies, outputs=outputs))
    return others


def require_no_clash(store: Store, own: ConfigRecord) -> None:
    """Refuse to replace a study, figure or table that another config asks for under the same name.

    A config may replace those of one that is gone, as after a renaming, and of one that it overlays.
    """
    for other in _others(store, own):
        if other.exists and set(other.files).isdisjoint(own.files):
            for name in sorted(_differing(own, other)):
                if any((store.results / f"{name}{end}").exists() for end in ("/cube.nc", ".pdf", ".tex")):
                    raise UserError(
                        f"{store.results / name} belongs to {other}, which describes it differently, so "
                        "nothing was written. Rename it here, or give this config its own `results` folder. "
                        "If that config no longer needs it, delete it."
                    )


def save_record(store: Store, own: ConfigRecord) -> None:
    stored = read_records(store)
    for record in [*other_records(store, own), own]:
        if record != stored.get(record.name):
            write_json(store.configs / f"{record.name}.json", vars(record))
    for study in own.studies:
        (store.results / study).mkdir(exist_ok=True)


def _others(store: Store, own: ConfigRecord) -> list[ConfigRecord]:
    return [record for record in read_records(store).values() if record.name != own.name]


def _differing(own: ConfigRecord, other: ConfigRecord) -> set[str]:
    asked = own.digests
    return {name for name, theirs in other.digests.items() if asked.get(name, theirs) != theirs}
