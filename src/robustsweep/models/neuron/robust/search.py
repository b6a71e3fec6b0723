"""The S-estimator of Rousseeuw and Yohai: the weights whose residuals have the least robust scale.

The scale s solves Σᵢ ρ(rᵢ / s) = (n − p) / 2 with Tukey's bisquare ρ, which gives a breakdown point of
nearly 50%. It has local minima, so many starts take a few reweighted steps, and the best few go on.
"""

import numpy as np

from robustsweep.core.annotations import Array, Indices, Mask
from robustsweep.models.neuron.estimators.bisquare import BREAKDOWN_TUNING
from robustsweep.models.neuron.robust.design import lower_median
from robustsweep.models.neuron.robust.problem import Problem

_MAX_SUBSETS, _SUBSET_WORK = 500, 300_000
_INITIAL_STEPS, _FINALISTS, _MAX_STEPS = 2, 5, 100


def s_estimate(problem: Problem) -> Array:
    """Return the weights of least scale, as far as the search finds them."""
    (p, n), min_scale = problem.Z.shape, problem.min_scale
    subsets = _starting_rows(problem.Z, problem.y)
    W, index = np.zeros((len(subsets), p)), np.zeros(subsets.shape)
    for _ in range(1 if problem.activation == "linear" else 4):
        move, shift = problem.step(W, index, subsets)
        W, index = W + move, index + shift

    scale = np.maximum(lower_median(np.abs(problem.residuals(index))) / 0.6745, min_scale)
    # The scale's relative standard error is about n^−½, so a much smaller gain is not worth a step.
    tolerance = min(3e-3, 3e-6 * n)
    for step in range(_MAX_STEPS):
        squares = problem.residuals(index) ** 2
        before = scale
        for _ in range(2):
            scale = np.maximum(scale * np.sqrt(_loss(squares, scale) / ((n - p) / 2)), min_scale)
        if step >= _INITIAL_STEPS:
            # Ties in scale, as between exact fits, go to the candidate that fits the most rows.
            order = np.lexsort((_loss(squares, scale), scale))
            gain = np.abs(before - scale) / scale
            if gain[order[0]] < tolerance and step > _INITIAL_STEPS:
                order = order[(order == order[0]) | _may_overtake(scale, gain, order)]
                if len(order) == 1:
                    return np.asarray(W[order[0]])
            best = order[: _FINALISTS if len(subsets) > 2 * _FINALISTS else 2]
            W, index, scale, squares = W[best], index[best], scale[best], squares[best]
        move, shift = problem.step(W, index, _bisquare_base(squares, scale) ** 2)
        W, index = W + move, index + shift
    return np.asarray(W[0])


def _may_overtake(scale: Array, gain: Array, order: Indices) -> Mask:
    """The candidates that would clearly beat the best if they kept their last gain for ten more steps."""
    return (scale * (1 - 10 * gain))[order] < 0.98 * scale[order[0]]


def _bisquare_base(squares: Array, scale: Array) -> Array:
    """u = max(0, 1 − (r / cs)²). The bisquare's loss is 1 − u³, and its weight is u²."""
    return np.maximum(1 - squares / (BREAKDOWN_TUNING * scale[:, None]) ** 2, 0)


def _loss(squares: Array, scale: Array) -> Array:
    u = _bisquare_base(squares, scale)
    return u.shape[1] - np.vecdot(u * u, u)


def _starting_rows(Z: Array, y: Array) -> Array:
    """Return a 0/1 weight vector for each start: subsets of the rows that are likely to be clean."""
    p, n = Z.shape
    deviation, distance = np.abs(y - lower_median(y)), np.einsum("ij,ij->j", Z, Z)
    central = deviation <= lower_median(deviation)
    moderate = deviation <= 6 * lower_median(deviation)
    near = distance <= lower_median(distance) * (1 + 1e-9)
    starts = [central, moderate, moderate & near, moderate & ~near]
    # Random elemental subsets, within a budget. Each is clean with chance (1 − ε)ᵖ, so large p skips them.
    count = min(_MAX_SUBSETS, _SUBSET_WORK // (n * p))
    if count < min(2 ** (p / 2), 50):
        return np.array(starts, dtype=float)
    draws = np.random.default_rng(0).random((count, n))
    return np.vstack([starts, draws <= np.partition(draws, p - 1)[:, p - 1 : p]], dtype=float)
