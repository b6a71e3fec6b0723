"""The parts of a fitted file's diagnostic figure. Each model chooses its panels."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from robustsweep.core.annotations import Array, Mask
from robustsweep.datafile.table import Table
from robustsweep.report.style import style
from robustsweep.report.widths import COLUMN_WIDTH

_TRUSTED, _FLAGGED, MODEL_COLOUR = "#0072B2", "#D55E00", "#222222"
_MAX_POINTS = 5000


def write_figure(
    path: Path, table: Table, result: dict[str, Any], draw: Callable[[Any, dict[str, Any], Mask], Figure]
) -> None:
    flagged = np.isin(table.rows, result["outlier_rows"])
    with style(), matplotlib.rc_context({"text.parse_math": False}):
        figure = draw(table, result, flagged)
        lines = {line.get_label(): line for axes in figure.axes for line in axes.get_lines()}
        shown = {str(label): line for label, line in lines.items() if not str(label).startswith("_")}
        figure.legend(shown.values(), shown.keys(), loc="outside lower center", ncols=len(shown))
        figure.suptitle(f"{result['scheme']}: {flagged.sum():,} of {len(flagged):,} rows flagged")
        figure.savefig(path, dpi=200)


def panel_grid(count: int) -> tuple[Figure, list[Axes]]:
    across = 2 if count in (2, 4) else 3
    down = -(-count // across)
    figure = Figure(figsize=(2.2 * COLUMN_WIDTH, 0.5 + 2.2 * down))
    return figure, [figure.add_subplot(down, across, position + 1) for position in range(count)]


def draw_points(axes: Axes, x: Array, y: Array, flagged: Mask) -> None:
    """Draw a scatter plot, with far flagged points at the edge so that they do not stretch the axes."""
    clipped = [_clip_to_view(values, flagged) for values in (x, y)]
    beyond = (clipped[0] != x) | (clipped[1] != y)
    groups = [
        (~flagged, "o", _TRUSTED, "trusted"),
        (flagged & ~beyond, "x", _FLAGGED, "flagged"),
        (beyond, "^", _FLAGGED, "flagged, off the scale"),
    ]
    for members, marker, colour, label in groups:
        if members.any():
            rows = np.flatnonzero(members)[:: 1 + members.sum() // _MAX_POINTS]
            size = 3.5 if len(rows) < 200 else 1.5
            axes.plot(
                clipped[0][rows], clipped[1][rows], marker, color=colour, ms=size, alpha=0.7, label=label
            )


def _clip_to_view(values: Array, flagged: Mask) -> Array:
    trusted = values if flagged.all() else values[~flagged]
    margin = np.ptp(trusted) or np.abs(trusted).max() or 1
    return np.clip(values, trusted.min() - margin, trusted.max() + margin)


def draw_quantiles(axes: Axes, values: Array, quantile: Any) -> None:
    """Draw a Q–Q plot of the values against the model's quantile function."""
    ordered = np.sort(values)
    ranks = np.linspace(0, len(values) - 1, min(len(values), _MAX_POINTS - 1)).round().astype(int)
    expected = quantile((ranks + 0.5) / max(len(values), 1))
    draw_points(axes, expected, ordered[ranks], np.zeros(len(expected), dtype=bool))
    axes.plot(expected, expected, color=MODEL_COLOUR, linewidth=0.8, label="model")
