"""Lays out a heading, a grid of panels, a legend and a note, each in a space of its own.

Every size follows from the text, so no layout pass is needed and a legend never covers data.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FixedFormatter, FixedLocator, NullLocator

from robustsweep.report.lettering import LINE_HEIGHT, fitted, height, width
from robustsweep.report.scales import Scale
from robustsweep.report.style import COLUMN_WIDTH, FONT_SIZE, PAGE_WIDTH, SMALL_FONT_SIZE

MOST_PANELS = 12

# In inches.
EDGE = 0.05
GAP = 0.13
TICK = 0.07
HANDLE = 0.5
CATEGORY_WIDTH = 1.45

LEGEND_SPACING: dict[str, Any] = {
    "borderpad": 0,
    "borderaxespad": 0,
    "labelspacing": 0.3,
    "handlelength": 2.6,
    "handletextpad": 0.6,
    "columnspacing": 1.4,
}

Legend = Sequence[tuple[Artist, str]]


@dataclass(frozen=True)
class Panel:
    title: str
    x: Scale
    y: Scale
    draw: Callable[[Axes], None]
    row_height: float = 0.17  # inches for each category


@dataclass(frozen=True)
class Plate:
    """A figure, and what the page says about it. `name` becomes its file's name."""

    name: str
    title: str
    caption: str
    figure: Figure


@dataclass(frozen=True)
class _Frame:
    """A panel's place, in inches from the top left. `gutter` is the room for its y labels."""

    panel: Panel
    left: float
    bottom: float
    width: float
    height: float
    gutter: float


Grid = dict[tuple[int, int], Panel]  # by row and column


def columns_for(panels: int) -> int:
    """Up to two panels are stacked in a journal's column. More take the page's width."""
    return 1 if panels <= 2 else 2 if panels == 4 else 3


def compose(
    panels: Sequence[Panel | None], columns: int, legend: Legend, *, heading: str = "", note: str = ""
) -> Figure:
    """Panels fill the grid row by row, and None leaves a place empty."""
    across = COLUMN_WIDTH if columns == 1 else PAGE_WIDTH
    text_width = across - 2 * EDGE
    heading = fitted(heading, text_width, most_lines=5, size=FONT_SIZE)
    note = fitted(note, text_width, most_lines=8)
    entries = [fitted(label, COLUMN_WIDTH - HANDLE - GAP) for _, label in legend]
    legend_columns, legend_height = _legend_shape(entries, text_width)
    grid = {divmod(index, columns): _fit_categories(panel) for index, panel in enumerate(panels) if panel}
    frames, legend_top = _frames(
        _without_repeats(grid), columns, across, EDGE + height(heading) + GAP / 2 * bool(heading)
    )
    up = legend_top + legend_height + height(note) + EDGE

    with rc_context({"figure.constrained_layout.use": False}):
        figure = Figure(figsize=(across, up))
    for frame in frames:
        _fill(
            figure.add_axes(
                (frame.left / across, 1 - frame.bottom / up, frame.width / across, frame.height / up)
            ),
            frame,
        )
    figure.text(0.5, 1 - EDGE / up, heading, ha="center", va="top")
    figure.text(0.5, EDGE / up, note, ha="center", va="bottom", size=SMALL_FONT_SIZE, color="#444444")
    if legend:
        figure.legend(
            [handle for handle, _ in legend],
            entries,
            loc="upper center",
            bbox_to_anchor=(0.5, 1 - legend_top / up),
            ncols=legend_columns,
            **LEGEND_SPACING,
        )
    return figure


def _without_repeats(grid: Grid) -> Grid:
    """Drops the y labels that the left neighbour has, and a row's x labels if the next row has them."""
    differing = {
        row
        for (row, column), panel in grid.items()
        if getattr(grid.get((row + 1, column)), "x", None) != panel.x
    }
    plain = {}
    for (row, column), panel in grid.items():
        x = panel.x if row in differing else replace(panel.x, label="")
        same_y = (row, column - 1) in grid and grid[row, column - 1].y == panel.y
        y = replace(panel.y, label="", tick_labels=("",) * len(panel.y.ticks)) if same_y else panel.y
        plain[row, column] = replace(panel, x=x, y=y)
    return plain


def _frames(grid: Grid, columns: int, across: float, top: float) -> tuple[list[_Frame], float]:
    """Each panel's place, and how far down the last row reaches."""
    gutters = [
        max([TICK, *(_gutter(grid[at].y) for at in grid if at[1] == column)]) for column in range(columns)
    ]
    panel_width = (across - EDGE - sum(gutters)) / columns - GAP
    lefts = [
        EDGE + gutter + column * (panel_width + GAP) for column, gutter in enumerate(accumulate(gutters))
    ]
    rows = sorted({row for row, _ in grid})
    frames = []
    for row in rows:
        panels = {at[1]: _fit_labels(grid[at], panel_width) for at in grid if at[0] == row}
        panel_height = max(_panel_height(panel, panel_width, len(rows)) for panel in panels.values())
        top += max(height(panel.title) for panel in panels.values()) + TICK + panel_height
        frames += [
            _Frame(panel, lefts[column], top, panel_width, panel_height, gutters[column])
            for column, panel in panels.items()
        ]
        top += TICK + LINE_HEIGHT + max(height(panel.x.label) for panel in panels.values()) + 0.8 * GAP
    return frames, top


def _fit_categories(panel: Panel) -> Panel:
    names = tuple(fitted(name, CATEGORY_WIDTH) for name in panel.y.tick_labels)
    return replace(panel, y=replace(panel.y, tick_labels=names))


def _fit_labels(panel: Panel, across: float) -> Panel:
    return replace(
        panel,
        title=fitted(panel.title, across + GAP / 2, most_lines=7),
        x=replace(panel.x, label=fitted(panel.x.label, across + GAP / 2, size=FONT_SIZE)),
        y=replace(panel.y, label=_y_label(panel.y)),
    )


def _y_label(y: Scale) -> str:
    return fitted(y.label, 1.65, size=FONT_SIZE)


def _gutter(y: Scale) -> float:
    return TICK + max(map(width, y.tick_labels), default=0) + (height(_y_label(y)) + 0.06 if y.label else 0)


def _panel_height(panel: Panel, across: float, rows: int) -> float:
    if panel.y.kind != "categories":
        return min(1.7 if rows < 3 else 1.35, max(1.35, 0.68 * across))
    row = max(panel.row_height, *(height(name) + 0.03 for name in panel.y.tick_labels))
    return max(0.45, row * len(panel.y.ticks))


def _legend_shape(entries: Sequence[str], inches: float) -> tuple[int, float]:
    """The columns that fit in the fewest rows, and their height. Matplotlib fills the left ones first."""
    if not entries:
        return 1, 0.0
    for count in sorted(
        {math.ceil(len(entries) / rows) for rows in range(1, len(entries) + 1)}, reverse=True
    ):
        rows, longer = divmod(len(entries), count)
        starts = [column * rows + min(column, longer) for column in range(count + 1)]
        columns = [entries[starts[column] : starts[column + 1]] for column in range(count)]
        if sum(max(map(width, column)) + HANDLE for column in columns) <= inches + GAP:
            break
    return count, max(sum(height(entry) + 0.008 for entry in column) for column in columns) + EDGE


def _fill(axes: Axes, frame: _Frame) -> None:
    panel = frame.panel
    _apply(panel.x, axes.xaxis, axes.set_xscale)
    _apply(panel.y, axes.yaxis, axes.set_yscale)
    axes.set(xlim=panel.x.limits, ylim=panel.y.limits)
    axes.set_title(panel.title, y=1, pad=5.5)
    axes.set_xlabel(panel.x.label)
    axes.xaxis.set_label_coords(0.5, -(TICK + LINE_HEIGHT + 0.01) / frame.height)
    axes.set_ylabel(panel.y.label, va="top")
    axes.yaxis.set_label_coords(-frame.gutter / frame.width, 0.5)
    if not any(panel.y.tick_labels):
        axes.tick_params(labelleft=False)
    panel.draw(axes)


def _apply(scale: Scale, axis: Axis, set_scale: Callable[..., None]) -> None:
    if scale.kind == "log":
        set_scale("log")
    elif scale.kind == "symlog":
        set_scale("symlog", linthresh=scale.linear_below, linscale=scale.linear_decades)
    axis.set_major_locator(FixedLocator(scale.ticks))
    axis.set_major_formatter(FixedFormatter(scale.tick_labels))
    axis.set_minor_locator(NullLocator())
