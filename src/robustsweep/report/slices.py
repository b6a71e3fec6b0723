"""Chooses which slices of a cube a figure has room for."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from robustsweep.report.labels import settings
from robustsweep.report.study_view import StudyView, is_numeric


@dataclass(frozen=True)
class Slices:
    kept: dict[str, list[int]]  # dimension → positions
    total: int

    @property
    def count(self) -> int:
        return math.prod(map(len, self.kept.values()))

    def note(self, noun: str = "slices") -> str:
        """Return a sentence on what was left out, or nothing if all is shown."""
        if self.count == self.total:
            return ""
        return f"Shows {self.count} of {self.total:,} {noun}; the cube has all."

    def each(self, study: StudyView, summary: xr.Dataset) -> list[tuple[str, xr.Dataset]]:
        """Return each slice of a summary, with its title."""
        places = [dict(zip(self.kept, at, strict=True)) for at in itertools.product(*self.kept.values())]
        parts = [summary.isel(place) for place in places]
        return [(self._title(study, part), part) for part in parts]

    def _title(self, study: StudyView, part: xr.Dataset) -> str:
        return settings({study.shown_name(dim): study.shown_values(dim, part)[0] for dim in self.kept})


def choose_slices(data: xr.Dataset, dimensions: Sequence[str], most: int) -> Slices:
    """Keep at most that many slices. Numeric settings are thinned first, since they can be interpolated."""
    counts = {name: data.sizes[name] for name in dimensions}
    total = math.prod(counts.values())
    while math.prod(counts.values()) > max(most, 1):
        counts[max(counts, key=lambda name: (counts[name] > 1 and is_numeric(data, name), counts[name]))] -= 1
    # The last dimension runs across the page, which has three columns.
    order = sorted(counts, key=lambda name: counts[name] == 3)
    return Slices({name: evenly_spaced(data.sizes[name], counts[name]) for name in order}, total)


def evenly_spaced(size: int, count: int) -> list[int]:
    if count == 1:
        return [(size - 1) // 2]  # of p = [0.9, 1], the one with outliers
    return np.linspace(0, size - 1, count).round().astype(int).tolist()
