"""The values that one option may take in a search, and their positions from 0 to 1."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, get_args

import numpy as np
from pydantic import PydanticUserError, TypeAdapter

from robustsweep.core.annotations import Searched
from robustsweep.core.errors import UserError
from robustsweep.core.options import coerce, is_plain, parse_number

_WIDE = 20  # a range that spans this ratio is searched on a log scale
_DIGITS = 4  # of a value, so that a winner is short enough to read
_USUAL = (0.12, 0.72)  # the positions of a range's usual part


@dataclass(frozen=True)
class Habit:
    """How a search treats an option, as a mark in its annotation.

    Attributes:
        chance: That a random candidate draws the option, rather than keep its default.
        weight: How often a climb changes it, relative to the other options.
        needs: It matters only if these options have one of these values, or for None any but their default.
        niches: A range has so many parts, which are climbed from separately. Above 1, so is each choice.
        is_symmetry: Whether its better value depends on the sample, as the side of an attack does.
    """

    chance: float = 0.7
    weight: float = 1.0
    _: KW_ONLY
    needs: Mapping[str, tuple[Any, ...] | None] = field(default_factory=dict, hash=False)
    niches: int = 1
    is_symmetry: bool = False


@dataclass(frozen=True)
class Choice:
    values: tuple[Any, ...]


@dataclass(frozen=True)
class Range:
    """The numbers from `low` to `high`. A wide range has a log scale, which turns linear within 1 of zero.

    >>> Range(1, 100).value(0.5), Range(0, 2).value(0.25), Range(-100, 100).value(0.5)
    (10.0, 0.5, 0.0)
    """

    low: float
    high: float
    is_integer: bool = False
    usual: tuple[float, float] | None = None

    def value(self, position: float) -> float:
        """Return the value at a position. Positions beyond 0 and 1 give the ends."""
        if not 0 < position < 1:
            exact = self.low if position <= 0 else self.high
            return round(exact) if self.is_integer else float(exact)
        exact = self._unscaled(float(np.interp(position, *self._knots)))
        if self.is_integer:
            return round(exact)
        # A narrow range far from zero needs more digits.
        digits = _DIGITS + max(0, math.floor(math.log10(abs(exact) / (self.high - self.low) or 1)) + 1)
        return float(min(max(float(f"{exact:.{digits}g}"), self.low), self.high))

    def position(self, value: float) -> float:
        positions, scaled = self._knots
        return float(np.interp(self._scaled(min(max(value, self.low), self.high)), scaled, positions))

    @property
    def _knots(self) -> tuple[list[float], list[float]]:
        """Return positions and their scaled values, between which the scale is linear."""
        values = [self.low, *(self.usual or ()), self.high]
        return [0, *(_USUAL if self.usual else ()), 1], list(map(self._scaled, values))

    @property
    def _scale(self) -> str:
        nearest, farthest = sorted([abs(self.low), abs(self.high)])
        if self.low <= 0 <= self.high:
            return "asinh" if farthest >= _WIDE or self.usual else "linear"
        return "log" if farthest >= _WIDE * nearest else "linear"

    def _scaled(self, value: float) -> float:
        if self._scale == "log":
            return math.log(abs(value)) * math.copysign(1, self.low)
        return math.asinh(value / self._unit) if self._scale == "asinh" else value

    def _unscaled(self, scaled: float) -> float:
        if self._scale == "log":
            return math.copysign(math.exp(scaled * math.copysign(1, self.low)), self.low)
        return math.sinh(scaled) * self._unit if self._scale == "asinh" else scaled

    @property
    def _unit(self) -> float:
        return self.usual[0] if self.usual else 1.0


def annotated_values(annotation: Any) -> Range | Choice | None:
    """Return what an annotation leaves to search: a `Literal`, a bool, or a number with both bounds."""
    schema = _schema(annotation)
    is_integer = schema.get("type") == "integer"
    for mark in get_args(annotation):
        if isinstance(mark, Searched):
            return Range(mark.low, mark.high, is_integer, mark.usual)
    if schema.get("type") == "boolean" and "const" not in schema:
        return Choice((False, True))
    if "enum" in schema:
        values = tuple(coerce("a choice", value, annotation) for value in schema["enum"])
        return Choice(values) if is_plain(values) else None
    low = schema.get("minimum", schema.get("exclusiveMinimum", -math.inf))
    high = schema.get("maximum", schema.get("exclusiveMaximum", math.inf))
    if not math.isfinite(high - low):
        return None
    margin = 1 if is_integer else 1e-4 * (high - low)
    if not is_integer:  # The key of a search holds the ends as they print.
        low, high = float(low), float(high)
    if "minimum" not in schema:
        low += margin
    if "maximum" not in schema:
        high -= margin
    return Range(low, high, is_integer) if low < high else None


def annotated_habit(annotation: Any) -> Habit | None:
    return next((mark for mark in get_args(annotation) if isinstance(mark, Habit)), None)


def given_range(name: str, request: Any, annotation: Any, default: Any) -> Range:
    """Return the range of `{search: [low, high]}`, which must lie within the option's own."""
    given = next(iter(request.values()))
    ends = [parse_number(end) for end in given] if isinstance(given, list | tuple) else []
    if len(request) > 1 or len(ends) != 2 or not all(type(end) in (int, float) for end in ends):
        raise UserError(f"{name} is {dict(request)!r}, but a range is written as {{search: [low, high]}}.")
    if not (ends[0] < ends[1] and math.isfinite(ends[1] - ends[0])):
        raise UserError(
            f"the search range of {name} is {ends}, but should be finite, with the lower end first."
        )
    low, high = (coerce(f"an end of the search range of {name}", end, annotation) for end in ends)
    if annotation is Any:  # a float could break a function that counts with the option
        return Range(low, high, all(type(value) is int for value in (default, low, high)))
    kind = _schema(annotation)
    if "enum" in kind or kind.get("type") == "boolean":
        raise UserError(f"{name} is a choice, so it has no range to search. List its values to sweep them.")
    return Range(low, high, kind.get("type") == "integer")


def _schema(annotation: Any) -> dict[str, Any]:
    """Return pydantic's schema, which covers every way to write a bound, without the choice of None."""
    try:
        schema = TypeAdapter(annotation).json_schema()
    except PydanticUserError:
        return {}
    others = [each for each in schema.get("anyOf", ()) if each.get("type") != "null"]
    return others[0] if len(others) == 1 else schema


def is_search(value: Any) -> bool:
    """Return whether an option's value in a config asks for a search."""
    return isinstance(value, dict) and any(str(key).lower() == "search" for key in value)
