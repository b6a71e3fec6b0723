"""Exponents of a curve on log axes, with bootstrap intervals.

Arrays hold a row for each point. Column 0 is the estimate, and the other columns are its resamples.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from robustsweep.core.annotations import Array
from robustsweep.cube.statistics import ALPHA, interval

FEWEST_POINTS = 3
SHORTEST_SPAN = 10.0

# A finite stand-in for log ∞, so that a failure tilts a line instead of making it NaN.
_LOG_INFINITY = 1e9


@dataclass(frozen=True)
class Estimate:
    """A number with its 95% bootstrap interval, from which bounds at other levels are scaled.

    A quantile rests on the few seeds beyond it, so the scaling follows Student's t with that `freedom`.
    """

    value: float
    low: float
    centre: float  # the median of the resamples
    high: float
    freedom: float

    @classmethod
    def of(cls, resampled: Array, freedom: float) -> "Estimate":
        numbers = np.array([resampled[0], *interval(resampled[1:]), np.median(resampled[1:])])
        is_infinite = abs(numbers) > _LOG_INFINITY**0.5
        value, low, high, centre = np.where(is_infinite, np.copysign(np.inf, numbers), numbers).tolist()
        return cls(value, low, centre, high, freedom)

    def at_least(self, alpha: float) -> float:
        """Return the lower confidence bound that is wrong with probability `alpha`."""
        return self._bound(self.low, alpha)

    def at_most(self, alpha: float) -> float:
        """Return the upper confidence bound that is wrong with probability `alpha`."""
        return self._bound(self.high, alpha)

    def _bound(self, end: float, alpha: float) -> float:
        if math.isinf(self.centre):
            return end
        return self.centre + float(stdtrit(self.freedom, alpha) / ndtri(ALPHA / 2)) * (end - self.centre)


def span(x: Array) -> float:
    return round(float(x.max() / x.min()), 6)


def is_long_enough(x: Array) -> bool:
    return len(x) >= FEWEST_POINTS and span(x) >= SHORTEST_SPAN


def logarithm(y: Array) -> Array:
    return np.minimum(np.log(np.maximum(y, np.finfo(float).tiny)), _LOG_INFINITY)


def slopes(x: Array, y: Array) -> Array:
    """Return the least-squares slopes of log y on log x, for each column of y."""
    centred = np.log(x) - np.log(x).mean()
    return centred.round(12) @ logarithm(y) / (centred @ centred)
