"""Weighted Gauss–Newton steps, for several fits at once. Rows of data run along the last axis."""

import numpy as np

from robustsweep.annotations import Array
from robustsweep.neuron.activations import Activation
from robustsweep.neuron.robust_steps.design import blocks

_SHORTENINGS = 12
_ROUGH_ROWS_PER_WEIGHT, _RUNS = 80, 16


def curvature(Z: Array, weights: Array) -> Array:
    """Σᵢ weightᵢ zᵢzᵢᵀ for each row of `weights`, with a ridge so that undetermined directions stay put."""
    total = np.zeros((len(weights), len(Z), len(Z)))
    for rows in blocks(Z.shape[1], len(Z)):
        total += (Z[:, rows] * weights[:, None, rows]) @ Z[:, rows].T
    diagonal = np.einsum("sii->si", total)
    diagonal += 1e-14 * diagonal.sum(axis=1, keepdims=True) + 1e-100
    return total


def rough_curvature(Z: Array, weights: Array) -> Array:
    """`curvature` of one row of weights, from evenly spaced runs of rows. Its eigenvalues are within about 20%."""
    p, N = Z.shape
    run = max(int(_ROUGH_ROWS_PER_WEIGHT * p * N / (weights.sum() + 1)) // _RUNS, 64)
    if 2 * run * _RUNS > N:
        return curvature(Z, weights[None])
    runs = [slice(start, start + run) for start in np.linspace(0, N - run, _RUNS).astype(int)]
    some = np.concatenate([weights[rows] for rows in runs])
    return curvature(np.hstack([Z[:, rows] for rows in runs]), some[None] * (N / len(some)))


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

    Linear fits may share one row of `weights`, each with its own row of `Y`. They may pass the `hessian` of nearly the
    same weights, which is most of a step's cost.
    """
    residuals = Y - activation(index)
    pull = weights * residuals
    if activation == "linear":
        gradient = pull @ Z.T
        move = np.linalg.solve(curvature(Z, weights) if hessian is None else hessian, gradient[..., None])[
            ..., 0
        ]
        shift = move @ Z
        if hessian is not None:
            # The exact minimum along the move, so that an old curvature can never overshoot.
            length = (np.vecdot(gradient, move) / (np.vecdot(weights * shift, shift) + 1e-300))[:, None]
            move, shift = length * move, length * shift
        return W + move, index + shift

    slopes = activation.derivative(index)
    move = np.linalg.solve(curvature(Z, weights * slopes**2), (pull * slopes @ Z.T)[..., None])[..., 0]
    shift, loss = move @ Z, np.vecdot(pull, residuals)
    length = np.ones((len(W), 1))
    worse = np.arange(len(W))
    for _ in range(_SHORTENINGS):
        residuals = Y - activation(index[worse] + length[worse] * shift[worse])
        worse = worse[~(np.vecdot(weights[worse] * residuals, residuals) <= loss[worse])]
        if not len(worse):
            break
        length[worse] /= 3
    length[worse] = 0
    return W + length * move, index + length * shift
