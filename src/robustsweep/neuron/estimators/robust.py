"""A robust fit of one neuron that is not told the share of outliers."""

import numpy as np

from robustsweep.annotations import Array
from robustsweep.errors import UserError
from robustsweep.fit import Fit
from robustsweep.neuron.activations import LINEAR, Activation


def robust(X: Array, y: Array, *, activation: Activation = LINEAR, intercept: bool = False) -> Fit:
    """Trimmed fits from several starts, then least squares on the rows that the best one trusts."""
    if not (np.isfinite(X).all() and np.isfinite(y).all()):
        raise UserError("the data hold NaN or infinity. Remove or fill those rows.")
    N, d = X.shape
    Y = y.reshape(N, -1)
    Z = np.column_stack([X, np.ones(N)]) if intercept else X
    unit = np.abs(Z).max(axis=0)
    unit[unit == 0] = 1
    Z = Z / unit
    half = min(N, (N + Z.shape[1] + 1) // 2)

    def step(W: Array, rows: Array) -> tuple[Array, Array]:
        z = Z[rows] @ W
        J = Z[rows] * activation.derivative(z[:, :1])
        W = W + np.linalg.lstsq(J, Y[rows] - activation(z), rcond=1e-10)[0]
        return W, np.linalg.norm(Y - activation(Z @ W), axis=1)

    fits = []
    for score in (np.linalg.norm(Z, axis=1), np.linalg.norm(Y - np.median(Y, axis=0), axis=1)):
        W = np.zeros((Z.shape[1], Y.shape[1]))
        for _ in range(10):
            W, score = step(W, np.argsort(score)[:half])
        fits.append((np.sort(score)[half - 1], W, score))
    scale, W, score = min(fits, key=lambda fit: fit[0])
    scale /= 0.6745
    for _ in range(5):
        inliers = score <= 3 * scale + 1e-12
        W, score = step(W, inliers)
        scale = float(np.sqrt(np.mean(score[inliers] ** 2)))
    W = W / unit[:, None]
    details = {"scale": scale} | ({"intercept": float(W[d, 0])} if intercept else {})
    return Fit(W[:d].reshape(d, *y.shape[1:]), inliers=inliers, details=details)
