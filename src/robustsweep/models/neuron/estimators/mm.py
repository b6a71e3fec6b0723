"""The MM-estimate (Yohai 1987) and its S-estimate (Rousseeuw and Yohai 1984), tuned as R's lmrob is."""

import numpy as np
from numpy.random import Generator

from robustsweep.core.annotations import Array, Count, Positive
from robustsweep.core.fit import Fit
from robustsweep.models.neuron.activations import LINEAR, Activation
from robustsweep.models.neuron.estimators import bisquare
from robustsweep.models.neuron.estimators.bisquare import BREAKDOWN_TUNING, EFFICIENT_TUNING, MEAN_RHO
from robustsweep.models.neuron.estimators.linear_problem import (
    EXACT_SCALE,
    linear_problem,
    require_linear,
    weighted_step,
)
from robustsweep.models.neuron.estimators.scale_search import ScaleMinimum, has_settled, minimise_scale

_OUTLIER_WEIGHT = 0.1


def mm(
    X: Array,
    y: Array,
    *,
    rng: Generator,
    activation: Activation = LINEAR,
    intercept: bool = False,
    sample_weight: Array | None = None,
    trace: bool = False,
    tuning: Positive = EFFICIENT_TUNING,
    starts: Count = 500,
    finalists: Count = 2,
    max_iterations: Count = 500,
) -> Fit:
    """A bisquare M-estimate that starts from an S-estimate and keeps its scale. It is not told ε.

    Rows with a weight below 0.1 are flagged.

    Args:
        tuning: Residuals beyond this many scales get no weight. The default has 95% efficiency.
        starts: The random starts of the search for the S-estimate.
        finalists: How many of them are improved until they converge.
    """
    require_linear("mm", activation)
    problem = linear_problem(X, y, intercept=intercept, sample_weight=sample_weight)
    Z, y = problem.Z, problem.y
    start = s_estimate(Z, y, rng, starts=starts, finalists=finalists)
    path, converged = m_steps(Z, y, start.coefficients, start.scale, tuning, max_iterations)
    weights = bisquare.weight((y - Z @ path[-1]) / (tuning * start.scale))
    fit = Fit(
        path[-1],
        iterations=len(path) - 1,
        converged=converged and start.converged,
        inliers=weights >= _OUTLIER_WEIGHT,
        trace=path if trace else None,
        details={"scale": start.scale},
        covariance=mm_covariance(Z, y, path[-1], start, tuning),
        weights=weights,
    )
    return problem.restore(fit)


def s_estimate(Z: Array, y: Array, rng: Generator, *, starts: int = 500, finalists: int = 2) -> ScaleMinimum:
    """Return the coefficients whose residuals have the least M-scale, as far as the fast-S search finds them.

    Z and y are those of a `linear_problem`: Z has full rank, and y has a spread near 1.
    """

    def criterion(residuals: Array) -> tuple[Array, Array]:
        scale = bisquare.m_scale(residuals, Z.shape[1])
        return scale, bisquare.weight(residuals / (BREAKDOWN_TUNING * scale[..., None]))

    return minimise_scale(Z, y, criterion, rng, starts=starts, steps=1, finalists=finalists)


@np.errstate(over="ignore", invalid="ignore")
def m_steps(
    Z: Array, y: Array, start: Array, scale: float, tuning: float, max_iterations: int
) -> tuple[list[Array], bool]:
    """Lower Σᵢ ρ(rᵢ / (tuning × scale)) by reweighted least squares. The iterates, and if they converged."""
    path, residuals, converged = [start], y - Z @ start, False
    while not converged and len(path) <= max_iterations:
        weights = bisquare.weight(residuals / (tuning * scale))
        path.append(path[-1] + weighted_step(Z, residuals, weights))
        before, residuals = residuals, y - Z @ path[-1]
        converged = scale <= EXACT_SCALE or has_settled(before - residuals, weights, scale)
    return path, converged


@np.errstate(over="ignore", invalid="ignore")
def mm_covariance(Z: Array, y: Array, coefficients: Array, start: ScaleMinimum, tuning: float) -> Array:
    """Avar₁ of Croux, Dhaene and Hoorelbeke (2003): a sandwich that allows for the scale's own error.

    To first order the error is A Σᵢ ψ(uᵢ) zᵢ − a Σᵢ (ρ(vᵢ) − ½), where u and v are the standardised
    residuals of the M-estimate and the S-estimate. So the noise may be uneven or skewed.
    """
    u = np.clip((y - Z @ coefficients) / (tuning * start.scale), -1, 1)
    v = np.clip((y - Z @ start.coefficients) / (BREAKDOWN_TUNING * start.scale), -1, 1)
    curvature, rho = bisquare.psi_derivative(u), bisquare.rho(v)
    hessian = (Z.T * curvature) @ Z
    if not np.isfinite(hessian).all() or np.linalg.cond(hessian) > 1e14:
        return np.full_like(hessian, np.nan)
    if start.scale <= EXACT_SCALE:
        return np.zeros_like(hessian)
    A = tuning * start.scale * np.linalg.inv(hessian)
    a = A @ (Z.T @ (curvature * u)) / (bisquare.psi(v) @ v)
    influences = A @ (Z.T * bisquare.psi(u))
    cross = np.outer(influences @ rho, a)
    return influences @ influences.T - cross - cross.T + np.sum(rho**2 - MEAN_RHO**2) * np.outer(a, a)
