"""The measured statistic and the claimed terms along one line of cells."""

import math
from functools import cached_property, lru_cache
from typing import Literal, TypeAlias

import numpy as np

from robustsweep.core.annotations import Array, Indices
from robustsweep.core.claim import Rate
from robustsweep.cube.cells import Cell
from robustsweep.cube.statistics import (
    RESAMPLES,
    interval,
    is_binary,
    largest_quantile_interval,
    quantile,
    resampled_mean,
    resampled_quantiles,
    seeds_needed,
    share_band,
)
from robustsweep.theory.cell_view import CellView, meets
from robustsweep.theory.exponents import slopes
from robustsweep.theory.lines import Design, Line, Point
from robustsweep.theory.terms import Terms
from robustsweep.theory.verdict import CurvePoint

# The claim's own statistic; the geometric mean of the quantiles at 1 − δ, …, 1 − 4δ, which is less noisy;
# or a quantile far in the upper tail of the trials that finished.
Summary: TypeAlias = Literal["claimed", "smoothed", "tail"]
DELTA_AXES = ("delta", "scheme_delta")
SAME_EXPONENT = 0.05  # Terms whose exponents are this close count as alike.
_CACHED_CELLS = 10_000  # 80 MB of resamples
SEEDS_IN_TAIL = 4


class Measurements:
    """One claim's terms and one metric's resampled statistics, in any cell of a design."""

    def __init__(self, claim: Rate, design: Design, terms: Terms, metric: str) -> None:
        self.claim, self.design, self.terms, self.metric = claim, design, terms, metric
        self.statistic: Literal["quantile", "mean"] = claim.statistic or self._natural_statistic()
        self.summary = lru_cache(_CACHED_CELLS)(self._summary)

    def _natural_statistic(self) -> Literal["quantile", "mean"]:
        """Return the mean for a metric of zeros and ones, whose quantile says nothing of a rate."""
        return "mean" if self.metric in self.design.trials.further_metrics and self.is_binary else "quantile"

    @cached_property
    def is_binary(self) -> bool:
        return all(is_binary(cell.values(self.metric)) for cell in self.design.cells)

    @property
    def subject(self) -> str:
        name = "the error" if list(self.design.trials.errors) == [self.metric] else self.metric
        return f"the mean of {name}" if self.statistic == "mean" else name

    def _summary(self, cell: Cell, delta: float, kind: Summary) -> Array:
        """Return a cell's statistic, followed by its resamples."""
        values, seeds = cell.values(self.metric), cell.seeds
        if self.statistic == "mean":
            return np.abs(np.append(values.mean(), resampled_mean(values, seeds)))
        if np.isnan(values).any():
            return np.full(1 + RESAMPLES, np.nan)
        shares = [delta]
        if kind == "smoothed":
            shares += [times * delta for times in (2, 3, 4) if times * delta <= 0.5]
        elif kind == "tail":
            values, seeds = values[np.isfinite(values)], seeds[np.isfinite(values)]
            shares = [max(delta / 20, min(SEEDS_IN_TAIL / len(values), delta / 2))]
        sizes, levels = np.abs(values), [1 - share for share in shares]
        own = [quantile(sizes, level) for level in levels]
        table = np.column_stack([own, resampled_quantiles(sizes, levels, seeds)])
        with np.errstate(invalid="ignore"):
            return np.prod(table ** (1 / len(levels)), axis=0)


class Curve:
    """A line's points, ordered toward the limit.

    Attributes:
        inside: Which points meet the hypotheses, and have a rate.
        terms: The value of each term of the rate, with shape (points, terms).
        growth: Each term's exponent toward the limit, or NaN for one that is zero on this line.
    """

    def __init__(self, measurements: Measurements, line: Line) -> None:
        self.measurements, self.line = measurements, line
        self.claim, self.metric = measurements.claim, measurements.metric
        self.toward = 1 if limit_of(self.claim, line.axis) else -1

        ordered = line.points[:: self.toward]
        met = [tuple(cell for cell in point.cells if meets(self.claim, cell)) for point in ordered]
        self.points = [
            point._replace(cells=own or point.cells) for point, own in zip(ordered, met, strict=True)
        ]
        self.x = np.array([point.x for point in self.points], dtype=float)
        self.deltas = list(map(self._delta, self.points))
        self.allowance = np.array([self._allowance(point.cells[0]) for point in self.points])
        self.terms, self._convexity = self._terms()
        self.total = self.terms.sum(axis=1)

        defined = np.isfinite(self.total) & (self.total > 0)
        # Where every trial fails there are no measures for a rate to use, and the failures must still count.
        self.inside = np.array(list(map(bool, met))) & (defined | np.isinf(self.error[:, 0]))
        known = self.inside & defined if np.sum(self.inside & defined) > 1 else defined
        self.growth = np.full(self.terms.shape[1], np.nan)
        if known.sum() > 1:
            positive = (self.terms[known] > 0).all(axis=0)
            self.growth[positive] = self.toward * slopes(self.x[known], self.terms[known])[positive]

    def _delta(self, point: Point) -> float:
        if self.line.axis in DELTA_AXES and point.x < 1:
            return point.x
        return self.claim.delta or point.cells[0].settings["delta"]

    def _allowance(self, cell: Cell) -> float:
        formula = self.claim.allowance.get(self.metric)
        return formula(CellView(cell)) if formula else 0.0

    def _terms(self) -> tuple[Array, Array]:
        """Return the terms, and the factor by which interpolating their sum on log axes overstates it."""
        counts = [len(point.cells) for point in self.points]
        values = np.split(self.measurements.terms.at(self.cells), np.cumsum(counts)[:-1])
        terms, convexity = np.array([own[0] for own in values]), np.ones(len(values))
        for place, (point, own) in enumerate(zip(self.points, values, strict=True)):
            if point.weights:
                terms[place] = _interpolated(own, point.weights)
                convexity[place] = _interpolated(own.sum(axis=1), point.weights) / terms[place].sum()
        return terms, convexity

    @property
    def cells(self) -> list[Cell]:
        return [cell for point in self.points for cell in point.cells]

    @property
    def last_inside(self) -> Point:
        """The point nearest the limit that meets the hypotheses."""
        return self.points[np.flatnonzero(self.inside)[-1]]

    def cells_at(self, places: Indices) -> tuple[Cell, ...]:
        return tuple(cell for place in places for cell in self.points[place].cells)

    def measured(self, kind: Summary) -> Array:
        """Return a row for each point: its statistic, and then its resamples."""
        rows = []
        for point, delta, convexity in zip(self.points, self.deltas, self._convexity, strict=True):
            own = np.array([self.measurements.summary(cell, delta, kind) for cell in point.cells])
            rows.append(_interpolated(own, point.weights) / convexity if point.weights else own.max(axis=0))
        return np.array(rows)

    @cached_property
    def error(self) -> Array:
        return self.measured("claimed")

    def alike(self, term: int) -> list[int]:
        """Return the terms that have the same exponent as this one."""
        return np.flatnonzero(np.abs(self.growth - self.growth[term]) <= SAME_EXPONENT).tolist()

    def band(self, place: int) -> tuple[float, float]:
        """Return the 95% interval of one point."""
        point, delta = self.points[place], self.deltas[place]
        if self.measurements.statistic == "quantile" and not point.weights:
            return largest_quantile_interval(
                [np.abs(cell.values(self.metric)) for cell in point.cells], delta
            )
        if self.measurements.is_binary and not point.weights and np.isfinite(self.error[place, 0]):
            low, high = np.max([share_band(cell.values(self.metric)) for cell in point.cells], axis=0)
            return low, high
        has_seeds = all(len(cell.seeds) >= seeds_needed(delta) for cell in point.cells)
        return interval(self.error[place, 1:]) if has_seeds else (math.nan, math.nan)

    def ratio_to(self, rate: Array) -> Array:
        with np.errstate(all="ignore"):
            return (self.error[:, 0] - self.allowance) / rate

    def rows(self, rate: Array, used: Indices) -> list[CurvePoint]:
        """Return the curve's rows. The theorem meets the first fitted point, so that any drift shows."""
        ratio, long_name = self.ratio_to(rate), self.measurements.design.trials.long_name
        known = [place for place in (*used, *range(len(ratio))) if 0 < ratio[place] < math.inf]
        theorem = self.allowance + rate * (ratio[known[0]] if known else 1)
        y_label = long_name(self.metric)
        if self.measurements.statistic == "mean":
            y_label += ", size of the mean"
        return [
            CurvePoint(
                self.x[place],
                self.measurements.design.x_label(self.line.axis),
                y_label,
                self.error[place, 0],
                *self.band(place),
                theorem[place],
                bool(self.inside[place]),
                True,
                sum(cell.added for cell in self.points[place].cells),
            )
            for place in np.argsort(self.x)
        ]


def _interpolated(values: Array, weights: tuple[float, ...]) -> Array:
    """Return the weighted geometric mean along the first axis."""
    with np.errstate(invalid="ignore"):
        return np.prod(values.T ** np.array(weights), axis=-1).T


def limits_of(claim: Rate) -> dict[str, float]:
    """Return the claim's axes with their limits. N → ∞ and ε → 0 are understood, unless it names p."""
    understood = {"N": math.inf} if "p" in claim.axes else {"N": math.inf, "epsilon": 0.0}
    return {**claim.axes, **{axis: limit for axis, limit in understood.items() if axis not in claim.axes}}


def limit_of(claim: Rate, axis: str) -> float:
    return limits_of(claim)[axis]
