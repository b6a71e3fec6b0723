"""A goodness-of-fit test of the ReLU network model.

It judges the model, not the scheme. The check for a long tail is a rule of thumb, since heavy-tailed errors
look the same as skewed data.
"""

import zlib
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from robustsweep.core.annotations import Array, Mask
from robustsweep.core.errors import UserError
from robustsweep.models.relu_network.data import draw_rows
from robustsweep.models.relu_network.estimators.censored import censored
from robustsweep.models.relu_network.outputs import output_moments, weights_of

_SIMULATIONS = 99
_LEVEL = 0.01
_MIN_GAP = 0.02  # a smaller misfit may be significant, but is too small to matter
_MIN_ROWS = 20
_MAX_ROWS = 3000
_MAX_COLUMNS = 30
_MIN_TAIL_SHARE = 0.05


@dataclass(frozen=True)
class ModelCheck:
    """The test's p-value, and the Kolmogorov–Smirnov distance `gap` where the fit is worst."""

    p_value: float
    gap: float
    column: int | None  # None if the worst misfit is in the dependence between the columns
    rows_tested: int
    columns_tested: int
    long_tail: bool  # the flagged rows look like a heavy tail of the others

    @property
    def strays(self) -> bool:
        """Whether the misfit is both significant and large enough to matter."""
        return self.p_value <= _LEVEL and self.gap >= _MIN_GAP

    @property
    def fits_badly(self) -> bool:
        return self.strays or self.long_tail


def check_model(data: Array, inliers: Mask, *, verdict_only: bool = False) -> ModelCheck:
    """Test the inliers against their censored fit, by a parametric bootstrap.

    There is one Kolmogorov–Smirnov distance for each column, and one for the rows' Mahalanobis distances.
    Each is studentised over the data and the simulations, and the largest is the test's statistic.
    With `verdict_only` it stops once the inliers cannot be found to stray, which leaves the p-value rough.
    """
    X = data[inliers]
    # Seeded by the data, since a fixed seed would give every file the same Monte Carlo error.
    rng = np.random.default_rng(zlib.crc32(X.tobytes()))
    rows, columns = rng.permutation(len(X))[:_MAX_ROWS], np.flatnonzero((X[:1] != X).any(axis=0))
    if len(rows) < _MIN_ROWS or not columns.size:
        raise UserError(f"the test needs {_MIN_ROWS} rows, and a column that varies.")
    columns = np.sort(rng.permutation(columns)[:_MAX_COLUMNS])
    X = np.maximum(X[np.ix_(rows, columns)], 0)
    covariance, bias = censored(X).estimate
    W = weights_of(covariance)
    observed, simulated = _ks_distances(X, rng), []
    for _ in range(_SIMULATIONS):
        simulated.append(_ks_distances(draw_rows(W, bias, len(X), rng), rng))
        if verdict_only and (observed.max() < _MIN_GAP or np.all(np.max(simulated, axis=0) >= observed)):
            break
    gaps = np.array([observed, *simulated])
    scores = (gaps - gaps.mean(axis=0)) / np.maximum(gaps.std(axis=0), 1e-12)
    p_value = np.mean(scores.max(axis=1) >= scores[0].max())
    # Report the largest distance among those that exceed every simulation, or else the most significant.
    beyond_chance = scores[0] > scores[1:].max()
    worst = int(np.argmax(gaps[0] * beyond_chance if beyond_chance.any() else scores[0]))
    column = int(columns[worst]) if worst < len(columns) else None
    long_tail = _is_long_tail(distances(data[:, columns], covariance, bias), inliers)
    return ModelCheck(float(p_value), float(gaps[0, worst]), column, len(X), len(columns), long_tail)


def _is_long_tail(distance: Array, inliers: Mask) -> bool:
    """Return whether the flagged rows look like a heavy tail, and not like a separate group of outliers.

    A robust scheme can trim a heavy tail until the rest fits the model. The flagged rows' distances then
    start near the largest of the inliers', and are skewed to the right.
    """
    if np.count_nonzero(~inliers) < max(10, _MIN_TAIL_SHARE * len(inliers)):
        return False
    edge = np.quantile(distance[inliers], 0.99)
    near, middle, far = np.quantile(distance[~inliers], [0.1, 0.5, 0.95])
    return bool(near < 2 * edge < far and far - middle > 2 * (middle - near))


def _ks_distances(X: Array, rng: Generator) -> Array:
    """Return the Kolmogorov–Smirnov distances from the censored fit: each column's, then the joint law's."""
    gaps = np.zeros(X.shape[1] + 1)
    varies = np.append(np.ptp(X, axis=0) > 0, False)  # a simulated column may be all zeros
    if not varies.any():
        return gaps
    X = X[:, varies[:-1]] / X[:, varies[:-1]].max(axis=0)
    covariance, bias = censored(X).estimate
    gaps[varies] = list(map(_column_ks_distance, X.T, bias, np.sqrt(np.diag(covariance))))
    if X.shape[1] > 1:
        drawn = draw_rows(weights_of(covariance), bias, 4 * len(X), rng)
        observed, expected = (np.sort(distances(rows, covariance, bias)) for rows in (X, drawn))
        points = np.concatenate([observed, expected])
        shares = [
            np.searchsorted(sample, points, side="right") / len(sample) for sample in (observed, expected)
        ]
        gaps[-1] = np.abs(shares[0] - shares[1]).max()
    return gaps


def _column_ks_distance(x: Array, bias: float, sigma: float) -> float:
    """Return the Kolmogorov–Smirnov distance between distinct values, so that rounding is no misfit."""
    values, counts = np.unique(x, return_counts=True)
    between = (values[1:] + values[:-1]) / 2
    return float(np.abs(np.cumsum(counts[:-1]) / len(x) - ndtr((between - bias) / sigma)).max())


def distances(X: Array, covariance: Array, bias: Array) -> Array:
    """Return each row's Mahalanobis distance from the network's outputs. A ridge allows for m < d."""
    mean, spread = output_moments(covariance, bias)
    unit = np.sqrt(np.where(np.diag(spread) > 0, np.diag(spread), 1))
    values, vectors = np.linalg.eigh(spread / np.outer(unit, unit))
    whitened = np.clip((X - mean) / unit, -1e100, 1e100) @ (vectors / np.sqrt(np.maximum(values, 0) + 0.01))
    # Rounded, so that equal rows tie exactly whichever array they are in.
    return np.round(np.linalg.norm(whitened, axis=1), 9)
