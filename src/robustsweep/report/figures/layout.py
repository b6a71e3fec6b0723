"""Builds a figure from panels, a heading, a legend and a note.

Every tick and label is known before anything is drawn, so the margins are sums of the texts' sizes.
Unlike Matplotlib's constrained layout, that lets titles be wrapped to their panels' final width.
All lengths are in inches.
"""

import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter

from robustsweep.core.annotations import Array
from robustsweep.report.figures.scales import Scale
from robustsweep.report.figures.wrapping import text_width, wrapped
from robustsweep.report.style import DPI, FONT_SIZE, SMALL_FONT_SIZE, style
from robustsweep.report.widths import COLUMN_WIDTH, PAGE_WIDTH

MOST_PANELS = 12
FLATTEST = 0.35  # a panel's height over its width

PAD = 0.04  # at the figure's edge, and around a label
GAP = 0.07  # between panels, and around the heading, the legend and the note
TICK_LENGTH = 4.5 / 72  # with the space before its label
TITLE_PAD = 4.5 / 72
EDGE_MARKER = 0.06  # how far a marker or a tick label on a panel's edge reaches beyond it
LINE_HEIGHT = 1.25 * SMALL_FONT_SIZE / 72
LEGEND_HANDLE = 0.5  # with the space on both sides
CATEGORY_WIDTH = 1.45
Y_LABEL_LENGTH = 1.65
COLOUR_BAR = (2.2, 0.09)  # its length and its thickness

LegendEntry = tuple[Artist, str]
Place = tuple[int, int]  # row and column


@dataclass(frozen=True)
class Panel:
    title: str
    x: Scale
    y: Scale
    draw: Callable[[Axes], None]
    category_height: float = 0.17
    title_colour: str | None = None


class _NotebookFigure(Figure):
    """A figure that a notebook can show, although pyplot did not make it."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        with style(), rc_context({"figure.constrained_layout.use": False}):
            self.savefig(image, format="png", dpi=DPI)
        return image.getvalue()


class _Drawn(NamedTuple):
    """A panel on its axes, before it has a place in the figure."""

    panel: Panel
    axes: Axes
    x_ticks: Array  # their places, from 0 at the panel's left to 1 at its right
    y_ticks_width: float  # with their labels
    has_x_label: bool


def columns_for(panels: int) -> int:
    """Return the number of columns. Up to two panels are stacked, to fit a journal's column."""
    return 1 if panels <= 2 else 2 if panels == 4 else 3


@style()
def compose(
    panels: Sequence[Panel | None],
    columns: int,
    legend: Sequence[LegendEntry],
    *,
    heading: str = "",
    note: str = "",
    width: float | None = None,
    colour_bars: Sequence[Panel] = (),
) -> Figure:
    """Return the finished figure. Panels fill the grid row by row, and None leaves a place empty."""
    width = width or (COLUMN_WIDTH if columns == 1 else PAGE_WIDTH)
    with rc_context({"figure.constrained_layout.use": False}):
        figure = _NotebookFigure(figsize=(width, 1), dpi=DPI)
    FigureCanvasAgg(figure)
    grid = _draw_panels(
        figure, {divmod(index, columns): panel for index, panel in enumerate(panels) if panel}
    )
    lefts, panel_width = _fit_columns(grid, columns, width)
    for each in grid.values():
        _fit_labels(each, panel_width)

    # From the top down, each part's distance from the top edge.
    depth = PAD
    texts: list[tuple[Text, float]] = []
    if heading:
        lines = wrapped(heading, width - 2 * PAD, most_lines=5, size=FONT_SIZE)
        texts.append((figure.suptitle(lines, size=FONT_SIZE), depth))
        depth += _size(texts[-1][0])[1] + GAP
    tops, heights, depth = _fit_rows(grid, depth, columns, width)
    bars = []
    for bar in colour_bars:
        axes = _draw_colour_bar(figure, bar, min(width - lefts[0] - 0.25, COLOUR_BAR[0]))
        bars.append((axes, depth + COLOUR_BAR[1]))
        depth += COLOUR_BAR[1] + TICK_LENGTH + LINE_HEIGHT + _size(axes.xaxis.label)[1] + PAD + GAP
    box, legend_depth = _add_legend(figure, legend, width), depth
    if box:
        depth += _size(box)[1] + GAP
    if note:
        lines = wrapped(note, width - 2 * PAD, most_lines=10)
        texts.append((figure.supxlabel(lines, size=SMALL_FONT_SIZE, color="#444444", va="top"), depth))
        depth += _size(texts[-1][0])[1] + GAP
    height = depth - GAP + PAD

    figure.set_figheight(height)
    for text, top in texts:
        text.set_y(1 - top / height)
    if box:
        box.set_bbox_to_anchor((0.5, 1 - legend_depth / height))
    for axes, bottom in bars:
        length, centre = axes.get_position().width, (lefts[0] + lefts[-1] + panel_width) / 2 / width
        axes.set_position((centre - length / 2, 1 - bottom / height, length, COLOUR_BAR[1] / height))
    for (row, column), each in grid.items():
        bottom = height - tops[row] - heights[row]
        each.axes.set_position(
            (lefts[column] / width, bottom / height, panel_width / width, heights[row] / height)
        )
        widest = max(other.y_ticks_width for at, other in grid.items() if at[1] == column)
        each.axes.yaxis.set_label_coords(-(widest + PAD) / panel_width, 0.5)
        each.axes.xaxis.set_label_coords(0.5, -(TICK_LENGTH + LINE_HEIGHT + PAD / 2) / heights[row])
    return figure


def _draw_colour_bar(figure: Figure, bar: Panel, length: float) -> Axes:
    axes = figure.add_axes((0, 0, length / figure.get_figwidth(), 1))
    bar.x.apply(axes, "x")
    bar.y.apply(axes, "y")
    bar.draw(axes)
    axes.set_xlabel(wrapped(bar.x.label, length, size=FONT_SIZE))
    return axes


def _size(artist: Artist) -> Array:
    """Return the width and height of a text or a legend."""
    return np.divide(artist.get_window_extent().size, DPI)


def _draw_panels(figure: Figure, grid: dict[Place, Panel]) -> dict[Place, _Drawn]:
    """Draw each panel. It has no y labels if its left neighbour has them, and a row none if the next has."""
    rows_with_x_labels = {
        row
        for (row, column), panel in grid.items()
        if (row + 1, column) not in grid or grid[row + 1, column].x != panel.x
    }
    drawn = {}
    for (row, column), panel in grid.items():
        axes = figure.add_axes((0, 0, 1, 1))
        y_labels = _y_tick_labels(panel)
        if (row, column - 1) in grid and grid[row, column - 1].y == panel.y:
            y_labels = [""] * len(y_labels)
        else:
            axes.set_ylabel(wrapped(panel.y.label, Y_LABEL_LENGTH, size=FONT_SIZE))
        panel.x.apply(axes, "x")
        panel.y.apply(axes, "y", y_labels)
        panel.draw(axes)
        scaled = axes.xaxis.get_transform().transform(
            np.array([*panel.x.limits, *panel.x.ticks], dtype=float)
        )
        x_ticks = (scaled[2:] - scaled[0]) / (scaled[1] - scaled[0])
        y_ticks_width = TICK_LENGTH + max(map(text_width, y_labels), default=0)
        drawn[row, column] = _Drawn(panel, axes, x_ticks, y_ticks_width, row in rows_with_x_labels)
    return drawn


def _fit_columns(grid: dict[Place, _Drawn], columns: int, width: float) -> tuple[list[float], float]:
    """Return the left edge of each column's panels, and the width that all panels share."""
    by_column = [[each for at, each in grid.items() if at[1] == column] for column in range(columns)]
    before = np.zeros(columns)
    for column, drawn in enumerate(by_column):
        labels = [_size(each.axes.yaxis.label)[0] + PAD for each in drawn if each.axes.get_ylabel()]
        before[column] = max((each.y_ticks_width for each in drawn), default=0) + max(labels, default=0)
    room = width - 2 * PAD - (columns - 1) * GAP

    # The outer x tick labels may reach beyond a panel, by an amount that hardly depends on its width.
    estimate, after = (room - before.sum()) / columns, np.full(columns, EDGE_MARKER)
    for column, drawn in enumerate(by_column):
        for each in drawn:
            halves = np.array([text_width(label) / 2 for label in each.panel.x.tick_labels])
            before[column] = np.max(halves - each.x_ticks * estimate, initial=before[column])
            after[column] = np.max(halves - (1 - each.x_ticks) * estimate, initial=after[column])
    panel_width = max((room - before.sum() - after.sum()) / columns, GAP)
    pitches = before + panel_width + after + GAP
    return (PAD + np.cumsum(pitches) - pitches + before).tolist(), panel_width


def _fit_labels(drawn: _Drawn, width: float) -> None:
    """Wrap the title and the x label to the panel's width, and blank the tick labels that would touch."""
    panel, axes = drawn.panel, drawn.axes
    title = wrapped(panel.title, width + PAD, most_lines=7)
    axes.set_title(title, y=1, pad=72 * TITLE_PAD, va="bottom", color=panel.title_colour or "black")
    if drawn.has_x_label:
        axes.set_xlabel(wrapped(panel.x.label, width + PAD, size=FONT_SIZE))
    labels, free_up_to = list(panel.x.tick_labels), math.inf
    for index in reversed(range(len(labels))):  # The last label always stays, since it may be ∞.
        centre, half = drawn.x_ticks[index] * width, text_width(labels[index]) / 2
        if centre + half + PAD > free_up_to:
            labels[index] = ""
        else:
            free_up_to = centre - half
    axes.xaxis.set_major_formatter(FixedFormatter(labels))


def _fit_rows(
    grid: dict[Place, _Drawn], depth: float, columns: int, width: float
) -> tuple[list[float], list[float], float]:
    """Return each row's distance from the top edge and its height, and the distance of what comes next."""
    rows = [[each for at, each in grid.items() if at[0] == row] for row in range(max(grid)[0] + 1)]
    usual = max(1.7 if columns < 3 and len(rows) < 3 else 1.35, FLATTEST * width / columns)
    tops, heights = [], []
    for drawn in rows:
        height = max(_height(each.panel, usual) for each in drawn)
        all_axes = [each.axes for each in drawn]
        titles = [_size(axes.title)[1] + TITLE_PAD for axes in all_axes if axes.get_title()]
        x_labels = [_size(axes.xaxis.label)[1] + PAD / 2 for axes in all_axes if axes.get_xlabel()]
        overhangs = [(_size(axes.yaxis.label)[1] - height) / 2 for axes in all_axes if axes.get_ylabel()]
        depth += max([EDGE_MARKER, *titles, *overhangs])
        tops.append(depth)
        heights.append(height)
        depth += height + max([TICK_LENGTH + LINE_HEIGHT + max(x_labels, default=0), *overhangs]) + GAP
    return tops, heights, depth


def _add_legend(figure: Figure, entries: Sequence[LegendEntry], width: float) -> Legend | None:
    """Add the legend in the fewest rows that fit the width."""
    if not entries:
        return None
    labels = [wrapped(label, min(width, COLUMN_WIDTH) - LEGEND_HANDLE - 0.1) for _, label in entries]
    for rows in range(1, len(labels) + 1):
        columns = np.array_split(labels, math.ceil(len(labels) / rows))  # as Matplotlib splits them
        if sum(max(map(text_width, column)) + LEGEND_HANDLE for column in columns) <= width:
            break
    handles = [handle for handle, _ in entries]
    return figure.legend(handles, labels, loc="upper center", ncols=len(columns), borderaxespad=0)


def _y_tick_labels(panel: Panel) -> list[str]:
    return [wrapped(label, CATEGORY_WIDTH) for label in panel.y.tick_labels]


def _height(panel: Panel, usual: float) -> float:
    if panel.y.kind != "categories":
        return usual
    tallest = LINE_HEIGHT * max(len(label.splitlines()) for label in _y_tick_labels(panel)) + 0.03
    return max(0.45, max(panel.category_height, tallest) * len(panel.y.ticks))
