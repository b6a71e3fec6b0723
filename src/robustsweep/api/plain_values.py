"""Turns a config that was written in Python into the values that a YAML file would hold."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np


def as_plain_values(value: Any, other: Callable[[Any], Any], key: object = None) -> Any:
    """Turn tuples, ranges and arrays into lists, and pass to `other` each value that YAML cannot spell."""
    if isinstance(value, range) and str(key).lower() == "seeds" and value.step == 1:
        return {"start": value.start, "count": len(value)}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {name: as_plain_values(each, other, name) for name, each in value.items()}
    if isinstance(value, list | tuple | range):
        return [as_plain_values(each, other) for each in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value if value is None or type(value) in (bool, int, float, str) else other(value)
