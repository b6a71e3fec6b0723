"""A cell's minimax floor, where its model knows one."""

from collections.abc import Mapping
from typing import Any

from robustsweep.core.draw import ModelFunction, offered_settings
from robustsweep.core.model import Model


def minimax_floor(model: Model, settings: Mapping[str, Any]) -> float | None:
    """Return the error below which no estimator's worst case lies as N grows, for the model's first error."""
    function = model.theory.floor
    if function is None:
        return None
    offered = {"contamination": model.data.contamination} | offered_settings(settings)
    floor = ModelFunction("function", function.load())(**offered)
    return None if floor is None else float(floor)
