"""Errors that saturate, as a sine does at 1.

At its ceiling, an error fails any rate that falls and passes any that grows. But a bound has one constant for
all cells. So a line refutes nothing while it lies far below the bound, and the ratio's peak before
saturation must not rise as a second setting goes to its limit.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.cube.cells import Cell
from robustsweep.theory.curve import Curve, limit_of
from robustsweep.theory.exponents import SHORTEST_SPAN, Estimate, slopes
from robustsweep.theory.lines import is_positive
from robustsweep.theory.needs import AlongRidge
from robustsweep.theory.paths import Direction
from robustsweep.theory.wording import symbol

_AT_CEILING = 2 / 3
_CLEAR_PEAK = 1.1  # times the ratio at both ends of the line, beyond chance


class Ridge(NamedTuple):
    """A direction in which the peaks rise, and the peak nearest the limit."""

    direction: Direction
    curve: Curve
    cell: Cell

    @property
    def onward(self) -> AlongRidge:
        axis, other, power = self.direction
        design, toward = self.curve.measurements.design, 1 if limit_of(self.curve.claim, axis) else -1
        reach = SHORTEST_SPAN ** (toward / max(abs(power), 1))
        points = tuple(
            {axis: design.value(self.cell, axis) * step, other: design.value(self.cell, other) * step**power}
            for step in (math.sqrt(reach), reach)
        )
        return AlongRidge(axis, self.cell, points)


class _Peak(NamedTuple):
    curve: Curve
    cell: Cell
    x: float  # between the line's points
    ratio: Array  # with its resamples


def saturated(curves: Sequence[Curve]) -> list[Curve]:
    """Return the lines that stay at the largest error of all, and far below the others' bound."""
    tested = [curve for curve in curves if curve.inside.any()]
    errors = [curve.error[curve.inside, 0] for curve in tested]
    constants = [curve.ratio_to(curve.total)[curve.inside].max() for curve in tested]
    ceiling, bound = np.max([0, *map(np.max, errors)]), np.max([0, *constants])
    if not np.isfinite([ceiling, bound]).all():
        return []
    return [
        curve
        for curve, own, constant in zip(tested, errors, constants, strict=True)
        if own.min() >= _AT_CEILING * ceiling and constant <= bound / 2
    ]


def ridges(curves: Sequence[Curve]) -> Iterator[Ridge]:
    rows: dict[tuple[str, str, object], list[_Peak]] = defaultdict(list)
    for peak in filter(None, map(_peak, curves)):
        line, design = peak.curve.line, peak.curve.measurements.design
        for axis in peak.curve.claim.axes:
            if axis not in line.powers and is_positive(design.value(peak.cell, axis)):
                moving = symbol(design.coordinate_of(axis))
                fixed = tuple(each for each in line.fixed.settings if each[0] != moving)
                rows[axis, line.axis, fixed].append(peak)
    for (axis, _, _), peaks in rows.items():
        if len(peaks) > 1 and (ridge := _rising(axis, peaks)):
            yield ridge


def _peak(curve: Curve) -> _Peak | None:
    places = np.flatnonzero(curve.inside)
    if len(places) < 3 or curve.allowance.any() or len(curve.line.powers) > 1:
        return None
    if np.isfinite(curve.growth).sum() != 1:  # Terms with different constants make peaks of their own.
        return None
    ratio = curve.error[places] / curve.total[places, None]
    if not (np.isfinite(ratio) & (ratio > 0)).all():
        return None
    top = int(ratio[:, 0].argmax())
    if any(Estimate.of(ratio[top] / ratio[end], math.inf).low < _CLEAR_PEAK for end in (0, -1)):
        return None
    around = slice(top - 1, top + 2)
    square, linear, _ = np.polyfit(np.log(curve.x[places][around]), np.log(ratio[around, 0]), 2)
    return _Peak(curve, curve.points[places[top]].cells[0], math.exp(-linear / (2 * square)), ratio[top])


def _rising(axis: str, peaks: list[_Peak]) -> Ridge | None:
    curve = peaks[0].curve
    toward = 1 if limit_of(curve.claim, axis) else -1
    x = np.array([curve.measurements.design.value(peak.cell, axis) for peak in peaks], dtype=float)
    if np.ptp(x) == 0:
        return None
    rise = Estimate.of(toward * slopes(x, np.array([peak.ratio for peak in peaks])), math.inf)
    power = round(float(slopes(x, np.array([peak.x for peak in peaks]))), 1)
    if rise.low <= 0 or rise.centre <= curve.claim.tolerance or not power:
        return None
    last = peaks[int(np.argmax(toward * x))]
    return Ridge(Direction(axis, curve.line.axis, power), last.curve, last.cell)
