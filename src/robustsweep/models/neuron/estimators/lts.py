"""Least trimmed squares (Rousseeuw 1984), followed by least squares on the rows that it accepts."""

import math
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le
from numpy.random import Generator
from scipy.special import chdtr, chdtri

from robustsweep.core.annotations import Array, Count, Mask
from robustsweep.core.errors import UserError
from robustsweep.core.fit import Fit
from robustsweep.core.revisions import revised
from robustsweep.models.neuron.activations import LINEAR, Activation
from robustsweep.models.neuron.estimators.linear_problem import (
    EXACT_SCALE,
    linear_problem,
    require_linear,
    weighted_step,
)
from robustsweep.models.neuron.estimators.scale_search import ScaleMinimum, minimise_scale

_ACCEPTED = 0.975  # the share of normal residuals that count as inliers

# Pison, Van Aelst and Willems (2002) fitted a scale's relative bias on normal samples of n rows by γ / n^β.
# Each entry has the curve for a coverage of 0.5, then for 0.875. The keys say whether the scale is the raw or
# the reweighted one, whether there is an intercept, and how many slopes there are.
_BIAS_BY_ROWS = {
    ("raw", True, 0): [(1.29956, 0.60476), (0.70357, 1.01647)],
    ("raw", True, 1): [(1.87924, 0.65079), (1.75956, 1.03044)],
    ("raw", False, 1): [(0.98199, 0.69763), (0.73336, 1.06242)],
    ("reweighted", True, 0): [(3.03734, 1.51829), (0.51661, 0.88940)],
    ("reweighted", True, 1): [(4.88464, 1.46340), (1.47943, 1.03167)],
    ("reweighted", False, 1): [(1.88322, 1.40362), (0.52611, 0.92633)],
}
# For k > 1 slopes the curve in n passes through the biases γ / k^β at n = 3k² and at n = 5k².
_BIAS_BY_SLOPES = {
    ("raw", True): [[(0.74695, 0.56265), (0.53548, 0.54332)], [(0.45858, 1.12236), (0.26718, 1.10225)]],
    ("raw", False): [[(0.48734, 0.40551), (0.34076, 0.37972)], [(0.25178, 0.88397), (0.14666, 0.86293)]],
    ("reweighted", True): [
        [(0.77337, 2.02014), (0.33757, 2.02037)],
        [(0.47417, 1.39682), (0.27664, 1.42543)],
    ],
    ("reweighted", False): [
        [(0.41757, 1.83959), (0.17575, 1.83138)],
        [(0.26752, 1.17560), (0.16120, 1.21675)],
    ],
}


@revised(1)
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
        reweight: Refit the unflagged rows by least squares, then estimate the scale and flag rows again,
            as R's ltsReg does.
        starts: The random starts of the search.
    """
    require_linear("lts", activation)
    problem = linear_problem(X, y, intercept=intercept, sample_weight=sample_weight)
    Z, y, (N, p) = problem.Z, problem.y, problem.Z.shape
    if 2 * p >= N:
        raise UserError(f"lts needs more than {2 * p} rows for {p} weight(s), but has {N} sample(s).")
    raw = lts_estimate(Z, y, rng, coverage=coverage, starts=starts)
    has_constant = intercept or bool(np.any((X[0] == X).all(axis=0) & (X[0] != 0)))

    def corrected(scale: float, rows: int, stage: str) -> float:
        """Make the deviation of the `rows` smallest residuals unbiased for normal noise."""
        bias = _small_sample_bias(stage, N, p - has_constant, has_constant, coverage)
        return scale / _trimmed_deviation(rows / N) / (1 - bias) if rows < N else scale

    coefficients, residuals = raw.coefficients, y - Z @ raw.coefficients
    scale = corrected(raw.scale, _rows_covered(N, p, coverage), "raw")
    inliers, weights = _accepted(residuals, scale), _trimmed(residuals, p, coverage)[1]
    if reweight:
        coefficients = coefficients + weighted_step(Z, residuals, inliers.astype(float))
        residuals = y - Z @ coefficients
        kept = residuals[inliers]
        scale = corrected(math.sqrt(kept @ kept / (len(kept) - 1)), len(kept), "reweighted")
        inliers = _accepted(residuals, scale)
        weights = inliers.astype(float)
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


def _accepted(residuals: Array, scale: float) -> Mask:
    return np.abs(residuals) <= math.sqrt(chdtri(1, 1 - _ACCEPTED)) * max(scale, EXACT_SCALE)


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


def _small_sample_bias(stage: str, n: int, slopes: int, has_constant: bool, coverage: float) -> float:
    """Return the share by which the raw or reweighted scale is too low on normal samples."""
    if slopes <= 1:
        biases = [gamma / n**beta for gamma, beta in _BIAS_BY_ROWS[stage, has_constant, slopes]]
    else:
        biases = []
        for curves in _BIAS_BY_SLOPES[stage, has_constant]:
            at_three, at_five = (gamma / slopes**beta for gamma, beta in curves)
            exponent = math.log(at_three / at_five) / math.log(5 / 3)
            biases.append(at_three * (3 * slopes**2 / n) ** exponent)
    return float(np.interp(coverage, [0.5, 0.875, 1], [*biases, 0]))
