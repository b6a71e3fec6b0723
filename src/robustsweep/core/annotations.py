"""Array types, the ranges that the config checks on options and settings, and reading signatures."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Gt, Le
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

Count = Annotated[int, Ge(1)]
Positive = Annotated[float, Gt(0)]
NonNegative = Annotated[float, Ge(0)]
Share = Annotated[float, Gt(0), Le(1)]


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """Return a signature, even on Python 3.14 with annotations that only a type checker imports."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)  # noqa: TID251
    return inspect.signature(function)  # noqa: TID251


@dataclass(frozen=True)
class Searched:
    """The range that `attack: worst` tries for an annotated option. A config may go outside it."""

    low: float
    high: float
    usual: tuple[float, float] | None = None  # the part of it that gets most of the tries
