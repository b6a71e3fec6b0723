"""Judges the claims that hide no constant: a probability, and a monotone trend."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from robustsweep.core.claim import Chance, Formula, Trend
from robustsweep.cube.cells import CellView, swept_values
from robustsweep.cube.reader import Missing
from robustsweep.cube.statistics import ALPHA, share_interval
from robustsweep.theory import remedies
from robustsweep.theory.exponents import FEWEST_POINTS, slopes
from robustsweep.theory.lines import Line, lines
from robustsweep.theory.verdict import CurvePoint, Decision, Slice, Verdict, meets


def judge_chance(claim: Chance, cells: list[CellView], metrics: Sequence[str]) -> Iterator[Verdict]:
    found = [line for axis in claim.axes for line in lines(cells, axis)] if claim.axes else _all_cells(cells)
    counts = Counter(line.scheme for line in found for cell in line.cells if meets(claim, cell))
    for metric, line in product(metrics, found):
        # The intervals hold for all of a scheme's cells at once (Bonferroni).
        verdict, alpha = line.verdict(metric, "share"), ALPHA / max(counts[line.scheme] * len(metrics), 1)
        points = {cell: _share(claim, line, cell, metric, alpha) for cell in line.cells}
        inside = {cell: point for cell, point in points.items() if point.in_hypotheses}
        verdict.curve = list(points.values())
        if inside:
            _decide_chance(verdict, claim, inside)
        verdict.add_hypothesis_notes(claim, line.cells, list(inside))
        yield verdict


def _all_cells(cells: list[CellView]) -> list[Line]:
    """Return every cell, in lines along the first of N, p and d that varies."""
    axis = next((axis for axis in ("N", "p", "d") if cells[0].cube.sizes[axis] > 1), "N")
    groups: dict[tuple[str, Slice], dict[float, list[CellView]]] = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        groups[cell.scheme, Slice(tuple(swept_values(cell, {"scheme", axis})))][getattr(cell, axis)].append(
            cell
        )
    found = [Line(scheme, axis, axis, fixed, points, ()) for (scheme, fixed), points in groups.items()]
    return sorted(found, key=lambda line: (line.scheme, line.fixed.text))


def _share(claim: Chance, line: Line, cell: CellView, metric: str, alpha: float) -> CurvePoint:
    """Return the share of trials that keep to the claim. A failed or undefined trial counts against it."""
    values, seeds = cell.cube.values(metric)[cell.index], cell.cube.seeds
    inside = meets(claim, cell)
    if claim.threshold is None:
        if not np.isin(values[np.isfinite(values)], (0, 1)).all():
            raise Missing(f"{metric} is not 0 or 1. Name such a metric in `metrics`, or decorate a bound")
        count = int(np.sum(values == 1))
    else:
        limit = _limit(claim.threshold, cell)
        count, inside = int(np.sum(np.abs(values) <= limit)), inside and math.isfinite(limit)
    ends = share_interval(count, seeds, alpha)
    x, chance = getattr(cell, line.axis), claim.chance(cell) if callable(claim.chance) else claim.chance
    return CurvePoint(
        x, line.x_label, "share of seeds", count / seeds, *ends, chance, inside, line.axis != "p"
    )


def _limit(threshold: Formula, cell: CellView) -> float:
    try:
        limit = threshold(cell)
    except ArithmeticError:  # such as log(1/ε) at ε = 0
        return math.nan
    if isinstance(limit, bool | np.bool_):
        raise Missing("its function returns True or False, but should return the bound on the metric")
    return float(limit)


def _decide_chance(verdict: Verdict, claim: Chance, points: dict[CellView, CurvePoint]) -> None:
    below = [cell for cell, point in points.items() if point.high < point.theorem - claim.tolerance]
    cell = verdict.witness = min(below or points, key=lambda cell: points[cell].low - points[cell].theorem)
    point, cube = points[cell], cell.cube
    verdict.predicted, verdict.measured = point.theorem, point.measured
    verdict.low, verdict.high = point.low, point.high
    found = (
        f"at worst, at {point.x_label} = {point.x:g}, the chance is {point.measured:.3f} "
        f"({point.low:.3f} to {point.high:.3f}) against a claimed {point.theorem:z.3g} or more"
    )
    least = point.theorem - claim.tolerance
    if below:
        verdict.decide(Decision("violated", found))
    elif all(each.theorem <= claim.tolerance for each in points.values()):
        inference = "but a claimed chance of 0 could not have failed"
        verdict.decide(Decision("not_applicable", found, inference=inference))
    elif point.low >= least:
        verdict.decide(Decision("holds", found))
    else:
        gap, reach = abs(point.measured - least), max(point.measured - point.low, point.high - point.measured)
        factor = min(max(1.5 * (reach / max(gap, 1e-3)) ** 2, 2), 20)
        remedy = remedies.seeds(cube, math.ceil(factor * cube.seeds / 10) * 10)
        verdict.decide(Decision("inconclusive", found, "adverse", remedy))


def judge_trend(claim: Trend, cells: list[CellView], metrics: Sequence[str]) -> Iterator[Verdict]:
    for metric, line in product(metrics, [line for axis in claim.axes for line in lines(cells, axis)]):
        verdict = line.verdict(metric, "median")
        values = {cell: cell.median(metric) for cell in line.cells}
        inside = [cell for cell in line.cells if meets(claim, cell) and not math.isnan(values[cell])]
        verdict.curve = [
            CurvePoint(
                getattr(cell, line.axis),
                line.x_label,
                cell.cube.long_name(metric),
                y,
                y,
                y,
                math.nan,
                cell in inside,
                True,
            )
            for cell, y in values.items()
        ]
        if inside:
            _decide_trend(verdict, line, claim.rises)
        verdict.add_hypothesis_notes(claim, line.cells, inside)
        yield verdict


def _decide_trend(verdict: Verdict, line: Line, rises: bool) -> None:
    x, y = np.array([(point.x, point.measured) for point in verdict.curve if point.in_hypotheses]).T
    if len(x) < FEWEST_POINTS:
        reason = f"a trend needs {FEWEST_POINTS} values of {line.symbol}, and there are {len(x)}"
        verdict.decide(Decision("inconclusive", reason, "untested"))
        return
    verdict.measured = verdict.low = verdict.high = float(slopes(x, y))
    verb = "rise" if rises else "fall"
    wrong = np.flatnonzero(np.diff(y) * (1 if rises else -1) <= 0)
    if len(wrong):
        reason = f"it does not {verb} from {line.symbol} = {x[wrong[0]]:g} to {x[wrong[0] + 1]:g}"
        verdict.decide(Decision("violated", reason))
    else:
        ends = f"from {y[0]:.3g} at {line.symbol} = {x[0]:g} to {y[-1]:.3g} at {x[-1]:g}"
        verdict.decide(Decision("holds", f"it {verb}s at every step, {ends}"))
