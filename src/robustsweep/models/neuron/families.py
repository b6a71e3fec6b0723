"""Attacks that pull a fit toward false weights w* + Δu: `mimic`, and two families that follow the activation.

The families measure covariates in their deviation along u, and labels in ν (in ‖w*‖ if there is no noise).
With several targets, all three attack the first.
"""

import math
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Le
from numpy.random import Generator
from scipy.special import erf

from robustsweep.core.annotations import Array, Indices, Positive
from robustsweep.core.truth import Truth
from robustsweep.models.neuron.activations import Activation
from robustsweep.models.neuron.attacks import Replaced, bounded, first_target, lowest, shortest_axis, unit

Direction = Literal["random", "to_zero", "from_zero", "shortest", "axis"]
Replace = Literal["random", "opposing", "telling", "central", "outer", "ahead"]
Tilt = Annotated[float, Ge(0.02), Le(200)]
Scatter = Annotated[float, Ge(0), Le(2)]
Shift = Annotated[float, Ge(-100), Le(100)]

# A bounded activation may never come ε away in total variation, so mimic's Δ is capped, in units of ν.
_LONGEST_GAP = 1e3


def mimic(
    X: Array,
    y: Array,
    *,
    rng: Generator,
    count: int,
    truth: Truth,
    activation: Activation,
    d: int,
    epsilon: float,
    direction: Direction = "random",
) -> Replaced:
    """Turns the data into a clean sample of false weights, by changing only labels.

    The false weights are ε from the true ones in total variation: for a linear neuron with Σ = I, they are
    2ν·tan(πε/2) away. A row stays with probability min(1, false density / true density), and otherwise its
    label is mirrored about the midpoint of the two predictions. When that would move more rows than the
    budget, a random choice of them stays. The sample is then only nearly clean, as it is if the noise is not
    normal.
    """
    u = _direction(direction, X, d, truth, rng)
    if truth.noise == 0:  # without noise, any two weights can be told apart on every row
        return np.arange(0), X[:0], y[:0]
    z, along = X @ first_target(truth.weights), X @ u
    true, gap = activation(z), truth.noise
    for _ in range(30):  # one step is exact for a linear neuron with Gaussian covariates
        apart = activation(z + gap * along) - true
        total_variation = float(erf(np.abs(apart) / (math.sqrt(8) * truth.noise)).mean())
        if abs(total_variation - epsilon) < 1e-4 * epsilon or total_variation == 0:
            break
        gap *= math.tan(math.pi / 2 * epsilon) / math.tan(math.pi / 2 * total_variation)
        gap = min(gap, _LONGEST_GAP * truth.noise)
    past_midpoint = first_target(y) - true - apart / 2
    rows = np.flatnonzero(rng.standard_exponential(len(X)) * truth.noise**2 < -apart * past_midpoint)
    if len(rows) > count:
        rows = rng.choice(rows, count, replace=False)
    y_rows = y[rows]
    first_target(y_rows)[:] -= 2 * past_midpoint[rows]
    return rows, X[rows], y_rows


def tilted_cluster(
    X: Array,
    y: Array,
    *,
    rng: Generator,
    count: int,
    truth: Truth,
    activation: Activation,
    d: int,
    tilt: Tilt = 1.0,
    distance: Annotated[float, Ge(0.1), Le(100)] = 3.0,
    spread: Annotated[float, Ge(0), Le(1)] = 0.0,
    width: Scatter = 0.0,
    scatter: Scatter = 0.0,
    shift: Shift = 0.0,
    sides: Literal[1, 2] = 2,
    direction: Direction = "random",
    replace: Replace = "opposing",
    B: Positive | None = None,
) -> Replaced:
    """Rows at ±distance·(1 + spread·z) along u, labelled by the weights w* + tilt·νu.

    Args:
        width: The factor on the other coordinates, which are those of clean rows.
        scatter: The deviation of the labels' noise.
        shift: Added to every label.
        sides: With 1, all rows lie along +u.
        direction: u. It points from w* to zero or away from it, or along Σ's shortest axis or the first one.
        replace: Which rows go. `opposing` ones pull least squares hardest away from the false weights, and
            `telling` ones fit the true weights well and the false ones badly. `central`, `outer` and
            `ahead` have the least |u·x|, the largest |u·x| and the largest u·x.
    """
    u = _direction(direction, X, d, truth, rng)
    along = X @ u
    deviation, label_unit = _deviation(along), _label_unit(truth)
    move = tilt * label_unit / deviation
    rows = _chosen_rows(replace, X, y, along, move, count, truth, activation, rng)
    X_rows = X[rng.integers(len(X), size=count)]
    X_rows[:, :d] = width * (X_rows - np.outer(X_rows @ u, u))[:, :d]
    signs = np.where(np.arange(count) % sides, -1, 1)
    X_rows += np.outer(signs * distance * deviation * (1 + spread * rng.standard_normal(count)), u)
    X_rows = bounded(X_rows, B)
    y_rows = activation(X_rows @ truth.weights) + scatter * label_unit * rng.standard_normal(y[rows].shape)
    first_target(y_rows)[:] += _gap(X_rows, move * (X_rows @ u), truth, activation) + shift * label_unit
    return rows, X_rows, y_rows


def tilted_labels(
    X: Array,
    y: Array,
    *,
    rng: Generator,
    count: int,
    truth: Truth,
    activation: Activation,
    d: int,
    tilt: Tilt = 1.0,
    offset: Annotated[float, Ge(0), Le(100)] = 1.0,
    scatter: Scatter = 0.0,
    shift: Shift = 0.0,
    direction: Direction = "random",
    replace: Replace = "opposing",
) -> Replaced:
    """Labels from the weights w* + tilt·νu, plus offset·ν·sign(u·x). The covariates stay.

    The other options are those of `tilted_cluster`.
    """
    along = X @ _direction(direction, X, d, truth, rng)
    label_unit = _label_unit(truth)
    move = tilt * label_unit / _deviation(along)
    rows = _chosen_rows(replace, X, y, along, move, count, truth, activation, rng)
    X_rows, along = X[rows], along[rows]
    y_rows = activation(X_rows @ truth.weights) + scatter * label_unit * rng.standard_normal(y[rows].shape)
    first_target(y_rows)[:] += _gap(X_rows, move * along, truth, activation)
    first_target(y_rows)[:] += label_unit * (offset * np.sign(along) + shift)
    return rows, X_rows, y_rows


def _deviation(along: Array) -> float:
    return math.sqrt(along @ along / len(along)) or 1.0


def _label_unit(truth: Truth) -> float:
    return float(truth.noise or np.linalg.norm(truth.weights))


def _gap(X: Array, moves: Array, truth: Truth, activation: Activation) -> Array:
    """Return the false predictions less the true ones, where the false weights add `moves` to w*·x."""
    z = X @ first_target(truth.weights)
    return activation(z + moves) - activation(z)


def _direction(direction: Direction, X: Array, d: int, truth: Truth, rng: Generator) -> Array:
    """Return the attack's direction u, with 0 for the intercept."""
    u, w = unit(d, rng), first_target(truth.weights)[:d]
    if direction == "shortest":
        u = shortest_axis(X[:, :d])
    elif direction == "axis":
        u = np.eye(1, d)[0]
    elif direction != "random" and w.any():
        u = w / np.linalg.norm(w) * (-1 if direction == "to_zero" else 1)
    return np.concatenate([u, np.zeros(X.shape[1] - d)])


def _chosen_rows(
    replace: Replace,
    X: Array,
    y: Array,
    along: Array,
    move: float,
    count: int,
    truth: Truth,
    activation: Activation,
    rng: Generator,
) -> Indices:
    # Drawn for every choice, so that the later draws do not depend on it.
    chance = rng.random(len(X))
    if replace not in ("opposing", "telling"):
        scores = {"random": chance, "central": np.abs(along), "outer": -np.abs(along), "ahead": -along}
        return lowest(scores[replace], count)
    residuals = (first_target(y) - activation(X @ first_target(truth.weights))) / _label_unit(truth)
    gap = _gap(X, move * along, truth, activation) / _label_unit(truth)
    if replace == "opposing":
        return lowest(residuals * gap, count)
    # Each row's bounded loss under the true weights, less that under the false ones.
    return lowest(1 / (1 + (residuals - gap) ** 2) - 1 / (1 + residuals**2), count)
