"""Measures how error/rate moves toward a limit, as an exponent with an interval.

Arrays hold a row for each point, ordered toward the limit. Column 0 is the estimate, and the other
columns are its resamples.
"""

from dataclasses import dataclass

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.cube.statistics import interval

FEWEST_POINTS = 3
SHORTEST_SPAN = 10.0
BEND_ALPHA = 0.01

# A finite stand-in for log ∞, so that a failure tilts a line instead of making it NaN.
_LOG_INFINITY = 1e9


@dataclass(frozen=True)
class Exponent:
    value: float
    low: float
    high: float

    def __format__(self, style: str) -> str:
        return f"{self.value:{style}} ({self.low:{style}} to {self.high:{style}})"

    def excess(self, predicted: float, sign: float) -> "Exponent":
        """Return the distance from `predicted`, positive on the side that `sign` names."""
        low, high = sorted((sign * (self.low - predicted), sign * (self.high - predicted)))
        return Exponent(sign * (self.value - predicted), low, high)

    def stays_positive(self, widening: float) -> bool:
        """Return whether the interval still lies above 0 when it is made that many times as wide."""
        return self.value - widening * (self.value - self.low) > 0


def span(x: Array) -> float:
    return round(float(x.max() / x.min()), 6)


def slopes(x: Array, y: Array) -> Array:
    """Return the least-squares slopes of log y on log x, for each column of y."""
    centred = np.log(x) - np.log(x).mean()
    logs = np.minimum(np.log(np.maximum(y, np.finfo(float).tiny)), _LOG_INFINITY)
    return centred.round(12) @ logs / (centred @ centred)


def exponent(x: Array, *readings: Array) -> Exponent:
    """Return the exponent of the first reading of the curve, with an interval that covers every reading."""
    fitted = [slopes(x, y) for y in readings]
    ends = np.array([interval(each[1:]) for each in fitted])
    ends = np.where(abs(ends) > _LOG_INFINITY**0.5, np.copysign(np.inf, ends), ends)
    return Exponent(float(fitted[0][0]), float(ends.min()), float(ends.max()))


def start_of_fit(x: Array, ratio: Array, tolerance: float) -> int:
    """Return the first point to fit. If error/rate clearly bends, only the half nearest the limit counts."""
    start = min(len(x) // 2, len(x) - FEWEST_POINTS)
    while start > 0 and span(x[start:]) < SHORTEST_SPAN:
        start -= 1
    if start <= 0:
        return 0
    bend = slopes(x[start:], ratio[start:]) - slopes(x[: start + 1], ratio[: start + 1])
    low, high = interval(bend[1:], BEND_ALPHA)
    return start if abs(bend[0]) > tolerance and (low > 0 or high < 0) else 0
