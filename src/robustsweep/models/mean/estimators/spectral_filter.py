"""The spectral filter of Diakonikolas, Kamath, Kane, Li, Moitra and Stewart (2016, 2017)."""

import math

import numpy as np
from scipy.special import ndtr

from robustsweep import Fit
from robustsweep.models.mean.annotations import Array, Epsilon, Indices, Slack
from robustsweep.models.mean.estimators.filtering import Spectrum, filter_rows
from robustsweep.models.mean.estimators.inputs import assumed_epsilon

# γ and τ of the tail bound, as Anderson and Phillips (2025) set them.
TAIL_FACTOR = 5.0
FAILURE_PROBABILITY = 0.1


def spectral_filter(
    X: Array,
    *,
    sigma: float = 1.0,
    clean_fraction: float = 1.0,
    trace: bool = False,
    epsilon: Epsilon | None = None,
    slack: Slack = 10.0,
) -> Fit:
    """Project on the top eigenvector, cut off a tail that is too heavy for a Gaussian, and repeat.

    Args:
        epsilon: The assumed share of corrupted rows; by default the true one.
        slack: It stops when the top eigenvalue of the n remaining rows is below σ²(1 + √(d/n) + slack/√n)².
    """
    share = assumed_epsilon(epsilon, clean_fraction)

    def outliers(rows: Array, spectrum: Spectrum) -> Indices:
        return heavy_tail(rows @ spectrum.axes[0], share, rows.shape[1])

    return filter_rows(X, outliers, sigma=sigma, slack=slack, trace=trace)


def heavy_tail(projections: Array, epsilon: float, d: int) -> Indices:
    """Return the rows at least T + 2ε from the median, for a T at which their share is above the tail bound

        γ·(Φ(−T) + ε/(T²·log(d·log(d/(ετ))))).

    The method allows any such T. This is the one with the largest excess, and without one no row is named.

    The published code takes the least such T, and its second term is ε/(d·log(10dε)), which is undefined or
    negative for dε ≤ 0.1. The term here has the form of the theorem's.
    """
    T = np.abs(projections - np.median(projections)) - 2 * epsilon
    order = np.argsort(-T)[: np.count_nonzero(T > 0)]
    if not epsilon or not len(order):
        return order[:0]
    T = T[order]
    logarithm = math.log(d * math.log(d / (epsilon * FAILURE_PROBABILITY)))
    bound = TAIL_FACTOR * (ndtr(-T) + epsilon / (T**2 * logarithm))
    excess = np.arange(1, len(T) + 1) / len(projections) - bound
    return order[: excess.argmax() + 1 if excess.max() > 0 else 0]
