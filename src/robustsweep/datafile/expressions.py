"""Evaluates one factor of a formula, such as log(x, 2) or I(a > 5), with the meaning that it has in R.

The text is parsed as Python but never run. Only the operators and functions listed here are applied, so
anything else is refused. A logical value is 1, 0 or NaN, so it can be added up, and a gap stays a gap.
"""

import ast
import operator
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS

from robustsweep.core.annotations import Array
from robustsweep.core.errors import UserError


@dataclass(frozen=True)
class Categories:
    """Values that are marked as the levels of a factor."""

    values: Any
    contrasts: Any = None
    levels: list[Any] | None = None


def numbers(value: Any) -> Array:
    """Return a value as floats, or refuse text. A spline's basis becomes a matrix."""
    if isinstance(value, dict):
        return np.column_stack(list(value.values()))
    try:
        return np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        raise UserError("it does arithmetic with text or with a factor") from None


def _with_gaps(result: Any, *operands: Any) -> Array:
    return np.where(reduce(np.logical_or, map(pd.isna, operands)), np.nan, result)


def _logical(value: Any) -> Array:
    return np.abs(np.sign(numbers(value)))


def _compare(how: Callable[[Any, Any], Any], left: Any, right: Any) -> Array:
    is_text = [any(isinstance(each, str) for each in np.ravel(side)[:100]) for side in (left, right)]
    if is_text[0] != is_text[1]:
        raise UserError("it compares text with a number")
    return _with_gaps(how(left, right), left, right)


def _all(*values: Any) -> Array:
    """As in R, one false operand makes the result false, even beside a gap."""
    operands = list(map(_logical, values))
    return np.where(reduce(np.fmin, operands) == 0, 0, reduce(np.minimum, operands))


def _any(*values: Any) -> Array:
    return 1 - _all(*(1 - _logical(value) for value in values))


def _where(test: Any, yes: Any, no: Any) -> Any:
    chosen = np.where(_logical(test) == 1, np.asarray(yes, dtype=object), np.asarray(no, dtype=object))
    return pd.Series(_with_gaps(chosen, test)).infer_objects()


def _log(x: Any, base: Any = None) -> Array:
    return np.log(numbers(x)) if base is None else np.log(numbers(x)) / np.log(numbers(base))


def _round(x: Any, digits: int = 0) -> Array:
    """Round as R does: to the nearer candidate in floating point, or else to the even one."""
    values, factor = numbers(x), 10.0 ** operator.index(digits)
    lower, upper = np.floor(values * factor), np.ceil(values * factor)
    below, above = values - lower / factor, upper / factor - values
    is_down = (below < above) | ((below == above) & (lower % 2 == 0))
    return np.round(np.where(is_down, lower, upper) / factor, digits)  # dividing by 0.1 is not exact


def _categories(values: Any, contrasts: Any = None, *, levels: Any = None) -> Categories:
    if isinstance(values, Categories):
        values, levels = values.values, levels or values.levels
    return Categories(values, contrasts, levels)


def _days(dates: Any) -> Array:
    """Return the days since 1970, as R stores a date."""
    text = pd.Series(dates, dtype="string")
    times = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    if (unread := text.notna() & (times.isna() | ~text.str.match(r"\d{4}-"))).any():
        raise UserError(f"days() needs dates that are written as 2024-01-31, unlike {text[unread].iloc[0]!r}")
    return ((times - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy(dtype=float)


def _elementwise(function: np.ufunc) -> Callable[..., Array]:
    """NumPy would take a further argument as the place for its result."""

    def call(*arguments: Any) -> Array:
        operands = list(map(numbers, arguments))
        if function in (np.minimum, np.maximum):
            return reduce(function, operands)
        if len(operands) != function.nin:
            raise UserError(f"{function.__name__} takes {function.nin} argument(s), not {len(operands)}")
        result = function(*operands)
        return _with_gaps(result, *operands) if result.dtype == bool else result

    return call


def _fitted(transform: Callable[..., Any], **defaults: Any) -> Callable[..., Any]:
    """Apply a transform that learns from the fitted rows, such as a spline, around the gaps."""

    def call(x: Any, *arguments: Any, _state: dict[str, Any], **options: Any) -> Array:
        if any(np.size(each) > 1 and not isinstance(each, list) for each in (*arguments, *options.values())):
            raise UserError("only the first argument of this function may be a column")
        values = numbers(x)
        known = np.isfinite(values)
        result = numbers(transform(values[known], *arguments, _state=_state, **defaults | options))
        if result.ndim == 0:
            return result
        filled = np.full((len(values), *result.shape[1:]), np.nan)
        filled[known] = result
        return filled

    return call


def _statistic(function: Callable[..., Any], **defaults: Any) -> Callable[..., Any]:
    """Make a statistic keep its first value, so that new rows are not centred on their own mean."""
    return _fitted(
        lambda x, *, _state, **options: _state.setdefault("value", function(x, **options)), **defaults
    )


_LEARNING: dict[str, Callable[..., Any]] = {
    **{name: _fitted(TRANSFORMS[name]) for name in ("center", "scale", "poly", "cr", "cc")},
    "bs": _fitted(TRANSFORMS["bs"], extrapolation="na"),
    "mean": _statistic(np.mean),
    "std": _statistic(np.std),
    "sd": _statistic(np.std, ddof=1),
}
_CONTRASTS = {
    **{
        f"contr.{name}": getattr(TRANSFORMS["contr"], name)
        for name in ("treatment", "sum", "helmert", "diff", "poly")
    },
    **{name: TRANSFORMS[name] for name in ("Treatment", "Sum")},
}
_NUMPY: dict[str, Callable[..., Any]] = {
    **{
        name: _elementwise(each)
        for name, each in vars(np).items()
        if isinstance(each, np.ufunc) and not each.signature
    },
    **{name: _LEARNING[name] for name in ("mean", "std")},
    "log": _log,
    "round": _round,
    "clip": lambda x, low, high: np.clip(numbers(x), low, high),
    "where": _where,
}
_FROM_NUMPY = "abs sqrt exp log log2 log10 log1p sin cos tanh floor round minimum maximum clip where"
# These are the names that a message may suggest.
PLAIN_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "C": _categories,
    "factor": lambda values, levels=None: _categories(values, levels=levels),
    "I": lambda value: value,
    "days": _days,
    **{name: _NUMPY[name] for name in _FROM_NUMPY.split()},
    **{"pmin": _NUMPY["minimum"], "pmax": _NUMPY["maximum"], "ifelse": _where},
    **_LEARNING,
    **_CONTRASTS,
}
FUNCTIONS = PLAIN_FUNCTIONS | {f"np.{name}": function for name, function in _NUMPY.items()}
CONSTANTS = {"TRUE": True, "FALSE": False, "pi": np.pi, "np.pi": np.pi, "np.e": np.e, **_CONTRASTS}

_ARITHMETIC: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.Mod: np.mod,
    ast.FloorDiv: np.floor_divide,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_COMPARISONS = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    **{kind: _elementwise(function) for kind, function in _ARITHMETIC.items()},
    **{kind: partial(_compare, how) for kind, how in _COMPARISONS.items()},
    **dict.fromkeys((ast.Not, ast.Invert), lambda value: 1 - _logical(value)),
    ast.And: _all,
    ast.Or: _any,
}


class Expression:
    """A parsed factor. Its first evaluation fixes its centres and knots."""

    def __init__(self, text: str) -> None:
        self._tree = ast.parse(text.strip(), mode="eval").body
        self.text = ast.unparse(self._tree)
        self._states: defaultdict[ast.expr, dict[str, Any]] = defaultdict(dict)

    @property
    def is_logical(self) -> bool:
        node = self._tree
        while isinstance(node, ast.Call) and ast.unparse(node.func) == "I" and node.args:
            node = node.args[0]
        is_negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not | ast.Invert)
        return is_negation or isinstance(node, ast.Compare | ast.BoolOp)

    def evaluate(self, columns: Mapping[str, Any]) -> Any:
        names: dict[str, Any] = {**CONSTANTS, **columns}

        def value(node: ast.expr) -> Any:
            match node:
                case ast.Constant(constant):
                    return constant
                case ast.Name() | ast.Attribute() if ast.unparse(node) in names:
                    return names[ast.unparse(node)]
                case ast.List(items) | ast.Tuple(items):
                    return [ast.literal_eval(item) for item in items]
                case ast.UnaryOp(ast.USub(), ast.Constant(int() as whole)):
                    return -whole
                case ast.UnaryOp(kind, operand):
                    return _OPERATORS[type(kind)](value(operand))
                case ast.BinOp(left, kind, right) | ast.Compare(left, [kind], [right]) if (
                    type(kind) in _OPERATORS
                ):
                    return _OPERATORS[type(kind)](value(left), value(right))
                case ast.BoolOp(kind, operands):
                    return _OPERATORS[type(kind)](*map(value, operands))
                case ast.Call(callee, arguments, keywords) if function := FUNCTIONS.get(ast.unparse(callee)):
                    options = {str(keyword.arg): value(keyword.value) for keyword in keywords}
                    if function in _LEARNING.values():
                        options["_state"] = self._states[node]
                    return function(*map(value, arguments), **options)
            raise UserError(f"{ast.unparse(node)} is not allowed in a formula")

        return value(self._tree)
