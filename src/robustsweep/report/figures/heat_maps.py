"""Heat maps of a summary over two settings, with contours."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from robustsweep.core.annotations import Array, Mask
from robustsweep.report.figures.formula_axes import POSITION, positions
from robustsweep.report.figures.layout import LegendEntry, Panel
from robustsweep.report.figures.marks import CROSS, failure_entry
from robustsweep.report.figures.scales import (
    LARGEST,
    Scale,
    grid_scale,
    is_geometric,
    linear_scale,
    log_scale,
)
from robustsweep.report.labels import axis_label, number, setting
from robustsweep.report.study_view import StudyView, is_numeric

_INFINITE, _BLANK = "#f4a6c0", "#e4e4e4"
_COLOURS = colormaps["viridis"].with_extremes(over=_INFINITE, bad=(0, 0, 0, 0))
_CONTOUR = "#d62728"
_DASHES = ("solid", "dashed", "dotted", "dashdot")
_MOST_NAMED_ROWS = 10


@dataclass(frozen=True)
class _Axis:
    """Where the cells lie along one axis. Arrays have a row for each row of the map."""

    scale: Scale
    centres: Array


def colour_scale(parts: Sequence[xr.Dataset]) -> Scale:
    """Return the scale of one metric's colours: 0 to 1 for a share, and logarithmic if it spans a decade."""
    label, statistic = parts[0]["metric"].item(), parts[0]["statistic"].item()
    values = np.concatenate([part["middle"].values.ravel() for part in parts])
    values = np.array([0.0, 1.0]) if statistic.is_share else values[np.abs(values) < LARGEST]
    if values.size and values.min() > 0 and values.max() > 10 * values.min():
        return log_scale(label, values, most_ticks=5)
    scale = linear_scale(label, values)
    return replace(scale, limits=(0, 1)) if statistic.is_share else scale


def colour_bar(colours: Scale) -> Panel:
    def draw(axes: Axes) -> None:
        edges = (np.geomspace if colours.kind == "log" else np.linspace)(*colours.limits, 129)
        _paint(axes, edges, np.array([0, 1]), (edges[1:] + edges[:-1]) / 2, colours)
        axes.spines[:].set_visible(False)

    return Panel("", colours, Scale("", "linear", (0, 1), (), ()), draw)


def heat_panel(
    study: StudyView,
    title: str,
    part: xr.Dataset,
    axes: Sequence[str],
    colours: Scale,
    levels: Sequence[float],
) -> Panel:
    """Return the panel of one metric's summary along the horizontal and the vertical one of `axes`."""
    across, up = axes
    values, failed, trials = (
        part[name].transpose(up, across, ...).values.reshape(part.sizes[up], -1)
        for name in ("middle", "failed", "trials")
    )
    # Where each row has values of its own, the others' values are no holes in it.
    is_staggered = _has_own_values_in_each_row(trials > 0)
    has_place = trials > 0 if is_staggered else True
    if POSITION in part.coords:
        x = _numeric_axis(
            part[POSITION].attrs["long_name"], np.where(has_place, positions(part, up, across), np.nan)
        )
    elif is_staggered and is_numeric(part, across):
        x = _numeric_axis(axis_label(across), np.where(has_place, part[across].values, np.nan))
    else:
        x = _axis(study, part, across)
    y = _axis(study, part, up)
    centres = np.broadcast_to(x.centres, values.shape)
    draw = partial(
        _draw,
        x=replace(x, centres=centres),
        y=y,
        values=values,
        failed=failed > 0,
        colours=colours,
        levels=levels,
    )
    return Panel(title, x.scale, y.scale, draw)


def _has_own_values_in_each_row(was_run: Mask) -> bool:
    """Return whether most columns have only one row, as when N is chosen for each d."""
    rows = was_run.sum(axis=0)
    return was_run.any(axis=1).sum() > 1 and 2 * (rows == 1).sum() > (rows > 0).sum()


def heat_legend(parts: Sequence[xr.Dataset], levels: Sequence[float]) -> list[LegendEntry]:
    entries: list[LegendEntry] = [
        (Line2D([], [], color=_CONTOUR, linestyle=dashes), f"contour at {number(level, 6)}")
        for level, dashes in _with_dashes(levels)
        if any(_is_crossed(part["middle"].values, level) for part in parts)
    ]
    if any((np.abs(part["middle"]) >= LARGEST).any() for part in parts):
        entries.append((Patch(color=_INFINITE), "not finite"))
    if any(part["middle"].isnull().any() for part in parts):
        entries.append((Patch(color=_BLANK), "no value"))
    if any((part["failed"] > 0).any() for part in parts):
        entries.append(failure_entry())
    return entries


def contour_note(parts: Sequence[xr.Dataset], levels: Sequence[float]) -> str:
    """Say how the contours are drawn, and which levels no panel reaches."""
    missed = [
        number(level, 6)
        for level in levels
        if not any(_is_crossed(part["middle"].values, level) for part in parts)
    ]
    notes = ["Contours are interpolated between the cells."] if len(missed) < len(levels) else []
    return " ".join([*notes, f"No panel crosses {' or '.join(missed)}."] if missed else notes)


def _is_crossed(values: Array, level: float) -> bool:
    return bool((values <= level).any() and (values > level).any())


def _with_dashes(levels: Sequence[float]) -> list[tuple[float, Any]]:
    return [(level, _DASHES[place % len(_DASHES)]) for place, level in enumerate(levels)]


def _axis(study: StudyView, part: xr.Dataset, name: str) -> _Axis:
    """Return a setting's axis. Text, and a geometric grid that starts at 0, get even steps."""
    label, values = axis_label(name), part[name].values
    if name != "scheme" and is_numeric(part, name) and not (is_geometric(values) and values.min() == 0):
        return _numeric_axis(label, values[None].astype(float))
    places = range(0, len(values), 1 + (len(values) - 1) // _MOST_NAMED_ROWS if is_numeric(part, name) else 1)
    names = list(map(setting, study.shown_values(name, part)))
    scale = Scale(
        axis_label("epsilon")
        if study.shows_as_epsilon(name)
        else ""
        if name in ("scheme", "attack")
        else label,
        "linear",
        (-0.5, len(values) - 0.5),
        tuple(places),
        tuple(names[place] for place in places),
    )
    return _Axis(scale, np.arange(len(values), dtype=float)[None])


def _numeric_axis(label: str, centres: Array) -> _Axis:
    rows = [row[np.isfinite(row)] for row in centres if np.isfinite(row).any()] or [np.zeros(1)]
    values = np.concatenate(rows)
    scale = grid_scale(label, values, log=values.min() > 0 and is_geometric(max(rows, key=len)))
    edges = np.concatenate([_edges(np.unique(row), scale) for row in rows])
    low, high = float(edges.min()), float(edges.max())
    ticks = [pair for pair in zip(scale.ticks, scale.tick_labels, strict=True) if low <= pair[0] <= high]
    return _Axis(
        replace(
            scale,
            limits=(low, high),
            ticks=tuple(tick for tick, _ in ticks),
            tick_labels=tuple(text for _, text in ticks),
        ),
        centres,
    )


def _edges(centres: Array, scale: Scale) -> Array:
    """Return the borders of the cells around ascending centres, halfway between them on this scale."""
    places = _scaled(centres, scale)
    steps = np.diff(places) if len(places) > 1 else np.ones(1)
    padded = np.concatenate([places[:1] - steps[0], places, places[-1:] + steps[-1]])
    edges = (padded[1:] + padded[:-1]) / 2
    return 10**edges if scale.kind == "log" else edges


def _paint(axes: Axes, x_edges: Array, y_edges: Array, values: Array, colours: Scale) -> None:
    norm = (LogNorm if colours.kind == "log" else Normalize)(*colours.limits)
    shown = np.where(np.abs(values) >= LARGEST, LARGEST, values)[None]
    axes.grid(False)
    # An edge of the cell's own colour closes the hairlines that PDF viewers show between cells.
    axes.pcolormesh(x_edges, y_edges, shown, cmap=_COLOURS, norm=norm, edgecolors="face", linewidth=0.2)


def _draw(
    axes: Axes, x: _Axis, y: _Axis, values: Array, failed: Mask, colours: Scale, levels: Sequence[float]
) -> None:
    axes.set_facecolor(_BLANK)
    rows = np.argsort(y.centres[0])
    heights, borders = y.centres[0, rows], _edges(y.centres[0, rows], y.scale)
    columns = np.argsort(x.centres[rows], axis=1)
    order = rows[:, None], columns
    across, values, failed = x.centres[order], values[order], failed[order]
    for row, own in enumerate(across):
        if (has := np.isfinite(own)).any():
            _paint(axes, _edges(own[has], x.scale), borders[row : row + 2], values[row, has], colours)
    up = np.broadcast_to(heights[:, None], values.shape)
    outline: list[Any] = [withStroke(linewidth=2.2, foreground="white")]
    cross: dict[str, Any] = CROSS | {"markersize": 4, "path_effects": outline}
    axes.plot(across[failed], up[failed], **cross)
    crossed = [pair for pair in _with_dashes(levels) if _is_crossed(values, pair[0])]
    places, surface = _surface(across, values, x.scale, colours)
    for level, dashes in crossed if min(surface.shape) > 1 else ():
        axes.contour(
            places,
            _scaled(heights, y.scale),
            np.ma.masked_invalid(surface),
            levels=[_scaled(level, colours)],
            colors=_CONTOUR,
            linestyles=dashes,
            transform=axes.transLimits + axes.transAxes,
        ).set_path_effects(outline)


def _surface(across: Array, values: Array, x: Scale, colours: Scale) -> tuple[Array, Array]:
    """Return the places of all rows' cells, and each row's values there, interpolated on the scales shown."""
    is_infinite = np.abs(values) >= LARGEST
    across, values = _scaled(across, x), _scaled(values.clip(*colours.limits), colours)
    places = np.unique(across[np.isfinite(across)])
    surface = np.full((len(values), len(places)), np.nan)
    for row, has in enumerate(np.isfinite(across + values)):
        if has.any():
            known = np.where(is_infinite[row], np.nan, values[row])  # No contour leads into an infinite cell.
            surface[row] = np.interp(places, across[row, has], known[has], np.nan, np.nan)
    return places, surface


def _scaled(values: Any, scale: Scale) -> Any:
    return np.log10(values) if scale.kind == "log" else values
