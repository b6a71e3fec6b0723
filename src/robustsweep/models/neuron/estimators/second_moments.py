"""Second moments of chosen or weighted rows, a block at a time so that X is never copied whole."""

import numpy as np

from robustsweep.core.annotations import Array, Mask

_BLOCK_ROWS = 2048


def gram(X: Array, factors: Array | Mask | None = None) -> Array:
    """Return Σᵢ factorᵢ² xᵢxᵢᵀ."""
    if factors is None:
        total = X.T @ X
    else:
        total = np.zeros((X.shape[1], X.shape[1]))
        for start in range(0, len(X), _BLOCK_ROWS):
            rows, part = X[start : start + _BLOCK_ROWS], factors[start : start + _BLOCK_ROWS]
            block = rows.take(np.flatnonzero(part), axis=0) if part.dtype == bool else rows * part[:, None]
            total += block.T @ block
    if not np.isfinite(total).all():
        raise FloatingPointError("the fit diverged: the covariates' second moments overflow.")
    return total


def spectrum(X: Array, keep: Mask) -> Array:
    """Return the eigenvalues of the kept rows' second-moment matrix, ascending."""
    return np.linalg.eigvalsh(gram(X, keep)) / np.count_nonzero(keep)


def default_step(lambda_max: float, lipschitz: float) -> float:
    """η = 0.1 / (λ_max ‖σ‖²_lip). Rows of zeros have no gradient, so any step will do for them."""
    return 0.1 / ((lambda_max or 1.0) * lipschitz**2)
