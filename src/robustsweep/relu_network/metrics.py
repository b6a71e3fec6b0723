"""The two errors of §5, and the numbers that Theorem 1 and Corollary 1 need."""

from typing import Any

import numpy as np

from robustsweep.annotations import Array
from robustsweep.errors import UserError
from robustsweep.handover import with_shape
from robustsweep.model import Cell, DataSet


def unpack(settings: Cell, estimate: Any) -> dict[str, Array]:
    d = settings.d
    if not isinstance(estimate, tuple | list) or len(estimate) != 2:
        raise UserError(
            f"the estimate should be a pair (covariance, bias) with shapes {(d, d)} and {(d,)}, "
            f"not this {type(estimate).__name__}."
        )
    return {
        "covariance": with_shape(estimate[0], (d, d), "the estimated covariance, first of the pair,"),
        "bias": with_shape(estimate[1], (d,), "the estimated bias, second of the pair,"),
    }


def errors(settings: Cell, data: DataSet, parts: dict[str, Array]) -> dict[str, float]:
    """‖Σ̂ − WWᵀ‖_F / ‖W‖_F² and ‖b̂ − b‖₂ / ‖W‖_F."""
    W, b = data.truth
    size = np.linalg.norm(W)
    return {
        "covariance_error": float(np.linalg.norm(parts["covariance"] - W @ W.T) / size**2),
        "bias_error": float(np.linalg.norm(parts["bias"] - b) / size),
    }


def measures(settings: Cell, data: DataSet, parts: dict[str, Array]) -> dict[str, float]:
    """What the theorems need beyond the settings.

    - `latent_total_variation`: TV(N(b̂, Σ̂), N(b, WWᵀ)). A ReLU cannot increase a total variation, so
      this bounds the left side of (14) from above. NaN unless W is square.
    - `r_needed`: the least r for which D_r in (7) holds every column's v* = (1/σ², b/σ²), on the raw
      scale of the printed form. Assumption 2 is `r_needed <= r`. NaN if a bias is negative: no r will do.
    """
    W, b = data.truth
    variance = np.sum(W**2, axis=1)
    square = W.shape[0] == W.shape[1]
    return {
        "latent_total_variation": total_variation(W, b, parts["covariance"], parts["bias"])
        if square
        else np.nan,
        "r_needed": float(np.max([variance, 1 / variance, b / variance])) if b.min() >= 0 else np.nan,
    }


def total_variation(W: Array, b: Array, covariance: Array, bias: Array) -> float:
    """TV(P, Q) for P = N(b, WWᵀ) and Q = N(bias, covariance), to within 2%.

    With M(s) = ∫ p^(1−s) q^s, which has a closed form, TV = (1/π) ∫₀^∞ (1 − Re M(½ + it)) / (t² + ¼) dt.
    A covariance that is not positive definite projects to a singular one, at distance 1.
    """
    whiten = np.linalg.inv(W)
    whitened = whiten @ covariance @ whiten.T
    variances, axes = np.linalg.eigh((whitened + whitened.T) / 2)
    if variances[0] <= 0:
        return 1.0
    means = axes.T @ whiten @ (bias - b)

    t = np.exp(np.arange(-9, 16, 0.125))  # the trapezoid rule in log t
    s = 0.5 + 1j * t[:, None]
    blend = 1 + (1 - s) * (variances - 1)
    log_M = ((1 - s) * np.log(variances) - np.log(blend) - s * (1 - s) * means**2 / blend).sum(axis=1) / 2
    weights = t / (t**2 + 0.25)
    return float(np.clip(weights @ -np.expm1(log_M).real / weights.sum(), 0, 1))
