"""Draws summaries as curves with bands or as dots with bars, and marks the failures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from robustsweep.core.annotations import Array, Mask
from robustsweep.report.figures.layout import LegendEntry
from robustsweep.report.figures.scheme_styles import SchemeStyle

BAND_OPACITY = 0.16
MOST_MARKERS = 10  # on one curve
CROSS: dict[str, Any] = {
    "marker": "x",
    "markersize": 7.5,
    "markeredgewidth": 0.9,
    "color": "black",
    "linestyle": "none",
}


@dataclass(frozen=True)
class Series:
    """One scheme's statistic and band, at the positions `at` along an axis."""

    style: SchemeStyle
    at: Array
    low: Array
    middle: Array
    high: Array
    failed: Mask


def series_of(summary: xr.Dataset, axis: str, at: Array, styles: Mapping[str, SchemeStyle]) -> list[Series]:
    """Return each scheme's series, from a summary that has one value in every other dimension.

    `at` holds the positions along the axis, or a row of them for each scheme.
    """
    shape = (summary.sizes["scheme"], at.shape[-1])
    at = np.broadcast_to(at, shape)
    low, middle, high, failed = (
        summary.variables[name].transpose("scheme", axis, ...).values.reshape(shape)
        for name in ("low", "middle", "high", "failed")
    )
    series = []
    for row, scheme in enumerate(summary["scheme"].values):
        order = np.argsort(at[row], kind="stable")
        has = order[~np.isnan(middle[row, order]) & ~np.isnan(at[row, order])]
        values = (at[row, has], low[row, has], middle[row, has], high[row, has], failed[row, has] > 0)
        series.append(Series(styles[scheme], *values))
    return series


def draw_curves(axes: Axes, series: Sequence[Series]) -> None:
    """Draw curves with bands. Infinite values go on the top edge, side by side so that each one shows."""
    bottom, top = axes.get_ylim()
    off_scale = [each for each in series if (each.middle > top).any()]
    opacity = BAND_OPACITY * min(1, 4 / len(series)) ** 0.7  # Many bands would hide the curves.
    for rank, each in enumerate(series):
        low, middle, high = (values.clip(bottom, top) for values in (each.low, each.middle, each.high))
        inside = each.middle <= top
        colour = each.style.colour
        has_band = np.pad(~np.isnan(low), 1)
        alone = has_band[1:-1] & ~has_band[:-2] & ~has_band[2:]  # A band at one point has no area.
        if alone.any():
            axes.vlines(each.at[alone], low[alone], high[alone], color=colour, alpha=2 * BAND_OPACITY, lw=5)
        if len(each.at) > 1:
            axes.fill_between(each.at, low, high, color=colour, alpha=opacity, linewidth=0)
        step = max(1, round(len(each.at) / (MOST_MARKERS - 3))) if len(each.at) > MOST_MARKERS else 1
        marked = inside & ((np.arange(len(each.at)) + rank) % step == 0)
        axes.plot(each.at, np.where(inside, middle, np.nan), markevery=marked.tolist(), **each.style.line())
        _cross(axes, each.at[each.failed & inside], middle[each.failed & inside])
        if not inside.all():
            aside = [other is each for other in off_scale].index(True) - (len(off_scale) - 1) / 2
            shift = ScaledTranslation(aside * min(0.1, 0.3 / len(off_scale)), 0, axes.figure.dpi_scale_trans)
            on_edge: dict[str, Any] = {"transform": axes.transData + shift, "clip_on": False}
            shown = np.flatnonzero(~inside)[::-step]
            axes.plot(each.at[shown], middle[shown], **each.style.line(joined=False), **on_edge)
            crossed = shown[each.failed[shown]]
            _cross(axes, each.at[crossed], middle[crossed], **on_edge)


def draw_dots(axes: Axes, series: Sequence[Series]) -> None:
    """Draw dots with bars. The values lie along the x axis, and infinite ones go on the right edge."""
    left, right = axes.get_xlim()
    for each in series:
        low, middle, high = (values.clip(left, right) for values in (each.low, each.middle, each.high))
        axes.hlines(each.at, low, high, color=each.style.colour, linewidth=1.2)
        axes.plot(middle, each.at, clip_on=False, **each.style.line(joined=False))
        _cross(axes, middle[each.failed], each.at[each.failed], clip_on=False)


def scheme_entries(
    styles: Mapping[str, SchemeStyle], names: Sequence[str], *, lines: bool
) -> list[LegendEntry]:
    return [(Line2D([], [], **styles[name].line(joined=lines)), styles[name].label or name) for name in names]


def band_entry(label: str, colour: str) -> LegendEntry:
    return Patch(color=colour, alpha=BAND_OPACITY, linewidth=0), label


def failure_entry() -> LegendEntry:
    return Line2D([], [], **CROSS), "trials failed"


def _cross(axes: Axes, x: Array, y: Array, **keywords: Any) -> None:
    if len(x):
        axes.plot(x, y, zorder=4, **CROSS, **keywords)
