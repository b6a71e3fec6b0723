"""Adversaries of the strong contamination model. Each replaces at most `count` = ⌊εN⌋ rows.

An attack returns `(rows, X_rows)`. Below, u is a unit vector. It is drawn first, so that it is the same for
every p and N.
"""

import math
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge, Le
from numpy.random import Generator
from scipy.special import ndtri

from robustsweep.models.mean.annotations import Array, Indices, Slack
from robustsweep.models.mean.stopping_rule import largest_clean_deviation

Replaced = tuple[Indices, Array]
Direction = Literal["random", "diagonal", "axis"]
Spread = Annotated[float, Ge(0), Le(100)]


def shell(
    X: Array,
    *,
    rng: Generator,
    count: int,
    truth: Any,
    sigma: float,
    radius: Annotated[float, Ge(0), Le(100)] = 1.0,
    variance: Spread = 0.1,
) -> Replaced:
    """N(μ + radius·√d·σu, variance·σ²I): a cluster about as far from μ as the clean rows are."""
    N, d = X.shape
    u = _unit("random", d, rng)
    rows = rng.choice(N, count, replace=False)
    offsets = radius * math.sqrt(d) * u + math.sqrt(variance) * rng.standard_normal((count, d))
    return rows, truth.mean + sigma * offsets


def shift(
    X: Array,
    *,
    rng: Generator,
    count: int,
    truth: Any,
    sigma: float,
    distance: Annotated[float, Ge(0), Le(1e6)] = 10.0,
    variance: Spread = 1.0,
    direction: Direction = "random",
    replace: Literal["random", "opposite"] = "random",
    slack: Slack | None = None,
) -> Replaced:
    """N(μ + distance·σu, variance·σ²I).

    Args:
        direction: u. `diagonal` is (1, …, 1)/√d, and `axis` the first coordinate.
        replace: Which rows go. The `opposite` ones lie farthest along −u.
        slack: If set, the distance is cut to just under what the filters notice with this `slack`.
    """
    N, d = X.shape
    u = _unit(direction, d, rng)
    if replace == "opposite":
        rows = np.sort(np.argpartition(X @ u, count - 1)[:count])
    else:
        rows = rng.choice(N, count, replace=False)
    cluster = math.sqrt(variance) * rng.standard_normal((count, d))
    if slack is not None and count < N:
        kept = (np.delete(X, rows, axis=0) - truth.mean) / sigma
        distance = min(distance, _unnoticed_distance(kept, cluster, u, largest_clean_deviation(N, d, slack)))
    return rows, truth.mean + sigma * (distance * u + cluster)


def mimic(X: Array, *, rng: Generator, count: int, truth: Any, sigma: float, epsilon: float) -> Replaced:
    """Turns the data into a clean sample of the false mean μ + Δσu, where Δ = 2Φ⁻¹((1 + ε)/2).

    This is the reflection coupling. A row stays with probability min(1, false density / true density), and
    is otherwise mirrored in the plane midway between the means. That moves εN rows on average. When it
    would move more than the budget, a random choice of them stays, and the sample is only nearly clean.
    """
    u = _unit("random", X.shape[1], rng)
    gap = 2 * ndtri((1 + epsilon) / 2)
    past_midpoint = (X - truth.mean) @ u / sigma - gap / 2
    # The logarithm of the density ratio is gap · past_midpoint, and −log(uniform) is exponential.
    rows = np.flatnonzero(rng.standard_exponential(len(X)) < -gap * past_midpoint)
    if len(rows) > count:
        rows = rng.choice(rows, count, replace=False)
    return rows, X[rows] - 2 * sigma * np.outer(past_midpoint[rows], u)


def _unit(direction: Direction, d: int, rng: Generator) -> Array:
    vector = {"random": rng.standard_normal(d), "diagonal": np.ones(d), "axis": np.eye(1, d)[0]}[direction]
    return vector / np.linalg.norm(vector)


def _unnoticed_distance(kept: Array, cluster: Array, u: Array, deviation: float) -> float:
    """The largest t at which `kept` and `cluster` + tu together stay under `deviation`; 0 if there is none.

    Their covariance is W + w·ggᵀ, with W the covariance within the two groups, w the product of their
    shares, and g = g₀ + tu the gap between their means. It stays under deviation²·I while
    w·gᵀ(deviation²·I − W)⁻¹g ≤ 1, which is a quadratic in t.
    """
    N = len(kept) + len(cluster)
    centred = np.vstack([kept - kept.mean(axis=0), cluster - cluster.mean(axis=0)])
    within, axes = np.linalg.eigh(centred.T @ centred / N)
    room = deviation**2 * (1 - 1e-6) - within  # so that rounding cannot tip it over
    if room.min() <= 0:
        return 0.0
    scale = np.sqrt(len(kept) * len(cluster) / N**2 / room)
    gap, step = scale * ((cluster.mean(axis=0) - kept.mean(axis=0)) @ axes), scale * (u @ axes)
    discriminant = (gap @ step) ** 2 + (step @ step) * (1 - gap @ gap)
    if discriminant < 0:
        return 0.0
    return max(float((math.sqrt(discriminant) - gap @ step) / (step @ step)), 0.0)
