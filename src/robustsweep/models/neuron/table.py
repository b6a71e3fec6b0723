"""A user's table as the clean data of a `neuron` study. The last column of X is all ones: the intercept."""

from typing import Any

import numpy as np
from numpy.random import Generator

from robustsweep import Model
from robustsweep.core.annotations import Array, Mask, Share
from robustsweep.core.errors import UserError
from robustsweep.core.holdout import Holdout, Units, check_split, draw_heldout, or_one, subsample
from robustsweep.core.truth import Truth
from robustsweep.models.neuron.activations import Activation, ActivationName
from robustsweep.models.neuron.data import activation_of, restore_ones
from robustsweep.models.neuron.estimators.least_squares import least_squares
from robustsweep.models.neuron.metrics import parts


def reference_fit(
    table: Array,
    rng: Generator,
    holdout: Holdout = 0.25,
    activation: ActivationName = "linear",
    slope: Share = 0.5,
) -> dict[str, Any]:
    """Fit least squares to the training rows as the truth, in the units (table − centre) / scale."""
    heldout = draw_heldout(table, holdout, rng)
    training, sigma = table[~heldout], Activation(activation, slope)
    centre, scale = training.mean(axis=0), or_one(training.std(axis=0) * (np.ptp(training, axis=0) > 0))
    # The target may only change in ways that keep it a neuron's output.
    if activation != "linear":
        scales_freely = activation in ("relu", "leaky_relu")
        centre[-1], scale[-1] = 0, np.hypot(centre[-1], scale[-1]) if scales_freely else 1
    X, y = _arrays((training - centre) / scale)
    weights = least_squares(X, y, activation=sigma).estimate
    noise = np.sqrt(np.sum((y - sigma(X @ weights)) ** 2) / (len(y) - len(weights)))
    return {"weights": weights, "noise": noise, "centre": centre, "scale": scale, "heldout": heldout}


def sample(truth: Truth, table: Array, N: int, rng: Generator) -> dict[str, Array]:
    X, y = _arrays((subsample(table, truth.heldout, N, rng) - truth.centre) / truth.scale)
    return {"X": X, "y": y}


def in_units(
    X: Array,
    y: Array,
    *,
    d: int,
    clean: Mask,
    truth: Truth,
    activation: Activation,
    units: Units = "standard",
) -> tuple[Array, Array]:
    X, y = restore_ones(X, y, d=d, clean=clean, truth=truth, activation=activation)
    if units == "standard":
        return X, y
    return _arrays(np.column_stack([X[:, :-1], y]) * truth.scale + truth.centre)


def check(table: Array, N: int, d: int, holdout: float, activation: str) -> None:
    check_split(table, holdout, N, d)
    y = table[:, -1]
    if y.min() == y.max():
        raise UserError("the table's target is constant, so every scheme predicts it. Choose another.")
    low = {"sigmoid": 0, "tanh": -1}.get(activation)
    if low is not None and not low < y.mean() < 1:
        raise UserError(
            f"the table's target has the mean {y.mean():.4g}, but a {activation} neuron outputs "
            f"{low} to 1. Rescale the target, or choose another activation."
        )


def heldout_error(estimate: Any, truth: Truth, table: Array, activation: Activation, units: Units) -> float:
    """The root mean square of the held-out residuals, in deviations of the target. The mean scores 1."""
    return _root_mean_square(_residuals(estimate, truth, table, activation, units))


def heldout_median_error(
    estimate: Any, truth: Truth, table: Array, activation: Activation, units: Units
) -> float:
    """The median absolute residual, which the table's own outliers do not sway."""
    return float(np.median(np.abs(_residuals(estimate, truth, table, activation, units))))


def reference_error(truth: Truth, table: Array, activation: Activation) -> float:
    """The `heldout_error` of least squares on all the clean training rows."""
    return heldout_error(truth.weights, truth, table, activation, "standard")


def _arrays(rows: Array) -> tuple[Array, Array]:
    return np.column_stack([rows[:, :-1], np.ones(len(rows))]), rows[:, -1].copy()


def _residuals(estimate: Any, truth: Truth, table: Array, activation: Activation, units: Units) -> Array:
    weights = parts(estimate, truth, table.shape[1] - 1)["weights"]
    rows, deviation = table[truth.heldout], table[:, -1].std()
    if units == "standard":
        rows, deviation = (rows - truth.centre) / truth.scale, deviation / truth.scale[-1]
    X, y = _arrays(rows)
    if hasattr(estimate, "predict"):  # a regressor that is no neuron
        return (y - estimate.predict(X)) / deviation
    return (y - activation(X @ weights.ravel())) / deviation


def _root_mean_square(residuals: Array) -> float:
    return float(np.sqrt(np.mean(residuals**2)))


model = Model(
    reference_fit,
    sample,
    errors=[heldout_error],
    measures=[heldout_median_error, reference_error],
    known={"activation": activation_of},
    required=["p"],
    check=check,
    after_attack=in_units,
    arrays=["X", "y"],
    parts=parts,
    axes={"weights": ["covariate", "target"]},
    labels={"heldout_error": "Held-out error"},
)
