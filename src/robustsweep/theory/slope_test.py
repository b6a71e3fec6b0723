"""Tests the exponent of a curve against that of one term of its claim.

The sampling floor is measured at p = 1, or else by an oracle. With no floor measured, only a curve that no
floor explains is violated. Where N is tied to ε, no floor is subtracted.
"""

import math
from dataclasses import replace

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.cube.cells import CellView
from robustsweep.cube.statistics import (
    ALPHA,
    seeds_for_upper_limit,
    seeds_needed,
    share_interval,
    widening,
)
from robustsweep.theory import remedies
from robustsweep.theory.curve import Curve
from robustsweep.theory.decision import Evidence, decide
from robustsweep.theory.exponents import FEWEST_POINTS, SHORTEST_SPAN, exponent, slopes, span, start_of_fit
from robustsweep.theory.verdict import Decision, Verdict

# An error below this many sampling floors says more about the floor than about the attack.
CLEAR_OF_FLOOR = 3.0
# A mean must be this many Monte Carlo errors from zero.
CLEAR_OF_NOISE = 3.0
# Errors this small are rounding, and have no exponent.
NEGLIGIBLE = 1e-12


class SlopeTest:
    """The test of one curve against one rate.

    `tests` counts the lines behind one conclusion. With `floored`, the test allows for a sampling floor.
    """

    def __init__(self, curve: Curve, rate: Array, tests: int, *, floored: bool) -> None:
        self.curve, self.rate, self.tests, self.floored = curve, rate, tests, floored
        self.claim, self.line, self.cube = curve.claim, curve.line, curve.cube
        self.used = np.flatnonzero(curve.inside)
        self.notes: list[str] = []
        self.floor_is_known = not floored
        self._hidden = 0
        self.witness: CellView | None = None  # by default the fitted cell nearest the limit
        self.exponents: dict[str, float] = {}
        self.decision = self._decide() if len(self.used) else Decision("not_applicable", "")

    def verdict(self) -> Verdict:
        curve = self.curve
        verdict = replace(self.line.verdict(curve.metric, curve.statistic), **self.exponents)  # type: ignore[arg-type]
        verdict.delta = curve.delta if curve.statistic == "quantile" else math.nan
        verdict.decide(self.decision, self.notes)
        inside = [cell for place in np.flatnonzero(curve.inside) for cell in curve.cells[place]]
        verdict.add_hypothesis_notes(self.claim, self.line.cells, inside)
        verdict.curve = curve.points(self.rate, self.used)
        if len(self.used):
            extreme = np.max if self.claim.bound == "upper" else np.min
            verdict.constant = float(np.maximum(extreme(curve.ratio_to(self.rate)[self.used]), 0))
            verdict.witness = self.witness or curve.cells[self.used[-1]][0]
        return verdict

    def _decide(self) -> Decision:
        if early := self._mean_is_lost_in_noise() or self._settled_at_the_limit():
            return early
        curve, readings = self.curve, self._readings()
        x = curve.x[self.used]
        if len(x) >= 2:
            start = start_of_fit(x, readings[0] / self.rate[self.used, None], self.claim.tolerance)
            if start:
                self.notes.append(f"the curve bends, so the fit starts at {curve.at(self.used[start])}")
            self.used, x, readings = self.used[start:], x[start:], [each[start:] for each in readings]
            measured, predicted = exponent(x, *readings), float(slopes(x, self.rate[self.used]))
            self.exponents = {"predicted": predicted, "measured": measured.value}
            self.exponents |= {"low": measured.low, "high": measured.high}
        if len(x) < FEWEST_POINTS or span(x) < SHORTEST_SPAN:
            return self._too_short(x)
        if self.cube.seeds < seeds_needed(curve.delta):
            return self._too_few_seeds()
        last_step = exponent(x[-2:], *(each[-2:] for each in readings))
        last_predicted = float(slopes(x[-2:], self.rate[self.used[-2:]]))
        evidence = Evidence(
            measured=measured,
            predicted=predicted,
            excess=measured.excess(predicted, curve.against),
            last_step=last_step.excess(last_predicted, curve.against),
            widening=widening(self.tests, self.cube.seeds, curve.delta),
            floor_may_explain=not (self.floor_is_known or self._too_slow_for_any_floor(readings[0])),
        )
        return decide(self.claim, self.line, evidence)

    def _too_short(self, x: Array) -> Decision:
        have = f"there are {len(x)}" + (f", over a factor of {span(x):.3g}" if len(x) > 1 else "")
        reason = (
            f"an exponent needs {FEWEST_POINTS} usable values of {self.line.symbol} over a factor of "
            f"{SHORTEST_SPAN:g}, and {have}"
        )
        remedy = remedies.enough_seeds(self.cube, self.curve.delta)
        if not self._hidden:
            return Decision(
                "inconclusive", reason, "untested", remedies.wider(self.claim, self.line) | remedy
            )
        cell = self.line.cells[0]
        clearing = (not len(x) and remedies.stronger_attack(cell)) or remedies.more_rows(cell)
        reason += f", since {self._hidden} lie too near the error without outliers"
        return Decision("inconclusive", reason, "hidden", clearing | remedy)

    def _too_few_seeds(self) -> Decision:
        delta = self.curve.delta
        reason = (
            f"the {1 - delta:g} quantile needs {seeds_needed(delta)} seeds, and there are {self.cube.seeds}"
        )
        return Decision("inconclusive", reason, "noisy", remedies.enough_seeds(self.cube, delta))

    def _needs_seeds(self, reason: str, count: int = 0) -> Decision:
        return Decision(
            "inconclusive", reason, "noisy", remedies.seeds(self.cube, count or 4 * self.cube.seeds)
        )

    def _mean_is_lost_in_noise(self) -> Decision | None:
        """Leave the line open if a mean is within its Monte Carlo error, whose exponent would be measured."""
        if self.curve.statistic != "mean":
            return None
        self.notes.append("the mean over seeds is judged")
        for place in self.used[::-1]:
            means = self.curve.error[place]
            if np.isfinite(means).all() and means[0] <= CLEAR_OF_NOISE * means[1:].std():
                where = self.curve.at(place)
                return self._needs_seeds(f"at {where} the mean cannot be told from zero without more seeds")
        return None

    def _settled_at_the_limit(self) -> Decision | None:
        """Deal with quantiles that have no logarithm. Far from the limit they refute nothing."""
        curve = self.curve
        excess = curve.error[self.used, 0] - curve.allowance[self.used]
        unfit = np.flatnonzero(~np.isfinite(excess) | (excess <= NEGLIGIBLE))
        if not len(unfit):
            return None
        place = self.used[unfit[-1]]
        if place != self.used[-1]:
            self.used = self.used[unfit[-1] + 1 :]
            self.notes.append(
                f"the quantile has no logarithm at {curve.at(place)}, so the fit starts after it"
            )
            return None
        at = f"at {curve.at(place)}, nearest the limit,"
        if np.isnan(excess[-1]):
            reason = f"{at} the metric is undefined in too many trials"
            return Decision("inconclusive", reason, "untested", remedies.more_rows(self.line.cells[0]))
        if np.isinf(excess[-1]):
            return self._failures(place, at)
        if self.cube.seeds < seeds_needed(curve.delta):
            return self._too_few_seeds()
        allowance = curve.allowance[place]
        small = f"within the bound's explicit term, {allowance:g}" if allowance else "zero"
        if curve.band(place)[1] - allowance > NEGLIGIBLE:
            count = max(seeds_for_upper_limit(curve.delta), 2 * self.cube.seeds)
            return self._needs_seeds(
                f"{at} the quantile seems {small}, but its interval reaches above", count
            )
        return Decision("holds", f"{at} the quantile is {small}")

    def _failures(self, place: int, at: str) -> Decision:
        curve, seeds = self.curve, self.cube.seeds
        values = self.cube.values(curve.metric)
        failures = max(int(np.isinf(values[cell.index]).sum()) for cell in curve.cells[place])
        failed = f"{at} {failures} of {seeds} trials fail"
        least_share = share_interval(failures, seeds, ALPHA / self.tests)[0]
        if least_share > curve.delta and seeds >= seeds_needed(curve.delta):
            return Decision("violated", f"{failed}, clearly more than δ = {curve.delta:g} allows")
        reason = f"{failed}, and only more seeds can tell that from δ = {curve.delta:g}"
        return replace(self._needs_seeds(reason, 4 * max(seeds, seeds_needed(curve.delta))), doubt="adverse")

    def _readings(self) -> list[Array]:
        """Return the part of the error that the rate must explain.

        At fixed N the error cannot follow ε to 0. Floor and bias may add in squares or, at most,
        linearly, so there are two readings.
        """
        error = self.curve.error[self.used] - self.curve.allowance[self.used, None]
        # Short of the limit, a resample that happens to fail must not pass for a falling error.
        earlier = error[:-1]
        np.minimum(earlier, earlier.max(axis=1, where=np.isfinite(earlier), initial=0)[:, None], out=earlier)
        if self.curve.allowance.any():
            self.notes.append("the bound's explicit term is subtracted first")
        if not self.floored or (floor := self._floor()) is None:
            return [error]
        clear = error[:, 0] >= CLEAR_OF_FLOOR * floor[0]
        self.floor_is_known, self._hidden = True, int(np.sum(~clear))
        if self._hidden:
            self.notes.append(
                f"{self._hidden} of {len(clear)} values are hidden by the sampling floor of {floor[0]:.2g}"
            )
        self.used, error = self.used[clear], error[clear]
        share = np.minimum(np.divide(floor, error, out=np.zeros_like(error), where=np.isfinite(error)), 1)
        with np.errstate(invalid="ignore"):
            return [error * np.sqrt(1 - share**2), error * (1 - share)]

    def _floor(self) -> Array | None:
        """Return the error with no outliers at the limit: this scheme's at p = 1, or the best oracle's."""
        if not set(self.line.tied) <= {"p", "epsilon"}:  # then each point has a floor of its own
            return None
        cell = self.curve.cells[-1][0]
        shares, oracles = self.cube.coordinate("p"), self.cube.coordinate("oracle")
        if 1 in shares:
            clean = [cell.moved("p", shares.index(1))]
        else:
            clean = [cell.moved("scheme", place) for place, oracle in enumerate(oracles) if oracle]
        floors = [self.curve.measured([each]) for each in clean]
        return min((each for each in floors if np.isfinite(each[0])), key=lambda each: each[0], default=None)

    def _too_slow_for_any_floor(self, error: Array) -> bool:
        """Test the differences from the last point, which cancel an unknown floor, against the rate's."""
        x, rate = self.curve.x[self.used], self.rate[self.used]
        above, claimed = error[:-1] - error[-1], rate[:-1] - rate[-1]
        if above[:, 0].min() < error[-1, 0] / 4 or claimed.min() <= 0:
            return False
        excess = exponent(x[:-1], above).excess(float(slopes(x[:-1], claimed)), self.curve.against)
        # A slight bend has about twice the effect on differences.
        return excess.low > 2 * self.claim.tolerance
