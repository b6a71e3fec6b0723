"""Panels of a summary: curves along a numeric axis, or dots by category."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from robustsweep.report.chosen_styles import colour_of
from robustsweep.report.figures.formula_axes import POSITION, positions
from robustsweep.report.figures.layout import Panel
from robustsweep.report.figures.marks import Series, draw_curves, draw_dots, series_of
from robustsweep.report.figures.scales import Scale, categories, grid_scale, is_geometric
from robustsweep.report.figures.scheme_styles import SchemeStyle
from robustsweep.report.labels import axis_label, setting
from robustsweep.report.study_view import StudyView, is_numeric

MOST_LINEAR_ITERATIONS = 30


def common_scale(label: str, parts: Sequence[xr.Dataset]) -> Scale:
    def gathered(*names: str) -> np.ndarray:
        return np.concatenate([part.variables[name].values.ravel() for part in parts for name in names])

    statistic = parts[0]["statistic"].item()
    return statistic.scale(label, gathered("middle"), gathered("low", "high"))


def has_curves(summary: xr.Dataset, axis: str) -> bool:
    return POSITION in summary.coords or (axis != "scheme" and is_numeric(summary, axis))


def panel_of(
    study: StudyView, title: str, part: xr.Dataset, axis: str, scale: Scale, styles: Mapping[str, SchemeStyle]
) -> Panel:
    """Return the panel of one metric's summary along `axis` and `scheme`. Its attack may colour the title."""
    has_one_attack = "attack" in part.coords and part["attack"].size == 1
    colour = colour_of(study.styles, "attack", part["attack"].item()) if has_one_attack else None
    return replace(_panel(study, title, part, axis, scale, styles), title_colour=colour)


def _panel(
    study: StudyView, title: str, part: xr.Dataset, axis: str, scale: Scale, styles: Mapping[str, SchemeStyle]
) -> Panel:
    if POSITION in part.coords:
        at = positions(part, "scheme", axis)
        series = series_of(part, axis, at, styles)
        longest = max((each.at for each in series), key=len)
        shown = np.concatenate([each.at for each in series])
        x = grid_scale(part[POSITION].attrs["long_name"], shown, log=is_geometric(longest))
        return Panel(title, x, scale, partial(draw_curves, series=series))
    if has_curves(part, axis):
        grid = part[axis].values.astype(float)
        log = bool(grid[-1] > MOST_LINEAR_ITERATIONS) if axis == "iteration" else None
        x = grid_scale(axis_label(axis), grid, log=log)
        return Panel(title, x, scale, partial(draw_curves, series=series_of(part, axis, grid, styles)))
    names = [setting(value) for value in study.shown_values(axis, part)]
    if axis == "scheme":
        return _scheme_panel(study, title, part, names, scale, styles)
    series = series_of(part, axis, np.arange(len(names), dtype=float), styles)
    offsets = 0.8 * ((np.arange(len(series)) + 0.5) / len(series) - 0.5)
    series = [replace(each, at=each.at + offset) for each, offset in zip(series, offsets, strict=True)]
    needs_name = axis in ("p", "N", "d") or part[axis].dtype.kind in "biuf"
    rows = categories([f"{study.shown_name(axis)} = {name}" if needs_name else name for name in names])
    return Panel(title, scale, rows, partial(_draw_groups, series=series), max(0.17, 0.07 * len(series)))


def _scheme_panel(
    study: StudyView,
    title: str,
    part: xr.Dataset,
    names: list[str],
    scale: Scale,
    styles: Mapping[str, SchemeStyle],
) -> Panel:
    series = series_of(part.expand_dims("row"), "row", np.zeros(1), styles)
    series = [replace(each, at=each.at + row) for row, each in enumerate(series)]
    if "worst_attack" in part:
        attacks = [study.label("attack", each) for each in part["worst_attack"].values.ravel()]
        names = [f"{name}\n({attack})" for name, attack in zip(names, attacks, strict=True)]
    return Panel(title, scale, categories(names), partial(draw_dots, series=series))


def _draw_groups(axes: Axes, series: Sequence[Series]) -> None:
    axes.grid(False, axis="y")
    for row in axes.get_yticks()[::2]:
        axes.axhspan(row - 0.5, row + 0.5, color="#f4f4f4", linewidth=0, zorder=0)
    draw_dots(axes, series)
