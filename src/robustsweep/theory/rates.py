"""Judges a big-O claim along each line of cells."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from robustsweep.core.claim import Rate
from robustsweep.cube.cells import CellView
from robustsweep.cube.statistics import seeds_needed
from robustsweep.theory import remedies
from robustsweep.theory.curve import Curve
from robustsweep.theory.diagonals import Diagonal, Diagonals, stricter_terms
from robustsweep.theory.lines import lines
from robustsweep.theory.slope_test import SlopeTest
from robustsweep.theory.terms import Terms
from robustsweep.theory.verdict import Decision, Doubt, Verdict


def judge_rate(claim: Rate, cells: list[CellView], metrics: Sequence[str]) -> Iterator[Verdict]:
    pooled, terms = claim.bound == "lower", Terms(claim)
    found = [line for axis in claim.axes for line in lines(cells, axis, pool_attacks=pooled, tie=claim.tie)]
    counts = Counter(line.scheme for line in found)
    for metric in metrics:
        for line in found:
            test = _test(Curve(claim, terms, line, metric), counts[line.scheme] * len(metrics))
            _require_a_fair_chance_to_fail(test)
            yield test.verdict()


def _test(curve: Curve, tests: int) -> SlopeTest:
    """Test the curve against the most lenient term first, since no constants can mend a failure there."""
    claim, line = curve.claim, curve.line
    sample_grows = claim.tie or len({cell.N for cell in line.cells}) > 1
    floored = line.axis == "epsilon" and not sample_grows and curve.metric not in ("seconds", "iterations")
    falling = np.flatnonzero(curve.lenience < -claim.tolerance)
    has_level_term = claim.bound == "upper" and len(falling) and falling[0] > 0
    test = SlopeTest(curve, curve.terms[:, 0], tests, floored=floored and not has_level_term)
    if test.decision.outcome == "violated" and claim.meets_floor and not floored:
        test = SlopeTest(curve, test.rate, tests, floored=True)
    if test.decision.outcome in ("violated", "not_applicable") or claim.bound == "lower":
        return test

    can_resample = curve.cube.seeds >= seeds_needed(curve.delta)
    stricter = stricter_terms(curve) if can_resample else []
    diagonals = [Diagonals(curve, term).least_favourable(tests) for term in stricter]
    diagonal = max(filter(None, diagonals), key=lambda each: (each.refutes, each.excess.low), default=None)
    follows_growing_term = test.decision.outcome == "tight" and curve.lenience[0] > claim.tolerance
    # With no exponent, a failure or an error of zero has decided already.
    if has_level_term and test.exponents and not follows_growing_term:
        test = SlopeTest(curve, curve.terms[:, falling[0]], tests, floored=floored)
        test.decision = _beside_a_level_term(test, Diagonals(curve, int(falling[0])).exist)
    elif test.decision.outcome == "holds" and stricter_terms(curve):
        as_written = SlopeTest(curve, curve.total, tests, floored=floored)
        test = as_written if as_written.decision.outcome == "tight" else test
    if diagonal and diagonal.excess.value > claim.tolerance:
        test.decision, test.witness = _by_diagonal(diagonal, test), diagonal.end
    return test


def _beside_a_level_term(test: SlopeTest, has_diagonals: bool) -> Decision:
    """A term that does not fall can explain any error on the line, so the line alone refutes nothing."""
    decision, line = test.decision, test.line
    level = f"the term that does not fall along {line.symbol}"
    if not has_diagonals:
        other = "ε" if line.axis == "N" else "N"
        finding = f"{decision.finding}; without a range of {other}, {level} could explain any error"
        is_adverse = test.floored and test.floor_is_known and decision.outcome == "violated"
        remedy = remedies.second_axis(line) | decision.remedy
        doubt: Doubt = "adverse" if is_adverse else "other_term"
        return Decision(
            "inconclusive", finding, doubt, remedy, inference="so this test could not have failed"
        )
    if decision.outcome in ("tight", "holds") or decision.doubt == "untested":
        return decision
    if decision.outcome == "inconclusive" and test.floored and test.floor_is_known:
        return decision if decision.doubt == "noisy" else replace(decision, doubt="other_term")
    if decision.doubt == "noisy":
        return replace(decision, doubt="other_term", remedy=remedies.no_outliers(test.cube) | decision.remedy)
    remedy = remedies.no_outliers(test.cube) or remedies.more_rows(line.cells[0])
    inference = f"but {level} can explain that"
    return Decision("inconclusive", decision.finding, "other_term", remedy, inference=inference)


def _by_diagonal(diagonal: Diagonal, test: SlopeTest) -> Decision:
    start, end = diagonal.start, diagonal.end
    same = [dim for dim in test.cube.sizes if start.position(dim) == end.position(dim)]
    found = (
        f"from {start.describe(same)} to {end.describe(same)} the error falls more slowly than every term, "
        f"and its exponent in {test.line.symbol} is short by {diagonal.excess:z.2f}"
    )
    if diagonal.refutes:
        return Decision("violated", found, inference="so no choice of the constants explains it")
    remedy = remedies.seeds(test.cube, 4 * test.cube.seeds)
    return Decision("inconclusive", found, "adverse", remedy, inference="which could be chance")


def _require_a_fair_chance_to_fail(test: SlopeTest) -> None:
    curve = test.curve
    if test.decision.outcome not in ("tight", "holds"):
        return
    cells = [cell for place in test.used for cell in curve.cells[place]]
    for wording, met in curve.claim.could_fail.get(curve.line.axis, {}).items():
        if not any(map(met, cells)):
            caveat = f"but without {wording} this test could not have failed"
            inference = ", ".join(filter(None, [test.decision.inference, caveat]))
            remedy = remedies.stronger_attack(cells[0])
            test.decision = Decision(
                "inconclusive", test.decision.finding, "untested", remedy, inference=inference
            )
