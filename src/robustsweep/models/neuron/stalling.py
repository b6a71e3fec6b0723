"""Attacks that hold thresholding near its start, however small the noise is.

They work only in a narrow range of labels, which the attack `general` seldom finds. With several targets,
they attack the first.
"""

from typing import Annotated

import numpy as np

from robustsweep.core.annotations import Array, Indices, Positive, Searched
from robustsweep.core.truth import Truth
from robustsweep.models.neuron.attacks import Replaced, bounded, first_target, lowest

_INSIDE = 0.99  # of the largest label that thresholding keeps
# The share of the gradient that is cancelled. At exactly 1, the fit would never meet a relative tolerance.
Cancelled = Annotated[Positive, Searched(0.5, 2)]


def stall(
    X: Array, y: Array, *, count: int, truth: Truth, strength: Cancelled = 1.02, B: Positive | None = None
) -> Replaced:
    """One point that cancels a linear neuron's trimmed gradient at w = 0, if B allows."""
    rows = lowest(-np.abs(X @ _direction(truth)), count)
    pull, edge = _pull_at_zero(X, y, rows)
    return rows, bounded(np.tile(strength * pull / (edge * count), (count, 1)), B), _labels(y[rows], -edge)


def stall_by_labels(X: Array, y: Array, *, count: int, truth: Truth, strength: Cancelled = 1.02) -> Replaced:
    """Like `stall`, by the labels of the rows with the largest |w*·x|. The covariates stay."""
    direction = _direction(truth)
    rows = lowest(-np.abs(X @ direction), count)
    (pull, edge), along = _pull_at_zero(X, y, rows), X[rows] @ direction
    size = min(edge, strength * float(pull @ direction) / (np.abs(along).sum() or 1.0))
    return rows, X[rows], _labels(y[rows], size * -np.sign(along))


def barrier(
    X: Array,
    y: Array,
    *,
    count: int,
    truth: Truth,
    reach: Annotated[float, Searched(0, 2)] = 0.3,
    strength: Annotated[float, Searched(-3, 3)] = 1.0,
    B: Positive | None = None,
) -> Replaced:
    """One point at reach/ε along w*, labelled `strength`, in place of the rows furthest that way."""
    direction = _direction(truth)
    rows = lowest(-X @ direction, count)
    return (
        rows,
        bounded(np.tile(reach * len(X) / count * direction, (count, 1)), B),
        _labels(y[rows], strength),
    )


def _direction(truth: Truth) -> Array:
    weights = first_target(truth.weights)
    return weights / (np.linalg.norm(weights) or 1.0)


def _pull_at_zero(X: Array, y: Array, replaced: Indices) -> tuple[Array, float]:
    """Return Σ yx over the clean rows that are kept at w = 0, and a label that is kept too."""
    X, labels = np.delete(X, replaced, axis=0), np.delete(first_target(y), replaced)
    kept = np.argsort(np.abs(labels))[: max(len(labels) - len(replaced), 0)]
    return labels[kept] @ X[kept], _INSIDE * np.abs(labels[kept]).max(initial=0) or 1.0


def _labels(y_rows: Array, values: Array | float) -> Array:
    first_target(y_rows)[:] = values
    return y_rows
