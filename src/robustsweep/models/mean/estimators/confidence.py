"""Estimators that are tuned to a failure probability δ, and are sub-Gaussian under any finite variance."""

import math

import numpy as np

from robustsweep.models.mean.annotations import Array, Delta, Positive
from robustsweep.models.mean.estimators.coordinatewise import median_of_means
from robustsweep.models.mean.estimators.inputs import as_rows


def tuned_median_of_means(X: Array, *, delta: Delta) -> Array:
    """Each coordinate's median over the means of ⌈8·log(1/δ)⌉ blocks (Lugosi and Mendelson, 2019).

    Args:
        delta: The failure probability; unless it is set, the study's.
    """
    return median_of_means(X, blocks=math.ceil(8 * math.log(1 / delta)))


def catoni(X: Array, *, delta: Delta, sigma: Positive = 1.0) -> Array:
    """Each coordinate's M-estimate with Catoni's widest influence function (Catoni, 2012).

    It solves Σ ψ(α(xᵢ − μ)) = 0, with ψ(t) = sign(t)·log(1 + |t| + t²/2) and α = √(2·log(1/δ)/N)/σ.

    Args:
        delta: The failure probability; unless it is set, the study's.
    """
    from scipy.optimize import brentq  # It is slow to import, and the other estimators do without it.

    X = as_rows(X)
    alpha = math.sqrt(2 * math.log(1 / delta) / len(X)) / sigma

    def influence(location: float, column: Array) -> float:
        t = alpha * (column - location)
        # 1 + |t| + t²/2 is (1 + (1 + |t|)²)/2, in a form that cannot overflow.
        return float(np.sign(t) @ (2 * np.log(np.hypot(1, 1 + np.abs(t))) - math.log(2)))

    ends = zip(X.min(axis=0) - sigma, X.max(axis=0) + sigma, X.T, strict=True)
    return np.array(
        [brentq(influence, low, high, (column,), 1e-12 * sigma, maxiter=5000) for low, high, column in ends]
    )
