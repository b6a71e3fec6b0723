"""Judges a big-O claim along each line of cells, and the paths that its terms and hypotheses call for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from robustsweep.core.claim import Rate
from robustsweep.cube.cells import Cell
from robustsweep.theory import paths
from robustsweep.theory.cell_view import CellView, unmet
from robustsweep.theory.curve import SAME_EXPONENT, Curve, Measurements
from robustsweep.theory.exponents import SHORTEST_SPAN
from robustsweep.theory.lines import Design, Line, Point, is_positive
from robustsweep.theory.needs import FurtherPoint, LargerSample, StrongerAttack
from robustsweep.theory.saturation import Ridge, ridges, saturated
from robustsweep.theory.slope_test import SlopeTest
from robustsweep.theory.stray_cells import stray_cells
from robustsweep.theory.terms import Terms
from robustsweep.theory.verdict import Decision, Doubt, ErrorRates, TermFinding, Verdict, undecided
from robustsweep.theory.wording import symbol

# A path tests a term only if, as written, it reaches this share of the largest one.
_VISIBLE_SHARE = 1 / 3
_COSTS = ("seconds", "iterations")  # They have no sampling floor.


def judge_rate(claim: Rate, design: Design, metrics: Sequence[str], rates: ErrorRates) -> Iterator[Verdict]:
    lines, terms = defaultdict(list), Terms(claim)
    for axis in claim.axes:
        for line in design.lines(axis, pool_attacks=claim.bound == "lower", tie=claim.tie):
            lines[line.scheme].append(line)
    for metric in metrics:
        measurements, balances = Measurements(claim, design, terms, metric), defaultdict(list)
        if claim.bound == "upper" and not claim.tie:
            for balance in paths.balances(measurements):
                balances[design.scheme_of(balance.plane[0])].append(balance)
        for scheme, own in lines.items():
            yield from _judge_scheme(measurements, own, balances[scheme], rates.shared_by(len(metrics)))


def _judge_scheme(
    measurements: Measurements, lines: list[Line], balances: list[paths.Balance], rates: ErrorRates
) -> list[Verdict]:
    balanced = [
        path for each in balances for path in paths.paths_across(measurements, each.direction, each.plane)
    ]
    curves, claim = [Curve(measurements, line) for line in lines], measurements.claim
    rising = list(ridges(curves)) if claim.bound == "upper" and not claim.tie else []
    at_ceiling = set(saturated(curves) if claim.bound == "upper" else ())
    rates = rates.shared_by(len(lines) + len(balanced) + len(rising))
    on_lines = [_test(curve, rates) for curve in curves]
    on_paths = [_test(Curve(measurements, path), rates) for path in balanced]
    inside: dict[str, SlopeTest] = {}
    for test in on_lines:
        _follow_hypotheses(test, inside)
        if test.curve in at_ceiling:
            _allow_for_a_ceiling(test)
    for test in on_paths:
        _follow_hypotheses(test, None)
        _allow_for_saturation(test, on_lines)
    for test in (*on_lines, *on_paths):
        _require_a_fair_chance_to_fail(test)
    passed = {
        axis for test in (*on_lines, *inside.values()) if test.decision.passes for axis in _axes_of(test)
    }
    for test in on_lines:
        # A line that allows no test is like one that was not run, if another line tests its axis.
        is_untested = test.decision.doubt == "untested" and test.line.axis in passed
        if is_untested or _has_passed_at_a_larger_N(test, on_lines):
            test.decision = Decision("not_applicable", test.decision.finding, test.decision.inference)
    verdicts = [*map(_with_terms, on_lines), *(test.verdict() for test in (*on_paths, *inside.values()))]
    verdicts += _hidden_terms(on_lines, on_paths, balances)
    verdicts += (_along_ridge(ridge, rates) for ridge in rising)
    return verdicts + list(stray_cells(measurements, [*lines, *balanced], verdicts))


def judge_again(
    claim: Rate, design: Design, line: Verdict, cells: Sequence[Cell], rates: ErrorRates
) -> Verdict | None:
    """Test a line's claim on these cells alone, or return None if they are too few to make a line."""
    by_x = defaultdict(list)
    for cell in cells:
        if is_positive(x := design.value(cell, line.axis)):
            by_x[x].append(cell)
    if len(by_x) < 2:
        return None
    points = [Point(x, tuple(by_x[x])) for x in sorted(by_x)]
    again = design.line(line.axis, points, [design.coordinate_of(name) for name in line.moves])
    return _test(Curve(Measurements(claim, design, Terms(claim), line.metric), again), rates).verdict()


def _along_ridge(ridge: Ridge, rates: ErrorRates) -> Verdict:
    curve, (axis, other, _) = ridge.curve, ridge.direction
    if path := paths.path_inside(curve, ridge.cell, ridge.direction):
        test = _test(Curve(curve.measurements, path), rates)
        _follow_hypotheses(test, None)
        return test.verdict()
    finding = (
        f"along {symbol(other)} the ratio to the rate peaks, and higher as {symbol(axis)} nears its limit"
    )
    return Verdict(
        scheme=curve.line.scheme,
        metric=curve.metric,
        axis=axis,
        measure=curve.measurements.statistic,
        decision=undecided(finding, "but no path follows those peaks", "adverse", ridge.onward),
    )


def _has_passed_at_a_larger_N(test: SlopeTest, on_lines: list[SlopeTest]) -> bool:
    """Return whether the line asks to be run again at a larger N, and has been, with a pass."""

    def apart_from_N(line: Line) -> tuple[object, ...]:
        return line.axis, *(each for each in line.fixed.settings if each[0] != "N")

    return any(isinstance(need, LargerSample) for need in test.decision.needs) and any(
        other.decision.passes
        and apart_from_N(other.line) == apart_from_N(test.line)
        and other.last_cell.settings["N"] > test.last_cell.settings["N"]
        for other in on_lines
    )


def _axes_of(test: SlopeTest) -> set[str]:
    return {test.line.axis, *test.line.free}


def _has_floor(curve: Curve) -> bool:
    return curve.line.axis == "epsilon" and "N" not in curve.line.powers and curve.metric not in _COSTS


def _test(curve: Curve, rates: ErrorRates) -> SlopeTest:
    """Test the curve against the term that outlasts the others, since no constants can mend that."""
    claim = curve.claim
    if np.isnan(curve.growth).all():
        return SlopeTest(curve, curve.total, rates)
    lasting = int(np.nanargmax(curve.growth))
    floored = _has_floor(curve) and curve.growth[lasting] < -claim.tolerance
    if claim.bound == "lower":
        return _test_lower_bound(curve, rates, floored=floored)
    rate = curve.terms[:, curve.alike(lasting)].sum(axis=1)
    test = SlopeTest(curve, rate, rates, floored=floored)
    if claim.meets_floor and not floored and not test.decision.passes:
        return SlopeTest(curve, rate, rates, floored=True)
    # A floor only slows an error down, so a curve that passes with its floor left in needs no more.
    if test.floor and not test.decision.passes and (whole := SlopeTest(curve, rate, rates)).decision.passes:
        return whole
    return test


def _test_lower_bound(curve: Curve, rates: ErrorRates, *, floored: bool) -> SlopeTest:
    """Pass on the whole rate, and refute only on its fastest term. Under attack, a stronger one may exist."""
    test = SlopeTest(curve, curve.total, rates, floored=floored)
    if test.decision.doubt != "adverse" and test.decision.outcome != "violated":
        return test
    finding, fastest = test.decision.finding, int(np.nanargmin(curve.growth))
    if any(cell.settings["p"] < 1 for cell in curve.cells):
        if test.exceeds_tolerance or test.decision.outcome == "violated":
            need = StrongerAttack(test.last_cell)
            test.decision = undecided(finding, "but a stronger attack may attain the bound", "untested", need)
    elif test.decision.outcome == "violated" and len(curve.alike(fastest)) < np.isfinite(curve.growth).sum():
        return _test_fastest_term(test, fastest)
    return test


def _test_fastest_term(test: SlopeTest, term: int) -> SlopeTest:
    alone = SlopeTest(test.curve, test.curve.terms[:, term], test.error_rates)
    if alone.decision.outcome == "violated":
        return alone
    inference = "but the slower term may have a small constant"
    test.decision = undecided(test.decision.finding, inference, "adverse", test.further())
    return test


def _follow_hypotheses(test: SlopeTest, inside: dict[str, SlopeTest] | None) -> None:
    """Keep a line that leaves the hypotheses from refuting, and test a path that stays in them instead.

    `inside` collects those paths' tests.
    """
    curve, decision = test.curve, test.decision
    would_refute = test.exceeds_tolerance or decision.outcome == "violated"
    if not (would_refute or any(isinstance(need, FurtherPoint) for need in decision.needs)):
        return
    last = test.last_cell
    beyond = curve.cells_at(np.arange(np.flatnonzero(curve.inside)[-1] + 1, len(curve.points)))
    left = unmet(curve.claim.hypotheses, beyond) or paths.hypotheses_left(curve, last, SHORTEST_SPAN)
    if would_refute:
        left = left or paths.hypotheses_left(curve, last)
    if not left:
        return
    direction = paths.direction_inside(curve, last)
    inference = f"but the line leaves the hypothesis “{left[0]}” before its limit"
    # Near the edge, a drift that is not clearly beyond the tolerance has no room to go on.
    doubt: Doubt = "adverse" if would_refute else "untested"
    test.decision = undecided(decision.finding, inference, doubt, paths.cells_inside(curve, last, direction))
    if inside is not None and direction and (path := paths.path_inside(curve, last, direction)):
        on_path = inside.get(path.fixed.text) or _test(Curve(curve.measurements, path), test.error_rates)
        if would_refute or on_path.decision.passes:
            _follow_hypotheses(inside.setdefault(path.fixed.text, on_path), None)
            inference += ", so a path is judged instead"
            test.decision = Decision("not_applicable", decision.finding, inference)


def _allow_for_a_ceiling(test: SlopeTest) -> None:
    if test.decision.outcome == "violated" or test.decision.doubt == "adverse":
        inference = "but it is at its ceiling, and far below the bound that fits the other cells"
        test.decision = undecided(test.decision.finding, inference, "untested", test.further())


def _allow_for_saturation(test: SlopeTest, on_lines: list[SlopeTest]) -> None:
    """Keep a path from refuting if the grid goes on from its end, and the error falls faster there."""
    if test.decision.outcome == "violated" and any(each.steepens_after(test.last_cell) for each in on_lines):
        inference = "but nearer the limit it falls faster"
        test.decision = undecided(test.decision.finding, inference, "adverse", test.further())


def _terms_tested(curve: Curve) -> set[int]:
    """Return the terms that outlast the others along a path, and are large enough to show on it."""
    visible = (curve.terms >= _VISIBLE_SHARE * curve.terms.max(axis=1, keepdims=True)).any(axis=0)
    return {term for term in curve.alike(int(np.nanargmax(curve.growth))) if visible[term]}


def _require_a_fair_chance_to_fail(test: SlopeTest) -> None:
    views = [CellView(cell) for cell in test.curve.cells_at(test.used)]
    for wording, met in test.claim.could_fail.get(test.line.axis, {}).items():
        if test.decision.passes and not any(map(met, views)):
            inference = f"but without {wording} it could not have failed"
            test.decision = undecided(
                test.decision.finding, inference, "untested", StrongerAttack(test.last_cell)
            )


def _with_terms(test: SlopeTest) -> Verdict:
    """Return a line's verdict, with the terms that it attains. It shows the strictest of those."""
    curve, attained = test.curve, set()
    present = np.flatnonzero(np.isfinite(curve.growth)).tolist()
    if test.decision.passes and present:
        lasting = curve.alike(int(np.nanargmax(curve.growth)))
        if test.decision.outcome == "tight":
            attained = {*(lasting if test.claim.bound == "upper" else present)}
        for term in sorted({*present} - {*lasting}, key=lambda term: -curve.growth[term]):
            if term in attained:
                continue
            for floored in sorted({False, _has_floor(curve)}):
                stricter = SlopeTest(curve, curve.terms[:, term], test.error_rates, floored=floored)
                if stricter.decision.outcome == "tight":
                    test, attained = stricter, attained | {*curve.alike(term)}
                    break
    verdict = test.verdict()
    verdict.terms = {
        term: TermFinding(abs(curve.growth[term]) > SAME_EXPONENT / 5, term in attained) for term in present
    }
    return verdict


def _hidden_terms(
    on_lines: list[SlopeTest], on_paths: list[SlopeTest], balances: list[paths.Balance]
) -> Iterator[Verdict]:
    """Yield an open verdict for each axis along which a term outlasts the others on no line or path."""
    usable = [
        test for test in on_lines if test.curve.inside.sum() > 1 and np.isfinite(test.curve.growth).any()
    ]
    due = {pair for each in balances for pair in each.hidden.items()}
    tested = set()
    for test in usable:
        growth, tolerance = test.curve.growth, test.claim.tolerance
        tested |= {(test.line.axis, term) for term in test.curve.alike(int(np.nanargmax(growth)))}
        if abs(np.nanmax(growth)) <= tolerance and test.claim.bound == "upper":
            due |= {(test.line.axis, int(term)) for term in np.flatnonzero(growth < -tolerance)}
    for test in on_paths:
        tested |= {(axis, term) for axis in test.line.free for term in _terms_tested(test.curve)}
    for axis, term in sorted(due - tested):
        hiding = [
            test
            for test in usable
            if test.line.axis == axis
            and term < len(test.curve.growth)
            and np.isfinite(test.curve.growth[term])
        ]
        if not hiding or hiding[0].claim.untestable:
            continue
        curve = max(
            (test.curve for test in hiding), key=lambda curve: np.nanmax(curve.terms[:, term] / curve.total)
        )
        finding = f"along {symbol(axis)} one term of the rate hides another"
        decision = undecided(
            finding, "so the test could not have failed", "untested", paths.hidden_term(curve, term)
        )
        yield Verdict(
            scheme=curve.line.scheme,
            metric=curve.metric,
            axis=axis,
            measure=curve.measurements.statistic,
            decision=decision,
        )
