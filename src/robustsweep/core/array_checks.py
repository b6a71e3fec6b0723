"""Protects the arrays that are handed to a function, and checks the ones that it returns."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.core.errors import UserError


def read_only(array: Any) -> Array:
    """Return a view that refuses writes. It is in C order, since the order changes how products round."""
    view = np.asarray(array, order="C").view()
    view.flags.writeable = False
    return view


@contextmanager
def write_protected(value: Any) -> Iterator[None]:
    """Protect an array, or those in a tuple, list or dict, and keep a subclass's attributes."""
    parts = (
        value.values() if isinstance(value, dict) else value if isinstance(value, tuple | list) else [value]
    )
    arrays = [part for part in parts if isinstance(part, np.ndarray) and part.flags.writeable]
    for array in arrays:
        array.flags.writeable = False
    try:
        yield
    finally:
        # A view can be unlocked only after the array that owns its memory.
        for array in sorted(arrays, key=lambda array: array.base is not None):
            with suppress(ValueError):  # memory that another library owns
                array.flags.writeable = True


def as_numbers(value: Any) -> Any:
    """Return `value` as an array of real numbers in its own dtype, or None if it is anything else."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError):
        return None
    return array if array.dtype.kind in "biuf" else None


def with_shape(value: Any, shape: tuple[int, ...], what: str) -> Array:
    """Return `value` as a float array, or raise a `UserError` that says how `what` is wrong."""
    array = as_numbers(value)
    if array is None:
        raise UserError(
            f"{what} should be an array of real numbers with shape {shape}, not this {type(value).__name__}."
        )
    if array.shape != shape:
        raise UserError(f"{what} should have shape {shape}, not {array.shape}.")
    return array.astype(float, copy=False)


def require_finite(parts: Mapping[str, Array]) -> None:
    for name, part in parts.items():
        if not np.isfinite(part).all():
            raise UserError(f"the estimator returned NaN or infinity in its {name}")
