"""Exact fits through p random rows, which are drawn so as to have full rank (Koller and Stahel 2017)."""

import numpy as np
from numpy.random import Generator

from robustsweep.core.annotations import Array, Indices

# A row adds to the rank if at least this share of its length lies outside the span of the earlier ones.
_INDEPENDENT = 1e-5


def elemental_fits(Z: Array, y: Array, count: int, rng: Generator) -> Array:
    """Return `count` exact fits, with shape (count, p). Z is (n, p), of rank p."""
    p = Z.shape[1]
    directions = _directions(Z)
    priorities = rng.random((count, len(Z)))
    rows = np.argpartition(-priorities, p - 1, axis=1)[:, :p]
    R = np.linalg.qr(directions[rows].mT, mode="r")
    singular = np.abs(np.diagonal(R, axis1=1, axis2=2)).min(axis=1) < _INDEPENDENT
    if singular.any():
        rows[singular] = _independent_rows(directions, priorities[singular])
    try:
        return np.linalg.solve(Z[rows], y[rows, None])[..., 0].astype(float, copy=False)
    except np.linalg.LinAlgError:  # Z has full rank only just
        return np.matvec(np.linalg.pinv(Z[rows]), y[rows])


def complete_rank(Z: Array, rows: Indices, rng: Generator) -> Indices:
    """Add random rows to `rows` if they miss a direction, such as a rare level of a factor."""
    if np.linalg.svdvals(_directions(Z[rows]))[-1] > _INDEPENDENT:
        return rows
    priorities = rng.random(len(Z))
    priorities[rows] += 1
    return np.union1d(rows, _independent_rows(_directions(Z), priorities[None])[0])


def _directions(Z: Array) -> Array:
    """Scale the rows to length 1. A row of zeros stays as it is."""
    lengths = np.hypot.reduce(Z, axis=1, keepdims=True, initial=0)
    return Z / np.where(lengths > 0, lengths, 1)


def _independent_rows(directions: Array, priorities: Array) -> Indices:
    """For each set of priorities, take the rows in that order and skip those that add nothing to the rank."""
    count, p = len(priorities), directions.shape[1]
    rows, span = np.empty((count, p), dtype=np.intp), np.zeros((count, p, p))
    outside = np.tile(np.vecdot(directions, directions), (count, 1))  # squared distances from the span
    for j in range(p):
        rows[:, j] = np.where(outside > _INDEPENDENT**2, priorities, outside - 1).argmax(axis=1)
        new = directions[rows[:, j]]
        for _ in range(2):  # Gram–Schmidt needs a second pass to be accurate
            new = new - np.vecmat(np.matvec(span, new), span)
        span[:, j] = _directions(new)
        outside -= (span[:, j] @ directions.T) ** 2
    return rows
