"""The seeds and cells that would settle one line of a rate, or confirm its violation."""

import math
from dataclasses import replace
from decimal import ROUND_CEILING, Context

import numpy as np

from robustsweep.core.annotations import Array, Indices
from robustsweep.core.claim import Rate
from robustsweep.core.contamination import FEWEST_OUTLIERS, budget
from robustsweep.cube.cells import Cell
from robustsweep.theory.curve import Curve
from robustsweep.theory.needs import FurtherPoint, LargerSample, MoreCells, MoreSeeds, Repetition

_FURTHER = (math.sqrt(10), 10.0)
_MORE_ROWS = 30
_MANY_OUTLIERS = 30
_LEAST_LEVERAGE = 0.5  # of a point in the middle, which the slope hardly needs but the tests for a bend do
_MOST_GROWTH = 3  # of one cell's seeds, as a multiple of the growth that all would need alike
_OVERHEAD = 3000  # Any trial costs about as much as drawing this many numbers.
_SHOWS = 2  # A cell shows a violation once its ratio to the rate has moved by this factor.


def further(curve: Curve) -> FurtherPoint:
    """Return the points that continue a line from its last one inside the hypotheses."""
    line, point = curve.line, curve.last_inside
    here = line.settings_at(point)
    points = (
        {name: value * factor ** (curve.toward * line.powers[name]) for name, value in here.items()}
        for factor in _FURTHER
    )
    return FurtherPoint(line.axis, point.cells[0], tuple(filter(None, points)))


def a_decade_further(claim: Rate, axis: str, cell: Cell, value: float) -> MoreCells:
    """Return the points that make a line from one cell, which has this value on the axis."""
    toward = 1 if claim.axes[axis] else -1
    need = FurtherPoint(axis, cell, tuple({axis: value * factor**toward} for factor in _FURTHER))
    return with_enough_outliers(need, (value,)) if axis == "epsilon" else need


def shares_on(curve: Curve) -> tuple[float, ...]:
    return tuple(curve.x[curve.inside].tolist())


def at_larger_N(curve: Curve) -> LargerSample:
    """Return a line along ε again, with a lower sampling floor and a cell that measures it."""
    cell = curve.last_inside.cells[0]
    return LargerSample("N", cell, ({"N": _MORE_ROWS * cell.settings["N"]},), (*shares_on(curve), 0.0))


def with_enough_outliers(need: FurtherPoint, shares: tuple[float, ...]) -> MoreCells:
    """Give a line's new values of ε whole numbers of outliers, at a larger N if the next has too few."""
    cell, wanted = need.cell, [point["epsilon"] for point in need.points]
    if not wanted or isinstance(cell.place.get("N", "absent"), str):
        return need
    if wanted[0] * (N := cell.settings["N"]) >= FEWEST_OUTLIERS:
        return replace(need, points=tuple({"epsilon": _whole_share(share, N)} for share in wanted))
    N = math.ceil(round_up(2 * FEWEST_OUTLIERS / wanted[-1]))
    points = tuple({"N": N, "epsilon": _whole_share(share, N)} for share in wanted)
    return LargerSample("N", cell, points, shares)


def _whole_share(share: float, N: int) -> float:
    """Return a share near this one, of which rounding the number of outliers down takes little."""
    return round_up(budget(share, N) / N) if 1 <= share * N < _MANY_OUTLIERS else share


def round_up(number: float) -> float:
    """Round up to two digits."""
    return float(Context(prec=2, rounding=ROUND_CEILING).create_decimal(f"{number:.9g}"))


def more_seeds(curve: Curve, used: Indices, floor: Cell | None, factor: float, least: int) -> MoreSeeds:
    """Ask for the seeds that divide the slope's variance by `factor`, and for at least `least` in each cell.

    Neyman's allocation gives a cell seeds in proportion to its leverage over the root of its cost.
    """
    logs = np.log(curve.x[used])
    reach = np.abs(logs - logs.mean()) if len(used) > 1 else np.ones(1)
    reach = np.maximum(reach / reach.max(), _LEAST_LEVERAGE)
    cells = [*curve.cells_at(used), *filter(None, [floor])]
    leverage = np.repeat(reach, [len(curve.points[place].cells) for place in used])
    leverage = np.append(leverage, [_LEAST_LEVERAGE] if floor else [])
    seeds, costs = np.array([[len(cell.seeds), cell.size + _OVERHEAD] for cell in cells]).T
    shares = leverage / np.sqrt(costs)
    counts = factor * shares * np.sum(leverage**2 / shares) / np.sum(leverage**2 / seeds)
    counts = np.maximum(np.minimum(counts, _MOST_GROWTH * factor * seeds), least)
    alike = max(math.ceil(factor * seeds.min() / 10) * 10, least)
    return MoreSeeds(tuple(cells), alike, tuple(np.ceil(counts).astype(int).tolist()))


def repetition(curve: Curve, used: Indices, floor: Cell | None) -> Repetition:
    """Return the line's points. One that lay between two cells gets a cell of its own."""
    points = [
        (cell, curve.line.settings_at(point) if point.weights else {})
        for point in (curve.points[place] for place in np.flatnonzero(curve.inside))
        for cell in point.cells[: 1 if point.weights else None]
    ]
    count = min(len(cell.seeds) for cell in curve.cells_at(used))
    onward = further(curve)
    if curve.measurements.statistic == "mean":  # A bias falls faster than the noise that hides it.
        count, onward = 4 * count, replace(onward, points=onward.points[:1])
    return Repetition((*points, *([(floor, {})] if floor else [])), count, onward)


def cells_that_show(curve: Curve, used: Indices, rate: Array) -> list[Cell]:
    """Return the cells in which the ratio has clearly left its first value, nearest the limit first."""
    ratio = curve.ratio_to(rate)[used]
    with np.errstate(all="ignore"):
        has_left = (ratio / ratio[0]) ** (1 if curve.claim.bound == "upper" else -1) >= _SHOWS
    has_left = np.logical_and.accumulate(has_left[::-1] | np.isinf(ratio[::-1]))
    return [curve.points[place].cells[0] for place in used[::-1][: max(has_left.sum(), 1)]]
