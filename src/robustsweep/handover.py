"""Arrays handed to a user's attack, and arrays taken back from an attack or an estimator."""

from typing import Any

import numpy as np

from robustsweep.annotations import Array
from robustsweep.errors import UserError


def read_only(array: Any) -> Array:
    """A view that refuses writes. In C order, like a stored array: the order changes how products round."""
    view = np.asarray(array, order="C").view()
    view.flags.writeable = False
    return view


def read_only_truth(truth: Any) -> Any:
    return type(truth)(*map(read_only, truth))


def with_shape(value: Any, shape: tuple[int, ...], what: str) -> Array:
    """`value` as a float array, or a `UserError` that says how `what` is wrong."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        raise UserError(
            f"{what} should be an array of real numbers with shape {shape}, not this {type(value).__name__}."
        )
    if array.shape != shape:
        raise UserError(f"{what} should have shape {shape}, not {array.shape}.")
    return array.astype(float, copy=False)


def replacement(value: Any, shape: tuple[int, ...], what: str) -> Array:
    """What an attack writes into a data set: finite numbers of the right shape."""
    array = with_shape(value, shape, f"the attack's {what}")
    if not np.isfinite(array).all():
        raise UserError(f"the attack's {what} should be finite. Use a large number for NaN or infinity.")
    return array
