"""Quantiles and intervals over seeds, where a failed trial is an infinite value.

The exact intervals equal those of `scipy.stats`, which takes a second to import and milliseconds a cell.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, betaincinv

from robustsweep.core.annotations import Array, Indices, Mask

ALPHA = 0.05  # intervals cover 95%
RESAMPLES = 1000
_WEIGHTED_SEEDS = 4096  # Seeds this far apart share their weights, as in a cluster bootstrap.


def seeds_needed(delta: float) -> int:
    """Return the number of seeds that is enough to expect two on each side of the (1 − δ) quantile."""
    return math.ceil(round(2 / min(delta, 1 - delta), 6))


def seeds_for_upper_limit(delta: float) -> int:
    """Return the fewest seeds whose largest value bounds the (1 − δ) quantile with 97.5% confidence."""
    return math.ceil(math.log(ALPHA / 2) / math.log(1 - delta))


def over_run_trials(function: Callable[..., Array], was_run: Mask, *values: Array) -> Array:
    """Apply a `function` from (rows, seeds) to (rows, k) to the trials that were run, along the last axis.

    A row without any gives NaN.

    >>> was_run = np.array([[True, False, True], [False, False, False]])
    >>> over_run_trials(lambda rows: rows.sum(axis=1, keepdims=True), was_run, np.ones((2, 3))).tolist()
    [[2.0], [nan]]
    """
    counts = was_run.sum(axis=-1)
    found = np.full((*counts.shape, function(*(np.ones((1, 1)) for _ in values)).shape[-1]), np.nan)
    for count in np.unique(counts[counts > 0]):
        rows = counts == count
        kept = (each[rows] if count == each.shape[-1] else each[rows][was_run[rows]] for each in values)
        found[rows] = function(*(each.reshape(-1, count) for each in kept))
    return found


def bootstrap_numbers(seeds: Array) -> Indices:
    """Number any seeds for the bootstrap, so that no regular spacing of them makes many share a weight."""
    distinct, ranks = np.unique(seeds, return_inverse=True)
    if len(distinct) <= _WEIGHTED_SEEDS:
        return ranks
    return np.random.default_rng(0).permutation(len(distinct))[ranks]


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
def _weights() -> NDArray[np.float32]:
    """Return the weights of Rubin's Bayesian bootstrap, with shape (seeds, resamples).

    A weight belongs to a seed's number. So cells stay paired on the seeds that they share, however many
    others each has.
    """
    return np.random.default_rng(0).standard_exponential((_WEIGHTED_SEEDS, RESAMPLES), dtype=np.float32)


@cache
def _double_weights() -> Array:
    return _weights().astype(float)


def _rows(count: int, seeds: Indices | None) -> Indices:
    return (np.arange(count) if seeds is None else seeds) % _WEIGHTED_SEEDS


def _weighted_sum(rows: Indices, values: Array | None = None) -> Array:
    """Return each resample's weighted sum of the values, or its total weight."""
    if len(rows) > _WEIGHTED_SEEDS / 8:  # Copying the weights of so many would take longer than the sum.
        return np.bincount(rows, values, _WEIGHTED_SEEDS).astype(float) @ _double_weights()
    used, place = np.unique(rows, return_inverse=True)
    return np.bincount(place, values).astype(float) @ _weights()[used].astype(float)


def resampled_quantiles(values: Array, levels: Sequence[float], seeds: Indices | None = None) -> Array:
    """Return these quantiles of each bootstrap resample, with shape (levels, resamples)."""
    order, count = np.argsort(values), len(values)
    rows = _rows(count, seeds)[order]
    # A resample's quantile lies within six standard deviations of the sample's own rank.
    reach = max(6 * math.sqrt(count * level * (1 - level)) for level in levels) + 6
    start, stop = max(int(count * min(levels) - reach), 0), int(count * max(levels) + reach)
    below, total = _weighted_sum(rows[:start]), _weighted_sum(rows)
    cumulative = np.cumsum(_weights()[rows[start:stop]], axis=0)[:-1]
    places = [(cumulative < (level * total - below).astype(np.float32)).sum(axis=0) for level in levels]
    return values[order[start + np.array(places)]]


def resampled_mean(values: Array, seeds: Indices | None = None) -> Array:
    """Return the mean of each bootstrap resample."""
    if not np.isfinite(values).all():
        return np.full(RESAMPLES, values.mean())
    rows = _rows(len(values), seeds)
    return _weighted_sum(rows, values) / _weighted_sum(rows)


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


def largest_quantile_interval(samples: Sequence[Array], delta: float) -> tuple[float, float]:
    """Return the exact interval for the largest (1 − δ) quantile of some sizes, or NaN with too few seeds."""
    if any(len(sizes) < seeds_needed(delta) or np.isnan(sizes).any() for sizes in samples):
        return math.nan, math.nan
    low = max(float(quantile_interval(sizes, 1 - delta, ALPHA / len(samples))[0]) for sizes in samples)
    return max(low, 0.0), max(float(quantile_interval(sizes, 1 - delta)[1]) for sizes in samples)


def median_interval(values: Array, alpha: float = ALPHA) -> tuple[Array, Array]:
    """Return the sign test's interval for the median along the last axis, or NaN with too few values."""
    return quantile_interval(values, 0.5, alpha, open_end=math.nan)


def share_interval(count: int, total: int, alpha: float = ALPHA) -> tuple[float, float]:
    """Return Clopper and Pearson's exact interval for a probability."""
    low = betaincinv(count, total - count + 1, alpha / 2) if count else 0.0
    high = betaincinv(count + 1, total - count, 1 - alpha / 2) if count < total else 1.0
    return float(low), float(high)


def is_binary(values: Array) -> bool:
    """Return whether all finite values are 0 or 1, so that their mean is a share."""
    return bool(((values == 0) | (values == 1) | ~np.isfinite(values)).all())


def share_band(values: Array) -> tuple[Array, Array]:
    """Return the exact interval for the share of ones among the finite values, along the last axis."""
    counts, totals = (values == 1).sum(axis=-1), np.isfinite(values).sum(axis=-1)
    low, high = np.vectorize(share_interval, otypes=[float, float])(counts, totals)
    return np.where(totals > 0, low, np.nan), np.where(totals > 0, high, np.nan)


def mean_and_error(values: Array) -> tuple[Array, Array]:
    """Return the mean of the finite values along the last axis, and its Monte Carlo standard error."""
    finite = np.isfinite(values)
    count = finite.sum(axis=-1)
    with np.errstate(all="ignore"):
        mean = np.sum(values, axis=-1, where=finite) / count
        squares = np.sum((values - mean[..., None]) ** 2, axis=-1, where=finite)
        return mean, np.where(count > 1, np.sqrt(squares / (count * (count - 1))), np.nan)


def rmse_and_error(values: Array) -> tuple[Array, Array]:
    """Return the root mean square of the finite values, and its standard error by the delta method."""
    with np.errstate(all="ignore"):
        unit = np.max(np.abs(values), axis=-1, where=np.isfinite(values), initial=np.finfo(float).tiny)
        square, error = mean_and_error((values / unit[..., None]) ** 2)
        return unit * np.sqrt(square), unit * np.where(error == 0, 0, error / (2 * np.sqrt(square)))


def variance_and_error(values: Array) -> tuple[Array, Array]:
    """Return the unbiased variance of the finite values, and its Monte Carlo standard error."""
    deviation, error = deviation_and_error(values)
    return deviation**2, 2 * deviation * error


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
