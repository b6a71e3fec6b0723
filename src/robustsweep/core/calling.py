"""Calls a function with its options, and with whatever else it asks for by parameter name."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from inspect import Parameter
from typing import Any

from robustsweep.core.annotations import signature_of

Function = Callable[..., Any]


def unwrapped(function: Any) -> Any:
    return function.func if isinstance(function, partial) else function


def name_of(function: Any) -> str:
    return getattr(unwrapped(function), "__name__", type(function).__name__)


def is_builtin(function: Any) -> bool:
    """Say whether a function is ours, and so neither writes to its inputs nor uses global random state."""
    return str(getattr(unwrapped(function), "__module__", "")).startswith("robustsweep.")


def positional_names(function: Function) -> list[str]:
    kinds = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
    return [name for name, each in signature_of(function).parameters.items() if each.kind in kinds]


def named_parameters(function: Function, arrays: int = 0) -> dict[str, Parameter]:
    """Return the parameters that can be passed by name, after the first `arrays` positional ones."""
    taken = positional_names(function)[:arrays]
    kinds = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
    found = signature_of(function).parameters
    return {name: each for name, each in found.items() if each.kind in kinds and name not in taken}


def asked_by(function: Function, arrays: int = 0) -> set[str]:
    """Return the named parameters, less those that `functools.partial` has fixed."""
    return named_parameters(function, arrays).keys() - getattr(function, "keywords", {}).keys()


def required_by(function: Function, arrays: int = 0) -> set[str]:
    """Return the named parameters that have no default."""
    return {name for name, each in named_parameters(function, arrays).items() if each.default is each.empty}


def takes_arrays_first(function: Function, arrays: int, offered: Collection[str]) -> bool:
    """Say whether a function's first parameters can be a sample's arrays, under any names."""
    try:
        signature_of(function).bind_partial(*range(arrays))
    except TypeError:
        return False
    return not any(name in offered for name in positional_names(function)[:arrays])


def bind(function: Function, options: Mapping[str, Any] | None = None) -> Function:
    """Fix a function's options. The result passes on only the offered names that the function has."""
    given = dict(options or {})
    asked, positional = asked_by(function) - given.keys(), positional_names(function)

    def call(*arrays: Any, **offered: Any) -> Any:
        names = asked.intersection(offered).difference(positional[: len(arrays)])
        return function(*arrays, **given, **{name: offered[name] for name in names})

    return call
