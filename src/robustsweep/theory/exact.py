"""Judges the claims that hide no constant: a probability, and a monotone trend."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from robustsweep.core.claim import Chance, Formula, Trend
from robustsweep.cube.cells import Cell
from robustsweep.cube.reader import Missing
from robustsweep.cube.statistics import is_binary, share_interval
from robustsweep.theory.cell_view import CellView, meets
from robustsweep.theory.exponents import FEWEST_POINTS, slopes
from robustsweep.theory.lines import Design, Line, Point
from robustsweep.theory.needs import MoreSeeds, Repetition
from robustsweep.theory.verdict import CurvePoint, Decision, ErrorRates, Slice, Verdict, undecided
from robustsweep.theory.wording import setting_text

_FIRST_PART, _FIRST_MISSES = 0.6, 25


class _Share(NamedTuple):
    """How many of a cell's trials keep to a claim. A failed or undefined trial counts against it."""

    cell: Cell
    kept: int
    claimed: float
    is_inside: bool

    @property
    def value(self) -> float:
        return self.kept / len(self.cell.seeds)

    @property
    def part(self) -> float:
        """The part of an error rate that a look at this many seeds spends.

        A probability can equal its claim exactly, and would sooner or later be misjudged as seeds are added.
        The advice multiplies them by 4 or more, so the parts that a user spends add up to about 1.
        """
        misses = len(self.cell.seeds) * max(min(self.claimed, 1 - self.claimed), 1e-3)
        return _FIRST_PART * min(math.sqrt(_FIRST_MISSES / misses), 1)

    def bounds(self, alpha: float) -> tuple[float, float]:
        """Return the exact bounds, each of which is wrong with probability `alpha`."""
        return share_interval(self.kept, len(self.cell.seeds), 2 * alpha)


def judge_chance(
    claim: Chance, design: Design, metrics: Sequence[str], rates: ErrorRates
) -> Iterator[Verdict]:
    found = [line for axis in claim.axes for line in design.lines(axis)] if claim.axes else _all_cells(design)
    counts = Counter(line.scheme for line in found for cell in line.cells if meets(claim, cell))
    for metric, line in product(metrics, found):
        verdict = line.verdict(metric, "share")
        shares = [(point.x, _share(claim, cell, metric)) for point in line.points for cell in point.cells]
        verdict.curve = [
            CurvePoint(
                x,
                design.x_label(line.axis),
                "share of seeds",
                *(share.value, *share.bounds(0.025)),
                *(share.claimed, share.is_inside),
                line.axis != "p",
                share.cell.added,
            )
            for x, share in shares
        ]
        inside = [share for _, share in shares if share.is_inside]
        if inside:
            _decide_chance(
                verdict, claim, design, inside, rates.shared_by(counts[line.scheme] * len(metrics))
            )
        verdict.record_hypotheses(claim, line.cells, [share.cell for share in inside])
        yield verdict


def _all_cells(design: Design) -> list[Line]:
    """Return every cell, in lines along the first of N, ε and d that has several numbers."""
    axis = design.axis_to_show(
        [
            name
            for name in ("N", "epsilon", "p", "d")
            if not any(design.is_tied(cell, name) for cell in design.cells)
        ]
    )
    return [
        Line(
            design.scheme_of(cells[0]),
            axis,
            Slice(design.named_values(cells[0], {*design.swept} - {axis})),
            sorted((Point(design.value(cell, axis), (cell,)) for cell in cells), key=lambda point: point.x),
        )
        for cells in design.groups([axis])
    ]


def _share(claim: Chance, cell: Cell, metric: str) -> _Share:
    values, is_inside = cell.values(metric), meets(claim, cell)
    if claim.threshold is None:
        if not is_binary(values):
            raise Missing(f"{metric} is not 0 or 1. Name such a metric in `metrics`, or decorate a bound")
        kept = int(np.sum(values == 1))
    else:
        limit = _limit(claim.threshold, cell)
        kept, is_inside = int(np.sum(np.abs(values) <= limit)), is_inside and math.isfinite(limit)
    return _Share(
        cell, kept, claim.chance(CellView(cell)) if callable(claim.chance) else claim.chance, is_inside
    )


def _limit(threshold: Formula, cell: Cell) -> float:
    try:
        limit = threshold(CellView(cell))
    except ArithmeticError:  # such as log(1/ε) at ε = 0
        return math.nan
    if isinstance(limit, bool | np.bool_):
        raise Missing("its function returns True or False, but should return the bound on the metric")
    return float(limit)


def _decide_chance(
    verdict: Verdict, claim: Chance, design: Design, shares: list[_Share], rates: ErrorRates
) -> None:
    below = [
        each
        for each in shares
        if each.bounds(each.part * rates.accusing_each)[1] < each.claimed - claim.tolerance
    ]
    unsure = [
        each for each in shares if each.bounds(each.part * rates.passing)[0] < each.claimed - claim.tolerance
    ]
    shown = min(below or unsure or shares, key=lambda each: each.value - each.claimed)
    verdict.witness, verdict.predicted, verdict.measured = shown.cell, shown.claimed, shown.value
    verdict.low, verdict.high = shown.bounds(0.025)
    where = design.describe(shown.cell, {*design.swept} - {design.coordinate_of(verdict.axis)})
    finding = f"the probability is {shown.value:.3f} (claimed: {shown.claimed:z.3g} or more)"
    if where:
        finding = f"at {where}, where it is lowest, {finding}"
    if below:
        verdict.showing, verdict.repetition = [each.cell for each in below], Repetition.of(shown.cell)
        verdict.decision = Decision("violated", finding)
    elif all(each.claimed <= claim.tolerance for each in shares):
        verdict.decision = Decision(
            "not_applicable", finding, "but a claimed chance of 0 could not have failed"
        )
    elif not unsure:
        verdict.decision = Decision("holds", finding)
    else:
        gap, reach = abs(shown.value - shown.claimed + claim.tolerance), (verdict.high - verdict.low) / 2
        factor = min(max(2 * (reach / max(gap, 1e-3)) ** 2, 4), 20)
        need = MoreSeeds(
            tuple(each.cell for each in unsure), math.ceil(factor * len(shown.cell.seeds) / 10) * 10
        )
        inference = "but the interval is too wide"
        if not claim.tolerance and verdict.high >= shown.claimed:
            inference += ", and an exact probability needs a `tolerance`"
        verdict.decision = undecided(finding, inference, "noisy", need)


def judge_trend(claim: Trend, design: Design, metrics: Sequence[str], rates: ErrorRates) -> Iterator[Verdict]:
    for metric, line in product(metrics, [line for axis in claim.axes for line in design.lines(axis)]):
        verdict = line.verdict(metric, "median")
        values = {cell: CellView(cell).median(metric) for cell in line.cells}
        inside = [cell for cell in line.cells if meets(claim, cell) and not math.isnan(values[cell])]
        labels = design.x_label(line.axis), design.trials.long_name(metric)
        verdict.curve = [
            CurvePoint(
                design.value(cell, line.axis), *labels, y, y, y, math.nan, cell in inside, True, cell.added
            )
            for cell, y in values.items()
        ]
        if inside:
            _decide_trend(verdict, line, claim.rises)
            verdict.repetition = Repetition.of(*inside)
        verdict.record_hypotheses(claim, line.cells, inside)
        yield verdict


def _decide_trend(verdict: Verdict, line: Line, rises: bool) -> None:
    x, y = np.array([(point.x, point.measured) for point in verdict.curve if point.in_hypotheses]).T
    if len(x) < FEWEST_POINTS:
        finding = f"a trend needs {FEWEST_POINTS} values of {line.symbol}"
        verdict.decision = undecided(finding, f"and there are {len(x)}", "untested")
        return
    verdict.measured = verdict.low = verdict.high = float(slopes(x, y))
    verb, places = "rise" if rises else "fall", list(map(setting_text, x.tolist()))
    wrong = np.flatnonzero(np.diff(y) * (1 if rises else -1) <= 0)
    if len(wrong):
        finding = f"it does not {verb} from {line.symbol} = {places[wrong[0]]} to {places[wrong[0] + 1]}"
        verdict.decision = Decision("violated", finding)
    else:
        ends = f"from {y[0]:.3g} at {line.symbol} = {places[0]} to {y[-1]:.3g} at {places[-1]}"
        verdict.decision = Decision("holds", f"it {verb}s at every step, {ends}")
