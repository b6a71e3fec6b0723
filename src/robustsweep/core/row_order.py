"""Detects rows that depend on their neighbours, which a shuffle would destroy."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from robustsweep.core.annotations import Array

ROWS_TESTED = 5000  # in all; enough to find an autocorrelation of 0.1
_CLEAR = 6.0  # standard errors; independent rows pass that about once in a billion tests
_MOST_COLUMNS = 50
_LONGEST_LAG = 60  # which covers the weeks of a year


def dependent_array(samples: Sequence[Mapping[str, Array]]) -> str | None:
    """Return the name of an array whose rows are clearly serially dependent in these samples, or None.

    The test is the autocorrelations of each column's ranks, and of the ranks of its distances from the
    median, which finds clusters of volatility. Ranks keep its level under any law.
    """
    for name in samples[0]:
        columns = [
            np.reshape(sample[name], (len(sample[name]), -1))[:ROWS_TESTED, :_MOST_COLUMNS]
            for sample in samples
        ]
        values = np.stack(columns).astype(float)
        count, N, _ = values.shape
        if N < 4 or not values.size:
            continue
        for series in (values, np.abs(values - np.median(values, axis=1, keepdims=True))):
            if (np.abs(_autocorrelations(series)) > _CLEAR / math.sqrt(count * N)).any():
                return name
    return None


def _autocorrelations(values: Array) -> Array:
    """Return each column's mean rank autocorrelation at each lag, given shape (samples, rows, columns)."""
    # Ties are broken at random, so that the ranks of independent rows are a uniform permutation.
    ties = np.random.default_rng(0).random(values.shape)
    N = values.shape[1]
    ranks = np.lexsort([ties, values], axis=1).argsort(axis=1) - (N - 1) / 2
    lags = range(1, min(N // 4, _LONGEST_LAG) + 1)
    products = np.array([(ranks[:, lag:] * ranks[:, :-lag]).sum(axis=1) for lag in lags])
    means_if_independent = np.array([[(lag - N) / (N * (N - 1))] for lag in lags])
    return (products / (ranks**2).sum(axis=1)).mean(axis=1) - means_if_independent
