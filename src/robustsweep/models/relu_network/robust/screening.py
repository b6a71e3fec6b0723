"""Removes the rows with a univariate outlier, so that extreme values cannot distort the later steps."""

import numpy as np
from scipy.special import betaln, ndtri

from robustsweep.core.annotations import Array, Mask
from robustsweep.models.relu_network.estimators.rectified import tobit

# The chance that clean data lose a row, for each of the two tests here.
_FALSE_ALARM = 1e-3
_MAX_PASSES = 50
# In interquartile ranges. Even an exponential tail passes it only once in two million entries.
_FENCE = 12
_ROWS_FOR_QUARTILES = 100


def plausible_rows(columns: Array, min_kept: int) -> Mask:
    """Find the rows of a (d, N) array with no negative entry, and none far from the rest of its column.

    If that leaves fewer than `min_kept`, the data are heavy-tailed, and the limits are widened.
    """
    kept_columns = [
        _below_gap(ordered[ordered.searchsorted(0) :], _FALSE_ALARM / len(columns))
        for ordered in np.sort(columns, axis=1)
    ]
    for leniency in (1, 2, 4, 16):
        fenced = [_within_fence(ordered, leniency * _FENCE) for ordered in kept_columns]
        low, high = _limits(fenced, -leniency * ndtri(_FALSE_ALARM / columns.size))
        plausible = ((columns >= low[:, None]) & (columns <= high[:, None])).all(axis=0)
        if np.count_nonzero(plausible) >= min_kept:
            break
    return plausible


def _within_fence(ordered: Array, ranges: float) -> Array:
    """Cut a sorted column off at Tukey's fence for its positive entries.

    Many widely spread outliers leave no gap, and inflate the deviation until none of them stands out.
    """
    positives = ordered[ordered.searchsorted(0, "right") :]
    if len(positives) < _ROWS_FOR_QUARTILES:
        return ordered
    lower, upper = positives[[len(positives) // 4, 3 * len(positives) // 4]]
    return ordered[ordered / ranges <= upper / ranges + (upper - lower)] if lower < upper else ordered


def _limits(kept_columns: list[Array], z_limit: float) -> Array:
    """Each sorted column's least and greatest entry within `z_limit` standard deviations of its fit."""
    kept_columns = list(kept_columns)
    # One extreme entry can mask another, so trim and refit until none is left.
    trimming = [j for j, column in enumerate(kept_columns) if column[-1] > 0]
    for _ in range(_MAX_PASSES):
        if not trimming:
            break
        bias, scale = tobit(*np.transpose([_marginal(kept_columns[j]) for j in trimming]))
        lowest, highest = np.clip([bias - z_limit * scale, bias + z_limit * scale], 0, 1)
        shrunk = []
        for j, low, high in zip(trimming, lowest, highest, strict=True):
            column = kept_columns[j]
            kept_columns[j] = column[
                column.searchsorted(low * column[-1]) : column.searchsorted(high * column[-1], "right")
            ]
            if len(kept_columns[j]) < len(column) and kept_columns[j][-1] > 0:
                shrunk.append(j)
        trimming = shrunk
    return np.transpose([column[[0, -1]] for column in kept_columns])


def _marginal(ordered: Array) -> tuple[float, float, float]:
    """Return the share of positives, mean and variance of a sorted column, in units of its largest entry."""
    values = ordered / ordered[-1]
    mean = values.mean()
    values -= mean
    return 1 - ordered.searchsorted(0, "right") / len(values), mean, values @ values / len(values)


def _below_gap(ordered: Array, level: float) -> Array:
    """Cut a sorted column off at the first significantly large gap in its upper half.

    A cluster, or one entry in a short column, can mask itself by inflating the standard deviation. But
    after k distinct values, an exponential tail leaves a gap of K times their range with probability k·B(k,
    K + 1), and a Gaussian tail more rarely still. The test is stricter when more rows lie past the gap.
    """
    middle = len(ordered) // 2
    ranges = ordered[middle:-1] - ordered[0]
    gaps = np.diff(ordered[middle:])
    for place in np.flatnonzero((gaps > ranges) & (ranges > 0)):
        below = ordered[: middle + place + 1]
        k = np.count_nonzero(np.diff(below))
        ratio = np.exp(min(np.log(gaps[place]) - np.log(ranges[place]), 100))
        if np.log(k) + betaln(k, ratio + 1) < np.log(level / (len(ordered) - len(below)) ** 2):
            return below
    return ordered
