"""A study's grid: the values of each setting, and the settings of each cell."""

import copy
import graphlib
import itertools
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, get_args, get_origin

import numpy as np
from annotated_types import Ge, Le, Lt

from robustsweep.core.annotations import Positive
from robustsweep.core.errors import UserError, error_context
from robustsweep.core.expressions import Expression
from robustsweep.core.options import coerce, format_value, is_plain, parse_number, with_known_keys
from robustsweep.core.settings import REQUIRED, Setting
from robustsweep.core.shares import complement
from robustsweep.cube.layout import as_coordinate
from robustsweep.sweep.study.config import Delta, nonempty
from robustsweep.sweep.study.limits import MAX_CELLS, check_size

LEADING_AXES = ("p", "N", "d")
_EPSILON = Setting(Annotated[float, Ge(0), Lt(1)], 0.0)
_DELTA = Setting(Delta, REQUIRED)


@dataclass(frozen=True)
class Tied:
    """A formula in place of a setting's value. `key` names it as the config does: `epsilon` sets p."""

    key: str
    setting: Setting
    expression: Expression

    @property
    def label(self) -> str:
        return f"1 - ({self.expression.text})" if self.key == "epsilon" else self.expression.text

    @property
    def epsilon_label(self) -> str:
        """The formula for ε, if this is a formula for p or for ε."""
        return self.expression.text if self.key == "epsilon" else f"1 - ({self.expression.text})"

    def value(self, settings: Mapping[str, Any]) -> Any:
        try:
            return _as_stored(self.key, _generated(self.key, self.expression(settings), self.setting))
        except UserError as error:
            where = ", ".join(
                f"{name} = {format_value(settings[name])}" for name in sorted(self.expression.uses)
            )
            raise UserError(f"{self.key} is {self.expression.text!r}, but at {where}, {error}") from None


class Grid:
    def __init__(self, settings: Mapping[str, Setting], given: Mapping[str, Any], delta: float) -> None:
        """Build the grid from `given`, which holds the study's keys that are settings, or `epsilon`.

        If it also holds `delta`, that is an axis, in place of the one value `delta`.
        """
        if "p" in given and "epsilon" in given:
            raise UserError("p and epsilon are both given, but epsilon is 1 − p. Keep one.")
        self._delta = delta
        self._settings = {**settings, "epsilon": _EPSILON, "delta": _DELTA}
        self.is_by_epsilon = "epsilon" in given
        names = [*settings, "epsilon", "delta"]
        self.values: dict[str, list[Any]] = {}
        for name, setting in {**settings, **({"delta": _DELTA} if "delta" in given else {})}.items():
            key, setting = ("epsilon", _EPSILON) if name == "p" and "epsilon" in given else (name, setting)
            if key in given:
                self.values[name] = _values(key, given[key], setting, names)
            elif setting.default is REQUIRED:
                fix = "Add it, or epsilon" if key == "p" else "Add it"
                raise UserError(f"the key {key!r} is missing. {fix}.")
            else:
                self.values[name] = [_default(key, setting)]
        listed = [key for key, value in given.items() if isinstance(value, list) or _is_log_grid(value)]
        self.axes = [*LEADING_AXES, *(key for key in listed if key not in (*LEADING_AXES, "epsilon"))]
        self._fill()

    def at(self, place: Mapping[str, Any]) -> "Grid":
        """Return the grid of one cell. Its numbers may be new, but any other value must be this grid's."""
        point = copy.copy(self)
        point.values = {name: values[:1] for name, values in self.values.items()}
        for key, value in place.items():
            name = "p" if key == "epsilon" else key
            own = (
                self.epsilon_labels()
                if key == "epsilon"
                else self.labels(name)
                if name in self.values
                else []
            )
            # A cube holds an unset value as NaN or as empty text.
            held = [None if each == "" else each for each in as_coordinate(own)]
            if (wanted := None if value != value or value == "" else value) in held:
                point.values[name] = [self.values[name][held.index(wanted)]]
            else:
                point.values[name] = [_as_stored(key, _generated(key, value, self._settings[key]))]
        point.axes = list(dict.fromkeys([*self.axes, *(["delta"] if "delta" in point.values else [])]))
        point._fill()
        return point

    def _fill(self) -> None:
        self.shape = [len(self.values[axis]) for axis in self.axes]
        check_size(0, math.prod(self.shape))
        self.tied = self._tied_in_order()
        self.cells = list(self._cells())  # each one's settings, in C order over the axes
        # No data set depends on δ, so it is no part of a cell's settings.
        self.deltas: list[float] = [cell.pop("delta", self._delta) for cell in self.cells]

    def labels(self, name: str) -> list[Any]:
        """Return a setting's values, or their texts if some are formulas."""
        values = self.values[name]
        if name not in self.tied:
            return values
        return [value.label if isinstance(value, Tied) else format_value(value) for value in values]

    def numbers(self, name: str) -> list[Any]:
        """Return a setting's value in each cell."""
        return self.deltas if name == "delta" else [cell[name] for cell in self.cells]

    def epsilon_labels(self) -> list[float | str]:
        """Return ε for each value of p. A formula gives its text, in terms of ε."""
        return [
            value.epsilon_label if isinstance(value, Tied) else complement(value)
            for value in self.values["p"]
        ]

    def _tied_in_order(self) -> list[str]:
        """Return the tied settings, each after those that its formula uses."""
        uses = {
            name: {"p" if used == "epsilon" else used for each in ties for used in each.expression.uses}
            for name, values in self.values.items()
            if (ties := [value for value in values if isinstance(value, Tied)])
        }
        try:
            return [name for name in graphlib.TopologicalSorter(uses).static_order() if name in uses]
        except graphlib.CycleError as error:
            keys = {name: next(v.key for v in self.values[name] if isinstance(v, Tied)) for name in uses}
            circle = " needs ".join(keys[name] for name in reversed(error.args[1]))
            raise UserError(f"the formulas are circular: {circle}. Give one of them numbers.") from None

    def _cells(self) -> Iterator[dict[str, Any]]:
        first = {name: values[0] for name, values in self.values.items()}
        for chosen in itertools.product(*(self.values[axis] for axis in self.axes)):
            cell = first | dict(zip(self.axes, chosen, strict=True))
            for name in self.tied:
                if isinstance(cell[name], Tied):
                    epsilon = {} if isinstance(cell["p"], Tied) else {"epsilon": complement(cell["p"])}
                    cell[name] = cell[name].value({"delta": self._delta} | cell | epsilon)
            yield cell


def _default(key: str, setting: Setting) -> Any:
    """Return the default in the form that it would take in a config, so that both name the same trials."""
    try:
        coerced = coerce(key, setting.default, setting.annotation)
    except UserError:  # as for `m: int = None`
        return setting.default
    return _like_default(coerced, setting) if not isinstance(setting.default, str) else setting.default


def _values(key: str, given: Any, setting: Setting, names: list[str]) -> list[Any]:
    values: list[Any] = []
    for entry in nonempty(key, given):
        if _is_log_grid(entry):
            with error_context(key):
                values += [_generated(key, value, setting) for value in log_grid(entry)]
        elif (expression := _expression(key, entry, setting, names)) is None:
            values.append(_typed(key, entry, setting))
        elif expression.uses:
            values.append(Tied(key, setting, expression))
        else:
            with _formula(key, entry):
                values.append(_generated(key, expression({}), setting))
    seen = set()
    for text in (
        value.expression.text if isinstance(value, Tied) else format_value(value) for value in values
    ):
        if text in seen:
            fix = "Ask for fewer values" if any(map(_is_log_grid, nonempty(key, given))) else "Remove one"
            raise UserError(f"{key} lists {text} twice. {fix}.")
        seen.add(text)
    values = [value if isinstance(value, Tied) else _as_stored(key, value) for value in values]
    numeric = all(isinstance(value, int | float | None) for value in values)
    return sorted(values, key=lambda value: (value is None, value)) if numeric else values


def _as_stored(key: str, value: Any) -> Any:
    """Return a value as the grid stores it, with ε as p."""
    return complement(value) if key == "epsilon" else value


def _typed(key: str, value: Any, setting: Setting) -> Any:
    # Without an annotation, the default says whether this is a number or text.
    implied = {float: float, bool: bool, str: str}.get(type(setting.default), Any)
    annotation = implied if setting.annotation is Any and isinstance(value, str) else setting.annotation
    try:
        typed = _like_default(coerce(key, value, annotation), setting)
    except UserError as error:
        raise UserError(f"{error} It is the share of clean rows, 1 − ε.") if key == "p" else error from None
    if not is_plain(typed):
        raise UserError(f"{key} is {typed!r}, but a setting holds only numbers, text, bools and lists.")
    return typed


def _like_default(value: Any, setting: Setting) -> Any:
    return float(value) if type(value) is int and type(setting.default) is float else value


def _generated(key: str, value: float, setting: Setting) -> Any:
    """Round a computed value so that it can be typed: to an integer where the setting is one."""
    number = float(f"{value:.12g}")
    kinds = number_types(setting.annotation)
    is_count = kinds == {int} or (not kinds and type(setting.default) is not float and number.is_integer())
    return _typed(key, math.floor(number + 0.5) if is_count else number, setting)


def number_types(annotation: Any) -> set[type]:
    if annotation in (int, float):
        return {annotation}
    parts = get_args(annotation)[:1] if get_origin(annotation) is Annotated else get_args(annotation)
    return set() if get_origin(annotation) in (list, tuple) else set().union(*map(number_types, parts))


def _is_log_grid(entry: Any) -> bool:
    return isinstance(entry, Mapping)


def log_grid(entry: Mapping[Any, Any]) -> list[float]:
    given = with_known_keys("kind of grid", entry, ["log"]).get("log")
    if not isinstance(given, list) or len(given) != 3:
        raise UserError("write a log grid as {log: [first, last, count]}, such as {log: [100, 1e5, 7]}.")
    ends = [coerce("an end of the log grid", end, Positive) for end in given[:2]]
    count = coerce("the count of the log grid", given[2], Annotated[int, Ge(2), Le(MAX_CELLS)])
    return np.geomspace(ends[0], ends[1], count).tolist()


def _expression(key: str, entry: Any, setting: Setting, names: list[str]) -> Expression | None:
    """Return the entry as a formula, or None if it is a value. For a numeric setting, text is a formula."""
    if not isinstance(parse_number(entry), str) or re.fullmatch(r"[\d.,; ]*|None|(?i:true|false)", entry):
        return None
    untyped = setting.annotation is Any
    if number_types(setting.annotation) or (untyped and type(setting.default) in (int, float)):
        if not _takes_text(key, entry, setting):
            with _formula(key, entry):
                return Expression(entry, names)
    elif untyped and not isinstance(setting.default, str):
        try:
            expression = Expression(entry, names)
        except UserError:
            return None
        return expression if expression.uses else None
    return None


def _takes_text(key: str, entry: str, setting: Setting) -> bool:
    """Return whether a numeric setting also accepts this text, as `float | Literal["auto"]` may."""
    try:
        return setting.annotation is not Any and isinstance(coerce(key, entry, setting.annotation), str)
    except UserError:
        return False


@contextmanager
def _formula(key: str, text: str) -> Iterator[None]:
    with error_context(f"{key} is {text[:80]!r}"):
        yield
