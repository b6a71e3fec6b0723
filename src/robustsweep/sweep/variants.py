"""Expands a study's `schemes` and `attack` entries into labelled variants with checked options."""

import inspect
import itertools
import json
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from robustsweep.calling import asked_by
from robustsweep.errors import UserError, at, match, unknown
from robustsweep.options import (
    OFFERED_TO_ATTACKS,
    OFFERED_TO_ESTIMATORS,
    check_options,
    coerce,
    parameters,
    with_known_keys,
)
from robustsweep.registry import Model, find_estimator, load
from robustsweep.sweep.config import as_list

_MAX_VARIANTS = 1000


@dataclass(frozen=True)
class Variant:
    """One scheme or one attack."""

    label: str
    name: str  # the built-in name, or the import path
    path: str
    given: dict[str, Any]  # the options set in the config
    passed: dict[str, Any]  # those, and the ones that a built-in name fixes
    resolved: dict[str, Any]  # those, and the defaults
    oracle: bool = False
    told_clean_fraction: bool = False
    is_class: bool = False
    cost: float = 0.0


def nonempty(name: str, value: Any) -> list[Any]:
    values = as_list(value)
    if not values:
        raise UserError(f"{name} is an empty list. Give at least one value.")
    return values


def scheme_variants(model: Model, entries: Any) -> list[Variant]:
    found = []
    for number, entry in enumerate(nonempty("schemes", entries), 1):
        with at(f"schemes, entry {number}"):
            keys, options = _split(entry, "estimator", ("estimator", "name", "oracle"))
            name = keys.get("estimator", keys.get("name"))
            if not isinstance(name, str):
                raise UserError("name the scheme, as in `- robust` or `- {estimator: robust}`.")
            name = _name("scheme", name, model.estimators)
            estimator = find_estimator(model, name)
            oracle = coerce("oracle", keys.get("oracle", estimator.oracle), bool)
            function = load(estimator.path)
            is_class = inspect.isclass(function)
            if is_class and not (model.adapter and hasattr(function, "fit") and hasattr(function, "predict")):
                raise UserError(f"{name} is a class that this model cannot use. Name a function.")
            arrays = () if is_class else model.arrays
            title = _title(keys["name"]) if {"name", "estimator"} <= keys.keys() else None
            marks = {"oracle": oracle} if oracle != estimator.oracle and title is None else {}
            offered = () if is_class else OFFERED_TO_ESTIMATORS
            told = not is_class and "clean_fraction" in asked_by(function)
            for label, given, resolved in _expand(
                title, name, function, options, estimator.fixed, marks, arrays, offered
            ):
                passed = {**estimator.fixed, **given}
                found.append(
                    Variant(
                        label,
                        name,
                        estimator.path,
                        given,
                        passed,
                        resolved,
                        oracle,
                        told,
                        is_class,
                        estimator.cost,
                    )
                )
    return _distinct("scheme", found)


def attack_variants(model: Model, entries: Any) -> list[Variant]:
    found = []
    for entry in nonempty("attack", next(iter(model.attacks)) if entries is None else entries):
        with at("attack"):
            keys, options = _split(entry, "name", ("name",))
            name = keys.get("name")
            if not isinstance(name, str):
                raise UserError(f"name the attack, as in `{{name: {next(iter(model.attacks))}}}`.")
            name = _name("attack", name, model.attacks)
            path = model.attacks.get(name, name)
            for label, given, resolved in _expand(
                None, name, load(path), options, {}, {}, model.arrays, OFFERED_TO_ATTACKS
            ):
                found.append(Variant(label, name, path, given, given, resolved))
    return _distinct("attack", found)


def _name(kind: str, name: str, built_in: Collection[str]) -> str:
    module, dot, function = name.rpartition(".")
    if dot and ":" not in name:
        raise UserError(f"unknown {kind} {name!r}. Did you mean '{module}:{function}', with a colon?")
    return name.strip() if ":" in name else match(kind, name, built_in)


def _split(entry: Any, main: str, reserved: Collection[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """An entry's own keys, and the options for its function."""
    if not isinstance(entry, Mapping):
        return {main: entry}, {}
    own = {key: value for key, value in entry.items() if str(key).lower() in reserved}
    keys = with_known_keys("key", own, reserved)
    if main not in keys:
        for key in entry.keys() - own.keys():
            error = unknown("key", key, [main])
            if "Did you mean" in str(error):
                raise error
    return keys, {key: value for key, value in entry.items() if key not in own}


def _title(name: Any) -> str:
    if isinstance(name, bool) or name is None:
        raise UserError(f"YAML reads this name as {spell(name)}. Put it in quotes.")
    title = str(name).strip()
    if not title or not title.isprintable() or title[0] in "=+-@":
        raise UserError(
            f"the name {name!r} should be one line that does not start with =, +, - or @, "
            "which a spreadsheet would run as a formula."
        )
    return title


def _expand(
    title: str | None,
    name: str,
    function: Any,
    options: dict[str, Any],
    fixed: Mapping[str, Any],
    marks: dict[str, Any],
    arrays: tuple[str, ...],
    offered: Collection[str],
) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
    """(label, given, resolved) for each combination of the options that are lists."""
    try:
        inspect.signature(function).bind_partial(*arrays)
    except TypeError:
        raise UserError(f"{name} should take ({', '.join(arrays)}) first.") from None
    kinds = {parameter.kind for parameter in inspect.signature(function).parameters.values()}
    if arrays and kinds == {inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD}:
        raise UserError(f"{name} hides its parameters behind *args. Use functools.wraps in its decorator.")
    defaults = {
        parameter.name: parameter.default
        for parameter in parameters(function, len(arrays), offered)
        # An adapter replaces some of a class's defaults, so there an unset option differs from its default.
        if isinstance(parameter.default, bool | int | float | str | None) and not inspect.isclass(function)
    }
    grids = [nonempty(key, value) for key, value in options.items()]
    if math.prod(map(len, grids)) > _MAX_VARIANTS:
        raise UserError(
            f"{name} expands to {math.prod(map(len, grids)):,} variants; the limit is {_MAX_VARIANTS:,}."
        )
    for values in itertools.product(*grids):
        with at(name):
            typed = dict(zip(options, values, strict=True))
            given = check_options(function, typed, arrays=len(arrays), offered=offered)
            if clash := given.keys() & fixed.keys():
                raise UserError(f"its name already fixes {min(clash)!r}. Choose another scheme.")
            for key, value in given.items():
                if not _is_plain(value):
                    raise UserError(
                        f"{key} is {value!r}, but an option holds only numbers, text, bools, lists, and "
                        "mappings with text keys. Convert it inside the function."
                    )
        swept = [key for key, value in zip(given, options.values(), strict=True) if isinstance(value, list)]
        shown = {key: given[key] for key in sorted(swept if title else given)} | marks
        suffix = ",".join(f"{key}={spell(value)}" for key, value in shown.items())
        yield (title or name) + (f"[{suffix}]" if suffix else ""), given, {**defaults, **fixed, **given}


def _is_plain(value: Any) -> bool:
    """Jobs get their options as JSON, which would turn an enum or a numeric key into text."""
    if isinstance(value, dict):
        return all(type(key) is str and _is_plain(item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return type(value) in (bool, int, float, str, type(None))


def spell(value: Any) -> str:
    """As in YAML, with 2.0 as 2."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return value if isinstance(value, str) else json.dumps(value)


def _distinct(kind: str, variants: list[Variant]) -> list[Variant]:
    seen = set()
    for variant in variants:
        if variant.label in seen:
            fix = "Remove one, or give each its own `name`." if kind == "scheme" else "Remove one."
            raise UserError(f"the {kind} {variant.label!r} is listed twice. {fix}")
        seen.add(variant.label)
    return variants
