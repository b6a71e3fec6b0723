"""The neuron nearest to given outputs, for a reference fit and for regressors that have no weights."""

import numpy as np

from robustsweep.annotations import Array
from robustsweep.neuron.activations import Activation

_STEPS = 100


def project(X: Array, y: Array, activation: Activation) -> Array:
    """The w that minimises Σ (σ(w·xᵢ) − yᵢ)², by Gauss–Newton steps from 0, halved until they descend."""
    unit = np.abs(X).max(axis=0)
    unit[unit == 0] = 1
    Z = X / unit
    if activation == "linear":
        return (np.linalg.lstsq(Z, y)[0].T / unit).T

    def loss(w: Array) -> float:
        return float(np.sum((activation(Z @ w) - y) ** 2))

    w = np.zeros(len(unit))
    for _ in range(_STEPS):
        z, before = Z @ w, loss(w)
        step = np.linalg.lstsq(Z * activation.derivative(z)[:, None], y - activation(z))[0]
        trials = (w + step / 2**halvings for halvings in range(30))
        w = next((trial for trial in trials if loss(trial) < before), w)
        if loss(w) >= before * (1 - 1e-12):
            break
    return w / unit
