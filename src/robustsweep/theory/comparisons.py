"""Judges "this scheme beats that one", and "the error falls along this axis", by ratios paired by seed."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.core.claim import Comparison, Direction, Paired
from robustsweep.cube.cells import CellView, along, scheme_of
from robustsweep.cube.statistics import ALPHA, median_interval, quantile
from robustsweep.theory import remedies
from robustsweep.theory.lines import is_named, lines
from robustsweep.theory.slope_test import NEGLIGIBLE
from robustsweep.theory.verdict import CurvePoint, Decision, Slice, Verdict, meets

Pair = tuple[CellView, CellView]


def judge_comparison(claim: Comparison, cells: list[CellView], metrics: Sequence[str]) -> Iterator[Verdict]:
    """Yield one verdict for each pair of schemes and each attack, over all the other cells."""
    groups: dict[tuple[str, str, str], list[Pair]] = defaultdict(list)
    for schemes, names in product(along(cells, "scheme"), claim.pairs):
        for first, second in product(*([cell for cell in schemes if is_named(cell, name)] for name in names)):
            if first.index != second.index and (_alike(first, second) or not claim.same_options):
                groups[first.scheme, second.scheme, first.attack].append((first, second))
    counts = Counter(first.scheme for pairs in groups.values() for first, _ in pairs if meets(claim, first))
    for metric, (scheme, rival, attack) in product(metrics, sorted(groups)):
        pairs = groups[scheme, rival, attack]
        several_attacks = pairs[0][0].cube.sizes.get("attack", 1) > 1
        fixed = Slice((("attack", attack),) if several_attacks else (), rival)
        verdict = Verdict(scheme=scheme, metric=metric, fixed=fixed, measure="ratio", predicted=1.0)
        inside = [pair for pair in pairs if meets(claim, pair[0])]
        if inside:
            tests = counts[scheme] * len(metrics)
            ratios = _median_ratios(inside, metric, tests)
            _decide(verdict, claim, inside, ratios, tests)
            _set_curve(verdict, [first for first, _ in inside], ratios)
        verdict.add_hypothesis_notes(claim, [first for first, _ in pairs], [first for first, _ in inside])
        yield verdict


def judge_direction(claim: Direction, cells: list[CellView], metrics: Sequence[str]) -> Iterator[Verdict]:
    """Yield a verdict for each line, from comparing its two ends."""
    found = [line for axis in claim.axes for line in lines(cells, axis)]
    counts = Counter(line.scheme for line in found)
    for metric, line in product(metrics, found):
        verdict, inside = line.verdict(metric, "ratio"), [cell for cell in line.cells if meets(claim, cell)]
        if len(inside) > 1:
            pair = (inside[0], inside[-1]) if claim.rises else (inside[-1], inside[0])
            tests = counts[line.scheme] * len(metrics)
            verdict.predicted = 1.0
            _decide(verdict, claim, [pair], _median_ratios([pair], metric, tests), tests)
            ratios = _median_ratios([(cell, pair[1]) for cell in inside], metric, tests).T
            verdict.curve = [
                CurvePoint(
                    getattr(cell, line.axis),
                    line.x_label,
                    f"Paired ratio, {metric}",
                    *(median, low, high),
                    1.0,
                    True,
                    line.axis != "p",
                )
                for cell, (median, low, high) in zip(inside, ratios, strict=True)
            ]
        verdict.add_hypothesis_notes(claim, line.cells, inside if len(inside) > 1 else [])
        yield verdict


def _alike(first: CellView, second: CellView) -> bool:
    """Return whether the config sets the same options on both, so that only the estimator differs."""
    one, other = scheme_of(first), scheme_of(second)
    return (one.oracle, one.given) == (other.oracle, other.given)


def _median_ratios(pairs: list[Pair], metric: str, tests: int) -> Array:
    """Return three rows: each pair's median ratio, and the ends of intervals that hold for all tests."""
    values = np.abs(pairs[0][0].cube.values(metric))
    first, second = (values[[cell.index for cell in side]] for side in zip(*pairs, strict=True))
    with np.errstate(all="ignore"):
        level = (np.maximum(first, second) <= NEGLIGIBLE) | np.isnan(first - second)
        ratios = np.where(level, 1.0, first / second)
    return np.array([quantile(ratios, 0.5), *median_interval(ratios, ALPHA / tests)])


def _set_curve(verdict: Verdict, cells: list[CellView], ratios: Array) -> None:
    """Set the curve along the first of p, N and d that varies, from the worst cell at each value."""
    cube = cells[0].cube
    verdict.axis = next((axis for axis in ("p", "N", "d") if cube.sizes[axis] > 1), "p")
    label = f"Paired ratio, {verdict.metric}"
    shown = {getattr(cells[place], verdict.axis): place for place in np.argsort(ratios[0], kind="stable")}
    verdict.curve = [
        CurvePoint(x, verdict.axis, label, median, low, high, 1.0, True, verdict.axis != "p")
        for x, place in sorted(shown.items())
        for median, low, high in [ratios[:, place]]
    ]


def _decide(verdict: Verdict, claim: Paired, pairs: list[Pair], ratios: Array, tests: int) -> None:
    """Decide whether the first of each pair is better by the margin somewhere, and nowhere worse by it."""
    cube, margin, limit = pairs[0][0].cube, claim.margin, 1 + claim.margin
    median, low, high = ratios
    better, worse = int(np.sum(high < 1 / limit)), int(np.sum(low > limit))
    shown = int(np.argmax(np.where(low > limit, median, -np.inf) if worse else median))
    verdict.measured, verdict.low, verdict.high = median[shown], low[shown], high[shown]
    cell, rival = pairs[shown]
    verdict.witness = cell
    if cell.scheme == rival.scheme:
        same = [dim for dim in cube.sizes if cell.position(dim) == rival.position(dim)]
        found = (
            f"the median ratio of its value at {cell.describe(same)} to that at {rival.describe(same)} is "
            f"{median[0]:.3g} ({low[0]:.3g} to {high[0]:.3g})"
        )
    else:
        where = cell.describe({"scheme", "attack"})
        where = f", at {where}" if where else ""
        found = (
            f"its median ratio to {rival.scheme} is at most {median[shown]:.3g} ({low[shown]:.3g} to "
            f"{high[shown]:.3g}{where}), and it is clearly {margin:.0%} better in {better} and worse in "
            f"{worse} of {len(pairs)} cells"
        )
    failures = sum(int(np.isinf(cube.values(verdict.metric)[first.index]).sum()) for first, _ in pairs)
    if failures:
        found += f"; {failures} of its {len(pairs) * cube.seeds} trials fail, and count as infinite errors"
    if np.isnan(low).any():
        needed = math.ceil(math.log2(2 * tests / ALPHA))
        reason = f"a sign test here needs {needed} seeds, and there are {cube.seeds}"
        verdict.decide(Decision("inconclusive", reason, "noisy", remedies.seeds(cube, max(2 * needed, 20))))
    elif worse and claim.left_open and (choice := claim.left_open(cell)):
        inference = f"but this may come from our choice of {choice}"
        verdict.decide(Decision("not_applicable", found, "adverse", inference=inference))
    elif worse:
        verdict.decide(Decision("violated", found))
    elif better and high.max() <= limit:
        verdict.decide(Decision("holds", found))
    else:
        if low.min() >= 1 / limit and high.max() <= limit:
            inference = "so the difference is negligible, unless the claim's margin is made smaller"
            remedy = remedies.stronger_attack(cell)
        elif failures > cube.seeds / 4 and np.isinf(high).any():
            inference, remedy = "so mend those failures first", {}
        else:
            inference, remedy = "but an interval leaves the answer open", remedies.seeds(cube, 4 * cube.seeds)
        verdict.decide(Decision("inconclusive", found, "adverse", remedy, inference=inference))
