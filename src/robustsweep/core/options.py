"""Checks the options given for a function against its signature."""

import inspect
import json
import re
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any, Literal, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from robustsweep.core.annotations import signature_of
from robustsweep.core.calling import Function, named_parameters, unwrapped
from robustsweep.core.errors import UserError, resolve_name
from robustsweep.core.expressions import is_formula

# YAML 1.2 reads these as text, and in Python the text "no" is true.
_YES_AND_NO = {"yes": True, "on": True, "no": False, "off": False}
_NUMBER = re.compile(r"[-+]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][-+]?\d+)?")


def parse_number(value: Any) -> Any:
    """Turn text such as `2e4` or `1e-3` into its number, and return any other value as it is."""
    if isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        number = float(value)
        return int(number) if number.is_integer() and "." not in value else number
    return value


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation, config=ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True))


def explain(name: str, value: Any, error: ValidationError) -> UserError:
    reasons = dict.fromkeys(problem["msg"].removeprefix("Input ") for problem in error.errors())
    hint = ""
    if isinstance(value, str) and re.fullmatch(r"[\d.]+([,; ]+[\d.]+)+", value):
        hint = " Write numbers as 0.9 or 20000, and lists as [1, 2]."
    shown = "empty" if value is None else repr(value)
    return UserError(f"{name} is {shown}, but {' or '.join(reasons)}.{hint}")


def coerce(name: str, value: Any, annotation: Any) -> Any:
    """Convert `value` to the annotated type, and check its range."""
    if value == "None" and annotation is not str:  # Python's spelling of null
        value = None
    if get_origin(annotation) is Literal and isinstance(value, str):
        return resolve_name(name, value, get_args(annotation))
    try:
        result = _adapter(annotation).validate_python(value if annotation is str else parse_number(value))
    except ValidationError as error:
        raise explain(name, value, error) from None
    if isinstance(value, bool) and not isinstance(result, bool):
        raise UserError(f"{name} is {value!r}, but should be a number.")
    return result


def with_known_keys(kind: str, given: Mapping[Any, Any], known: Collection[str]) -> dict[str, Any]:
    """Return `given`, with each key spelt as in `known`."""
    spelt: dict[str, Any] = {}
    for key, value in given.items():
        name = resolve_name(kind, key, known)
        if name in spelt:
            raise UserError(f"the {kind} {name!r} is given twice. Keep one.")
        spelt[name] = value
    return spelt


def annotations_of(function: Function) -> dict[str, Any]:
    try:
        return get_type_hints(unwrapped(function), include_extras=True)
    except (NameError, TypeError):  # annotations imported only for a type checker, or a callable object
        return {}


def options_of(function: Function, arrays: int, offered: Collection[str]) -> dict[str, inspect.Parameter]:
    """Return the parameters that are options: those after the arrays, less the offered ones."""
    return {name: each for name, each in named_parameters(function, arrays).items() if name not in offered}


def check_options(
    function: Function,
    given: Mapping[str, Any],
    *,
    arrays: int,
    offered: Collection[str],
    more: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Check that `function` has each given option, and convert it to its annotation.

    `more` has the annotations of options that the caller handles itself.
    """
    named = options_of(function, arrays, offered)
    kinds = [parameter.kind for parameter in signature_of(function).parameters.values()]
    takes_any = inspect.Parameter.VAR_KEYWORD in kinds
    free = [name for name in given if takes_any and isinstance(name, str) and name not in offered]
    given = with_known_keys("option", given, dict.fromkeys([*named, *free, *(more or {})]))
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in given:
            raise UserError(f"the option {name!r} has no default, so it must be given.")
    hints = {**(more or {}), **annotations_of(function)}
    for name in given.keys() - hints.keys():
        if name not in named or not isinstance(named[name].default, str):
            given[name] = (
                _YES_AND_NO.get(given[name].lower(), given[name])
                if isinstance(given[name], str)
                else given[name]
            )
    return {name: coerce(name, value, hints.get(name, Any)) for name, value in given.items()}


def is_plain(value: Any) -> bool:
    """Say whether JSON keeps a value whole.

    Keys and cubes hold options as JSON, which turns an enum into text.
    """
    if isinstance(value, dict):
        return all(type(key) is str and is_plain(item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    return type(value) in (bool, int, float, str, type(None))


def format_value(value: Any) -> str:
    """Write a value as YAML does, with 2.0 as 2, and a formula as its text."""
    if is_formula(value):
        return str(value["formula"])
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return value if isinstance(value, str) else json.dumps(value)
