"""A user's table as the clean data of a `relu_network` study."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from robustsweep.annotations import Array, Mask
from robustsweep.errors import UserError
from robustsweep.model import DataSet
from robustsweep.relu_network import metrics, model
from robustsweep.relu_network.estimators.censored import censored
from robustsweep.relu_network.outputs import output_moments, weights_of
from robustsweep.tables.holdout import TableCell, draw_heldout, or_one, subsample

told = model.told
unpack = metrics.unpack


@dataclass(frozen=True, kw_only=True)
class Settings(TableCell):
    """A table's cell. Its rows count as clean, so a network must be able to output them."""

    def __post_init__(self) -> None:
        super().__post_init__()
        low, high = self.table.min(axis=0), self.table.max(axis=0)
        for faulty, fault in ((low < 0, "has negative entries"), (low == high, "is constant")):
            if faulty.any():
                raise UserError(
                    f"column {faulty.argmax() + 1} of those used from the table {fault}, unlike a ReLU's "
                    "output. Correct it, or leave it out with `exclude:`."
                )


class Truth(NamedTuple):
    """The censored fit to the training rows, in standard units: table / scale, where each σᵢ is 1."""

    W: Array
    b: Array
    scale: Array
    heldout: Mask


def dimension(table: Array) -> int:
    return table.shape[1]


def draw_truth(settings: Settings, rng: Generator) -> Truth:
    heldout = draw_heldout(settings, rng)
    covariance, bias = censored(settings.table[~heldout]).estimate
    scale = or_one(np.sqrt(np.diag(covariance)))
    return Truth(weights_of(covariance) / scale[:, None], bias / scale, scale, heldout)


def draw_clean(settings: Settings, truth: Truth, rng: Generator) -> tuple[Array]:
    return (subsample(settings, truth.heldout, rng) / truth.scale,)


def contaminate(
    settings: Settings, truth: Truth, arrays: tuple[Array, ...], attack: Callable[..., Any], rng: Generator
) -> DataSet:
    data = model.contaminate(settings, truth, arrays, attack, rng)
    if settings.units == "standard":
        return data
    return DataSet(truth, (data.arrays[0] * truth.scale,), data.clean)


def errors(settings: Settings, data: DataSet, parts: dict[str, Array]) -> dict[str, float]:
    """How far the mean m and covariance C of the fitted network's outputs are from the held-out rows'.

    That is √((‖Δm‖² + ‖ΔC‖_F²) / d), with each column in units of its deviation in the table.
    """
    unit = data.truth.scale if settings.units == "standard" else np.ones(settings.d)
    return {"heldout_error": _gap(settings, data.truth, parts["covariance"], parts["bias"], unit)}


def measures(settings: Settings, data: DataSet, parts: dict[str, Array]) -> dict[str, float]:
    """`reference_error`: the `heldout_error` of the censored fit to all the clean training rows."""
    truth = data.truth
    return {"reference_error": _gap(settings, truth, truth.W @ truth.W.T, truth.b, truth.scale)}


def _gap(settings: Settings, truth: Truth, covariance: Array, bias: Array, unit: Array) -> float:
    deviation = settings.table.std(axis=0)
    rows, factor = settings.table[truth.heldout] / deviation, unit / deviation
    mean, spread = output_moments(covariance * np.outer(factor, factor), bias * factor)
    squares = np.sum((mean - rows.mean(axis=0)) ** 2) + np.sum((spread - np.cov(rows.T)) ** 2)
    return float(np.sqrt(squares / settings.d))
