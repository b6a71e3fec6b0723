"""Calls a function with its options, and with whatever else it asks for by parameter name."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any


def asked_by(function: Callable[..., Any]) -> set[str]:
    """Its parameters, less those that `functools.partial` has fixed."""
    return set(inspect.signature(function).parameters) - set(getattr(function, "keywords", ()))


def bind(function: Callable[..., Any], options: Mapping[str, Any]) -> Callable[..., Any]:
    """`bind(f, options)(*arrays, **offered)` passes only the offered names that `f` has."""
    asked = asked_by(function) - set(options)

    def call(*arrays: Any, **offered: Any) -> Any:
        return function(*arrays, **options, **{name: offered[name] for name in asked & offered.keys()})

    return call
