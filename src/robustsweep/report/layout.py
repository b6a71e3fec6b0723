"""Builds a figure from panels, a heading, a legend and a note, with Matplotlib's constrained layout."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure, SubFigure
from matplotlib.gridspec import GridSpec
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import FixedFormatter

from robustsweep.report.scales import Scale
from robustsweep.report.style import DPI, FONT_SIZE, SMALL_FONT_SIZE
from robustsweep.report.widths import COLUMN_WIDTH, PAGE_WIDTH
from robustsweep.report.wrapping import text_width, wrapped

MOST_PANELS = 12
FLATTEST = 0.35  # a panel's height over its width

# In inches.
PAD = 0.04
ROW_MARGIN = 0.3  # for a row's x ticks, and the space around it
LINE_HEIGHT = 1.25 * SMALL_FONT_SIZE / 72
LEGEND_HANDLE = 0.5  # with the space on both sides
CATEGORY_WIDTH = 1.45
Y_LABEL_LENGTH = 1.65

LegendEntry = tuple[Artist, str]
Place = tuple[int, int]  # row and column


@dataclass(frozen=True)
class Panel:
    title: str
    x: Scale
    y: Scale
    draw: Callable[[Axes], None]
    category_height: float = 0.17  # inches
    title_colour: str | None = None


def columns_for(panels: int) -> int:
    """Up to two panels are stacked in a journal's column. More take the page's width."""
    return 1 if panels <= 2 else 2 if panels == 4 else 3


def compose(
    panels: Sequence[Panel | None],
    columns: int,
    legend: Sequence[LegendEntry],
    *,
    heading: str = "",
    note: str = "",
    width: float | None = None,
) -> Figure:
    """Panels fill the grid row by row, and None leaves a place empty.

    The figure comes back laid out and without a layout engine, so saving it does not lay it out again.
    """
    width = width or (COLUMN_WIDTH if columns == 1 else PAGE_WIDTH)
    with rc_context({"figure.constrained_layout.use": False}):
        figure = Figure(figsize=(width, 1), dpi=DPI)
    FigureCanvasAgg(figure)  # The layout and the PNG then share one cache of text sizes.
    if heading:
        figure.suptitle(wrapped(heading, width - 2 * PAD, most_lines=5, size=FONT_SIZE), size=FONT_SIZE)
    if note:
        figure.supxlabel(wrapped(note, width - 2 * PAD, most_lines=10), size=SMALL_FONT_SIZE, color="#444444")
    # In one figure, Matplotlib would give the legend and the note the same place.
    body = figure.add_subfigure(figure.add_gridspec()[0])
    legend_lines = _add_legend(body, legend, width)
    grid = {divmod(index, columns): panel for index, panel in enumerate(panels) if panel}
    rows = [[at for at in grid if at[0] == row] for row in range(max(grid)[0] + 1)]
    usual_height = max(1.7 if columns < 3 and len(rows) < 3 else 1.35, FLATTEST * width / columns)
    heights = [max(_height(grid[at], usual_height) for at in in_row) for in_row in rows]
    axes = _add_panels(body, grid, body.add_gridspec(len(rows), columns, height_ratios=heights))

    def lay_out() -> None:
        """The figure's height is an estimate. Any error in it only makes the panels taller or shorter."""
        text_lines = legend_lines + sum(_line_count(text.get_text()) for text in figure.texts)
        for in_row in rows:
            text_lines += max(_line_count(axes[at].get_title()) for at in in_row)
            text_lines += max(_line_count(axes[at].get_xlabel()) for at in in_row)
        figure.set_figheight(sum(heights) + ROW_MARGIN * len(rows) + LINE_HEIGHT * (text_lines + 1))
        ConstrainedLayoutEngine(w_pad=PAD, h_pad=PAD, wspace=0.05, hspace=0.08).execute(figure)

    lay_out()
    # Constrained layout ignores the widths of titles and x labels, so they are wrapped to fit its result.
    changed = [_wrap_to_width(axes[at], panel) for at, panel in grid.items()]
    if any(changed):
        lay_out()
    for at, panel in grid.items():
        _thin_x_tick_labels(axes[at], panel.x)
    body.align_ylabels([each for each in axes.values() if each.get_ylabel()])
    return figure


def _add_legend(body: SubFigure, legend: Sequence[LegendEntry], width: float) -> int:
    """Add it in the fewest rows that fit the width. Returns its height in lines."""
    if not legend:
        return 0
    labels = [wrapped(label, min(width, COLUMN_WIDTH) - LEGEND_HANDLE - 0.1) for _, label in legend]
    for rows in range(1, len(labels) + 1):
        columns = np.array_split(labels, math.ceil(len(labels) / rows))  # as Matplotlib splits them
        if sum(max(map(text_width, column)) + LEGEND_HANDLE for column in columns) <= width:
            break
    body.legend([handle for handle, _ in legend], labels, loc="outside lower center", ncols=len(columns))
    return max(sum(map(_line_count, column)) for column in columns)


def _add_panels(body: SubFigure, grid: dict[Place, Panel], cells: GridSpec) -> dict[Place, Axes]:
    """Neighbours with equal y scales share that axis. A row has no x labels if the next row has the same."""
    added: dict[Place, Axes] = {}
    rows_with_x_labels = {
        row
        for (row, column), panel in grid.items()
        if (row + 1, column) not in grid or grid[row + 1, column].x != panel.x
    }
    for (row, column), panel in grid.items():
        shares_y = (row, column - 1) in grid and grid[row, column - 1].y == panel.y
        axes = body.add_subplot(cells[row, column], sharey=added[row, column - 1] if shares_y else None)
        panel.x.apply(axes, "x")
        if shares_y:
            axes.tick_params(labelleft=False)
        else:
            panel.y.apply(axes, "y", _y_tick_labels(panel))
            axes.set_ylabel(wrapped(panel.y.label, Y_LABEL_LENGTH, size=FONT_SIZE))
        axes.set_title(wrapped(panel.title, math.inf, most_lines=7), y=1, color=panel.title_colour or "black")
        if row in rows_with_x_labels:
            axes.set_xlabel(wrapped(panel.x.label, math.inf))
        panel.draw(axes)
        added[row, column] = axes
    return added


def _wrap_to_width(axes: Axes, panel: Panel) -> bool:
    """Wrap the title and the x label to the panel's width. Returns whether that changed them."""
    inches = axes.bbox.width / DPI + PAD
    before = axes.get_title(), axes.get_xlabel()
    axes.title.set_text(wrapped(panel.title, inches, most_lines=7))
    if axes.get_xlabel():
        axes.set_xlabel(wrapped(panel.x.label, inches, size=FONT_SIZE))
    return before != (axes.get_title(), axes.get_xlabel())


def _thin_x_tick_labels(axes: Axes, x: Scale) -> None:
    """Blank the labels that would touch their right neighbour. The last always stays, since it may be ∞."""
    positions = [axes.get_xaxis_transform().transform((tick, 0))[0] / DPI for tick in x.ticks]
    labels, free_up_to = list(x.tick_labels), math.inf
    for index in reversed(range(len(labels))):
        half = text_width(labels[index]) / 2
        if positions[index] + half + PAD > free_up_to:
            labels[index] = ""
        else:
            free_up_to = positions[index] - half
    axes.xaxis.set_major_formatter(FixedFormatter(labels))


def _y_tick_labels(panel: Panel) -> list[str]:
    return [wrapped(label, CATEGORY_WIDTH) for label in panel.y.tick_labels]


def _height(panel: Panel, usual: float) -> float:
    if panel.y.kind != "categories":
        return usual
    tallest = LINE_HEIGHT * max(map(_line_count, _y_tick_labels(panel))) + 0.03
    return max(0.45, max(panel.category_height, tallest) * len(panel.y.ticks))


def _line_count(text: str) -> int:
    return len(text.splitlines())
