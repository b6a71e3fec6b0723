"""Chooses an axis's scale, limits and ticks from the values that it must show.

Matplotlib's locators place the ticks. The labels are plain text, which is far quicker to draw than mathtext.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedFormatter, FixedLocator, Locator, LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from robustsweep.core.annotations import Array
from robustsweep.report.figures.wrapping import text_width
from robustsweep.report.labels import number, power_of_ten

MARGIN = 0.06
HEADROOM = 0.15  # between the largest value and the tick for infinity
LARGEST = 1e100  # Anything larger is drawn as infinite.
NARROWEST_PANEL = 1.7  # inches
BAND_REACH = 30.0  # A band is cut off at this factor beyond the curves, so that it cannot flatten them.
# Where a log axis may have ticks within a decade, and the most decades that it may then span.
TICK_MULTIPLES = {(1, 1.5, 2, 3, 4, 5, 7): 0.7, (1, 2, 3, 5): 1.05, (1, 2, 5): 2, (1, 3): 3}
NO_MEAN = "none"


@dataclass(frozen=True)
class Scale:
    label: str
    kind: Literal["linear", "log", "symlog", "categories"]
    limits: tuple[float, float]
    ticks: tuple[float, ...]
    tick_labels: tuple[str, ...]
    linear_below: float = 0.0  # where a symlog axis turns linear, to reach zero

    def apply(self, axes: Axes, direction: Literal["x", "y"], tick_labels: Sequence[str] = ()) -> None:
        axis, set_scale = (axes.xaxis, axes.set_xscale) if direction == "x" else (axes.yaxis, axes.set_yscale)
        if self.kind == "log":
            set_scale("log")
        elif self.kind == "symlog":
            decades = math.log10(self.limits[1] / self.linear_below)
            set_scale("symlog", linthresh=self.linear_below, linscale=max(0.4, decades / 7))
        axis.set_major_locator(FixedLocator(self.ticks))
        axis.set_major_formatter(FixedFormatter(tick_labels or self.tick_labels))
        axis.set_minor_locator(NullLocator())
        (axes.set_xlim if direction == "x" else axes.set_ylim)(self.limits)


def categories(names: Sequence[str]) -> Scale:
    """Return an axis with a row for each name, from the top down."""
    return Scale("", "categories", (len(names) - 0.5, -0.5), tuple(range(len(names))), tuple(names))


def error_scale(label: str, curves: ArrayLike, bands: ArrayLike = ()) -> Scale:
    """Return a log axis with places for zero and infinity, or a linear one for negative values or zeros."""
    values, edges = _finite(curves), _finite(bands)
    values = values[values < LARGEST]
    if (values < 0).any() or not (values > 0).any():
        scale = linear_scale(label, np.concatenate([values, edges]) if values.size else values)
    else:
        low, high = float(values[values > 0].min()), float(values.max())
        edges = edges[edges > 0].clip(low / BAND_REACH, high * BAND_REACH)
        scale = log_scale(label, np.concatenate([values, edges]))
    return _with_infinity(scale, curves, "∞")


def mean_scale(label: str, curves: ArrayLike, bands: ArrayLike = ()) -> Scale:
    """Return a linear axis, with a place for the points that have no finite mean."""
    return _with_infinity(linear_scale(label, np.append(_finite(curves), _finite(bands))), curves, NO_MEAN)


def _with_infinity(scale: Scale, curves: ArrayLike, tick_label: str) -> Scale:
    """Add a tick for infinite values at the end of the axis. If all are infinite, it is the only tick."""
    if not (_finite(curves) < LARGEST).any():
        scale = replace(scale, ticks=(), tick_labels=())
    if not (np.asarray(curves) >= LARGEST).any():
        return scale
    low, high = scale.limits
    if scale.kind == "linear":
        high += HEADROOM * (high - low)
    else:
        high *= max(high / (scale.linear_below / 3 or low), 2) ** HEADROOM
    return replace(
        scale, limits=(low, high), ticks=(*scale.ticks, high), tick_labels=(*scale.tick_labels, tick_label)
    )


def grid_scale(label: str, grid: ArrayLike, *, log: bool | None = None) -> Scale:
    """Return the axis that spaces a setting's values most evenly. They are its ticks, if there is room."""
    values = np.unique(_finite(grid))
    log = is_geometric(values) if log is None else log
    if log and values.size and values[0] >= 0 and values[-1] > 0:
        scale = log_scale(label, values, most_ticks=5)
    else:
        scale = linear_scale(label, values)
    format_tick = power_of_ten if scale.kind == "log" and values[0] < 1e-4 else number
    own = replace(
        scale, ticks=tuple(values.tolist()), tick_labels=tuple(format_tick(value, 4) for value in values)
    )
    return own if values.size and _has_room(own) else scale


def _has_room(scale: Scale) -> bool:
    """Return whether the tick labels stay apart across the narrowest panel."""
    if scale.kind == "symlog":
        return False
    low, high, *ticks = (math.log(x) if scale.kind == "log" else x for x in (*scale.limits, *scale.ticks))
    widths = np.array([text_width(label) for label in scale.tick_labels])
    gaps = np.diff(ticks) / (high - low) * NARROWEST_PANEL
    return bool((gaps > (widths[1:] + widths[:-1]) / 2 + 0.06).all() and widths.max() < 0.4)


def is_geometric(grid: ArrayLike) -> bool:
    values = np.unique(_finite(grid))
    positive = values[values > 0]
    if positive.size < 2 or values[0] < 0 or positive[-1] < 3.9 * positive[0]:
        return False
    steps = np.diff(np.log(positive))
    if values[0] == 0:
        steps = np.append(steps, math.log(10))
    return _unevenness(steps) <= _unevenness(np.diff(values))


def linear_scale(label: str, values: Array) -> Scale:
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
    if math.isclose(low, high):
        low, high = (low - abs(low) / 2, high + abs(high) / 2) if low else (0.0, 1.0)
    margin = MARGIN * (high - low)
    whole = values.size > 1 and high - low >= 2 and bool((values == values.round()).all())
    locator = MaxNLocator(6 if max(-low, high) < 1e4 else 3, steps=[1, 2, 5, 10], integer=whole)
    ticks = _ticks(locator, low - margin, high + margin)
    labels = [number(tick if abs(tick) > margin * 1e-6 else 0, digits=6) for tick in ticks]
    return Scale(label, "linear", (low - margin, high + margin), tuple(ticks), tuple(labels))


def log_scale(label: str, values: Array, most_ticks: int = 6) -> Scale:
    exponents = np.log10(values[values > 0]).clip(min=-100)
    low, high = float(exponents.min()), float(exponents.max())
    has_zero = bool((values == 0).any())
    margin = max(MARGIN * (high - low), (0.36 - (high - low)) / 2)
    low, high = (math.floor(low) if has_zero else low - margin), high + margin
    high = max(high, low + 0.7) if has_zero else high
    ticks = _log_ticks(low, high, most_ticks - 1 if has_zero else most_ticks)
    plain = ticks[0] >= 1e-3 and ticks[-1] < (1e4 if high - low > 1.3 else 1e5)
    labels = [number(tick) if plain else power_of_ten(tick) for tick in ticks]
    if not has_zero:
        return Scale(label, "log", (10**low, 10**high), tuple(ticks), tuple(labels))
    return Scale(label, "symlog", (-0.3 * 10.0**low, 10**high), (0, *ticks), ("0", *labels), 10.0**low)


def _log_ticks(low: float, high: float, most: int) -> list[float]:
    """Return the finest ticks that have room, between these powers of ten."""
    for multiples in (each for each, decades in TICK_MULTIPLES.items() if high - low <= decades):
        ticks = _ticks(LogLocator(subs=multiples, numticks=9), 10.0**low, 10**high)
        if len(ticks) <= (min(most, 4) if low < -3 or high > 4 else most):  # Labels such as 2×10⁻⁵ are wide.
            return ticks
    return _ticks(LogLocator(numticks=most), 10.0**low, 10**high)


def _ticks(locator: Locator, low: float, high: float) -> list[float]:
    return [tick for tick in np.asarray(locator.tick_values(low, high)).tolist() if low <= tick <= high]


def _unevenness(steps: Array) -> float:
    return float(steps.max() / steps.mean())


def _finite(values: ArrayLike) -> Array:
    flat = np.ravel(np.asarray(values, dtype=float))
    return flat[np.isfinite(flat)]
