"""Minimises a robust scale of the residuals, by reweighted least squares from random elemental fits.

FAST-LTS (Rousseeuw and Van Driessen 2006) and fast-S (Salibián-Barrera and Yohai 2006) are both this search.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from robustsweep.core.annotations import Array, Indices
from robustsweep.models.neuron.estimators.elemental import complete_rank, elemental_fits
from robustsweep.models.neuron.estimators.linear_problem import EXACT_SCALE, weighted_step

# From residuals (..., n) to their scales (...), and row weights with which least squares lowers each.
Criterion = Callable[[Array], tuple[Array, Array]]

_GROUPS, _GROUP_ROWS, _GROUP_ROWS_PER_WEIGHT = 5, 400, 5
_LARGE_SAMPLE_FINALISTS = 2
_BATCH_ENTRIES = 500_000
_TOLERANCE = 1e-6  # on the change in the fitted values, as a share of the scale
_MAX_STEPS = 2000


@dataclass(frozen=True)
class ScaleMinimum:
    coefficients: Array
    scale: float
    converged: bool


@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def minimise_scale(
    Z: Array, y: Array, criterion: Criterion, rng: Generator, *, starts: int, steps: int, finalists: int
) -> ScaleMinimum:
    """Improve each of `starts` fits by `steps` steps, and the best `finalists` until they converge.

    A large sample's starts are shared among five random groups of rows, whose winners meet on their union.
    Only the best two that differ are then followed to convergence on all rows.
    """

    def best(Z: Array, y: Array, fits: Array) -> Array:
        improved = [_improve(Z, y, fits[part], criterion, steps) for part in _batches(len(fits), Z.size)]
        fits, scales = map(np.concatenate, zip(*improved, strict=True))
        return fits[np.argsort(scales, kind="stable")[:finalists]]

    def best_start(Z: Array, y: Array, count: int) -> Array:
        batches = _batches(count, max(len(Z), Z.shape[1] ** 2))
        return best(Z, y, np.concatenate([elemental_fits(Z, y, len(part), rng) for part in batches]))

    group_rows = max(_GROUP_ROWS, _GROUP_ROWS_PER_WEIGHT * Z.shape[1])
    if len(Z) <= _GROUPS * group_rows:
        fits = best_start(Z, y, starts)
    else:
        drawn = rng.choice(len(Z), (_GROUPS, group_rows), replace=False)
        groups = [complete_rank(Z, rows, rng) for rows in drawn]
        winners = [best_start(Z[rows], y[rows], -(-starts // _GROUPS)) for rows in groups]
        union = np.unique(np.concatenate(groups))
        fits = best(Z[union], y[union], np.concatenate(winners))
        fits = _distinct([descend(Z[union], y[union], fit, criterion) for fit in fits])
        if len(fits) > _LARGE_SAMPLE_FINALISTS:
            fits = best(Z, y, fits)[:_LARGE_SAMPLE_FINALISTS]
    return min((descend(Z, y, fit, criterion) for fit in fits), key=lambda minimum: minimum.scale)


def descend(Z: Array, y: Array, coefficients: Array, criterion: Criterion) -> ScaleMinimum:
    """Reweighted least squares from `coefficients` to a local minimum of the scale.

    The steps shrink slowly, so a secant extrapolation of the last two replaces a step if it lowers the scale.
    """
    residuals = y - Z @ coefficients
    scale, weights = criterion(residuals)
    last_step, last_target = np.zeros_like(coefficients), coefficients
    for steps in range(_MAX_STEPS):
        if not np.isfinite(scale):
            raise FloatingPointError("the fit diverged: the scale of its residuals overflows.")
        step = weighted_step(Z, residuals, weights)
        settled = has_settled(Z @ step, weights, float(scale))
        target, before = coefficients + step, scale
        proposals = [target]
        if steps and not settled:
            turn = step - last_step
            proposals.insert(0, target - (step @ turn) / (turn @ turn) * (target - last_target))
        for coefficients in proposals:
            residuals = y - Z @ coefficients
            scale, weights = criterion(residuals)
            if scale < before:
                break
        if settled or scale <= EXACT_SCALE:
            return ScaleMinimum(coefficients, float(scale), True)
        last_step, last_target = step, target
    return ScaleMinimum(coefficients, float(scale), False)


def has_settled(change: Array, weights: Array, scale: float) -> bool:
    """Return whether the fitted values of the rows with weight have stopped changing, up to rounding."""
    return bool((weights * change) @ change <= weights.sum() * (_TOLERANCE * scale + 1e-14) ** 2)


def _distinct(minima: list[ScaleMinimum]) -> Array:
    """Return the minima's coefficients, without repeats of the same minimum."""
    found: list[Array] = []
    for minimum in minima:
        if all(np.linalg.norm(minimum.coefficients - other) > 1e-3 * minimum.scale for other in found):
            found.append(minimum.coefficients)
    return np.array(found)


def _batches(count: int, entries_each: int) -> list[Indices]:
    """Split the numbers below `count` into parts whose arrays stay small."""
    size = max(1, _BATCH_ENTRIES // entries_each)
    return np.array_split(np.arange(count), -(-count // size))


def _improve(Z: Array, y: Array, fits: Array, criterion: Criterion, steps: int) -> tuple[Array, Array]:
    """Take `steps` steps from each of many fits, and return the new fits and their scales."""
    columns, diagonal = np.ascontiguousarray(Z.T), np.arange(Z.shape[1])
    for _ in range(steps):
        residuals = y - fits @ columns
        weighted = columns * criterion(residuals)[1][:, None, :]
        moments = weighted @ Z
        # A slight ridge holds a fit still along the directions that its weighted rows do not determine.
        moments[:, diagonal, diagonal] = moments[:, diagonal, diagonal] * (1 + 1e-11) + 1e-30
        fits = fits + np.linalg.solve(moments, weighted @ residuals[..., None])[..., 0]
    return fits, criterion(y - fits @ columns)[0]
