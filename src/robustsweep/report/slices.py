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
    dims: list[str]
    places: list[tuple[int, ...]]  # of the slices to show, along `dims`
    total: int

    @property
    def count(self) -> int:
        return len(self.places)

    @property
    def kept(self) -> dict[str, list[int]]:
        """The positions along each dimension that some slice has."""
        return {dim: sorted({place[axis] for place in self.places}) for axis, dim in enumerate(self.dims)}

    def note(self, noun: str = "slices") -> str:
        """Return a sentence on what was left out, or nothing if all is shown."""
        if self.count == self.total:
            return ""
        return f"Shows {self.count} of {self.total:,} {noun}; the cube has all."

    def each(self, study: StudyView, summary: xr.Dataset) -> list[tuple[str, xr.Dataset]]:
        """Return each slice of a summary, with its title."""
        parts = [summary.isel(dict(zip(self.dims, place, strict=True))) for place in self.places]
        return [(self._title(study, part), part) for part in parts]

    def hide_failures(self, summary: xr.Dataset) -> bool:
        """Return whether trials failed in the slices that are left out."""
        failed = summary.variables["failed"].transpose(*self.dims, ...).fillna(0).values
        return bool(failed.sum() > sum(failed[place].sum() for place in self.places))

    def _title(self, study: StudyView, part: xr.Dataset) -> str:
        values = {dim: study.shown_values(dim, part)[0] for dim in self.dims}
        schemes = [values.pop(dim) for dim in ("scheme", "estimator") if dim in values]  # named by themselves
        return ", ".join(
            filter(None, [*schemes, settings({study.shown_name(dim): each for dim, each in values.items()})])
        )


def choose_slices(data: xr.Dataset, dimensions: Sequence[str], most: int, trials: xr.Variable) -> Slices:
    """Keep at most that many slices, among those in which `trials` counts any.

    In a full grid, numeric settings are thinned first, since they can be interpolated.
    """
    counts = {name: data.sizes[name] for name in dimensions}
    total = math.prod(counts.values())
    filled = (trials > 0).sum([dim for dim in trials.dims if dim not in counts]).transpose(*counts).values
    if filled.any() and not filled.all():
        places = np.argwhere(filled)
        fullest = np.argsort(-filled[filled > 0], kind="stable")[: max(most, 1)]
        return Slices(list(counts), list(map(tuple, places[np.sort(fullest)].tolist())), len(places))
    while math.prod(counts.values()) > max(most, 1):
        counts[max(counts, key=lambda name: (counts[name] > 1 and is_numeric(data, name), counts[name]))] -= 1
    # The last dimension runs across the page, which has three columns.
    order = sorted(counts, key=lambda name: counts[name] == 3)
    kept = (evenly_spaced(data.sizes[name], counts[name]) for name in order)
    return Slices(order, list(itertools.product(*kept)), total)


def evenly_spaced(size: int, count: int) -> list[int]:
    if count == 1:
        return [(size - 1) // 2]  # of p = [0.9, 1], the one with outliers
    return np.linspace(0, size - 1, count).round().astype(int).tolist()
