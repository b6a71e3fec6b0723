"""Fits a network to data, and tests whether any network describes them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from robustsweep.annotations import Array
from robustsweep.errors import UserError
from robustsweep.fit import Fit
from robustsweep.fitting.scheme import Scheme
from robustsweep.model import Cell
from robustsweep.relu_network.estimators.censored import censored
from robustsweep.relu_network.metrics import unpack
from robustsweep.relu_network.model import draw_rows
from robustsweep.relu_network.outputs import output_moments, weights_of

_SIMULATIONS = 99
_LEVEL = 0.01
_LEAST_GAP = 0.02  # below this, a misfit may be certain and still not matter
_MOST_ROWS = 3000
_MOST_COLUMNS = 30


def fit_network(scheme: Scheme, X: Array) -> tuple[Array, Array, Fit]:
    """The covariance, the bias, and all that the scheme said."""
    fit = scheme.fit(X)
    parts = unpack(Cell(p=1.0, N=len(X), d=X.shape[1]), fit.estimate)
    scheme.require_finite(*parts.values())
    return parts["covariance"], parts["bias"], fit


@dataclass(frozen=True)
class ModelCheck:
    """The test's worst finding: a gap between two distribution functions, and how rare it is by chance."""

    p_value: float
    gap: float
    column: int | None  # None if it is how the columns vary together
    rows_tested: int
    columns_tested: int

    @property
    def fits_badly(self) -> bool:
        return self.p_value <= _LEVEL and self.gap >= _LEAST_GAP


def check_model(X: Array) -> ModelCheck:
    """A parametric bootstrap: do these rows stray further from their censored fit than a network's do?

    There is one Kolmogorov–Smirnov gap for each column, and one for the rows' Mahalanobis distances.
    Each is studentised over the data and the simulations, and the largest is the test's statistic.
    """
    rng = np.random.default_rng(0)
    rows, columns = rng.permutation(len(X))[:_MOST_ROWS], np.flatnonzero(np.ptp(X, axis=0) > 0)
    if not columns.size:
        raise UserError("every column is constant.")
    columns = np.sort(rng.permutation(columns)[:_MOST_COLUMNS])
    X = np.maximum(X[np.ix_(rows, columns)], 0)
    covariance, bias = censored(X).estimate
    W = weights_of(covariance)
    simulated = [_gaps(draw_rows(W, bias, len(X), rng), rng) for _ in range(_SIMULATIONS)]
    gaps = np.array([_gaps(X, rng), *simulated])
    scores = (gaps - gaps.mean(axis=0)) / np.maximum(gaps.std(axis=0), 1e-12)
    p_value = np.mean(scores.max(axis=1) >= scores[0].max())
    # Of the findings that no simulation matches, the largest gap says the most.
    beyond_chance = scores[0] > scores[1:].max()
    worst = int(np.argmax(gaps[0] * beyond_chance if beyond_chance.any() else scores[0]))
    column = int(columns[worst]) if worst < len(columns) else None
    return ModelCheck(float(p_value), float(gaps[0, worst]), column, *X.shape)


def _gaps(X: Array, rng: Generator) -> Array:
    gaps = np.zeros(X.shape[1] + 1)
    varies = np.append(np.ptp(X, axis=0) > 0, False)  # a simulated column may be all zeros
    if not varies.any():
        return gaps
    X = X[:, varies[:-1]] / X[:, varies[:-1]].max(axis=0)
    covariance, bias = censored(X).estimate
    N, ordered = len(X), np.sort(X, axis=0)
    # The model's distribution function jumps at 0, so the zeros are compared only as a whole.
    expected = ndtr((ordered - bias) / np.sqrt(np.diag(covariance)))
    rank = np.arange(1, N + 1)[:, None] / N
    zeros = (ordered == 0).mean(axis=0)
    at_positives = np.maximum(rank - expected, expected - rank + 1 / N)
    gaps[varies] = np.where(ordered > 0, at_positives, np.abs(zeros - expected)).max(axis=0)
    if X.shape[1] > 1:
        drawn = draw_rows(weights_of(covariance), bias, 4 * N, rng)
        seen, wanted = (np.sort(distances(rows, covariance, bias)) for rows in (X, drawn))
        points = np.concatenate([seen, wanted])
        shares = [np.searchsorted(sample, points, side="right") / len(sample) for sample in (seen, wanted)]
        gaps[-1] = np.abs(shares[0] - shares[1]).max()
    return gaps


def distances(X: Array, covariance: Array, bias: Array) -> Array:
    """Each row's Mahalanobis distance from the network's outputs. A ridge allows for m < d."""
    mean, spread = output_moments(covariance, bias)
    unit = np.sqrt(np.where(np.diag(spread) > 0, np.diag(spread), 1))
    values, vectors = np.linalg.eigh(spread / np.outer(unit, unit))
    whitened = np.clip((X - mean) / unit, -1e100, 1e100) @ (vectors / np.sqrt(np.maximum(values, 0) + 0.01))
    # Rounded, so that equal rows tie exactly whichever array they are in.
    return np.round(np.linalg.norm(whitened, axis=1), 9)
