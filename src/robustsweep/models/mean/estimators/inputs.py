"""Checks the input of the mean estimators."""

import numpy as np

from robustsweep.models.mean.annotations import Array


def as_rows(X: Array) -> Array:
    X = np.asarray(X, dtype=float)
    if X.ndim != 2 or not X.size:
        raise ValueError(f"X should have shape (N, d), with at least one row and column, not {X.shape}.")
    if not np.isfinite(X).all():
        raise ValueError("X should be finite, but holds NaN or infinity.")
    return X


def assumed_epsilon(epsilon: float | None, clean_fraction: float) -> float:
    """Return the scheme's own option, or else the true share of outliers."""
    share = round(1 - clean_fraction, 12) if epsilon is None else epsilon
    if not 0 <= share < 1:
        raise ValueError(f"epsilon is {share:g}, but should be at least 0 and below 1.")
    return share
