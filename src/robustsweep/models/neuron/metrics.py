"""The distance of fitted weights from the truth, and the numbers in the theorems' bounds."""

import math
from typing import Any

import numpy as np

from robustsweep.core.annotations import Array, Mask
from robustsweep.core.array_checks import require_finite, with_shape
from robustsweep.core.truth import Truth
from robustsweep.models.neuron.activations import Activation


def parts(estimate: Any, truth: Truth, d: int) -> dict[str, Array]:
    """Return the weights, with a column for each target. For one target an estimator may give a vector."""
    size, K = len(truth.weights), truth.weights[0].size
    flat = K == 1 and getattr(estimate, "shape", None) != (size, 1)
    what = "the estimated weights, with the intercept last," if size > d else "the estimated weights"
    found = {"weights": with_shape(estimate, (size,) if flat else (size, K), what).reshape(size, K)}
    require_finite(found)
    return found


def weight_error(estimate: Any, truth: Truth, d: int) -> float:
    """‖Ŵ − W*‖_F."""
    return float(np.linalg.norm(parts(estimate, truth, d)["weights"].ravel() - truth.weights.ravel()))


def floor(
    epsilon: float, noise: float, activation: str, covariates: str, noise_law: str, contamination: str
) -> float | None:
    """Half the largest distance Δ between two linear regressions that an adversary can make look alike.

    Along Σ's shortest axis, whose variance is 1, they are (2/π)·arctan(Δ/2ν) apart in total variation.
    """
    if (activation, covariates, noise_law) != ("linear", "gaussian", "normal"):
        return None
    if epsilon >= 0.5:
        return math.inf
    total_variation = epsilon / (1 - epsilon) if contamination == "huber" else 2 * epsilon
    return noise * math.tan(math.pi / 2 * total_variation)


def theorem_constants(
    estimate: Any, truth: Truth, X: Array, clean: Mask, activation: Activation
) -> dict[str, float]:
    """The quantities that Theorems 7 to 15 need beyond the settings.

    - `B`: the largest ‖x‖² over the corrupted rows; NaN when there are none.
    - `gamma`: Theorem 12's γ, the least σ′(w*·x) over the clean rows. It is the same for every scheme.
    - `gamma_at_estimate`: the least σ′(ŵ·x) over them, since the theorem asks that of its iterates too.
    """
    corrupted = X.compress(~clean, axis=0)  # several times quicker than X[~clean]

    def least_slope(weights: Any) -> float:
        if activation == "linear":
            return 1.0
        z = (X @ np.asarray(weights, dtype=float).ravel())[clean]
        # Every σ′ here is monotone or has one peak, so it is least at an end of the range.
        return float(activation.derivative(np.array([z.min(), z.max()])).min()) if len(z) else np.nan

    return {
        "B": float(np.einsum("ij,ij->i", corrupted, corrupted).max()) if len(corrupted) else np.nan,
        "gamma": least_slope(truth.weights),
        "gamma_at_estimate": least_slope(estimate),
    }
