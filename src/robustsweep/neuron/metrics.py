"""The distance of fitted weights from the truth, and the numbers in the theorems' bounds."""

from typing import Any

import numpy as np

from robustsweep.annotations import Array
from robustsweep.handover import with_shape
from robustsweep.model import Cell, DataSet
from robustsweep.neuron.model import activation_of


def unpack(settings: Cell, estimate: Any) -> dict[str, Array]:
    """The weights with shape (d, K), whatever K is. For one target an estimator gives (d,) or (d, 1)."""
    d, K = settings.d, getattr(settings, "targets", 1)
    flat = K == 1 and getattr(estimate, "shape", None) != (d, 1)
    return {"weights": with_shape(estimate, (d,) if flat else (d, K), "the estimated weights").reshape(d, K)}


def errors(settings: Cell, data: DataSet, parts: dict[str, Array]) -> dict[str, float]:
    """‖Ŵ − W*‖_F."""
    return {"weight_error": float(np.linalg.norm(parts["weights"].ravel() - data.truth.weights.ravel()))}


def measures(settings: Cell, data: DataSet, parts: dict[str, Array]) -> dict[str, float]:
    """What Theorems 7 to 15 need beyond the settings.

    - `B`: the largest ‖x‖² over the corrupted rows; NaN when there are none.
    - `gamma`: Theorem 12's γ, the least σ′(w*·x) over the clean rows. It is the same for every scheme.
    - `gamma_at_estimate`: the least σ′(ŵ·x) over them, since the theorem asks that of its iterates too.
    """
    X = data.arrays[0]
    corrupted = X[~data.clean]
    activation = activation_of(settings)

    def least_slope(weights: Array) -> float:
        if activation == "linear":
            return 1.0
        z = (X @ weights.ravel())[data.clean]
        # Every σ′ here is monotone or has one peak, so it is least at an end of the range.
        return float(activation.derivative(np.array([z.min(), z.max()])).min()) if len(z) else np.nan

    return {
        "B": float(np.einsum("ij,ij->i", corrupted, corrupted).max()) if len(corrupted) else np.nan,
        "gamma": least_slope(data.truth.weights),
        "gamma_at_estimate": least_slope(parts["weights"]),
    }
