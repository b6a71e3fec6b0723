"""Ranks a study's schemes on their median errors, cell by cell and overall."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from robustsweep.core.annotations import Array, Indices, Mask
from robustsweep.core.status import NOT_RUN
from robustsweep.cube.reader import Cube
from robustsweep.cube.statistics import median_interval, over_run_trials, quantile
from robustsweep.report.selection import failure_counts, trial_values

OFTEN = 0.1  # A median hides failures, so a scheme that fails this share of a cell's trials ranks last.
SMALLEST_LEAD = 1.01


@dataclass(frozen=True)
class Ranking:
    """The schemes compared on one error. Oracles do not compete.

    Arrays have shape (schemes, cells). Only cells in which every scheme was run count, since a scheme would
    gain from missing a hard one.
    """

    metric: str
    dims: list[str]
    schemes: list[str]
    is_oracle: Mask
    cells: Indices  # their numbers, in C order over `dims`
    errors: Array  # their sizes, with a last axis for the seeds
    was_run: Mask  # like `errors`
    failed: Indices

    @cached_property
    def medians(self) -> Array:
        return over_run_trials(lambda own: quantile(own, 0.5)[:, None], self.was_run, self.errors)[..., 0]

    @cached_property
    def places(self) -> Indices:
        """The competing schemes in each cell, from the smallest median to the largest."""
        competing = np.flatnonzero(~self.is_oracle)
        return competing[np.argsort(self.medians[competing], axis=0, kind="stable")]

    @cached_property
    def ratios(self) -> Array:
        """Each median, divided by the smallest of its cell."""
        return ratio(self.medians, self.medians[~self.is_oracle].min(axis=0))

    @cached_property
    def is_clear(self) -> Mask:
        """The cells in which the best scheme is significantly ahead of the second, and by enough to show."""
        return self.is_ahead(*self.places[:2]) & (self.margins >= SMALLEST_LEAD)

    @cached_property
    def margins(self) -> Array:
        """Each cell's second smallest median, divided by its smallest."""
        return self.ratios[self.places[1], np.arange(self.errors.shape[1])]

    def is_ahead(self, scheme: Indices | int, other: Indices | int) -> Mask:
        """Return the cells in which `scheme` is ahead of `other`, by a paired two-sided sign test at 5%.

        Where their seeds differ, it is also enough that the 95% intervals of their medians lie apart.
        """
        cells = np.arange(self.errors.shape[1])
        own, others = self.errors[scheme, cells], self.errors[other, cells]
        gains = np.subtract(others, own, out=np.zeros_like(own), where=own != others)
        own_run, other_run = self.was_run[scheme, cells], self.was_run[other, cells]
        is_apart = _median_intervals(own, own_run)[:, 1] < _median_intervals(others, other_run)[:, 0]
        is_ahead_in_pairs = _median_intervals(gains, own_run & other_run)[:, 0] > 0
        return is_ahead_in_pairs | (is_apart & (own_run != other_run).any(axis=1))

    @cached_property
    def order(self) -> list[int]:
        """The competing schemes by their largest ratio: a robust estimator is chosen for its worst case."""
        fails_often = (self.failed > OFTEN * self.was_run.sum(axis=-1)).any(axis=1)
        keys = list(zip(fails_often, self.ratios.max(axis=1), self.typical_ratios, strict=True))
        return sorted(np.flatnonzero(~self.is_oracle).tolist(), key=keys.__getitem__)

    @cached_property
    def typical_ratios(self) -> Array:
        with np.errstate(all="ignore"):
            return np.exp(np.log(self.ratios).mean(axis=1))

    def smallest_in(self, scheme: int) -> Mask:
        return (self.ratios[scheme] == 1) & np.isfinite(self.medians[scheme])


def _median_intervals(values: Array, was_run: Mask) -> Array:
    return over_run_trials(lambda own: np.transpose(median_interval(own)), was_run, values)


def ranking_rows(rankings: Sequence[Ranking]) -> Iterator[list[Any]]:
    """Yield the header of `ranking.csv`, and then each ranking's schemes in order, with the oracles last."""
    yield [
        "rank",
        "scheme",
        "metric",
        "largest_ratio",
        "typical_ratio",
        "cells_won",
        "largest_median",
        "failures",
    ]
    for ranking in (each for each in rankings if len(each.cells)):
        oracles = [("oracle", int(scheme)) for scheme in np.flatnonzero(ranking.is_oracle)]
        for place, scheme in [*enumerate(ranking.order, start=1), *oracles]:
            yield [
                place,
                ranking.schemes[scheme],
                ranking.metric,
                ranking.ratios[scheme].max(),
                ranking.typical_ratios[scheme],
                0 if ranking.is_oracle[scheme] else ranking.smallest_in(scheme).sum(),
                ranking.medians[scheme].max(),
                ranking.failed[scheme].sum(),
            ]


def ratio(values: Array, base: Array) -> Array:
    """Divide `values` by `base`, where two zeros or two infinities have the ratio 1."""
    with np.errstate(all="ignore"):
        return np.where(values == base, 1.0, values / base)


def rank(cube: Cube, metric: str) -> Ranking:
    """Rank the schemes by one error. Oracles compete only in a study that has nothing else."""
    errors = trial_values(cube, metric).transpose("scheme", ...)
    is_oracle = np.array([scheme.oracle for scheme in cube.schemes.values()])
    shape = len(is_oracle), -1, cube.seeds
    was_run = (cube.dataset.variables["status"].transpose(*errors.dims).values != NOT_RUN).reshape(shape)
    cells = np.flatnonzero(was_run.any(axis=-1).all(axis=0))
    return Ranking(
        metric,
        list(map(str, errors.dims[1:-1])),
        list(cube.schemes),
        is_oracle & ~is_oracle.all(),
        cells,
        np.abs(errors.values.reshape(shape)[:, cells]),
        was_run[:, cells],
        failure_counts(cube).transpose("scheme", ...).values.reshape(len(is_oracle), -1)[:, cells],
    )
