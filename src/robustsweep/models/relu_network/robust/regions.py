"""Candidate regions (half-spaces, balls and their complements), and tests for an excess of rows in one.

Each shape gives every row of a (d, N) array a score. Scores are binned into `LEVELS` levels, so that one
histogram tests every threshold at once. A region is all that lies at or above one level, its "cut".
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import xlogy

from robustsweep.core.annotations import Array

Scores = NDArray[np.floating]
Levels = NDArray[np.uint8]

LEVELS = 256
LEVELS_PER_UNIT = 16


def levels_of(scores: Scores) -> Levels:
    """Bin the scores: `LEVELS_PER_UNIT` bins a unit near 0, and ever wider ones farther out."""
    squeezed = np.abs(scores)
    squeezed += LEVELS / 2 / LEVELS_PER_UNIT
    np.divide(scores, squeezed, out=squeezed)
    squeezed *= LEVELS / 2 - 1e-3
    squeezed += LEVELS / 2
    return squeezed.astype(np.uint8)


@dataclass(frozen=True)
class HalfSpace:
    normal: Array
    origin: Array

    def levels(self, columns: Array) -> Levels:
        return levels_of(self.normal @ columns - self.normal @ self.origin)


@dataclass(frozen=True)
class Ball:
    """The outside of a ball if `side` is 1, or its inside if `side` is −1."""

    # Keeps a point mass at the centre from falling on the boundary between two levels.
    OFFSET: ClassVar[float] = 1e-3

    whitener: Array
    centre: Array
    side: int

    def levels(self, columns: Array) -> Levels:
        whitened = self.whitener @ columns
        whitened -= (self.whitener @ self.centre)[:, None]
        return levels_of(self.side * (radii(whitened) + self.OFFSET))


Shape = HalfSpace | Ball


@dataclass(frozen=True)
class Candidate:
    """A candidate region. `margin` is as in `evidence`, and `in_tail` marks a tail of the distribution."""

    shape: Shape
    cut: int
    margin: int = 1
    evidence: float = np.inf
    in_tail: bool = False


def radii(whitened: Scores) -> Scores:
    """Return each row's root mean square."""
    return np.sqrt(np.einsum("ij,ij->j", whitened, whitened) / len(whitened))


def tail_counts(levels: Levels) -> Array:
    """Count the rows (the last axis) that lie at or above each level."""
    scores = len(levels) if levels.ndim > 1 else 1
    bins = levels + LEVELS * np.arange(scores)[:, None] if scores > 1 else levels
    counts = np.bincount(bins.ravel(), minlength=LEVELS * scores).reshape(*levels.shape[:-1], LEVELS)
    return np.cumsum(counts[..., ::-1], axis=-1)[..., ::-1].astype(np.float64)


def evidence(observed: Array, simulated: Array, weight: float, margin: ArrayLike, min_ratio: float) -> Array:
    """Return, at each cut, the log-likelihood ratio for an excess of real over simulated rows.

    Both arguments are tail counts, and a simulated row counts as `weight` real ones. The simulated region
    is `margin` levels wider, so that rounded data or a slightly wrong fit is not taken for an excess. The
    result is 0 unless the real count is above `min_ratio` times the expected one.
    """
    wider = _lowered(simulated, margin)
    excess = observed > min_ratio * weight * wider
    real, model = observed[excess], wider[excess]
    expected = (real + model) / (1 + weight)
    ratio = np.zeros(observed.shape)
    ratio[excess] = xlogy(real, real / (weight * expected)) + xlogy(model, model / expected)
    return ratio


def evidence_of_masking(observed: Array, simulated: Array) -> Array:
    """Return, at each cut, the log-likelihood ratio for a real tail that decays slower than the simulated.

    Outliers can widen a fit until it predicts as many far rows as there are. It then predicts too many rows
    just short of them. This is the G-test of a 2 × 2 table: real or simulated, against beyond the cut or
    within one unit below it.
    """
    wider = _lowered(simulated, 1)
    real_near = _lowered(observed, LEVELS_PER_UNIT) - observed
    model_near = _lowered(simulated, LEVELS_PER_UNIT) - wider
    slower = observed * model_near > 1.3 * wider * real_near
    table = np.array([[observed[slower], real_near[slower]], [wider[slower], model_near[slower]]])
    expected = table.sum(axis=0) * table.sum(axis=1, keepdims=True) / table.sum(axis=(0, 1))
    ratio = np.zeros(observed.shape)
    ratio[slower] = xlogy(table, table / expected).sum(axis=(0, 1))
    return ratio


def _lowered(tails: Array, levels: ArrayLike) -> Array:
    """Return the tail count `levels` below each cut. `levels` is one number, or one for each score."""
    places = np.maximum(np.arange(LEVELS) - np.asarray(levels)[..., None], 0)
    return tails[..., places] if places.ndim == 1 else np.take_along_axis(tails, places, axis=-1)
