"""How the ratio of an error to its claimed rate moves toward the limit."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.theory.exponents import Estimate, is_long_enough, slopes, span

# The level of the tests that can only withhold a verdict. They do not spend its error rates.
WITHHOLDING = 0.05
_CLEAR_BEND = 0.005
# A growth is measurable if it is significant, and at least that of this power of the axis's logarithm.
_LEAST_LOG_POWER = 0.25
_MOST_LOG_POWER = 2.5
# A bend is slight below this share of the excess, and of the curve's own slope.
_SLIGHT = 0.15
# Over this span, a ratio that grows by this factor refutes a claim even within its tolerance.
_LONG_SPAN, _LEAST_GROWTH, _FEWEST_ON_A_LONG_LINE = 1000, 1.5, 5
_ALL = slice(None)


@dataclass(frozen=True)
class RatioTrend:
    """An error and a rate at points that are ordered toward the limit.

    The *excess* is the exponent of their ratio, positive where it speaks against the claim.

    Attributes:
        x: The axis, or its inverse if its limit is 0.
        readings: The error with its resamples, in each of the ways that a sampling floor can be removed.
        sign: 1 for an upper bound, and −1 for a lower one.
        lines: The number of lines, any of which could withhold a pass by chance.
        leeway: An excess that a true claim is known to show over a usual range, and that is no growth.
    """

    x: Array
    readings: list[Array]
    rate: Array
    sign: int
    freedom: float
    tolerance: float
    lines: int
    leeway: float = 0.0

    def since(self, start: int) -> "RatioTrend":
        readings = [each[start:] for each in self.readings]
        return replace(self, x=self.x[start:], readings=readings, rate=self.rate[start:])

    def resampled_excess(self, part: slice = _ALL, *, is_strict: bool = False) -> Array:
        """Return the excess under the reading that favours the claim most, or if strict least."""
        excess = [
            self.sign * slopes(self.x[part], each[part] / self.rate[part, None]) for each in self.readings
        ]
        return np.max(excess, axis=0) if is_strict else np.min(excess, axis=0)

    def excess(self, part: slice = _ALL, *, is_strict: bool = False) -> Estimate:
        return Estimate.of(self.resampled_excess(part, is_strict=is_strict), self.freedom)

    @property
    def _splits(self) -> list[int]:
        """The points at which a bend is looked for: the middle one, and the last but one."""
        return sorted({len(self.x) // 2, len(self.x) - 2}) if len(self.x) > 2 else []

    def _bend(self, split: int) -> Estimate:
        return Estimate.of(self._resampled_bend(split), self.freedom)

    def _resampled_bend(self, split: int) -> Array:
        """Return how much the excess falls from the part before a point to the part after it.

        Where the rate is a power of log x, every such power bends, so the bend is measured against log x.
        """
        before, after = slice(split + 1), slice(split, None)
        early, late = self.resampled_excess(before), self.resampled_excess(after)
        if self._is_logarithmic:
            early = early * self._exponent_of_log(after) / self._exponent_of_log(before)
        return early - late

    @cached_property
    def _is_logarithmic(self) -> bool:
        if not self.x.min() > 2 or self.rate[-1] < 1.05 * self.rate[0]:
            return False
        powers = np.diff(np.log(self.rate)) / np.diff(np.log(np.log(self.x)))
        return bool(np.allclose(powers, powers[0], rtol=0.1))

    @property
    def start_of_last_span(self) -> int:
        """The last point from which the line is long enough for an exponent, or else the first."""
        return max((start for start in range(len(self.x)) if is_long_enough(self.x[start:])), default=0)

    def start_of_fit(self) -> int:
        """Return the first point to fit. Early points are dropped as long as the curve clearly bends."""
        start = 0
        while is_long_enough(self.x[start + 1 :]):
            rest = self.since(start)
            bend = rest._bend(rest._splits[0])
            is_clear = bend.at_least(_CLEAR_BEND) > 0 or bend.at_most(_CLEAR_BEND) < 0
            if not (is_clear and abs(bend.value) > self.tolerance / 2):
                break
            start += 1
        return start

    def _late_fall(self) -> float:
        """Return a lower bound on the exponent by which the error itself falls over the second half."""
        late = slice(self._splits[0], None)
        return Estimate.of(-slopes(self.x[late], self.readings[0][late]), self.freedom).at_least(WITHHOLDING)

    def bends_toward_claim(self) -> bool:
        """Return whether the excess shrinks toward the limit, so that the slope has not settled."""
        for split in self._splits:
            bend = self._bend(split)
            slight = self.slight(slice(split + 1)) if self._late_fall() > 0 else _SLIGHT * self.excess().value
            if bend.at_least(WITHHOLDING) > 0 and bend.centre > slight:
                return True
        return False

    def seems_to_bend(self) -> bool:
        """Return whether the excess shrinks by more than a slight amount, even if that could be chance."""
        return self._bend(self._splits[0]).centre > _SLIGHT * self.excess().value

    def steepens_after(self, place: int) -> bool:
        """Return whether the error falls clearly faster after this point, which no sum of powers does."""
        return 0 < place < len(self.x) - 1 and self._bend(place).at_least(WITHHOLDING) > self.tolerance

    def may_be_leaving_a_ceiling(self) -> bool:
        """Return whether the error is nearly flat but still falls, and does not level off as on a floor."""
        is_nearly_flat = self.tolerance / 50 < self._late_fall() < self.excess().value / 3
        return self.sign > 0 and is_nearly_flat and self._bend(self._splits[0]).at_most(0.2) > 0

    def slight(self, part: slice = _ALL) -> float:
        """Return the change of exponent that is too small to cast doubt on the excess.

        An error that saturates is nearly flat at first, and so changes by little when it starts to fall.
        """
        own_slope = abs(float(slopes(self.x[part], self.readings[0][part, 0])))
        return max(_SLIGHT * min(self.excess().value, own_slope), self.tolerance / 50)

    def last_excess(self) -> Estimate:
        """Return the excess at the last point: that of the second half, less what a bend takes off."""
        middle = self._splits[0]
        late, bend = self.resampled_excess(slice(middle, None)), self._resampled_bend(middle)
        return Estimate.of(late - bend / 2 if np.median(bend[1:]) > 0 else late, self.freedom)

    def _exponent_of_log(self, part: slice = _ALL) -> float:
        """Return the exponent that log x has over these points, or NaN if x is too near 1."""
        x = self.x[part]
        return float(slopes(x, np.log(x))) if x.min() > 2 else math.nan

    def log_power(self) -> float:
        """Return the power of log x that has the same exponent as the ratio."""
        return self.excess().centre / self._exponent_of_log()

    def looks_logarithmic(self) -> bool:
        """Return whether the ratio grows as one small power of log x, over both halves of the points."""
        before, after = slice(self._splits[0] + 1), slice(self._splits[0], None)
        early, late = (self.resampled_excess(part) / self._exponent_of_log(part) for part in (before, after))
        is_small = _LEAST_LOG_POWER <= self.log_power() < _MOST_LOG_POWER
        return (
            is_small and Estimate.of(early - late, self.freedom).at_least(WITHHOLDING / 5) <= _LEAST_LOG_POWER
        )

    def keeps_growing(self, alpha: float) -> bool:
        """Return whether the ratio grows much over a very long line, and to its end no slower than a log.

        A ratio that converges gains less in each decade, and one that lacks a logarithm gains the same.
        """
        if span(self.x) < _LONG_SPAN or len(self.x) < _FEWEST_ON_A_LONG_LINE or self.leeway:
            return False
        before, after = slice(self._splits[0] + 1), slice(self._splits[0], None)
        early, late, last = (
            Estimate.of(self.resampled_excess(part) / self._exponent_of_log(part), self.freedom)
            for part in (before, after, slice(self.start_of_last_span, None))
        )
        return (
            self.excess().at_least(alpha) * math.log(span(self.x)) >= math.log(_LEAST_GROWTH)
            and late.at_least(WITHHOLDING) >= max(_LEAST_LOG_POWER, early.centre / 2)
            and last.at_least(WITHHOLDING) >= _LEAST_LOG_POWER
        )

    def start_of_level_end(self, alpha: float) -> int:
        """Return a late point from which even a growth as √log x is ruled out at this level, or else 0."""
        if not self.start_of_last_span:
            return 0
        for start in sorted({min(self._splits[0], self.start_of_last_span), self.start_of_last_span}):
            late = self.since(start)
            if late.excess(is_strict=True).at_most(alpha) < late._exponent_of_log() / 2 and not late.grows():
                return start
        return 0

    def is_long_but_noisy(self) -> bool:
        """Return whether more seeds would say more about the line's end than a further point would."""
        if span(self.x) < _LONG_SPAN or self.bends_toward_claim():
            return False
        late = self.excess(slice(self._splits[0], None))
        return late.high - late.low > self.tolerance / 2

    def _is_measurable(self, part: slice, level: float) -> bool:
        excess = self.excess(part)
        least = np.fmin(self.tolerance / 2, _LEAST_LOG_POWER * self._exponent_of_log(part))
        return bool(excess.centre > self.leeway + least and excess.at_least(level / self.lines) > self.leeway)

    def grows(self) -> bool:
        """Return whether the ratio measurably moves against the claim over all the points."""
        return self._is_measurable(_ALL, WITHHOLDING)

    def grows_at_the_end(self) -> bool:
        return any(self._is_measurable(slice(split, None), WITHHOLDING / 2) for split in self._splits)

    def drifts(self) -> bool:
        """Return whether the ratio measurably moves at all, in either direction."""
        return any(replace(self, sign=sign, leeway=0).grows() for sign in (1, -1))
