"""Least squares, with no robustness. It is also the inner solver of `full_solve`, `sever` and `term`."""

from dataclasses import replace

import numpy as np

from robustsweep.core.annotations import Array, Count, Mask, Positive
from robustsweep.core.fit import Fit
from robustsweep.models.neuron.activations import LINEAR, Activation
from robustsweep.models.neuron.estimators.second_moments import gram

# Past this condition number, the normal equations keep fewer than about seven digits.
_MAX_CONDITION = 1e9
# Columns of unit length are collinear if a singular value is below this share of the largest.
RANK_TOLERANCE = 1e-12


def least_squares(
    X: Array,
    y: Array,
    *,
    activation: Activation = LINEAR,
    trace: bool = False,
    tolerance: Positive = 1e-5,
    max_iterations: Count = 100,
) -> Fit:
    """Least squares on every row: exact for `linear`, otherwise Gauss–Newton steps from zero."""
    fit = solve(X, y, zero_weights(X, y), activation, None, tolerance, max_iterations)
    refuse_saturated(X, fit.estimate, activation)
    return fit if trace else replace(fit, trace=None)


def zero_weights(X: Array, y: Array) -> Array:
    return np.zeros((X.shape[1], *y.shape[1:]))


def refuse_saturated(X: Array, w: Array, activation: Activation) -> None:
    """Refuse weights that labels beyond a bounded σ's range have sent toward infinity, where σ′ = 0."""
    if activation in ("sigmoid", "tanh"):
        responsive = np.count_nonzero(activation.derivative(X @ w) > 0.01 * activation.lipschitz)
        if responsive <= min(len(w), len(X) / 2):
            raise FloatingPointError(f"the fit diverged: its weights grew until {activation} became a step.")


def settled(before: Array, after: Array, tolerance: float) -> bool:
    """Return whether a step changed the weights by at most `tolerance`, relative to their norm."""
    return bool(np.linalg.norm(after - before) <= tolerance * np.linalg.norm(after))


@np.errstate(over="ignore", invalid="ignore")
def solve(
    X: Array,
    y: Array,
    w: Array,
    activation: Activation,
    factors: Array | Mask | None,
    tolerance: float,
    cap: int,
) -> Fit:
    """Minimise Σᵢ factorᵢ² ‖σ(w·xᵢ) − yᵢ‖² from `w`. A mask as `factors` fits its rows alone."""
    if activation == "linear":
        solution = _solve_linear(X, y if factors is None else (y.T * factors).T, factors)
        return Fit(solution, iterations=1, trace=[w, solution])

    scale = 1.0 if factors is None else factors.astype(float)
    path = [w]
    z = X @ w
    residual = scale * (y - activation(z))
    converged = False
    while not converged and len(path) <= cap:
        slopes = scale * activation.derivative(z)
        move = _solve_linear(X, residual, slopes)
        shift, loss = X @ move, residual @ residual
        if not np.isfinite(loss):
            raise FloatingPointError("the fit diverged: its squared loss overflows.")
        # Halve the step until the loss falls, or the step is too small to matter.
        while True:
            converged = settled(w, w + move, tolerance)
            residual = scale * (y - activation(z + shift))
            if converged or residual @ residual <= loss:
                break
            move, shift = move / 2, shift / 2
        w, z = w + move, z + shift
        path.append(w)
    return Fit(w, iterations=len(path) - 1, converged=converged, trace=path)


def _solve_linear(X: Array, targets: Array, factors: Array | Mask | None) -> Array:
    """The w that minimises Σᵢ ‖factorᵢ w·xᵢ − targetᵢ‖²: by the normal equations where they are accurate.

    Columns get the length 1, so that a column's scale is not mistaken for a lack of rank.
    """
    moments, right = gram(X, factors), X.T @ (targets if factors is None else (targets.T * factors).T)
    units = np.sqrt(np.diag(moments))
    units[units == 0] = 1
    scaled, _, _, values = np.linalg.lstsq(moments / units / units[:, None], (right.T / units).T, rcond=1e-13)
    if values[0] > _MAX_CONDITION * values[-1] and np.isfinite(scaled).all():
        rows = X / units if factors is None else X / units * factors[:, None]
        scaled = np.linalg.lstsq(rows, targets, rcond=RANK_TOLERANCE)[0]
    solution = (scaled.T / units).T
    if not np.isfinite(solution).all():
        raise FloatingPointError("the fit diverged: its normal equations overflow.")
    return solution
