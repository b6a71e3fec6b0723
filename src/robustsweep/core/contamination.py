"""Applies an attack to a clean sample, and holds it to its budget."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator

from robustsweep.core.annotations import Array, Indices, Mask
from robustsweep.core.array_checks import read_only, with_shape
from robustsweep.core.calling import Function, named_parameters
from robustsweep.core.errors import UserError

Contaminated = tuple[tuple[Array, ...], Mask]  # the arrays, and which rows are clean

FEWEST_OUTLIERS = 2  # in a cell that a study adds. With fewer, rounding decides the share.
# An option of every attack: it then draws the data that it would draw at this share of ε.
BUDGET_SHARE = "budget_share"


class Overflowed(UserError):
    """An attack's new values are not finite."""


class Attack(Protocol):
    def __call__(self, arrays: Sequence[Array], count: int) -> Any: ...


def budget(epsilon: float, N: int) -> int:
    """Return ⌊εN⌋, rounded first because (1 − 0.9) · 100 is 9.999… in floating point."""
    return math.floor(round(epsilon * N, 6))


def split_budget_share(attack: Function, options: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Separate the share of ε to use from the attack's options, unless it has an option of that name."""
    own = dict(options)
    if BUDGET_SHARE not in own or BUDGET_SHARE in named_parameters(attack):
        return 1.0, own
    return own.pop(BUDGET_SHARE), own


def by_replacement(
    sample: Mapping[str, Array], p: float, attack: Attack, rng: Generator, *, shuffle: bool = True
) -> Contaminated:
    """Let the attack see all rows and replace up to ⌊εN⌋. After a shuffle, position tells nothing."""
    arrays = tuple(sample.values())
    N = len(arrays[0])
    clean = np.ones(N, dtype=bool)
    count = budget(1 - p, N)
    if count == 0:
        return arrays, clean

    answer = attack(arrays, count)
    names = [f"{name}_rows" for name in sample]
    if not isinstance(answer, tuple | list) or len(answer) != 1 + len(arrays):
        raise UserError(
            f"the attack should return (rows, {', '.join(names)}): row numbers, and their new values."
        )
    rows = _within_budget(answer[0], count, N)
    order = rng.permutation(N) if shuffle else np.arange(N)
    position = np.empty_like(order)
    position[order] = np.arange(N)
    moved = position[rows]
    clean[moved] = False
    shuffled = (array.take(order, axis=0) for array in arrays)
    return tuple(map(_overwritten, shuffled, [moved] * len(arrays), answer[1:], names)), clean


def by_huber(sample: Mapping[str, Array], p: float, attack: Attack, rng: Generator) -> Contaminated:
    """Replace each row with probability 1 − p. The attack sees only those rows."""
    arrays = tuple(sample.values())
    clean = rng.random(len(arrays[0])) < p
    rows = np.flatnonzero(~clean)
    if not len(rows):
        return arrays, clean

    answer = attack([read_only(array[rows]) for array in arrays], len(rows))
    if len(arrays) == 1:
        return (_overwritten(arrays[0].copy(), rows, answer, "rows"),), clean
    names = [f"{name}_rows" for name in sample]
    if not isinstance(answer, tuple | list) or len(answer) != len(arrays):
        raise UserError(
            f"the attack should return ({', '.join(names)}): new values for the rows it is given."
        )
    copies = (array.copy() for array in arrays)
    return tuple(map(_overwritten, copies, [rows] * len(arrays), answer, names)), clean


def _within_budget(chosen: Any, count: int, N: int) -> Indices:
    rows = np.asarray(chosen)
    if rows.dtype == bool and rows.shape == (N,):
        rows = np.flatnonzero(rows)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise UserError(f"the attack's rows should be a list of row numbers, or a mask of shape ({N},).")
    if len(rows) > count:
        raise UserError(
            f"the attack replaced {len(rows)} rows, but its budget ⌊εN⌋ is {count}. "
            "Give it a parameter named count, and replace at most that many."
        )
    ordered = np.sort(rows)
    if len(rows) and (ordered[0] < 0 or ordered[-1] >= N or (ordered[1:] == ordered[:-1]).any()):
        raise UserError(f"the attack's rows should be distinct numbers from 0 to {N - 1}.")
    return rows.astype(np.intp)


def _overwritten(array: Array, rows: Indices, given: Any, name: str) -> Array:
    """Return `array` with new values in `rows`.

    Integer labels become floats only if the attack needs that.
    """
    values = with_shape(given, (len(rows), *array.shape[1:]), f"the attack's {name}")
    if not np.isfinite(values).all():
        raise Overflowed(f"the attack's {name} should be finite. Use a large number for NaN or infinity.")
    if array.dtype != float:
        with np.errstate(all="ignore"):
            cast = values.astype(array.dtype)
        if not (np.isfinite(cast) if array.dtype.kind == "f" else cast == values).all():
            array = array.astype(float)
    array[rows] = values
    return array
