"""Paths through the grid, along which two settings move toward their limits at once.

Along one axis, a term of a rate that does not fall can explain any error, if its constant is large enough.
But where two terms stay in balance, as √(1/N) and ε do along N ∝ 1/ε², no constants can mend a wrong
exponent. Likewise a path can follow the edge of a hypothesis that stops a line, as N ≥ 2d stops d.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.cube.cells import Cell
from robustsweep.theory.cell_view import meets, moved, with_formulas, would_miss
from robustsweep.theory.curve import SAME_EXPONENT, Curve, Measurements, limit_of, limits_of
from robustsweep.theory.exponents import SHORTEST_SPAN, is_long_enough
from robustsweep.theory.lines import Line, Point, is_positive
from robustsweep.theory.needs import HiddenTerm, PathInside
from robustsweep.theory.wording import symbol

_ON_THE_GRID = 0.06  # A point is read as a cell whose setting is this near, on a log scale.
_FULL_SPAN = 1.1 * SHORTEST_SPAN  # with room for rounding
_FAR = 1e6  # how far beyond the grid a line must still meet the hypotheses
_MOST_POWER = 6  # of one setting in another, along the edge of a hypothesis


class Direction(NamedTuple):
    """`other` moves as `axis` to the `power`."""

    axis: str
    other: str
    power: float


class Balance(NamedTuple):
    """A direction in a plane of cells that keeps two terms in balance.

    `hidden` has, for each of its two axes, the term that the other one hides along that axis alone.
    """

    direction: Direction
    hidden: dict[str, int]
    plane: list[Cell]


def _toward(measurements: Measurements, axis: str) -> int:
    return 1 if limit_of(measurements.claim, axis) else -1


def _planes(measurements: Measurements, axis: str, other: str) -> Iterator[list[Cell]]:
    """Yield the usable cells that differ only in these two settings, where each has several values."""
    design = measurements.design
    for cells in design.groups([design.coordinate_of(axis), design.coordinate_of(other)]):
        usable = [
            cell
            for cell in cells
            if all(
                is_positive(design.value(cell, name)) and not design.is_tied(cell, name)
                for name in (axis, other)
            )
            and meets(measurements.claim, cell)
            and 0 < measurements.terms.at([cell]).sum() < math.inf
        ]
        if all(len({design.value(cell, name) for cell in usable}) > 1 for name in (axis, other)):
            yield usable


def balances(measurements: Measurements) -> Iterator[Balance]:
    """Yield each direction along which two terms balance, and no third term outlasts them."""
    claim, design = measurements.claim, measurements.design
    for axis, other in combinations(limits_of(claim), 2):
        if axis not in claim.axes or "delta" in (axis, other):  # The quantiles at two δ are not interpolated.
            continue
        signs = np.array([_toward(measurements, axis), _toward(measurements, other)])
        for plane in _planes(measurements, axis, other):
            values = measurements.terms.at(plane)
            terms = np.flatnonzero((values > 0).all(axis=0))
            if len(terms) < 2:
                continue
            logs = np.log([[design.value(cell, name) for name in (axis, other)] for cell in plane]) * signs
            growth = np.linalg.lstsq(logs - logs.mean(axis=0), np.log(values[:, terms]))[0].T
            for first, second in permutations(range(len(terms)), 2):
                along_axis, along_other = growth[first] - growth[second]
                if along_axis >= -SAME_EXPONENT or along_other <= SAME_EXPONENT:
                    continue
                step = np.array([along_other, -along_axis]) / max(along_other, -along_axis)
                if (growth @ step).max() <= growth[first] @ step + SAME_EXPONENT:
                    power = float(f"{step[1] / step[0] * signs.prod():.2g}")
                    hidden = {axis: int(terms[first]), other: int(terms[second])}
                    yield Balance(Direction(axis, other, power), hidden, plane)


def paths_across(measurements: Measurements, direction: Direction, plane: list[Cell]) -> list[Line]:
    """Return the long enough paths that end at the plane's cells nearest either limit."""
    design, ends = measurements.design, {}
    for along, fixed in permutations(direction[:2]):
        for cell in sorted(plane, key=lambda cell: design.value(cell, along) * _toward(measurements, along)):
            ends[fixed, design.value(cell, fixed)] = cell
    found: dict[float, Line] = {}
    for cell in ends.values():
        offset = math.log(
            design.value(cell, direction.other) / design.value(cell, direction.axis) ** direction.power
        )
        is_new = all(abs(offset - known) > 2 * _ON_THE_GRID * max(abs(direction.power), 1) for known in found)
        if is_new and (path := _path_through(measurements, direction, plane, cell)):
            found[offset] = path
    return [found[offset] for offset in sorted(found)]


def _path_through(
    measurements: Measurements, direction: Direction, plane: Sequence[Cell], anchor: Cell
) -> Line | None:
    """Return the path through a cell. It steps along the faster setting, and interpolates the other."""
    design = measurements.design
    axis, other, power = direction
    candidates = []
    for lead, led, exponent in ((axis, other, power), (other, axis, 1 / power)):
        if abs(exponent) > 1:
            continue
        columns: dict[float, list[Cell]] = defaultdict(list)
        for cell in plane:
            columns[design.value(cell, lead)].append(cell)
        level = design.value(anchor, led) / design.value(anchor, lead) ** exponent
        points: list[Point] = []
        for x, cells in sorted(columns.items()):
            gaps = np.log([design.value(cell, led) / (level * x**exponent) for cell in cells])
            points += filter(None, [_interpolated_point(x, cells, gaps)])
        if points and is_long_enough(np.array([point.x for point in points])):
            label = (
                symbol(led),
                f"{level:.2g}·{symbol(lead)}" + ("" if exponent == 1 else f"^{exponent:.2g}"),
            )
            line = design.line(
                lead, points, [design.coordinate_of(lead), design.coordinate_of(led)], (), (label,)
            )
            powers = line.powers | {lead: 1.0, led: exponent}
            candidates.append(replace(line, powers=powers, free=(lead, led)))
    return max(candidates, key=lambda line: len(line.points), default=None)


def _interpolated_point(x: float, cells: list[Cell], gaps: Array) -> Point | None:
    """Return the point between the two cells whose log distances from it, `gaps`, enclose 0."""
    order = np.argsort(np.abs(gaps))
    nearest = order[0]
    if abs(gaps[nearest]) <= _ON_THE_GRID:
        return Point(x, (cells[nearest],))
    opposite = next((place for place in order if gaps[place] * gaps[nearest] < 0), None)
    if opposite is None:
        return None
    weight = float(gaps[opposite] / (gaps[opposite] - gaps[nearest]))
    return Point(x, (cells[nearest], cells[opposite]), (weight, 1 - weight))


def hidden_term(curve: Curve, term: int) -> HiddenTerm:
    """Return the cells on which a term would stay in balance with the one that hides it on this curve."""
    measurements, axis = curve.measurements, curve.line.axis
    inside = np.flatnonzero(curve.inside)
    cell, hider = curve.points[inside[0]].cells[0], int(np.nanargmax(curve.growth))
    gap = curve.growth[hider] - curve.growth[term]
    for other in limits_of(curve.claim):
        value = measurements.design.value(cell, other)
        if other in curve.line.powers or not is_positive(value) or measurements.design.is_tied(cell, other):
            continue
        toward = _toward(measurements, other)
        here, there = measurements.terms.at([cell, moved(cell, {other: value * 4.0**toward})])
        lead = here[term] / here[hider]
        gain = math.log(there[term] / there[hider] / lead, 4) if len(here) == curve.terms.shape[1] else 0
        if gain > SAME_EXPONENT:
            # Start at the far end, where the term is largest, and go on until either setting has a full span.
            reach = _FULL_SPAN ** min(gain / gap, 1)
            start = max((2 * lead) ** (-1 / gain), 1)
            points, nearer = (
                tuple(
                    {**curve.line.stepped(cell, step**curve.toward, curve.line.free)}
                    | {other: value * (first * step ** (gap / gain)) ** toward}
                    for step in (1, math.sqrt(reach), reach)
                )
                for first in (start, 1)
            )
            return HiddenTerm(axis, cell, points, nearer if start > SHORTEST_SPAN else ())
    return HiddenTerm(axis, cell, ())


def hypotheses_left(curve: Curve, last: Cell, factor: float = _FAR) -> list[str]:
    """Return the hypotheses that the line would miss if it went on from its last cell toward the limit."""
    line = curve.line
    far = with_formulas(last, line.stepped(last, factor**curve.toward))
    # A tied setting may follow the very edge of a hypothesis, so its rounding must not decide.
    nudged = [
        {name: value * nudge for name, value in far.items()} | {line.axis: far[line.axis]}
        for nudge in (0.99, 1.01)
    ]
    return min((would_miss(curve.claim, last, changes) for changes in nudged), key=len)


def direction_inside(curve: Curve, last: Cell) -> Direction | None:
    """Return the slowest way for a second setting to follow the edge of the hypotheses."""
    measurements, line, found = curve.measurements, curve.line, []
    for other in limits_of(curve.claim):
        value = measurements.design.value(last, other)
        if other in line.powers or not is_positive(value) or measurements.design.is_tied(last, other):
            continue
        near, far = (_edge(curve, last, other, factor) for factor in (math.sqrt(_FAR), _FAR))
        power = (far - near) / math.log(math.sqrt(_FAR))
        if power > SAME_EXPONENT:
            sign = _toward(measurements, other) * curve.toward
            found.append(Direction(line.axis, other, sign * math.ceil(10 * power - 0.1) / 10))
    return min(found, key=lambda direction: abs(direction.power), default=None)


def _edge(curve: Curve, last: Cell, other: str, factor: float) -> float:
    """Return the logarithm of the least move of `other` toward its limit that keeps a further point inside.

    The point is `factor` beyond the line's last cell. The result is NaN if no move helps.
    """
    further, toward = curve.line.stepped(last, factor**curve.toward), _toward(curve.measurements, other)
    value = curve.measurements.design.value(last, other)

    def is_inside(move: float) -> bool:
        return not would_miss(curve.claim, last, {**further, other: value * math.exp(toward * move)})

    coarse = np.arange(-1, _MOST_POWER + 0.1, 0.25) * math.log(_FAR)
    first = next(filter(is_inside, coarse), None)
    if first is None:
        return math.nan
    fine = np.linspace(first - (coarse[1] - coarse[0]), first, 256)
    return float(fine[bisect_left(fine, True, key=is_inside)])


def path_inside(curve: Curve, last: Cell, direction: Direction) -> Line | None:
    """Return the path in this direction through the line's last cell, if the grid holds one."""
    for plane in _planes(curve.measurements, direction.axis, direction.other):
        if last in plane:
            return _path_through(curve.measurements, direction, plane, last)
    return None


def cells_inside(curve: Curve, last: Cell, direction: Direction | None) -> PathInside:
    """Return the cells that continue a line from its last cell without leaving the hypotheses."""
    line = curve.line
    if direction is None:
        return PathInside(line.axis, last, ())
    reach = _FULL_SPAN ** (curve.toward / max(abs(direction.power), 1))
    points = tuple(
        {
            **line.stepped(last, step, line.free),
            direction.other: last.settings[direction.other] * step**direction.power,
        }
        for step in (math.sqrt(reach), reach)
    )
    return PathInside(line.axis, last, points)
