"""Ranks a study's schemes on their median errors, cell by cell and overall."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from robustsweep.core.annotations import Array, Indices, Mask
from robustsweep.core.status import FAILED
from robustsweep.report.selection import trial_values
from robustsweep.theory.uncertainty import median_interval, quantile

OFTEN = 0.1  # A median hides failures, so a scheme that fails this share of a cell's trials ranks last.
SMALLEST_LEAD = 1.01


@dataclass(frozen=True)
class Ranking:
    """Arrays have shape (schemes, cells), with the cells in C order over `dims`. Oracles do not compete."""

    metric: str
    dims: list[str]
    schemes: list[str]
    is_oracle: Mask
    errors: Array  # their sizes, with a last axis for the seeds
    failed: Indices

    @cached_property
    def medians(self) -> Array:
        return quantile(self.errors, 0.5)

    @cached_property
    def places(self) -> Indices:
        """In each cell, the competing schemes from the smallest median to the largest."""
        competing = np.flatnonzero(~self.is_oracle)
        return competing[np.argsort(self.medians[competing], axis=0, kind="stable")]

    @cached_property
    def ratios(self) -> Array:
        """To the smallest median of the cell."""
        return ratio(self.medians, self.medians[~self.is_oracle].min(axis=0))

    @cached_property
    def is_clear(self) -> Mask:
        """By cell, whether the first is ahead of the second, and by enough to show."""
        return self.is_ahead(*self.places[:2]) & (self.margins >= SMALLEST_LEAD)

    @cached_property
    def margins(self) -> Array:
        """By cell, the second smallest median divided by the smallest."""
        return self.ratios[self.places[1], np.arange(self.errors.shape[1])]

    def is_ahead(self, scheme: Indices | int, other: Indices | int) -> Mask:
        """By cell, by a two-sided sign test at 5% on the same data."""
        cells = np.arange(self.errors.shape[1])
        own, others = self.errors[scheme, cells], self.errors[other, cells]
        gains = np.subtract(others, own, out=np.zeros_like(own), where=own != others)
        return median_interval(gains)[0] > 0

    @cached_property
    def order(self) -> list[int]:
        """The competing schemes by their largest ratio: a robust estimator is chosen for its worst case."""
        fails_often = self.failed.max(axis=1) > OFTEN * self.errors.shape[-1]
        keys = list(zip(fails_often, self.ratios.max(axis=1), self.typical_ratios, strict=True))
        return sorted(np.flatnonzero(~self.is_oracle).tolist(), key=keys.__getitem__)

    @cached_property
    def typical_ratios(self) -> Array:
        with np.errstate(all="ignore"):
            return np.exp(np.log(self.ratios).mean(axis=1))

    def smallest_in(self, scheme: int) -> Mask:
        return (self.ratios[scheme] == 1) & np.isfinite(self.medians[scheme])

    def table(self) -> pd.DataFrame:
        rows = [*self.order, *np.flatnonzero(self.is_oracle)]
        return pd.DataFrame(
            {
                "rank": [*range(1, len(self.order) + 1), *["oracle"] * (len(rows) - len(self.order))],
                "scheme": [self.schemes[row] for row in rows],
                "metric": self.metric,
                "largest_ratio": self.ratios.max(axis=1)[rows],
                "typical_ratio": self.typical_ratios[rows],
                "cells_won": [0 if self.is_oracle[row] else self.smallest_in(row).sum() for row in rows],
                "largest_median": self.medians.max(axis=1)[rows],
                "failures": self.failed.sum(axis=1)[rows],
            }
        )


def ratio(values: Array, base: Array) -> Array:
    """Two zeros, or two infinities, are level."""
    with np.errstate(all="ignore"):
        return np.where(values == base, 1.0, values / base)


def rank(cube: xr.Dataset, metric: str) -> Ranking:
    """In a study of oracles alone, they compete."""
    errors = trial_values(cube, metric).transpose("scheme", ...)
    dims = list(map(str, errors.dims[1:-1]))
    failed = (cube["status"].variable == FAILED).sum("seed").transpose("scheme", *dims).values
    is_oracle = cube["oracle"].values.astype(bool)
    return Ranking(
        metric,
        dims,
        cube["scheme"].values.tolist(),
        is_oracle & ~is_oracle.all(),
        np.abs(errors.values).reshape(len(errors), -1, cube.sizes["seed"]),
        failed.reshape(len(errors), -1),
    )
