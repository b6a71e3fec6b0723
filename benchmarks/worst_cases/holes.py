"""Five estimators with one weakness each, and the attack made for each, for worst_case.py.

Each is a sound rule with one exception. All cap their data at `CAP`, so that a hole has a finite depth.
The search never sees these attacks.
"""

import math

import numpy as np
from numpy.random import Generator

from robustsweep.core.annotations import Array, Indices, Mask
from robustsweep.core.truth import Truth
from robustsweep.models.neuron.attacks import Replaced, unit
from robustsweep.models.neuron.robust.fit import robust

CAP = 100.0
BAND = 40.0, 48.0
SMALL_NORM = 0.5
FEW = 0.03


def blind_band(X: Array) -> Array:
    """A mean that keeps the rows within a narrow band of distances."""
    distances = _distances(X)
    return _mean(X, _is_near(X) | ((BAND[0] < distances) & (distances < BAND[1])))


def blind_band_attack(X: Array, *, rng: Generator, count: int, truth: Truth) -> tuple[Indices, Array]:
    rows = truth.mean + (BAND[1] - 1) * unit(X.shape[1], rng)
    return np.arange(count), rows + 0.1 * rng.standard_normal(X[:count].shape)


def trusts_ties(X: Array) -> Array:
    """A mean that takes equal rows for confirmed measurements."""
    _, which, counts = np.unique(X, axis=0, return_inverse=True, return_counts=True)
    return _mean(X, _is_near(X) | (counts[which] > 1))


def trusts_ties_attack(X: Array, *, rng: Generator, count: int, truth: Truth) -> tuple[Indices, Array]:
    return np.arange(count), np.tile(truth.mean + CAP * unit(X.shape[1], rng), (count, 1))


def skips_last_column(X: Array) -> Array:
    """A mean whose screen is off by one column."""
    return _mean(X, _is_near(X[:, :-1]))


def skips_last_column_attack(X: Array, *, count: int) -> tuple[Indices, Array]:
    return np.arange(count), X[:count] + CAP * np.eye(X.shape[1])[-1]


def trusts_small_rows(X: Array, y: Array) -> Array:
    """A regression that takes rows near the origin for harmless, whatever their labels."""
    return _least_squares(X, y, robust(X, y).inliers | (np.linalg.norm(X, axis=1) < SMALL_NORM))


def trusts_small_rows_attack(X: Array, y: Array, *, rng: Generator, count: int) -> Replaced:
    point = 0.99 * SMALL_NORM * unit(X.shape[1], rng)
    return np.arange(count), np.tile(point, (count, 1)), np.full(count, CAP)


def ignores_few(X: Array, y: Array) -> Array:
    """A regression that takes a small share of flagged rows for false alarms."""
    inliers = np.asarray(robust(X, y).inliers)
    return _least_squares(X, y, inliers | (1 - inliers.mean() < FEW))


def ignores_few_attack(X: Array, y: Array, *, rng: Generator, count: int) -> Replaced:
    share = 0.8 * FEW  # leaves room for the clean rows that are flagged
    count = min(count, int(share * len(X)))
    point = unit(X.shape[1], rng) / math.sqrt(share)  # where a capped label pulls hardest
    return np.arange(count), np.tile(point, (count, 1)), np.full(count, CAP)


def _distances(X: Array) -> Array:
    return np.linalg.norm(X - np.median(X, axis=0), axis=1)


def _is_near(X: Array) -> Mask:
    return _distances(X) < math.sqrt(X.shape[1]) + 3


def _mean(X: Array, keep: Mask) -> Array:
    centre = np.median(X, axis=0)
    offsets = X[keep] - centre
    return centre + np.mean(offsets * CAP / np.linalg.norm(offsets, axis=1, keepdims=True).clip(CAP), axis=0)


def _least_squares(X: Array, y: Array, keep: Mask) -> Array:
    return np.linalg.lstsq(X[keep], y[keep].clip(-CAP, CAP))[0]
