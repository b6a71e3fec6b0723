"""Least trimmed squares (Rousseeuw 1984), followed by least squares on the rows that it accepts."""

import math
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le
from numpy.random import Generator
from scipy.special import chdtr, chdtri

from robustsweep.core.annotations import Array, Count
from robustsweep.core.errors import UserError
from robustsweep.core.fit import Fit
from robustsweep.models.neuron.activations import LINEAR, Activation
from robustsweep.models.neuron.estimators.linear_problem import (
    EXACT_SCALE,
    linear_problem,
    require_linear,
    weighted_step,
)
from robustsweep.models.neuron.estimators.scale_search import ScaleMinimum, minimise_scale

_ACCEPTED = 0.975  # the share of normal residuals that count as inliers

# Pison, Van Aelst and Willems (2002) fitted the scale's relative bias on normal samples of n rows by γ / n^β.
# Each entry has the curve for a coverage of 0.5, then for 0.875. Keys: is there an intercept; the slopes.
_BIAS_BY_ROWS = {
    (True, 0): [(1.29956, 0.60476), (0.70357, 1.01647)],
    (True, 1): [(1.87924, 0.65079), (1.75956, 1.03044)],
    (False, 1): [(0.98199, 0.69763), (0.73336, 1.06242)],
}
# For k > 1 slopes the curve in n passes through the biases γ / k^β at n = 3k² and at n = 5k².
_BIAS_BY_SLOPES = {
    True: [[(0.74695, 0.56265), (0.53548, 0.54332)], [(0.45858, 1.12236), (0.26718, 1.10225)]],
    False: [[(0.48734, 0.40551), (0.34076, 0.37972)], [(0.25178, 0.88397), (0.14666, 0.86293)]],
}


@np.errstate(over="ignore", invalid="ignore")
def lts(
    X: Array,
    y: Array,
    *,
    rng: Generator,
    activation: Activation = LINEAR,
    intercept: bool = False,
    sample_weight: Array | None = None,
    coverage: Annotated[float, Ge(0.5), Le(1)] = 0.5,
    reweight: bool = True,
    starts: Count = 500,
) -> Fit:
    """Minimise the sum of the h smallest squared residuals, and flag rows beyond 2.24 scales. Not told ε.

    Args:
        coverage: About h / N. At 0.5, h = ⌊(N + p + 1) / 2⌋, which has the highest breakdown point.
        reweight: Return least squares on the unflagged rows, as R's ltsReg does, not the minimum itself.
        starts: The random starts of the search.
    """
    require_linear("lts", activation)
    problem = linear_problem(X, y, intercept=intercept, sample_weight=sample_weight)
    Z, y, (N, p) = problem.Z, problem.y, problem.Z.shape
    if 2 * p >= N:
        raise UserError(f"lts needs more than {2 * p} rows for {p} weight(s), but has {N} sample(s).")
    raw = lts_estimate(Z, y, rng, coverage=coverage, starts=starts)
    has_constant = intercept or bool(np.any((X[0] == X).all(axis=0) & (X[0] != 0)))
    scale = raw.scale / _trimmed_deviation(_rows_covered(N, p, coverage) / N)
    scale /= 1 - _small_sample_bias(N, p - has_constant, has_constant, coverage)
    coefficients, residuals = raw.coefficients, y - Z @ raw.coefficients
    inliers = np.abs(residuals) <= math.sqrt(chdtri(1, 1 - _ACCEPTED)) * max(scale, EXACT_SCALE)
    weights = inliers.astype(float) if reweight else _trimmed(residuals, p, coverage)[1]
    if reweight:
        coefficients = coefficients + weighted_step(Z, residuals, weights)
        kept = (y - Z @ coefficients)[inliers]
        scale = math.sqrt(kept @ kept / max(len(kept) - p, 1)) / _trimmed_deviation(_ACCEPTED)
    fit = Fit(
        coefficients, converged=raw.converged, inliers=inliers, details={"scale": scale}, weights=weights
    )
    return problem.restore(fit)


def lts_estimate(
    Z: Array, y: Array, rng: Generator, *, coverage: float = 0.5, starts: int = 500
) -> ScaleMinimum:
    """FAST-LTS on the Z and y of a `linear_problem`. Its scale is the root mean of the h smallest squares."""
    p = Z.shape[1]
    return minimise_scale(Z, y, lambda r: _trimmed(r, p, coverage), rng, starts=starts, steps=2, finalists=10)


def _rows_covered(n: int, p: int, coverage: float) -> int:
    half = (n + p + 1) // 2
    return half + int((n - half) * (2 * coverage - 1) + 1e-9)


def _trimmed(residuals: Array, p: int, coverage: float) -> tuple[Array, Array]:
    """Return the root mean of the h smallest squares, and the weight 1 for their rows."""
    h = _rows_covered(residuals.shape[-1], p, coverage)
    rows = np.argpartition(np.abs(residuals), h - 1, axis=-1)[..., :h]
    smallest, weights = np.take_along_axis(residuals, rows, axis=-1), np.zeros_like(residuals)
    np.put_along_axis(weights, rows, 1, axis=-1)
    return np.sqrt(np.vecdot(smallest, smallest) / h), weights


def _trimmed_deviation(share: float) -> float:
    """Return the deviation of the central `share` of a standard normal law."""
    return math.sqrt(chdtr(3, chdtri(1, 1 - share)) / share)


def _small_sample_bias(n: int, slopes: int, has_constant: bool, coverage: float) -> float:
    """Return the share by which the trimmed scale is too low on normal samples."""
    if slopes <= 1:
        biases = [gamma / n**beta for gamma, beta in _BIAS_BY_ROWS[has_constant, slopes]]
    else:
        biases = []
        for curves in _BIAS_BY_SLOPES[has_constant]:
            at_three, at_five = (gamma / slopes**beta for gamma, beta in curves)
            exponent = math.log(at_three / at_five) / math.log(5 / 3)
            biases.append(at_three * (3 * slopes**2 / n) ** exponent)
    return float(np.interp(coverage, [0.5, 0.875, 1], [*biases, 0]))
