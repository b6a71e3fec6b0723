"""Judges "this scheme beats that one", and "the error falls along this axis", by ratios of risks."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from scipy.special import bdtr

from robustsweep.core.annotations import Array, Indices
from robustsweep.core.claim import Comparison, Direction, Paired, RiskStatistic, risk_name
from robustsweep.cube.cells import Cell
from robustsweep.cube.statistics import quantile, resampled_mean, resampled_quantiles, seeds_needed
from robustsweep.theory.cell_view import CellView, meets
from robustsweep.theory.exponents import Estimate, logarithm
from robustsweep.theory.lines import Design
from robustsweep.theory.needs import MoreSeeds, Repetition, StrongerAttack
from robustsweep.theory.slope_test import NEGLIGIBLE
from robustsweep.theory.trend import WITHHOLDING
from robustsweep.theory.verdict import CurvePoint, Decision, ErrorRates, Slice, Verdict, undecided

Pair = tuple[Cell, Cell]
_FEWEST_SEEDS = 10


def judge_comparison(
    claim: Comparison, design: Design, metrics: Sequence[str], rates: ErrorRates
) -> Iterator[Verdict]:
    """Yield one verdict for each pair of schemes and each attack, over all the other cells."""
    groups: dict[tuple[str, str, str], list[Pair]] = defaultdict(list)
    for schemes, names in product(design.groups(["scheme"]), claim.pairs):
        for first, second in product(
            *([cell for cell in schemes if design.is_named(cell, name)] for name in names)
        ):
            if first is not second and (_alike(first, second) or not claim.same_options):
                groups[first.scheme.label, second.scheme.label, first.attack.label].append((first, second))
    counts = Counter(key[0] for key, pairs in groups.items() for first, _ in pairs if meets(claim, first))
    axis = design.axis_to_show(["epsilon", "p", "N", "d"])
    for metric, (scheme, rival, attack) in product(metrics, sorted(groups)):
        pairs = groups[scheme, rival, attack]
        fixed = Slice((("attack", attack),) if "attack" in design.swept else (), rival)
        verdict = Verdict(
            scheme=scheme, metric=metric, axis=axis, fixed=fixed, measure="ratio", predicted=1.0
        )
        inside = [pair for pair in pairs if meets(claim, pair[0]) and not pair[1].lacked_memory]
        if inside:
            ratios = [RiskRatio(pair, metric, claim.statistic) for pair in inside]
            _decide(verdict, claim, design, ratios, rates.shared_by(counts[scheme] * len(metrics)))
            worst_at = {
                design.value(each.first, axis): each for each in sorted(ratios, key=lambda each: each.value)
            }
            verdict.curve = [worst_at[x].point(design, axis) for x in sorted(worst_at)]
        verdict.record_hypotheses(claim, [first for first, _ in pairs], [first for first, _ in inside])
        yield verdict


def judge_direction(
    claim: Direction, design: Design, metrics: Sequence[str], rates: ErrorRates
) -> Iterator[Verdict]:
    """Yield a verdict for each line, from comparing its two ends."""
    found = [line for axis in claim.axes for line in design.lines(axis)]
    counts = Counter(line.scheme for line in found)
    for metric, line in product(metrics, found):
        verdict, inside = line.verdict(metric, "ratio"), [cell for cell in line.cells if meets(claim, cell)]
        if len(inside) > 1:
            smaller, larger = (0, -1) if claim.rises else (-1, 0)
            ratios = [RiskRatio((cell, inside[larger]), metric, claim.statistic) for cell in inside]
            verdict.predicted = 1.0
            _decide(
                verdict, claim, design, [ratios[smaller]], rates.shared_by(counts[line.scheme] * len(metrics))
            )
            verdict.curve = [each.point(design, line.axis) for each in ratios]
        verdict.record_hypotheses(claim, line.cells, inside if len(inside) > 1 else [])
        yield verdict


def _alike(first: Cell, second: Cell) -> bool:
    """Return whether the config sets the same options on both, so that only the estimator differs."""
    return (first.scheme.oracle, first.scheme.given) == (second.scheme.oracle, second.scheme.given)


class RiskRatio:
    """The ratio of one cell's risk to another's. The bootstrap is paired on the seeds that they share.

    One failed trial makes a mean infinite. How sure that ranking is then rests on the counts of failures.
    """

    def __init__(self, pair: Pair, metric: str, statistic: RiskStatistic) -> None:
        (self.first, self.second), self.metric, self.statistic = pair, metric, statistic
        self.level = 0.5 if statistic == "median" else None if isinstance(statistic, str) else statistic
        sizes = [np.abs(cell.values(metric)) for cell in pair]
        self.failures = [int(np.isinf(each).sum()) for each in sizes]
        self.trials = [len(each) for each in sizes]
        kept = [~np.isnan(each) if self.level else np.isfinite(each) for each in sizes]
        self.seeds = int(min(np.sum(~np.isnan(each)) for each in sizes))
        self.seeds_needed = max(_FEWEST_SEEDS, seeds_needed(self.level or 0.5))
        self._log = Estimate(math.nan, -math.inf, 0, math.inf, 1)
        if all(each.sum() > 1 for each in kept):
            first, second = (
                logarithm(np.maximum(self._risk(each[keep], cell.seeds[keep]), NEGLIGIBLE))
                for cell, each, keep in zip(pair, sizes, kept, strict=True)
            )
            beyond = self.seeds * min(self.level or 0.5, 1 - (self.level or 0.5))
            self._log = Estimate.of(first - second, max(beyond, 1))
        self._infinite = [count > 0 and not self.level for count in self.failures]
        self.value = math.inf if self._infinite[0] else 0.0 if self._infinite[1] else _exp(self._log.value)

    def _risk(self, sizes: Array, seeds: Indices) -> Array:
        """Return the statistic, followed by its resamples."""
        if self.level:
            return np.append(quantile(sizes, self.level), resampled_quantiles(sizes, [self.level], seeds))
        power, unit = (2 if self.statistic == "rmse" else 1), sizes.max() or 1
        powers = (sizes / unit) ** power
        return unit * np.append(powers.mean(), resampled_mean(powers, seeds)) ** (1 / power)

    @property
    def of_finished(self) -> float:
        """The ratio over the trials that did not fail."""
        return _exp(self._log.value)

    @property
    def is_worse_where_it_finishes(self) -> bool:
        return not self.level and not self.failures[1] and self._log.at_least(WITHHOLDING) > 0

    def _fails_more(self, side: int, alpha: float) -> bool:
        """Return whether one side fails significantly more often, by the conditional binomial test."""
        share = self.trials[1 - side] / sum(self.trials)
        return bool(bdtr(self.failures[1 - side], sum(self.failures), share) <= alpha)

    def at_least(self, alpha: float) -> float:
        if self._infinite[0] and self._fails_more(0, alpha):
            return math.inf
        return 0.0 if self._infinite[1] else _exp(self._log.at_least(alpha))

    def at_most(self, alpha: float) -> float:
        if self._infinite[0]:
            return math.inf
        return 0.0 if self._infinite[1] and self._fails_more(1, alpha) else _exp(self._log.at_most(alpha))

    @property
    def interval(self) -> tuple[float, float]:
        return (
            (self.at_least(0.025), self.at_most(0.025))
            if self.seeds >= self.seeds_needed
            else (math.nan,) * 2
        )

    def point(self, design: Design, axis: str) -> CurvePoint:
        label = f"Ratio of {risk_name(self.statistic, self.metric)}"
        x = design.value(self.first, axis)
        return CurvePoint(
            x,
            design.x_label(axis),
            label,
            self.value,
            *self.interval,
            1.0,
            True,
            axis != "p",
            self.first.added,
        )


def _exp(value: float) -> float:
    return math.inf if value > 700 else math.exp(value)


def _decide(
    verdict: Verdict, claim: Paired, design: Design, ratios: list[RiskRatio], rates: ErrorRates
) -> None:
    """Decide whether the first of each pair is better by the margin somewhere, and worse nowhere."""
    limit, in_any = 1 + claim.margin, rates.passing / len(ratios)
    better = [each for each in ratios if each.at_most(in_any) < 1 / limit]
    worse = [each for each in ratios if each.at_least(rates.accusing_each) > limit]
    if not worse and all(each.at_most(WITHHOLDING) >= 1 for each in ratios):
        worse = [each for each in ratios if each.at_least(rates.accusing_each) > 1]
    slightly_worse = [each for each in ratios if each.at_least(WITHHOLDING / len(ratios)) > 1]
    unsure = [each for each in ratios if each.at_most(rates.passing) > limit]
    shown = max(worse or slightly_worse or unsure or ratios, key=lambda each: np.nan_to_num(each.value))
    verdict.measured, (verdict.low, verdict.high), verdict.witness = shown.value, shown.interval, shown.first
    finding = _finding(design, shown, is_largest=len(ratios) > 1)
    if len(ratios) > 1:
        verdict.notes.append(
            f"it is clearly {claim.margin:.0%} better in {len(better)} of {len(ratios)} cells"
        )

    def more_seeds(some: list[RiskRatio], count: int) -> MoreSeeds:
        return MoreSeeds(tuple(cell for each in some for cell in (each.first, each.second)), count)

    if few := [each for each in ratios if each.seeds < each.seeds_needed]:
        finding = f"this comparison needs {few[0].seeds_needed} seeds"
        decision = undecided(
            finding, f"and there are {few[0].seeds}", "noisy", more_seeds(few, 2 * few[0].seeds_needed)
        )
    elif worse and claim.left_open and (choice := claim.left_open(CellView(shown.first))):
        decision = Decision(
            "not_applicable", finding, f"but that may come from our choice of {choice}", "adverse"
        )
    elif worse:
        verdict.showing, verdict.repetition = (
            [each.first for each in worse],
            Repetition.of(shown.first, shown.second),
        )
        decision = Decision("violated", finding)
    elif better and not unsure and not slightly_worse:
        decision = Decision("holds", finding)
    elif all(shown.failures) and math.isinf(shown.value):
        decision = undecided(
            finding, "so both means are infinite, and only a quantile can rank them", "adverse"
        )
    elif slightly_worse and not unsure:
        decision = undecided(finding, "which is worse, though by less than the margin", "adverse")
    elif not unsure and all(each.at_least(rates.passing) >= 1 / limit for each in ratios):
        inference = f"and no cell shows a gain of the margin, {claim.margin:.0%}"
        decision = undecided(finding, inference, "adverse", StrongerAttack(shown.first))
    else:
        need = more_seeds(unsure if better else ratios, 4 * shown.seeds)
        decision = undecided(finding, "but that could be chance", "noisy", need)
    verdict.decision = decision


def _finding(design: Design, ratio: RiskRatio, *, is_largest: bool) -> str:
    first, second = ratio.first, ratio.second
    name = "error" if list(design.trials.errors) == [ratio.metric] else ratio.metric
    risk = risk_name(ratio.statistic, name)
    if first.scheme == second.scheme:
        same = [
            name
            for name, value in design.coordinates[first].items()
            if design.coordinates[second][name] == value
        ]
        where, rival = design.describe(first, same), f"that at {design.describe(second, same)}"
    else:
        where, rival = design.describe(first, ["attack"]), f"that of {second.scheme.label}"
    at = f"at {where}, " if where else ""
    if ratio.value == math.inf and ratio.is_worse_where_it_finishes:
        return f"{at}its {risk} is {ratio.of_finished:.3g} times {rival}, even without its failed trials"
    if any(ratio.failures) and ratio.value in (0, math.inf):
        return (
            f"{at}it fails {ratio.failures[0]} of {ratio.trials[0]} trials, and its rival {ratio.failures[1]}"
        )
    if is_largest and ratio.value < 1:
        return f"its {risk} is at most {ratio.value:.3g} times {rival}"
    return f"{at}its {risk} is {ratio.value:.3g} times {rival}"
