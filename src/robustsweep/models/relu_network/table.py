"""A user's table as the clean data of a `relu_network` study."""

from typing import Any

import numpy as np
from numpy.random import Generator

from robustsweep import Model
from robustsweep.core.annotations import Array
from robustsweep.core.errors import UserError
from robustsweep.core.holdout import Holdout, Units, check_split, draw_heldout, or_one, subsample
from robustsweep.core.truth import Truth
from robustsweep.models.relu_network.estimators.censored import censored
from robustsweep.models.relu_network.metrics import parts
from robustsweep.models.relu_network.outputs import output_moments, weights_of


def reference_fit(table: Array, rng: Generator, holdout: Holdout = 0.25) -> dict[str, Any]:
    """Fit the censored model to the training rows as the truth, divided by `scale` so that each σᵢ is 1."""
    heldout = draw_heldout(table, holdout, rng)
    covariance, bias = censored(table[~heldout]).estimate
    scale = or_one(np.sqrt(np.diag(covariance)))
    return {
        "W": weights_of(covariance) / scale[:, None],
        "b": bias / scale,
        "scale": scale,
        "heldout": heldout,
    }


def sample(truth: Truth, table: Array, N: int, rng: Generator) -> dict[str, Array]:
    return {"X": subsample(table, truth.heldout, N, rng) / truth.scale}


def in_units(X: Array, *, truth: Truth, units: Units = "standard") -> Array:
    return X if units == "standard" else X * truth.scale


def check(table: Array, N: int, d: int, holdout: float) -> None:
    """Refuse a table that no network can output, since its rows count as clean."""
    check_split(table, holdout, N, d)
    low, high = table.min(axis=0), table.max(axis=0)
    for faulty, fault in ((low < 0, "has negative entries"), (low == high, "is constant")):
        if faulty.any():
            raise UserError(
                f"column {faulty.argmax() + 1} of those used from the table {fault}, unlike a ReLU's "
                "output. Correct it, or leave it out with `exclude:`."
            )


def heldout_error(estimate: Any, truth: Truth, table: Array, d: int, units: Units) -> float:
    """How far the mean m and covariance C of the fitted network's outputs are from the held-out rows'.

    That is √((‖Δm‖² + ‖ΔC‖_F²) / d), with each column in units of its deviation in the table.
    """
    covariance, bias = parts(estimate, d).values()
    deviation = table.std(axis=0)
    rows, factor = table[truth.heldout] / deviation, (truth.scale if units == "standard" else 1) / deviation
    mean, spread = output_moments(covariance * np.outer(factor, factor), bias * factor)
    squares = np.sum((mean - rows.mean(axis=0)) ** 2) + np.sum((spread - np.cov(rows.T)) ** 2)
    return float(np.sqrt(squares / d))


def reference_error(truth: Truth, table: Array, d: int) -> float:
    """The `heldout_error` of the censored fit to all the clean training rows."""
    return heldout_error((truth.W @ truth.W.T, truth.b), truth, table, d, "standard")


model = Model(
    reference_fit,
    sample,
    errors=[heldout_error],
    measures=[reference_error],
    contamination="huber",
    required=["p"],
    check=check,
    after_attack=in_units,
    arrays=["X"],
    parts=parts,
    axes={"covariance": ["row", "column"], "bias": ["column"], "W": ["row", "latent"], "b": ["column"]},
    labels={"heldout_error": "Held-out error"},
)
