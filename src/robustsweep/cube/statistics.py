"""Quantiles and intervals over seeds, where a failed trial is an infinite value.

The exact intervals equal those of `scipy.stats`, which takes a second to import and milliseconds a cell.
"""

import math
import warnings
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, betaincinv, ndtri, stdtrit

from robustsweep.core.annotations import Array

ALPHA = 0.05  # intervals cover 95%
RESAMPLES = 1000
LARGEST_RESAMPLE = 5000


def seeds_needed(delta: float) -> int:
    """Return the number of seeds that is enough to expect two on each side of the (1 − δ) quantile."""
    return math.ceil(round(2 / min(delta, 1 - delta), 6))


def seeds_for_upper_limit(delta: float) -> int:
    """Return the fewest seeds whose largest value bounds the (1 − δ) quantile with 97.5% confidence."""
    return math.ceil(math.log(ALPHA / 2) / math.log(1 - delta))


def widening(tests: int, seeds: int, delta: float) -> float:
    """Return the factor that widens a bootstrap interval to a one-sided family-wise error rate of α.

    A quantile rests on the few seeds beyond it, so Bonferroni's level is taken from Student's t.
    """
    freedom = 2 * seeds * min(delta, 1 - delta)
    return max(1.0, float(stdtrit(freedom, 1 - ALPHA / tests) / ndtri(1 - ALPHA / 2)))


def _neighbours(size: int, level: float) -> tuple[int, int, float]:
    position = round(level * (size - 1), 9)
    return math.floor(position), math.ceil(position), position % 1


def _between(below: Array, above: Array, weight: float) -> Array:
    with np.errstate(invalid="ignore"):
        return (1 - weight) * below + weight * above if weight else below


def quantile(values: Array, level: float) -> Array:
    """Return NumPy's default quantile along the last axis, but infinite where that gives NaN."""
    below, above, weight = _neighbours(values.shape[-1], level)
    ordered = np.sort(values)
    return _between(ordered[..., below], ordered[..., above], weight)


def quantile_of_finite(values: Array, level: float) -> Array:
    """Return the quantile of the finite values along the last axis, or NaN if there are none."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanquantile(np.where(np.isfinite(values), values, np.nan), level, axis=-1)


@cache
def _draws(seeds: int) -> NDArray[np.int16]:
    """Return how often each resample draws each seed, with shape (seeds, resamples)."""
    counts = np.random.default_rng(0).multinomial(seeds, np.full(seeds, 1 / seeds), RESAMPLES)
    return np.ascontiguousarray(counts.T, dtype=np.int16)


def resampled_quantile(values: Array, level: float) -> Array:
    """Return the quantile of each bootstrap resample. All cells draw the same seeds, and so stay paired."""
    seeds = len(values)
    if seeds > LARGEST_RESAMPLE:  # the spread of the first m seeds' quantile, shrunk by √(m/n)
        first = values[:LARGEST_RESAMPLE]
        resampled, whole = resampled_quantile(first, level), quantile(values, level)
        with np.errstate(invalid="ignore"):
            deviation = (resampled - quantile(first, level)) * math.sqrt(LARGEST_RESAMPLE / seeds)
            return np.where(np.isfinite(deviation), whole + deviation, np.maximum(resampled, whole))
    below, above, weight = _neighbours(seeds, level)
    largest_first = np.argsort(values)[::-1]
    # A resample's kth largest value is where its draws, counted from the top, reach k. That is many
    # times faster than sorting it, and seldom needs more than the upper tail.
    depth = seeds - below
    for tail in (depth + 5 * math.isqrt(depth) + 5, seeds):
        drawn = np.cumsum(_draws(seeds)[largest_first[:tail]], axis=0, dtype=np.int16)
        if drawn[-1].min() >= depth:
            break
    places = ((drawn < seeds - rank).sum(axis=0, dtype=np.int16) for rank in (below, above))
    lower, upper = (values[largest_first[place]] for place in places)
    return _between(lower, upper, weight)


def resampled_mean(values: Array) -> Array:
    """Return the mean of each bootstrap resample. With many seeds, the first ones' spread is scaled down."""
    if not np.isfinite(values).all():
        return np.full(RESAMPLES, values.mean())
    first = values[:LARGEST_RESAMPLE]
    deviations = (first - first.mean()) @ _draws(len(first)) / len(first)
    scale = values.std() / (first.std() or 1) * math.sqrt(len(first) / len(values))
    return values.mean() + deviations * scale


def interval(resampled: Array, alpha: float = ALPHA) -> tuple[float, float]:
    """Return the percentile interval, or NaN if a resample is undefined."""
    ordered = np.sort(resampled)
    if np.isnan(ordered[-1]):
        return math.nan, math.nan
    outside = int(alpha / 2 * len(ordered))
    return float(ordered[outside]), float(ordered[-1 - outside])


@cache
def _interval_ranks(size: int, level: float, alpha: float) -> list[int]:
    """Return the ranks, from 1, of the values that bound a quantile. Ranks 0 and size + 1 are open ends."""
    at_most = bdtr(np.arange(size + 1), size, level)  # the chance that at most k values lie below it
    return [int(np.sum(at_most <= alpha / 2)), int(np.sum(at_most < 1 - alpha / 2)) + 1]


def quantile_interval(
    values: Array, level: float, alpha: float = ALPHA, *, open_end: float = math.inf
) -> tuple[Array, Array]:
    """Return the exact interval for a quantile along the last axis. An end that needs more values is open."""
    edge = np.full((*values.shape[:-1], 1), open_end)
    ordered = np.concatenate([-edge, np.sort(values), edge], axis=-1)
    low, high = _interval_ranks(values.shape[-1], level, alpha)
    return ordered[..., low], ordered[..., high]


def median_interval(values: Array, alpha: float = ALPHA) -> tuple[Array, Array]:
    """Return the sign test's interval for the median along the last axis, or NaN with too few values."""
    return quantile_interval(values, 0.5, alpha, open_end=math.nan)


def share_interval(count: int, total: int, alpha: float = ALPHA) -> tuple[float, float]:
    """Return Clopper and Pearson's exact interval for a probability."""
    low = betaincinv(count, total - count + 1, alpha / 2) if count else 0.0
    high = betaincinv(count + 1, total - count, 1 - alpha / 2) if count < total else 1.0
    return float(low), float(high)


def mean_and_error(values: Array) -> tuple[Array, Array]:
    """Return the mean of the finite values along the last axis, and its Monte Carlo standard error."""
    finite = np.isfinite(values)
    count = finite.sum(axis=-1)
    with np.errstate(all="ignore"):
        mean = np.sum(values, axis=-1, where=finite) / count
        squares = np.sum((values - mean[..., None]) ** 2, axis=-1, where=finite)
        return mean, np.where(count > 1, np.sqrt(squares / (count * (count - 1))), np.nan)


def deviation_and_error(values: Array) -> tuple[Array, Array]:
    """Return the standard deviation s of the finite values, and its Monte Carlo standard error.

    The error is √Var(s²) / 2s, with Var(s²) = (m₄ − s⁴(n − 3)/(n − 1))/n, so it does not assume a normal law.
    """
    finite = np.isfinite(values)
    count = finite.sum(axis=-1)
    with np.errstate(all="ignore"):
        squares = (values - mean_and_error(values)[0][..., None]) ** 2
        variance = np.where(count > 1, np.sum(squares, axis=-1, where=finite) / (count - 1), np.nan)
        fourth = np.sum(squares**2, axis=-1, where=finite) / count
        spread = np.maximum(fourth - variance**2 * (count - 3) / (count - 1), 0) / count
        return np.sqrt(variance), np.where(variance == 0, 0, np.sqrt(spread / variance) / 2)
