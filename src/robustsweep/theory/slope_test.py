"""Tests the exponent of a curve against that of a rate."""

import math
from dataclasses import replace

import numpy as np

from robustsweep.core.annotations import Array, Indices
from robustsweep.cube.cells import Cell
from robustsweep.theory.curve import DELTA_AXES, Curve, Summary
from robustsweep.theory.exponents import (
    FEWEST_POINTS,
    SHORTEST_SPAN,
    Estimate,
    is_long_enough,
    slopes,
    span,
)
from robustsweep.theory.floors import is_too_slow_for_any_floor, without_floor
from robustsweep.theory.line_needs import at_larger_N, cells_that_show, more_seeds, repetition
from robustsweep.theory.needs import MoreCells, MoreSeeds, SamplingFloor
from robustsweep.theory.settling import BENDS, tails_may_explain, why_unsettled
from robustsweep.theory.trend import WITHHOLDING, RatioTrend
from robustsweep.theory.usable_points import NEGLIGIBLE, UsablePoints
from robustsweep.theory.verdict import Decision, ErrorRates, Verdict, undecided
from robustsweep.theory.wording import exponent_text, setting_text

# A claim with a wider tolerance is harder to refute, but no easier to call tight.
_USUAL_TOLERANCE = 0.1
_SHORTEST_REFUTING_SPAN = 4.0
_MORE_LIKELY_THAN_NOT = 0.3  # the level of a test that only chooses what to run next
# From δ = 0.1 to 0.001, even a normal quantile outgrows √log(1/δ) by this exponent.
_NORMAL_DRIFT = 0.03


class SlopeTest(UsablePoints):
    """The test of one curve against one rate. With `floored`, it allows for a sampling floor."""

    def __init__(self, curve: Curve, rate: Array, error_rates: ErrorRates, *, floored: bool = False) -> None:
        super().__init__(curve, error_rates, floored=floored)
        self.rate, self.floored = rate, floored
        self.exponents: dict[str, float] = {}
        self.is_beyond_chance = False  # whether the ratio grows, at the error rate of accusing
        self._whole: tuple[tuple[Cell, ...], RatioTrend] | None = None  # before any points are dropped
        self.decision = self._decide() if len(self.used) else Decision("not_applicable", "")

    def verdict(self) -> Verdict:
        curve, statistic = self.curve, self.curve.measurements.statistic
        verdict = replace(self.line.verdict(curve.metric, statistic), **self.exponents)  # type: ignore[arg-type]
        if statistic == "quantile" and len(set(curve.deltas)) == 1:
            verdict.delta = curve.deltas[0]
        verdict.decision, verdict.notes = self.decision, self.notes
        verdict.is_beyond_chance = self.is_beyond_chance
        verdict.record_hypotheses(self.claim, self.line.cells, curve.cells_at(np.flatnonzero(curve.inside)))
        verdict.curve = curve.rows(self.rate, self.used)
        if len(self.used):
            extreme = np.max if self.claim.bound == "upper" else np.min
            verdict.constant = float(np.maximum(extreme(curve.ratio_to(self.rate)[self.used]), 0))
            verdict.extent = float(curve.x[self.used].min()), float(curve.x[self.used].max())
            verdict.witness, verdict.evidence = self.last_cell, self._cells
        if verdict.verdict == "violated":
            verdict.showing = cells_that_show(curve, self.used, self.rate)
            verdict.repetition = repetition(curve, self.used, self.floor)
        return verdict

    def steepens_after(self, cell: Cell) -> bool:
        """Return whether the line passes through this cell, and its error falls faster beyond it."""
        if self._whole is None:
            return False
        cells, trend = self._whole
        return cell in cells and any(map(trend.steepens_after, range(cells.index(cell), len(cells))))

    def _onward(self) -> MoreCells | MoreSeeds:
        """Ask for a further point, unless it is the noise at the line's end that leaves it open."""
        assert self._whole is not None
        trend = self._whole[1]
        if start := trend.start_of_level_end(_MORE_LIKELY_THAN_NOT):
            return more_seeds(self.curve, self.used[start - len(trend.x) :], self.floor, 3, 0)
        return self._more_seeds(3) if trend.is_long_but_noisy() else self.further()

    def _decide(self) -> Decision:
        if early := self._without_a_logarithm() or self._hidden_by_the_floor():
            return early
        if len(self.used) < 2:
            return self._too_short()
        every_point, trend = self.used, self._fitted_trend()
        if lacking := self._too_few_seeds() or self._mean_is_lost_in_noise():
            return lacking
        x, tolerance = trend.x, self.claim.tolerance
        if is_long_enough(x):
            self.exceeds_tolerance = trend.excess().at_least(self.error_rates.passing) > tolerance
        elif len(x) >= FEWEST_POINTS and span(x) >= _SHORTEST_REFUTING_SPAN:
            # Over a short line the ratio must grow as much as twice the tolerance allows over a full one.
            least = 2 * tolerance * math.log(SHORTEST_SPAN, span(x))
            self.exceeds_tolerance = trend.excess().at_least(self.error_rates.passing) > least
        self.is_beyond_chance = trend.excess().at_least(self.error_rates.accusing_each) > 0
        if slowly := self._refuted_by_slow_growth(every_point):
            return slowly
        if self.exceeds_tolerance:
            return self._refuted_if_settled(trend)
        if not is_long_enough(x):
            return replace(self._too_short(), doubt="adverse" if trend.grows() else "untested")
        return self._passed_if_level(trend)

    # The points and their fit

    def _trend(self, kind: Summary) -> RatioTrend:
        curve, used = self.curve, self.used
        error = (curve.error if kind == "claimed" else curve.measured(kind))[used] - curve.allowance[
            used, None
        ]
        # Short of the limit, a resample that happens to fail must not pass for a falling error.
        earlier = error[:-1]
        np.minimum(earlier, earlier.max(axis=1, where=np.isfinite(earlier), initial=0)[:, None], out=earlier)
        readings = [error]
        if self.floor:
            readings = without_floor(error, curve.measurements.summary(self.floor, curve.deltas[-1], kind))
            readings = readings if self.claim.bound == "upper" else readings[:1]
        beyond = min(
            len(curve.points[place].cells[0].seeds) * min(curve.deltas[place], 0.5) for place in used
        )
        freedom = 2 * beyond * (2.5 if kind == "smoothed" else 1)
        if curve.measurements.statistic == "mean":
            freedom = self._seeds
        sign = 1 if self.claim.bound == "upper" else -1
        x = curve.x[used] ** curve.toward
        leeway = _NORMAL_DRIFT if self.line.axis in DELTA_AXES and sign > 0 else 0
        if self.claim.tolerance > _USUAL_TOLERANCE:  # as for Õ, which hides logarithms
            leeway = self.claim.tolerance
        lines = self.error_rates.tests
        return RatioTrend(x, readings, self.rate[used], sign, freedom, self.claim.tolerance, lines, leeway)

    def _fitted_trend(self) -> RatioTrend:
        """Fit the smoothed quantile where it moves as the claimed one does, and record the exponents."""
        curve = self.curve
        trend = self._trend("claimed")
        is_quantile = curve.measurements.statistic == "quantile"
        if is_quantile and self.line.axis not in DELTA_AXES and not curve.allowance.any():
            smoothed = self._trend("smoothed")
            gap = Estimate.of(trend.resampled_excess() - smoothed.resampled_excess(), math.inf)
            is_positive = (smoothed.readings[0] > NEGLIGIBLE).all()
            if (
                is_positive
                and gap.at_least(WITHHOLDING / 2) <= 1e-9
                and gap.at_most(WITHHOLDING / 2) >= -1e-9
            ):
                trend = smoothed
        self._whole = self._cells, trend
        late = trend.start_of_level_end(self.error_rates.passing / 2) if trend.grows() else 0
        if start := max(trend.start_of_fit(), late):
            self.notes.append(f"the curve bends, so the fit starts {self._at(self.used[start])}")
            self.used, trend = self.used[start:], trend.since(start)
        self._record_exponents(trend)
        if curve.allowance.any():
            self.notes.append("the bound's explicit term is subtracted first")
        return trend

    def _record_exponents(self, trend: RatioTrend) -> None:
        x = self.curve.x[self.used]
        fits = [Estimate.of(slopes(x, each), math.inf) for each in trend.readings]
        self.exponents = {"predicted": float(slopes(x, trend.rate)), "measured": fits[0].value}
        if not self._too_few_seeds():
            self.exponents |= {"low": min(each.low for each in fits), "high": max(each.high for each in fits)}

    @property
    def _finding(self) -> str:
        x, symbol = self.curve.x[self.used], self.line.symbol
        digits = 2 if self.claim.tolerance >= 0.05 else 3
        measured, predicted = (
            exponent_text(self.exponents[name], digits) for name in ("measured", "predicted")
        )
        return (
            f"from {symbol} = {setting_text(x.min())} to {setting_text(x.max())} "
            f"{self.curve.measurements.subject} scales as {symbol}^{measured} (claimed: {predicted})"
        )

    # Refuting and passing

    def _refuted_if_settled(self, trend: RatioTrend) -> Decision:
        if self._floor_is_unknown and self.claim.bound == "upper" and not is_too_slow_for_any_floor(trend):
            return self._needs_the_floor()
        assert self._whole is not None
        if reason := why_unsettled(
            self.curve, self.used, trend, self._whole[1], self._trend, has_floor=bool(self.floor)
        ):
            if reason == BENDS and trend.looks_logarithmic():  # A logarithm bends too.
                reason = self._like_a_logarithm(trend)
            return undecided(self._finding, reason, "adverse", self._onward())
        if not self.is_beyond_chance:
            return undecided(self._finding, "which could be chance", "adverse", self._more_seeds())
        return Decision("violated", self._finding)

    def _refuted_by_slow_growth(self, points: Indices) -> Decision | None:
        """Refute a rate that is wrong by no more than about its tolerance, as by a missing logarithm."""
        assert self._whole is not None
        trend = self._whole[1]
        if (
            not self.is_beyond_chance
            or self._floor_is_unknown
            or trend.excess().centre > 1.5 * self.claim.tolerance
            or not trend.keeps_growing(self.error_rates.passing)
            or tails_may_explain(self.curve, points, trend)
        ):
            return None
        self.used, self.notes, self.exceeds_tolerance = points, [], True
        self._record_exponents(trend)
        factor = span(trend.x) ** trend.excess().centre
        verb = "grows" if trend.sign > 0 else "falls"
        return Decision(
            "violated", self._finding, f"so its ratio to the rate {verb} {factor:.2g}-fold without slowing"
        )

    def _passed_if_level(self, trend: RatioTrend) -> Decision:
        finding, tolerance, alpha = self._finding, self.claim.tolerance, self.error_rates.passing
        excess = trend.excess(is_strict=True)
        # A false rate often misses by less than the tolerance, so a pass gets only part of its error rate.
        is_too_wide = excess.at_most(alpha / 2.5) > tolerance
        is_too_wide |= trend.since(trend.start_of_last_span).excess().at_most(alpha) > 1.5 * tolerance
        if trend.grows() or trend.grows_at_the_end():
            if self._floor_is_unknown and self.claim.bound == "upper":
                return self._needs_the_floor()
            bends = trend.bends_toward_claim()
            if trend.grows() and trend.looks_logarithmic():
                inference = self._like_a_logarithm(trend)
            elif bends:
                inference = BENDS
            elif trend.grows():
                inference = "and its ratio to the rate drifts, but not clearly beyond the tolerance"
            else:
                inference = "but its end leaves the rate"
            needs = [self._more_seeds()] if is_too_wide and trend.grows() and not bends else []
            return undecided(finding, inference, "adverse", self._onward(), *needs)
        if is_too_wide and excess.centre - trend.excess().centre > tolerance / 2:
            return undecided(finding, "but the sampling floor is too near", "noisy", at_larger_N(self.curve))
        if is_too_wide:
            room = max(tolerance - excess.centre, tolerance / 2)
            factor = min(max(2 * ((excess.at_most(alpha / 2.5) - excess.centre) / room) ** 2, 2), 20)
            return undecided(finding, "but the interval is too wide", "noisy", self._more_seeds(factor))
        equal = min(tolerance, _USUAL_TOLERANCE)
        if excess.at_most(alpha) <= equal and trend.excess().at_least(alpha) >= -equal and not trend.drifts():
            return Decision("tight", finding)
        if self._floor_is_unknown and self.claim.bound == "lower":
            return self._needs_the_floor()
        return Decision("holds", finding)

    def _like_a_logarithm(self, trend: RatioTrend) -> str:
        power, symbol = trend.log_power(), self.line.symbol
        factor = f"log {symbol}" if self.curve.toward > 0 else f"log(1/{symbol})"
        factor = f"√{factor}" if power < 0.75 else factor if power < 1.5 else f"({factor})²"
        return (
            f"as if the rate lacked a factor {'' if trend.sign > 0 else '1/'}{factor} or had not yet set in"
        )

    @property
    def _floor_is_unknown(self) -> bool:
        return self.floored and self.floor is None

    def _needs_the_floor(self) -> Decision:
        need = SamplingFloor("epsilon", self.last_cell, ({"epsilon": 0.0},))
        return undecided(self._finding, "but that may be the sampling floor", "adverse", need)
