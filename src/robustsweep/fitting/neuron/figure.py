"""The diagnostic panels of a fitted neuron."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtri

from robustsweep.core.annotations import Mask
from robustsweep.datafile.numbers import shorten
from robustsweep.datafile.regression import Regression
from robustsweep.fitting.figure import MODEL_COLOUR, draw_points, draw_quantiles, panel_grid
from robustsweep.models.neuron.activations import Activation


def draw(table: Regression, result: dict[str, Any], flagged: Mask) -> Figure:
    activation = Activation(result["activation"], 0.5 if result["slope"] is None else result["slope"])
    y, target = table.values[:, -1], shorten(result["target"], 24)
    fitted = activation(table.values[:, :-1] @ result["coef"] + result["intercept"])
    residuals, kind = y - fitted, "Residual"
    if table.weights is not None:
        residuals, kind = residuals * np.sqrt(table.weights), "Weighted residual"
    figure, (overall, by_row, shape) = panel_grid(3)
    draw_points(overall, fitted, y, flagged)
    overall.plot(*[np.sort(fitted[~flagged])] * 2, color=MODEL_COLOUR, linewidth=0.8, label="model")
    overall.set(xlabel=f"Fitted {target}", ylabel=f"Observed {target}")
    draw_points(by_row, table.rows.astype(float), residuals, flagged)
    by_row.axhline(0, color=MODEL_COLOUR, linewidth=0.8)
    by_row.set(xlabel="Data row", ylabel=kind)
    draw_quantiles(shape, residuals[~flagged], lambda level: result["scale"] * ndtri(level))
    shape.set(xlabel="Quantile of Gaussian noise", ylabel=f"{kind} of trusted rows")
    for axes in figure.axes:
        axes.locator_params(axis="x", nbins=3)  # More labels such as −100000 would overlap.
    return figure
