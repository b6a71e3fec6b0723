"""Refutes a rate of several terms, whatever their constants, along a diagonal of the grid.

Along one axis, a term that does not fall can explain any error if its constant is large enough. But from one
cell to another, no sum of the terms falls more slowly than its slowest term. So a claim is refuted where
several axes move toward their limits at once, and the error falls more slowly than every term.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from robustsweep.core.annotations import Array, Indices
from robustsweep.cube.cells import CellView
from robustsweep.cube.statistics import interval, widening
from robustsweep.theory.curve import Curve
from robustsweep.theory.exponents import (
    FEWEST_POINTS,
    SHORTEST_SPAN,
    Exponent,
    exponent,
    slopes,
    span,
    start_of_fit,
)
from robustsweep.theory.verdict import meets

_USUAL_LIMITS = {"N": math.inf, "epsilon": 0.0}
# To be told from the others, a term must fall by this factor along the other axes.
_LEAST_FALL = 1.5
_SMALLEST_GAP = 0.05  # between two terms' exponents


@dataclass(frozen=True)
class Diagonal:
    """A path from one cell to another, along which several axes move toward their limits.

    `excess` is how much more slowly than every term the error falls, as an exponent of the line's axis.
    """

    excess: Exponent
    start: CellView
    end: CellView
    refutes: bool


class Diagonals:
    """The diagonals that end on a curve, for the terms that are more lenient than its `term`."""

    def __init__(self, curve: Curve, term: int) -> None:
        self.curve, self.rate = curve, curve.terms[:, term]
        self.places = np.flatnonzero(curve.inside & np.isfinite(curve.error[:, 0]) & (self.rate > 0))
        self.cells = [curve.cells[place][0] for place in self.places]
        self._lenient = np.zeros(0, dtype=bool)
        self._axes: dict[str, list[int]] = {}  # by dimension, its positions toward the limit
        if len(self.places) >= 2:
            values = curve.all_terms.at(self.cells)
            lenience = curve.against * slopes(curve.x[self.places], values)
            self._lenient = (values > 0).all(axis=0) & (lenience > curve.lenience[term] + _SMALLEST_GAP)
            self._axes = dict(self._other_axes()) if self._lenient.any() else {}

    @property
    def exist(self) -> bool:
        """Whether the grid can tell the lenient terms from the others, on this line or on one beside it."""
        far, near = (
            self._moved({dim: order[end] for dim, order in self._axes.items()})[-1] for end in (0, -1)
        )
        return bool(self._axes) and bool(self._fall(far, near).min() >= math.log(_LEAST_FALL))

    def least_favourable(self, tests: int) -> Diagonal | None:
        """Return the diagonal that speaks most against the claim.

        There is one only if the curve is the nearest to the other limits, and falls too slowly for its term.
        """
        if not self.exist or any(self.cells[0].position(dim) != each[-1] for dim, each in self._axes.items()):
            return None
        if (used := self._too_slow()) is None:
            return None
        starts = [
            self._moved(dict(zip(self._axes, each, strict=True))) for each in product(*self._axes.values())
        ]
        found = [
            each
            for start in starts[:-1]
            for offset in range(1, len(used))
            if (each := self._pooled(start, used[:-offset], used[offset:]))
        ]
        curve = self.curve
        factor = widening(tests * max(len(found), 1), curve.cube.seeds, curve.delta)
        judged = [
            Diagonal(excess, start, end, excess.low > curve.claim.tolerance and excess.stays_positive(factor))
            for excess, start, end in found
        ]
        return max(judged, key=lambda each: (each.refutes, each.excess.low), default=None)

    def _other_axes(self) -> Iterator[tuple[str, list[int]]]:
        """Yield the other axes along which a lenient term falls, and none grows."""
        cube, cell, line = self.curve.cube, self.cells[-1], self.curve.line
        for axis, limit in (_USUAL_LIMITS | dict(self.curve.claim.axes)).items():
            for dim in cube.varies_along(axis) if axis in cube.settings else ():
                if dim in (line.dim, "scheme", "attack"):
                    continue
                beside = [cell.moved(dim, position) for position in range(cube.sizes[dim])]
                beside = [each for each in beside if self._counts(each) and getattr(each, axis) > 0]
                beside.sort(key=lambda each: getattr(each, axis), reverse=not limit)
                fall = self._fall(beside[0], beside[-1]) if len(beside) > 1 else np.zeros(1)
                if fall.max() > 0 and fall.min() > -math.log(_LEAST_FALL) / 2:
                    yield dim, [each.position(dim) for each in beside]

    def _counts(self, cell: CellView) -> bool:
        return meets(self.curve.claim, cell) and bool(np.isfinite(self.curve.all_terms.at([cell])).all())

    def _moved(self, positions: dict[str, int]) -> list[CellView]:
        cells = self.cells
        for dim, position in positions.items():
            cells = [cell.moved(dim, position) for cell in cells]
        return cells

    def _fall(self, start: CellView, end: CellView) -> Array:
        """Return the logarithm of the factor by which each lenient term falls."""
        values = self.curve.all_terms.at([start, end, *self.cells])[:2]
        if values.shape[1] != len(self._lenient):
            return np.zeros(1)
        with np.errstate(all="ignore"):
            return np.nan_to_num(np.log(values[0] / values[1])[self._lenient])

    def _log_error(self, cell: CellView) -> Array:
        with np.errstate(all="ignore"):
            return np.log(self.curve.measured([cell]) - self.curve.allowed(cell))

    def _too_slow(self) -> Indices | None:
        """Return the points that do not follow the lenient terms, if the error falls too slowly on them."""
        curve, tolerance = self.curve, self.curve.claim.tolerance
        neighbours = self._moved({dim: order[max(len(order) - 3, 0)] for dim, order in self._axes.items()})
        used = np.flatnonzero(
            [
                self._log_error(before)[0] - self._log_error(cell)[0] < self._fall(before, cell).min() / 2
                for before, cell in zip(neighbours, self.cells, strict=True)
            ]
        )
        x, rate = curve.x[self.places], self.rate[self.places]
        if len(used) < FEWEST_POINTS or span(x[used]) < SHORTEST_SPAN:
            return None
        error = np.exp([self._log_error(cell) for cell in self.cells])
        used = used[start_of_fit(x[used], (error / rate[:, None])[used], tolerance) :]
        whole, last = (
            exponent(x[part], error[part]).excess(float(slopes(x[part], rate[part])), curve.against)
            for part in (used, used[-2:])
        )
        return used if whole.low > tolerance and last.high >= tolerance else None

    def _pooled(
        self, beside: list[CellView], first: Indices, last: Indices
    ) -> tuple[Exponent, CellView, CellView] | None:
        """Pool the excess over parallel pairs, each from a cell of `beside` to a later cell of the curve."""
        x, gaps, length, pair = self.curve.x[self.places], [], 0.0, None
        for i, j in zip(first, last, strict=True):
            start, end = beside[i], self.cells[j]
            if self._counts(start) and np.isfinite((before := self._log_error(start))[0]):
                values = self.curve.all_terms.at([start, end])
                with np.errstate(all="ignore"):
                    slowest = np.nanmax(np.log(values[1] / values[0]))
                    gaps.append(self._log_error(end) - before - slowest)
                length, pair = length + abs(math.log(x[j] / x[i])), (start, end)
        if pair is None:
            return None
        excess = np.nan_to_num(np.sum(gaps, axis=0) / length, nan=-np.inf, neginf=-np.inf, posinf=np.inf)
        return Exponent(float(excess[0]), *interval(excess[1:])), *pair


def stricter_terms(curve: Curve) -> list[int]:
    """Return one term for each exponent, other than the most lenient."""
    return [int(term) + 1 for term in np.flatnonzero(np.diff(curve.lenience) < -_SMALLEST_GAP)]
