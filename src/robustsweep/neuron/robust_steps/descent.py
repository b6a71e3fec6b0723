"""Weighted Gauss–Newton steps, for several fits at once. Rows of data run along the last axis."""

import numpy as np

from robustsweep.annotations import Array
from robustsweep.neuron.activations import Activation
from robustsweep.neuron.robust_steps.design import blocks

_HALVINGS = 12


def curvature(Z: Array, weights: Array) -> Array:
    """Σᵢ weightᵢ zᵢzᵢᵀ for each row of `weights`, with a ridge so that undetermined directions stay put."""
    total = np.zeros((len(weights), len(Z), len(Z)))
    roots = np.sqrt(weights)[:, None]
    for rows in blocks(Z.shape[1], len(Z)):
        scaled = Z[:, rows] * roots[..., rows]
        total += scaled @ scaled.mT
    diagonal = np.einsum("sii->si", total)
    diagonal += 1e-14 * diagonal.sum(axis=1, keepdims=True) + 1e-100
    return total


def descend(
    Z: Array,
    Y: Array,
    W: Array,
    index: Array,
    weights: Array,
    activation: Activation,
    hessian: Array | None = None,
) -> tuple[Array, Array]:
    """One step on Σᵢ weightᵢ (yᵢ − σ(w·zᵢ))² for each row w of W. Returns the new W and `index` = WZ.

    `Y` and `weights` have one row, or one for each fit. A linear fit may pass the `hessian` of nearly the
    same weights, which is most of a step's cost.
    """
    residuals = Y - activation(index)
    pull = weights * residuals
    if activation == "linear":
        hessian = curvature(Z, weights) if hessian is None else hessian
        W = W + np.linalg.solve(hessian, (pull @ Z.T)[..., None])[..., 0]
        return W, W @ Z

    slopes = activation.derivative(index)
    move = np.linalg.solve(curvature(Z, weights * slopes**2), (pull * slopes @ Z.T)[..., None])[..., 0]
    shift, loss = move @ Z, np.vecdot(pull, residuals)
    length = np.ones((len(W), 1))
    for _ in range(_HALVINGS):
        residuals = Y - activation(index + length * shift)
        worse = ~(np.vecdot(weights * residuals, residuals) <= loss)
        if not worse.any():
            break
        length[worse] /= 3
    length[worse] = 0
    return W + length * move, index + length * shift
