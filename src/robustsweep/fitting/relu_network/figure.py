"""The diagnostic panels of a fitted network."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtri

from robustsweep.core.annotations import Mask
from robustsweep.datafile.numbers import shorten
from robustsweep.datafile.table import Table
from robustsweep.fitting.figure import draw_points, draw_quantiles, panel_grid
from robustsweep.fitting.relu_network.model_check import distances

_MAX_COLUMNS = 5


def draw(table: Table, result: dict[str, Any], flagged: Mask) -> Figure:
    bias, covariance = np.array(result["bias"]), np.array(result["covariance"])
    sigma = np.sqrt(np.maximum(np.diag(covariance), 0))
    worst = (result["model_check"] or {}).get("column")
    shown = sorted(sorted(range(len(bias)), key=lambda j: table.columns[j] != worst)[:_MAX_COLUMNS])
    figure, (by_row, *panels) = panel_grid(1 + len(shown))
    draw_points(by_row, table.rows.astype(float), distances(table.values, covariance, bias), flagged)
    by_row.set(xlabel="Data row", ylabel="Mahalanobis distance")
    for j, axes in zip(shown, panels, strict=True):
        draw_quantiles(
            axes,
            table.values[~flagged, j],
            lambda level, j=j: np.maximum(bias[j] + sigma[j] * ndtri(level), 0),
        )
        axes.set(xlabel="Quantile of the fitted network", ylabel=shorten(table.columns[j], 24))
    for axes in figure.axes:
        axes.locator_params(axis="x", nbins=3)  # More labels such as −100000 would overlap.
    return figure
