"""Tukey's bisquare, ρ(u) = 1 − (1 − u²)³ for |u| < 1 and 1 beyond, and the M-scale that it defines."""

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.models.neuron.estimators.linear_problem import EXACT_SCALE

# With u = residual / (c × scale) and normal noise:
BREAKDOWN_TUNING = 1.54764  # the c at which E ρ = ½, so the scale is consistent and breaks down at 50%
EFFICIENT_TUNING = 4.685061  # the c at which an M-estimate has 95% efficiency
MEAN_RHO = 0.5


def rho(u: Array) -> Array:
    return 1 - _slack(u) ** 3


def weight(u: Array) -> Array:
    """Return the robustness weight ψ(u) / 6u, which is 1 at 0."""
    return _slack(u) ** 2


def psi(u: Array) -> Array:
    """Return ψ(u), the derivative of ρ."""
    return 6 * np.clip(u, -1, 1) * weight(u)


def psi_derivative(u: Array) -> Array:
    slack = _slack(u)
    return 6 * slack * (5 * slack - 4)


def m_scale(residuals: Array, parameters: int) -> Array:
    """Solve Σᵢ ρ(rᵢ / cs) = (n − parameters) / 2 for s ≥ `EXACT_SCALE`, along the last axis."""
    n = residuals.shape[-1]
    target = MEAN_RHO * (n - parameters)
    # In units of this residual the root has cs > 1, since more than `target` rows are at least as large.
    rank = n - int(target) - 1
    sizes = np.abs(residuals)
    unit = np.partition(sizes, rank, axis=-1)[..., rank]
    exact = unit <= EXACT_SCALE
    squares = (sizes / np.maximum(unit, EXACT_SCALE)[..., None]) ** 2
    # Newton's method in t = 1 / (cs)². The sum is concave in t, so from below it never overshoots.
    t = np.full(np.shape(unit), 0.2)
    for _ in range(100):
        slack = 1 - np.minimum(squares * t[..., None], 1)
        weights = slack * slack
        cubes = np.vecdot(weights, slack)
        slope = 3 * (weights.sum(axis=-1) - cubes)  # t times the sum's derivative
        change = np.where(exact, 0, (target - n + cubes) / np.maximum(slope, 1e-300))
        t = t * np.maximum(1 + change, 0.1)
        if not (np.abs(change) > 1e-5).any():  # the error that remains is about its square
            break
    return np.where(exact, EXACT_SCALE, np.maximum(unit / np.sqrt(t) / BREAKDOWN_TUNING, EXACT_SCALE))


def _slack(u: Array) -> Array:
    return 1 - np.clip(u, -1, 1) ** 2
