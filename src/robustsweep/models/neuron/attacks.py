"""Adversaries of the strong contamination model. Each replaces exactly `count` = ⌊εN⌋ rows.

An attack returns `(rows, X_rows, y_rows)`. Below, u is a random unit vector, drawn first so that it is
the same for every p and N. `B` bounds ‖x‖² on the replaced rows.
"""

from typing import Annotated, Literal

import numpy as np
from numpy.random import Generator
from scipy.special import chdtri

from robustsweep.core.annotations import Array, Count, Indices, NonNegative, Positive, Searched
from robustsweep.core.truth import Truth
from robustsweep.models.neuron.activations import Activation

Replaced = tuple[Indices, Array, Array]

Offset = Annotated[float, Searched(-1000, 1000)]
Distance = Annotated[NonNegative, Searched(0, 100)]
Tilt = Annotated[float, Searched(0.02, 100)]
InBand = Annotated[float, Searched(0.1, 10)]
Groups = Annotated[Count, Searched(1, 30)]


def gross(
    X: Array, y: Array, *, rng: Generator, count: int, strength: Offset = 50.0, spread: Distance = 10.0
) -> Replaced:
    """Labels from N(strength, spread²)."""
    rows = random_rows(X, count, rng)
    return rows, X.take(rows, axis=0), rng.normal(strength, spread, (len(rows), *y.shape[1:]))


def leverage(
    X: Array,
    y: Array,
    *,
    rng: Generator,
    count: int,
    truth: Truth,
    activation: Activation,
    strength: Offset = 20.0,
    distance: Distance = 10.0,
    B: Positive | None = None,
) -> Replaced:
    """A tight cluster at x = distance·u, with labels `strength` above the true value."""
    u = unit(X.shape[1], rng)
    rows = random_rows(X, count, rng)
    X_rows = bounded(distance * u + 0.1 * rng.standard_normal((count, len(u))), B)
    return rows, X_rows, activation(X_rows @ truth.weights) + strength


def rival(
    X: Array,
    y: Array,
    *,
    rng: Generator,
    count: int,
    truth: Truth,
    activation: Activation,
    strength: Tilt = 1.0,
) -> Replaced:
    """Labels from the weights w* + strength·u, with each row's own noise."""
    u = unit(truth.weights.shape, rng)
    rows = random_rows(X, count, rng)
    X_rows = X[rows]
    noise = y[rows] - activation(X_rows @ truth.weights)
    return rows, X_rows, activation(X_rows @ (truth.weights + strength * u)) + noise


def zero(
    X: Array, y: Array, *, rng: Generator, count: int, strength: Annotated[float, Searched(-30, 30)] = 1.0
) -> Replaced:
    """Labels times 1 − strength: zero by default, and flipped in sign at strength 2."""
    rows = random_rows(X, count, rng)
    return rows, X[rows], (1 - strength) * y[rows]


def in_band(
    X: Array,
    y: Array,
    *,
    rng: Generator,
    count: int,
    truth: Truth,
    activation: Activation,
    strength: InBand = 0.9,
) -> Replaced:
    """Labels off by strength·ν·Φ⁻¹(1 − ε/2)·sign(u·x): just inside what thresholding keeps."""
    u = unit(X.shape[1], rng)
    rows = random_rows(X, count, rng)
    return (
        rows,
        X[rows],
        _signed_labels(X[rows], u, strength * _band(truth, count / len(X)), truth, activation),
    )


def in_band_tail(
    X: Array,
    y: Array,
    *,
    rng: Generator,
    count: int,
    truth: Truth,
    activation: Activation,
    strength: InBand = 0.9,
) -> Replaced:
    """The labels of `in_band`, on the rows with the largest |u·x|."""
    u = unit(X.shape[1], rng)
    rows = np.sort(np.argpartition(np.abs(X @ u), -count)[-count:])
    return (
        rows,
        X[rows],
        _signed_labels(X[rows], u, strength * _band(truth, count / len(X)), truth, activation),
    )


def in_band_leverage(
    X: Array,
    y: Array,
    *,
    rng: Generator,
    count: int,
    truth: Truth,
    activation: Activation,
    strength: InBand = 0.9,
    B: Positive | None = None,
) -> Replaced:
    """The offset of `in_band`, all at the point x = √B·w*/‖w*‖; B is 1/ε by default.

    With several targets, w* is the first one's.
    """
    epsilon = count / len(X)
    w = truth.weights.reshape(X.shape[1], -1)[:, 0]
    X_rows = np.tile(np.sqrt(B or 1 / epsilon) * w / np.linalg.norm(w), (count, 1))
    y_rows = activation(X_rows @ truth.weights) + strength * _band(truth, epsilon)
    return random_rows(X, count, rng), X_rows, y_rows


def gradient_cancel(
    X: Array,
    y: Array,
    *,
    rng: Generator,
    count: int,
    strength: Annotated[Positive, Searched(0.1, 30)] = 2.0,
    spread: Annotated[NonNegative, Searched(0, 1)] = 0.01,
    B: Positive | None = None,
) -> Replaced:
    """y = −strength at x ≈ Σ_clean yᵢxᵢ / (strength·εN), which drives least squares to 0.

    From the SEVER paper. With several targets, an equal share of the rows cancels each one.
    """
    rows = random_rows(X, count, rng)
    Y = y.reshape(len(y), -1)
    pull = Y.T @ X - Y[rows].T @ X[rows]
    target = np.arange(count) % Y.shape[1]
    X_rows = pull[target] / (strength * np.bincount(target)[target, None])
    X_rows += spread * rng.standard_normal(X_rows.shape)
    y_rows = -strength * np.eye(Y.shape[1])[target]
    return rows, bounded(X_rows, B), y_rows.reshape(count, *y.shape[1:])


def shifted_labels(
    X: Array,
    y: Array,
    *,
    rng: Generator,
    count: int,
    strength: Offset = 2.0,
    replace: Literal["largest", "random"] = "largest",
) -> Replaced:
    """Labels plus `strength`, on the rows whose first covariate is largest or on random ones."""
    rows = random_rows(X, count, rng) if replace == "random" else lowest(-X[:, 0], count)
    return rows, X[rows], y[rows] + strength


def rivals(
    X: Array,
    y: Array,
    *,
    rng: Generator,
    count: int,
    truth: Truth,
    activation: Activation,
    strength: Tilt = 2.0,
    groups: Groups = 3,
) -> Replaced:
    """Like `rival`, with the rows shared equally among `groups` rivals in random directions."""
    rows = random_rows(X, count, rng)
    X_rows = X[rows]
    y_rows = y[rows] - activation(X_rows @ truth.weights)
    for group in range(min(groups, count)):
        weights = truth.weights + strength * unit(truth.weights.shape, rng)
        y_rows[group::groups] += activation(X_rows[group::groups] @ weights)
    return rows, X_rows, y_rows


def shortest_axis(X: Array) -> Array:
    """Return the unit vector along which the rows' second moment is least."""
    axis = np.linalg.eigh(X.T @ X).eigenvectors[:, 0]
    return axis * np.sign(axis[np.abs(axis).argmax()])  # LAPACK builds differ in the sign


def first_target(array: Array) -> Array:
    """Return a view of the first target's labels or weights."""
    return array if array.ndim == 1 else array[:, 0]


def lowest(scores: Array, count: int) -> Indices:
    return np.sort(np.argpartition(scores, count - 1)[:count])


def unit(shape: int | tuple[int, ...], rng: Generator) -> Array:
    direction = rng.standard_normal(shape)
    return direction / np.linalg.norm(direction)


def random_rows(X: Array, count: int, rng: Generator) -> Indices:
    # The start of a permutation, so that a larger ε replaces the same rows and more.
    return rng.permutation(len(X))[:count]


def bounded(X_rows: Array, B: float | None) -> Array:
    """Pull each row back into the ball ‖x‖² ≤ B."""
    if B is None:
        return X_rows
    return X_rows * np.sqrt(B / np.maximum(np.sum(X_rows**2, axis=1, keepdims=True), B))


def within_B(X: Array, y: Array, B: Positive | None = None) -> tuple[Array, Array]:
    """Hold the attack `general` to ‖x‖² ≤ B."""
    return bounded(X, B), y


def _band(truth: Truth, epsilon: float) -> float:
    """The offset, in each of K targets, whose loss only ε of clean rows exceed: ν·Φ⁻¹(1 − ε/2) for K = 1."""
    K = truth.weights[0].size
    return float(truth.noise * np.sqrt(chdtri(K, epsilon) / K))


def _signed_labels(X_rows: Array, u: Array, offset: float, truth: Truth, activation: Activation) -> Array:
    return (activation(X_rows @ truth.weights).T + offset * np.sign(X_rows @ u)).T
