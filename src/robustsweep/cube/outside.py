"""Lays out trials that were run elsewhere as a cube, whose grid may have holes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from robustsweep.core.annotations import Array, Indices
from robustsweep.core.errors import UserError
from robustsweep.core.shares import complement
from robustsweep.core.status import DONE, FAILED, NOT_RUN, TRIAL_VARIABLES
from robustsweep.cube.layout import CubeLayout
from robustsweep.cube.records import AttackRecord, SchemeRecord
from robustsweep.cube.writer import writing_cube

MAX_CELLS = 100_000
MAX_PLACES = 25_000_000  # for trials, run or not
_SMALL_CUBE = 1_000_000  # places


class Factor(NamedTuple):
    """A column as its distinct values, and each row's position among them."""

    levels: list[Any]
    codes: Indices


@dataclass(frozen=True, kw_only=True)
class TrialRows:
    """A table's trials. No two rows have the same scheme, seed and settings."""

    schemes: Factor  # of `SchemeRecord`
    seeds: Indices
    settings: dict[str, Factor]  # numbers ascend
    errors: dict[str, Array]
    metrics: dict[str, Array]
    notes: list[str]


class OutsideCube:
    """The cube of a table's trials. A row without a finite error is a failed trial.

    Args:
        config: The study's keys. A list as `delta` repeats the trials along that axis.
    """

    def __init__(self, rows: TrialRows, study: str, config: Mapping[str, Any]) -> None:
        self._rows, self._study, self._config = rows, study, dict(config)
        given = dict(rows.settings)
        if "epsilon" in given:
            levels, codes = given.pop("epsilon")
            self._config["epsilon"] = levels
            given["p"] = Factor(list(map(complement, levels[::-1])), len(levels) - 1 - codes)
        everywhere = np.broadcast_to(0, len(rows.seeds))
        assumed: dict[str, Any] = {"p": 1.0, "N": None, "d": None}
        self._absent = [name for name in (*assumed, "attack") if name not in given]
        self._settings = {name: Factor([value], everywhere) for name, value in assumed.items()} | given
        self._deltas = config["delta"] if isinstance(config.get("delta"), list) else []
        self._shape = [len(each.levels) for each in self._settings.values()]
        self._copies = max(len(self._deltas), 1)
        self._require_at_most(math.prod(self._shape) * self._copies, MAX_CELLS, "points")
        self._points = np.ravel_multi_index([each.codes for each in self._settings.values()], self._shape)
        self._slots, self._has_own_seeds = self._place_seeds()
        self._width = int(self._slots.max()) + 1
        self._require_at_most(self._places(self._width), MAX_PLACES, "places for a trial")

    def _places(self, seeds: int) -> int:
        return math.prod(self._shape) * self._copies * len(self._rows.schemes.levels) * seeds

    def _place_seeds(self) -> tuple[Indices, bool]:
        """Return each row's position along `seed`, and whether each point of the grid has seeds of its own.

        One axis of all seeds would be almost empty if each point had others.
        """
        seeds, codes = np.unique(self._rows.seeds, return_inverse=True)
        pairs, pair_of_row = np.unique(self._points * len(seeds) + codes, return_inverse=True)
        points = pairs // len(seeds)
        slots = np.arange(len(pairs)) - np.searchsorted(points, points)
        if self._places(len(seeds)) <= max(_SMALL_CUBE, min(1.5 * self._places(slots.max() + 1), MAX_PLACES)):
            return codes, False
        return slots[pair_of_row], True

    def _require_at_most(self, count: int, limit: int, what: str) -> None:
        if count > limit:
            factors = {**self._rows.settings, "scheme": self._rows.schemes}
            sizes = ", ".join(f"{len(each.levels):,} of {name}" for name, each in factors.items())
            raise UserError(
                f"crossing the table's values ({sizes}) gives a grid with {count:,} {what}, and the limit is "
                f"{limit:,}. Leave out of `settings` any column that is measured, or that follows from the "
                "others. Or split the table into studies."
            )

    @cached_property
    def layout(self) -> CubeLayout:
        settings = {name: each.levels for name, each in self._settings.items()}
        axes = [name for name, values in settings.items() if name in ("p", "N", "d") or len(values) > 1]
        if self._deltas:
            settings["delta"], axes = self._deltas, [*axes, "delta"]
        attacks = settings.pop("attack", ["none" if settings["p"] == [1] else "unnamed"])
        return CubeLayout(
            study=self._study,
            model="",
            config=self._config,
            notes=self._rows.notes,
            axes=axes,
            settings=settings,
            absent=self._absent,
            schemes=self._rows.schemes.levels,
            attacks=[AttackRecord(name, {}, {}, {}) for name in attacks],
            seeds=(0, self._width),
            seed_labels=[] if self._has_own_seeds else np.unique(self._rows.seeds).tolist(),
            errors=list(self._rows.errors),
        )

    @cached_property
    def _failures(self) -> Indices:
        """For each row, the position of its first error that is not finite, or −1."""
        is_lacking = ~np.isfinite(list(self._rows.errors.values()))
        return np.where(is_lacking.any(axis=0), is_lacking.argmax(axis=0), -1)

    @property
    def _messages(self) -> list[str]:
        return [f"its {name} in the table is empty or not finite" for name in self._rows.errors]

    def counts(self) -> list[tuple[SchemeRecord, int, int, str | None]]:
        """Return each scheme with its numbers of trials and of failures, and their commonest cause."""
        found = []
        for number, scheme in enumerate(self._rows.schemes.levels):
            own = self._failures[self._rows.schemes.codes == number]
            causes = own[own >= 0]
            message = self._messages[np.bincount(causes).argmax()] if len(causes) else None
            found.append((scheme, len(own), len(causes), message))
        return found

    def write(self, path: Path, fingerprints: Mapping[str, Any]) -> None:
        rows, has_failed = self._rows, self._failures >= 0
        ends = {"status": (np.where(has_failed, FAILED, DONE), NOT_RUN), "failure": (self._failures, -1)}
        with writing_cube(path, self.layout) as cube:
            further = [name for name in rows.metrics if name not in TRIAL_VARIABLES]
            cube.declare(list(rows.errors), further, {}, others=())
            for scheme in range(len(rows.schemes.levels)):
                own = np.flatnonzero(rows.schemes.codes == scheme)
                finished = own[~has_failed[own]]
                for name, values in (rows.errors | rows.metrics).items():
                    cube.write_values(name, scheme, self._laid_out(values, finished, np.nan))
                for name, (codes, blank) in ends.items():
                    cube.write_values(name, scheme, self._laid_out(codes.astype(np.int16), own, blank))
            if self._has_own_seeds:
                seeds = rows.seeds.astype(float)
                cube.write_own_seeds(self._laid_out(seeds, np.arange(len(seeds)), np.nan))
            cube.finish(
                versions={},
                failure_messages=self._messages,
                memory_failures=(),
                warnings=(),
                reads=fingerprints,
                searches=(),
            )

    def _laid_out(self, values: Any, rows: Indices, blank: float) -> Array:
        """Return these rows' values with shape (points, seeds)."""
        table = np.full((math.prod(self._shape), self._copies, self._width), blank, values.dtype)
        table[self._points[rows], :, self._slots[rows]] = values[rows, None]
        return table.reshape(-1, self._width)
