"""Panels of a spread: errors along a numeric axis, or by category."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from robustsweep.report.labels import axis_label, setting
from robustsweep.report.looks import Look
from robustsweep.report.marks import Series, draw_curves, draw_dots, series_of
from robustsweep.report.scales import Scale, categories, error_scale, grid_scale
from robustsweep.report.sheet import Panel
from robustsweep.report.spread import is_numeric

MOST_LINEAR_ITERATIONS = 30


def common_scale(label: str, parts: Sequence[xr.Dataset]) -> Scale:
    def gathered(*names: str) -> np.ndarray:
        return np.concatenate([part.variables[name].values.ravel() for part in parts for name in names])

    return error_scale(label, gathered("median"), gathered("low", "high"))


def has_curves(spread: xr.Dataset, axis: str) -> bool:
    return axis != "scheme" and is_numeric(spread[axis])


def panel_of(title: str, part: xr.Dataset, axis: str, errors: Scale, looks: Mapping[str, Look]) -> Panel:
    """`part` is the spread of one metric, along `axis` and `scheme`."""
    if has_curves(part, axis):
        grid = part[axis].values.astype(float)
        log = bool(grid[-1] > MOST_LINEAR_ITERATIONS) if axis == "iteration" else None
        x = grid_scale(axis_label(axis), grid, log=log)
        return Panel(title, x, errors, partial(draw_curves, series=series_of(part, axis, grid, looks)))
    names = [setting(value) for value in part[axis].values.tolist()]
    if axis == "scheme":
        return _scheme_panel(title, part, names, errors, looks)
    series = series_of(part, axis, np.arange(len(names), dtype=float), looks)
    offsets = 0.8 * ((np.arange(len(series)) + 0.5) / len(series) - 0.5)
    series = [replace(each, at=each.at + offset) for each, offset in zip(series, offsets, strict=True)]
    rows = categories([f"{axis} = {name}" if part[axis].dtype.kind in "biuf" else name for name in names])
    return Panel(title, errors, rows, partial(_draw_groups, series=series), max(0.17, 0.07 * len(series)))


def _scheme_panel(
    title: str, part: xr.Dataset, names: list[str], errors: Scale, looks: Mapping[str, Look]
) -> Panel:
    series = series_of(part.expand_dims("row"), "row", np.zeros(1), looks)
    series = [replace(each, at=each.at + row) for row, each in enumerate(series)]
    if "worst_attack" in part:
        attacks = part["worst_attack"].values.ravel()
        names = [f"{name}\n({attack})" for name, attack in zip(names, attacks, strict=True)]
    return Panel(title, errors, categories(names), partial(draw_dots, series=series))


def _draw_groups(axes: Axes, series: Sequence[Series]) -> None:
    axes.grid(False, axis="y")
    for row in axes.get_yticks()[::2]:
        axes.axhspan(row - 0.5, row + 0.5, color="#f4f4f4", linewidth=0, zorder=0)
    draw_dots(axes, series)
