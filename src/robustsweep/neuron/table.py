"""A user's table as the clean data of a `neuron` study. The last column of X is all ones: the intercept."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from robustsweep.annotations import Array, Mask, Share
from robustsweep.errors import UserError
from robustsweep.handover import with_shape
from robustsweep.model import DataSet
from robustsweep.neuron import model
from robustsweep.neuron.activations import ActivationName
from robustsweep.neuron.estimators.least_squares import least_squares
from robustsweep.neuron.model import activation_of
from robustsweep.tables.holdout import TableCell, draw_heldout, or_one, subsample


@dataclass(frozen=True, kw_only=True)
class Settings(TableCell):
    """A table's cell, with the activation σ and its slope γ of the neuron that is fitted."""

    activation: ActivationName = "linear"
    slope: Share = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        y = self.table[:, -1]
        if y.min() == y.max():
            raise UserError("the table's target is constant, so every scheme predicts it. Choose another.")
        low = {"sigmoid": 0, "tanh": -1}.get(self.activation)
        if low is not None and not low < y.mean() < 1:
            raise UserError(
                f"the table's target has the mean {y.mean():.4g}, but a {self.activation} neuron outputs "
                f"{low} to 1. Rescale the target, or choose another activation."
            )


class Truth(NamedTuple):
    """The least-squares fit to the training rows, in standard units: (table − centre) / scale."""

    weights: Array  # (d + 1,)
    noise: Array
    centre: Array
    scale: Array
    heldout: Mask


told = model.told


def dimension(table: Array) -> int:
    return table.shape[1] - 1


def draw_truth(settings: Settings, rng: Generator) -> Truth:
    heldout = draw_heldout(settings, rng)
    training, activation = settings.table[~heldout], activation_of(settings)
    centre, scale = training.mean(axis=0), or_one(training.std(axis=0) * (np.ptp(training, axis=0) > 0))
    # The target may only change in ways that keep it a neuron's output.
    if activation != "linear":
        scales_freely = activation in ("relu", "leaky_relu")
        centre[-1], scale[-1] = 0, np.hypot(centre[-1], scale[-1]) if scales_freely else 1
    X, y = _arrays((training - centre) / scale)
    weights = least_squares(X, y, activation=activation).estimate
    noise = np.sqrt(np.sum((y - activation(X @ weights)) ** 2) / (len(y) - len(weights)))
    return Truth(weights, np.array(noise), centre, scale, heldout)


def draw_clean(settings: Settings, truth: Truth, rng: Generator) -> tuple[Array, Array]:
    return _arrays((subsample(settings, truth.heldout, rng) - truth.centre) / truth.scale)


def contaminate(
    settings: Settings, truth: Truth, arrays: tuple[Array, ...], attack: Callable[..., Any], rng: Generator
) -> DataSet:
    """Attack in standard units. The column of ones is no covariate, so it is put back."""
    activation = activation_of(settings)
    data = model.contaminate(settings, truth, arrays, attack, rng)
    X, y = (array.copy() for array in data.arrays)
    # Move each label with its row, so that it stays as far from the reference as the attack meant.
    y -= activation(X @ truth.weights)
    X[:, -1] = 1
    y = np.where(data.clean, data.arrays[1], y + activation(X @ truth.weights))
    if settings.units == "original":
        X, y = _arrays(np.column_stack([X[:, :-1], y]) * truth.scale + truth.centre)
    return DataSet(truth, (X, y), data.clean)


def unpack(settings: Settings, estimate: Any) -> dict[str, Array]:
    size = settings.d + 1
    shape = (size, 1) if np.ndim(estimate) == 2 else (size,)
    weights = with_shape(estimate, shape, "the estimated weights, with the intercept last,").reshape(size, 1)
    if hasattr(estimate, "predict"):  # a regressor that is no neuron
        predicting: Any = weights.view(type(estimate))
        predicting.predict = estimate.predict
        return {"weights": predicting}
    return {"weights": weights}


def errors(settings: Settings, data: DataSet, parts: dict[str, Array]) -> dict[str, float]:
    """The root mean square of the held-out residuals, in deviations of the target. The mean scores 1."""
    return {"heldout_error": _root_mean_square(_residuals(settings, data.truth, parts["weights"]))}


def measures(settings: Settings, data: DataSet, parts: dict[str, Array]) -> dict[str, float]:
    """Two more views of the held-out rows.

    - `heldout_median_error`: the median absolute residual, which the table's own outliers do not sway.
    - `reference_error`: `heldout_error` of least squares on all the clean training rows.
    """
    truth = data.truth
    reference = _residuals(settings, truth, truth.weights, standard=True)
    return {
        "heldout_median_error": float(np.median(np.abs(_residuals(settings, truth, parts["weights"])))),
        "reference_error": _root_mean_square(reference),
    }


def _arrays(rows: Array) -> tuple[Array, Array]:
    return np.column_stack([rows[:, :-1], np.ones(len(rows))]), rows[:, -1].copy()


def _residuals(settings: Settings, truth: Truth, weights: Any, *, standard: bool = False) -> Array:
    rows, deviation = settings.table[truth.heldout], settings.table[:, -1].std()
    if standard or settings.units == "standard":
        rows, deviation = (rows - truth.centre) / truth.scale, deviation / truth.scale[-1]
    X, y = _arrays(rows)
    if hasattr(weights, "predict"):
        return (y - weights.predict(X)) / deviation
    return (y - activation_of(settings)(X @ weights.ravel())) / deviation


def _root_mean_square(residuals: Array) -> float:
    return float(np.sqrt(np.mean(residuals**2)))
