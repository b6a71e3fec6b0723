"""`added.nc`: the trials that a study added to its grid until its claims were decided, and why it did.

The file is an indexed ragged array: `cell_index` gives each trial's place along the dimension `cell`.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from robustsweep.core.csv_fields import write_csv
from robustsweep.cube.records import AttackRecord, SchemeRecord
from robustsweep.cube.schema import option_of, tied_setting_of

ADDED_FILE, ROUNDS_FILE = "added.nc", "rounds.csv"


def cell_name(scheme: SchemeRecord, attack: AttackRecord, settings: Mapping[str, Any], place: Any) -> str:
    """Return a text that two cells share if they hold the same trials, and stand for the same formulas."""
    formulas = {name: value for name, value in place.items() if isinstance(value, str)}
    numbers = {name: f"{value:.10g}" for name, value in settings.items() if isinstance(value, int | float)}
    own = {name: text for name, text in numbers.items() if not (option_of(name) or tied_setting_of(name))}
    return json.dumps([scheme.label, attack.label, own | formulas], sort_keys=True)


class AddedRun(NamedTuple):
    """Consecutive seeds of one scheme at one point. The first four fields are those of a `Cell`."""

    scheme: SchemeRecord
    attack: AttackRecord
    place: dict[str, Any]
    settings: dict[str, Any]
    start: int
    stop: int

    @property
    def cell_name(self) -> str:
        return cell_name(self.scheme, self.attack, self.settings, self.place)


class Step(NamedTuple):
    """What one round added for one claim and scheme.

    Attributes:
        confirms: Whether it repeats a violation on fresh seeds.
        work: That of its trials which no earlier step has, as a multiple of the grid's.
    """

    round: int
    claim: str
    scheme: str
    confirms: bool
    reason: str
    runs: list[AddedRun]
    trials: int
    work: float


@dataclass
class History:
    """A study's rounds.

    Attributes:
        claims: The claims that it was extended for. Each has its name in the config, and its own name.
        endings: For each claim and scheme that is still open, why the study stopped.
    """

    claims: dict[str, str] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    endings: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def rounds(self) -> int:
        return self.steps[-1].round if self.steps else 0

    @property
    def trials(self) -> int:
        return sum(step.trials for step in self.steps)

    @property
    def work(self) -> float:
        return sum(step.work for step in self.steps)

    @property
    def runs(self) -> list[AddedRun]:
        return [run for step in self.steps for run in step.runs]

    def name_of(self, name: str, own_name: str) -> str | None:
        """Return the name under which the study was extended for a claim, or None if it was not."""
        spellings = (lambda each: each == name, lambda each: each.rpartition(":")[2] == name)
        found = [each for is_same in spellings for each in self.claims if is_same(each)]
        alike = [each for each, own in self.claims.items() if own == own_name]
        return found[0] if found else alike[0] if len(alike) == 1 else None

    def steps_of(self, claim: str, scheme: str) -> list[Step]:
        return [step for step in self.steps if (step.claim, step.scheme) == (claim, scheme)]

    def as_text(self) -> str:
        return json.dumps(vars(self), sort_keys=True)

    @classmethod
    def from_text(cls, text: str) -> "History":
        stored = json.loads(text)
        steps = [Step(*step) for step in stored["steps"]]
        return cls(
            stored["claims"], [step._replace(runs=[*_runs(step.runs)]) for step in steps], stored["endings"]
        )


def _runs(stored: Sequence[Any]) -> Iterator[AddedRun]:
    for scheme, attack, *rest in stored:
        yield AddedRun(SchemeRecord(*scheme), AttackRecord(*attack), *rest)


def times(work: float) -> str:
    """Format a multiple of the grid's work to two digits."""
    return f"{float(f'{work:.2g}'):,g}"


def write_rounds(path: Path, history: History) -> None:
    columns = ["round", "claim", "scheme", "reason", "trials", "work"]
    write_csv(path, [columns, *([getattr(step, name) for name in columns] for step in history.steps)])


def grid_digest(dataset: Any) -> str:
    """Digest a cube's errors, so that added trials are never judged with a part of it, or with another."""
    errors = [
        dataset[name].values for name in ("status", *json.loads(dataset.attrs["errors"])) if name in dataset
    ]
    return hashlib.sha256(
        b"".join(np.nan_to_num(each.astype(float)).tobytes() for each in errors)
    ).hexdigest()
