"""The hard thresholding operator of Definition 6, and the trimmed loss that it selects."""

from typing import Annotated, NamedTuple

import numpy as np
from annotated_types import Ge, Lt

from robustsweep.core.annotations import Array, Mask
from robustsweep.core.contamination import budget
from robustsweep.models.neuron.activations import Activation

Epsilon = Annotated[float, Ge(0), Lt(1)]


def rows_to_drop(N: int, epsilon: float | None, clean_fraction: float) -> int:
    """Return ⌊εN⌋ for the assumed ε, which is the true one by default. One row always stays."""
    return min(budget(1 - clean_fraction if epsilon is None else epsilon, N), N - 1)


def keep_smallest(values: Array, k: int) -> Mask:
    """Apply HT(values; k) by selection. Exactly k rows stay, and of tied rows the earlier ones."""
    if k == len(values):
        return np.ones(k, dtype=bool)
    threshold = np.partition(values, k - 1)[k - 1]
    if np.isnan(threshold):
        raise FloatingPointError("the fit diverged: its losses are not numbers.")
    keep = values <= threshold
    if surplus := np.count_nonzero(keep) - k:
        keep[np.flatnonzero(values == threshold)[-surplus:]] = False
    return keep


def row_losses(residual: Array) -> Array:
    """Return each row's squared loss ζᵢ, for one target or several."""
    return residual * residual if residual.ndim == 1 else np.einsum("ik,ik->i", residual, residual)


class Trimmed(NamedTuple):
    keep: Mask  # S
    loss: float  # R(w; S)
    gradient: Array  # ∇R(w; S)


def trimmed_risk(X: Array, y: Array, w: Array, k: int, activation: Activation) -> Trimmed:
    """Return the mean squared loss over the k best rows. The others get residual 0, so X is never copied."""
    z = X @ w
    residual = activation(z) - y
    keep = keep_smallest(row_losses(residual), k)
    np.multiply(residual.T, keep, out=residual.T)
    loss = float(np.vdot(residual, residual)) / k
    if activation != "linear":
        residual *= activation.derivative(z)
    return Trimmed(keep, loss, X.T @ residual * (2 / k))
