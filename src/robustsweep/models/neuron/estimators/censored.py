"""Censored normal regression (Tobin 1958) by maximum likelihood. It has no defence against outliers."""

import math

import numpy as np
from scipy.special import erfcx, log_ndtr

from robustsweep.core.annotations import Array, Count, Mask
from robustsweep.core.errors import UserError
from robustsweep.core.fit import Fit
from robustsweep.models.neuron.activations import LINEAR, Activation
from robustsweep.models.neuron.estimators.linear_problem import EXACT_SCALE, linear_problem

_TOLERANCE = 1e-10  # on Newton's decrement: the squared length of a step, in standard errors


@np.errstate(over="ignore", invalid="ignore")
def censored(
    X: Array,
    y: Array,
    *,
    activation: Activation = LINEAR,
    intercept: bool = False,
    sample_weight: Array | None = None,
    censoring: Array | None = None,
    limit: float | None = 0.0,
    upper_limit: float | None = None,
    max_iterations: Count = 100,
) -> Fit:
    """The Tobit model y = max(limit, w·x + normal noise), in which the noise comes before the censoring.

    Args:
        censoring: For limits that differ by row: −1 where y is only an upper bound, 1 a lower bound, else 0.
        limit: A target at or below it says only that w·x + noise was at most this. None for no such limit.
        upper_limit: The same from above.
    """
    if activation not in ("linear", "relu"):
        raise UserError(
            f"censored fits a linear or relu neuron, not a {activation} one. Try the scheme robust."
        )
    low, high = -math.inf if limit is None else limit, math.inf if upper_limit is None else upper_limit
    if not low < high:
        raise UserError(f"limit is {low:g}, but should be below upper_limit, which is {high:g}.")
    below, y = np.count_nonzero(y < low), np.clip(y, low, high)
    problem = linear_problem(X, y, intercept=intercept, sample_weight=sample_weight).orthonormal()
    side = np.select([y == low, y == high], [-1, 1], 0 if censoring is None else censoring)[problem.order]
    seen, above, p = side == 0, side > 0, problem.Z.shape[1]
    _require_identified(problem.Z[seen], problem.y[seen], len(y), low, high)

    # In Olsen's (1978) parameters θ = (w, 1) / σ the log-likelihood is concave, and row · θ = (y − w·x) / σ.
    # With the standardised residuals of least squares in place of y, the problem is well conditioned.
    start = problem.y @ problem.Z
    residuals = problem.y - problem.Z @ start
    deviation = np.hypot.reduce(residuals) / math.sqrt(len(y))
    rows = np.column_stack([-problem.Z, residuals / deviation]) * np.where(above, -1, 1)[:, None]
    theta, information, steps, converged = _maximise(rows, seen, max_iterations)
    scale = deviation / theta[-1]
    jacobian = scale * np.column_stack([np.eye(p), -theta[:-1] / theta[-1]])
    fit = Fit(
        start + scale * theta[:-1],
        iterations=steps,
        converged=converged,
        details={
            "scale": scale,
            "censored_rows": float(np.count_nonzero(~seen)),
            "below_limit": float(below),
        },
        covariance=jacobian @ np.linalg.solve(information, jacobian.T),
    )
    return problem.restore(fit)


def _require_identified(Z: Array, y: Array, rows: int, low: float, high: float) -> None:
    """Require uncensored rows (Z, y) of full rank, so that the likelihood has one maximum."""
    count, p = Z.shape
    if count <= p:
        raise UserError(
            f"there are too few uncensored rows: {count} of {rows:,} sample(s) have a target between "
            f"the limits {low:g} and {high:g}, but {p} weight(s) and the noise need {p + 1}. "
            "Check the option limit."
        )
    solution, _, rank, _ = np.linalg.lstsq(Z, y, rcond=1e-10)
    if rank < p:
        raise UserError(
            "the uncensored rows do not determine every weight, as when all of one group is censored. "
            "Leave out the columns that are constant or collinear in those rows."
        )
    if np.abs(y - Z @ solution).max() <= EXACT_SCALE:
        raise UserError(
            "the uncensored rows lie exactly on a plane, so they have no noise. Try the scheme robust."
        )


def _maximise(rows: Array, seen: Mask, max_iterations: int) -> tuple[Array, Array, int, bool]:
    """Return θ by Newton's method, the observed information there, the step count, and if it converged."""
    count = np.count_nonzero(seen)

    def log_likelihood(theta: Array) -> float:
        z = rows @ theta
        return count * math.log(theta[-1]) - z[seen] @ z[seen] / 2 + log_ndtr(z[~seen]).sum()

    def derivatives(theta: Array) -> tuple[Array, Array]:
        z = rows @ theta
        ratio = math.sqrt(2 / math.pi) / erfcx(-z / math.sqrt(2))  # φ/Φ, which is 0/0 in the lower tail
        gradient = np.where(seen, -z, ratio) @ rows
        information = (rows.T * np.where(seen, 1, ratio * (z + ratio))) @ rows
        gradient[-1] += count / theta[-1]
        information[-1, -1] += count / theta[-1] ** 2
        return gradient, information

    theta = np.append(np.zeros(rows.shape[1] - 1), 1.0)
    gradient, information = derivatives(theta)
    steps, converged = 0, False
    while not converged and steps < max_iterations:
        step = np.linalg.solve(information, gradient)
        converged, before = bool(gradient @ step <= _TOLERANCE), log_likelihood(theta)
        # Halve the step until the likelihood rises, or the step is too small for rounding to show that.
        while theta[-1] + step[-1] <= 0 or (gradient @ step > 1e-6 and log_likelihood(theta + step) < before):
            step /= 2
        theta, steps = theta + step, steps + 1
        gradient, information = derivatives(theta)
    return theta, information, steps, converged
