"""The diagnostic figure of a fitted file."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from robustsweep.annotations import Array, Mask
from robustsweep.fitting.model_check import distances
from robustsweep.neuron.activations import Activation
from robustsweep.report.style import COLUMN_WIDTH, style
from robustsweep.tables.numbers import shorten
from robustsweep.tables.table import Table

_TRUSTED, _FLAGGED, _MODEL = "#0072B2", "#D55E00", "#222222"
_MOST_POINTS = 5000
_MOST_COLUMNS = 5


def write_figure(path: Path, table: Table, result: dict[str, Any]) -> None:
    flagged = np.isin(table.rows, result["outlier_rows"])
    draw = _neuron if result["model"] == "neuron" else _network
    with style(), matplotlib.rc_context({"text.parse_math": False}):
        figure = draw(table, result, flagged)
        lines = {line.get_label(): line for axes in figure.axes for line in axes.get_lines()}
        shown = {str(label): line for label, line in lines.items() if not str(label).startswith("_")}
        figure.legend(shown.values(), shown.keys(), loc="outside lower center", ncols=len(shown))
        figure.suptitle(f"{result['scheme']}: {flagged.sum():,} of {len(flagged):,} rows flagged")
        figure.savefig(path, dpi=200)


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    across = 2 if count in (2, 4) else 3
    down = -(-count // across)
    figure = Figure(figsize=(2.2 * COLUMN_WIDTH, 0.5 + 2.2 * down))
    return figure, [figure.add_subplot(down, across, position + 1) for position in range(count)]


def _points(axes: Axes, x: Array, y: Array, flagged: Mask) -> None:
    """Points far beyond the trusted ones sit on the edge, so that they cannot flatten the rest."""
    near = [_near(values, flagged) for values in (x, y)]
    beyond = (near[0] != x) | (near[1] != y)
    groups = [
        (~flagged, "o", _TRUSTED, "trusted"),
        (flagged & ~beyond, "x", _FLAGGED, "flagged"),
        (beyond, "^", _FLAGGED, "flagged, off the scale"),
    ]
    for members, marker, colour, label in groups:
        if members.any():
            rows = np.flatnonzero(members)[:: 1 + members.sum() // _MOST_POINTS]
            size = 3.5 if len(rows) < 200 else 1.5
            axes.plot(near[0][rows], near[1][rows], marker, color=colour, ms=size, alpha=0.7, label=label)


def _near(values: Array, flagged: Mask) -> Array:
    trusted = values if flagged.all() else values[~flagged]
    reach = 10 * np.ptp(trusted) or np.abs(trusted).max() or 1
    return np.clip(values, trusted.min() - reach, trusted.max() + reach)


def _against_model(axes: Axes, values: Array, quantile: Any) -> None:
    """A quantile plot: on the line, the rows follow the model."""
    ordered = np.sort(values)
    ranks = np.linspace(0, len(values) - 1, min(len(values), _MOST_POINTS - 1)).round().astype(int)
    expected = quantile((ranks + 0.5) / max(len(values), 1))
    _points(axes, expected, ordered[ranks], np.zeros(len(expected), dtype=bool))
    axes.plot(expected, expected, color=_MODEL, linewidth=0.8, label="model")


def _neuron(table: Table, result: dict[str, Any], flagged: Mask) -> Figure:
    activation = Activation(result["activation"], 0.5 if result["slope"] is None else result["slope"])
    y, target = table.values[:, -1], shorten(result["target"], 24)
    fitted = activation(table.values[:, :-1] @ result["coef"] + result["intercept"])
    figure, (overall, by_row, shape) = _panels(3)
    _points(overall, fitted, y, flagged)
    overall.plot(*[np.sort(fitted[~flagged])] * 2, color=_MODEL, linewidth=0.8, label="model")
    overall.set(xlabel=f"Fitted {target}", ylabel=f"Observed {target}")
    _points(by_row, table.rows.astype(float), y - fitted, flagged)
    by_row.axhline(0, color=_MODEL, linewidth=0.8)
    by_row.set(xlabel="Data row", ylabel="Residual")
    _against_model(shape, (y - fitted)[~flagged], lambda level: result["scale"] * ndtri(level))
    shape.set(xlabel="Quantile of Gaussian noise", ylabel="Residual of trusted rows")
    return figure


def _network(table: Table, result: dict[str, Any], flagged: Mask) -> Figure:
    bias, covariance = np.array(result["bias"]), np.array(result["covariance"])
    sigma = np.sqrt(np.maximum(np.diag(covariance), 0))
    worst = (result["model_check"] or {}).get("column")
    shown = sorted(sorted(range(len(bias)), key=lambda j: table.columns[j] != worst)[:_MOST_COLUMNS])
    figure, (by_row, *panels) = _panels(1 + len(shown))
    _points(by_row, table.rows.astype(float), distances(table.values, covariance, bias), flagged)
    by_row.set(xlabel="Data row", ylabel="Mahalanobis distance")
    for j, axes in zip(shown, panels, strict=True):
        _against_model(
            axes,
            table.values[~flagged, j],
            lambda level, j=j: np.maximum(bias[j] + sigma[j] * ndtri(level), 0),
        )
        axes.set(xlabel="Quantile of the fitted network", ylabel=shorten(table.columns[j], 24))
    return figure
