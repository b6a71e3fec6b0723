"""Outlier laws. Each is given the clean rows that it replaces, and returns rows of the same shape.

Below, σ holds the latent deviations σᵢ = ‖Wᵢ‖.
"""

from typing import Annotated

import numpy as np
from numpy.random import Generator

from robustsweep.core.annotations import Array, NonNegative, Searched
from robustsweep.core.truth import Truth
from robustsweep.models.relu_network.data import draw_rows

Offset = Annotated[float, Searched(-30, 30)]
Factor = Annotated[NonNegative, Searched(0, 30)]


def gaussian(X: Array, *, rng: Generator, mean: Offset = 5.0, spread: Factor = 1.0) -> Array:
    """Every entry from N(mean, spread²); the defaults are the paper's."""
    return rng.normal(mean, spread, X.shape)


def far(
    X: Array, *, rng: Generator, truth: Truth, strength: Annotated[float, Searched(1, 1000)] = 1000.0
) -> Array:
    """Independent entries ReLU(b + σ·N(strength, 1))."""
    return _at(truth, rng.normal(strength, 1, X.shape))


def zeros(X: Array) -> Array:
    """Rows of zeros."""
    return np.zeros_like(X)


def point_mass(X: Array, *, truth: Truth, k: Offset = 2.0) -> Array:
    """Every row at ReLU(b + kσ)."""
    return _at(truth, np.full(X.shape, k))


def shift(X: Array, *, rng: Generator, truth: Truth, strength: Offset = 1.0) -> Array:
    """Rows of the true network, with its bias moved to b + strength·σ."""
    return draw_rows(truth.W, truth.b + strength * np.linalg.norm(truth.W, axis=1), len(X), rng)


def correlated(X: Array, *, rng: Generator, truth: Truth, strength: Factor = 1.0) -> Array:
    """ReLU(b + strength·σ·z) with one z a row: at strength 1, each column alone looks clean."""
    return _at(truth, strength * rng.standard_normal((len(X), 1)))


def cauchy(X: Array, *, rng: Generator, truth: Truth, strength: Factor = 1.0) -> Array:
    """Independent entries ReLU(b + strength·σ·c), with c standard Cauchy."""
    return _at(truth, strength * rng.standard_cauchy(X.shape))


def jittered(X: Array, *, rng: Generator, truth: Truth, strength: Offset = 1.0) -> Array:
    """A point mass at b + strength·σ, blurred by a tenth of σ so that no two rows are equal."""
    return _at(truth, rng.normal(strength, 0.1, X.shape))


def one_column(X: Array, *, rng: Generator, truth: Truth, strength: Offset = 2.0) -> Array:
    """Clean rows whose first entry is moved to about b + strength·σ."""
    return np.column_stack([_at(truth, rng.normal(strength, 0.3, X.shape))[:, 0], X[:, 1:]])


def two_clusters(X: Array, *, rng: Generator, truth: Truth, strength: Factor = 1.0) -> Array:
    """Opposite clusters along (1, −1, 1, …), which leave the mean and the skewness alone."""
    sides = rng.choice([-strength, strength], (len(X), 1)) * (-1) ** np.arange(X.shape[1])
    return _at(truth, rng.normal(sides, 0.5))


def rescaled(X: Array, *, rng: Generator, truth: Truth, strength: Factor = 2.0) -> Array:
    """Rows of the true network with its weights multiplied by `strength`."""
    return draw_rows(strength * truth.W, truth.b, len(X), rng)


def sparse_shift(X: Array, *, rng: Generator, truth: Truth, strength: Offset = 2.0) -> Array:
    """Rows of the true network with two of its biases raised by strength·σ."""
    raised = strength * np.linalg.norm(truth.W, axis=1) * (np.arange(X.shape[1]) < 2)
    return draw_rows(truth.W, truth.b + raised, len(X), rng)


def _at(truth: Truth, scores: Array) -> Array:
    """Return the outputs ReLU(b + σ·scores) for these standard scores."""
    return np.maximum(truth.b + np.linalg.norm(truth.W, axis=1) * scores, 0)
