"""Whitened coordinates, so that the search for outliers does not depend on the columns' units."""

import numpy as np

from robustsweep.core.annotations import Array, Indices, Mask
from robustsweep.models.relu_network.estimators.rectified import Moments
from robustsweep.models.relu_network.robust.regions import Scores

SUBSAMPLE_ROWS = 2048


class Whitening:
    """The principal axes of the standardised columns, largest first, each scaled to a variance near 1."""

    def __init__(self, columns: Array, moments: Moments) -> None:
        d, N = columns.shape
        self.mean = moments.mean
        self.deviation = np.sqrt(np.diag(moments.covariance))
        # Skip a column with very few positive entries, since each of them would look like an outlier.
        used = _continuous(columns) & (self.deviation > 0) & (moments.active >= min(20 / N, 0.1))
        self.inverse_deviation = used / np.where(used, self.deviation, 1)
        correlation = moments.covariance * np.outer(self.inverse_deviation, self.inverse_deviation)
        variances, axes = np.linalg.eigh(correlation)
        self.axes = axes[:, ::-1]
        # The ridge avoids dividing by zero, and damps directions whose variance is below its sampling error.
        self.spreads = np.sqrt(variances[::-1] + 0.02 + 2 * np.sqrt(d / N))
        self.whitener = (self.axes / self.spreads).T * self.inverse_deviation

    def centred(self, columns: Array) -> Scores:
        """Return the centred columns in single precision, which is accurate enough for the search."""
        centred = np.empty(columns.shape, np.float32)
        return np.subtract(columns, self.mean[:, None], out=centred, casting="same_kind")

    def whiten(self, columns: Array, axes: int | None = None) -> Scores:
        """Return the coordinates along the first `axes` axes."""
        return self.whitener[:axes].astype(np.float32) @ self.centred(columns)

    def point_at(self, whitened: Scores) -> Array:
        """Return the point, in the columns' units, that has these whitened coordinates."""
        return self.mean + self.deviation * (self.axes @ (self.spreads * whitened))


def subsample_by_radius(whitened: Scores, radius: Scores) -> Scores:
    """A systematic sample of the rows sorted by radius, so it covers every cluster in any row order."""
    return whitened.take(np.argsort(radius)[spaced(len(radius), SUBSAMPLE_ROWS)], axis=1)


def starting_rows(subsample: Scores) -> Scores:
    """Pick a few rows, with shape (count, d), as starting directions. Most have a large radius."""
    count = subsample.shape[1]
    return subsample.T[count - 1 - (count * 0.6 ** np.arange(2, 12)).astype(int)]


def unit_length(vectors: Scores) -> Scores:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def _continuous(columns: Array) -> Mask:
    """Find the columns with many distinct values.

    Any other, such as an indicator, looks like a point mass.
    """
    ordered = np.sort(columns[:, :: 1 + columns.shape[1] // 4096], axis=1)
    steps = np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1)
    return (steps > 20) | (3 * steps > np.count_nonzero(ordered, axis=1))


def spaced(length: int, count: int) -> Indices:
    """Return at most `count` indices, evenly spread below `length`."""
    count = min(count, length)
    return ((np.arange(count) + 0.5) * length / count).astype(np.intp)
