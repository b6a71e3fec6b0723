"""A model formula over a table's columns, expanded by formulaic.

formulaic evaluates a formula's terms as Python. It sees each column only under an alias, so no name from
the table is ever parsed, and a column named `C` or `log` hides no function. A formula can call only the
functions listed here, and none of them runs a cell's text.
"""

import math
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, SimpleFormula
from formulaic.errors import DataMismatchWarning
from formulaic.transforms import TRANSFORMS
from formulaic.utils.stateful_transforms import stateful_transform

from robustsweep.core.annotations import Array
from robustsweep.core.errors import UserError, unknown_name_error
from robustsweep.datafile.columns import column_position
from robustsweep.datafile.reading import MAX_CELLS


def _of_fitted_rows(statistic: Callable[..., Any]) -> Any:
    """Make a statistic keep its first value, so that new rows are not centred on their own mean."""

    def remembered(values: Any, ddof: int | None = None, _state: Any = None) -> Any:
        return _state.setdefault("value", statistic(values, **({} if ddof is None else {"ddof": ddof})))

    return stateful_transform(remembered)


_FROM_NUMPY = "abs sqrt exp log log2 log10 log1p sin cos tanh floor round minimum maximum clip where"
_STATISTICS = {"mean": _of_fitted_rows(np.mean), "std": _of_fitted_rows(np.std)}
_FUNCTIONS = {name: getattr(np, name) for name in _FROM_NUMPY.split()} | _STATISTICS
_FUNCTIONS["factor"] = TRANSFORMS["C"]
_CONTRASTS = [f"contr.{name}" for name in ("treatment", "sum", "helmert", "diff", "poly")]
_CALLABLE = [
    *("C", "I", "center", "scale", "poly", "bs", "cr", "cc", "Treatment", "Sum"),
    *_CONTRASTS,
    *_FUNCTIONS,
]
_NUMPY = {
    f"np.{name}" for name, value in vars(np).items() if isinstance(value, np.ufunc) or name in _FUNCTIONS
}
_CONSTANTS = {"True", "False", "None", "np.pi", "np.e", "Treatment", "Sum", *_CONTRASTS}
_ALIAS = re.compile(r"_column(\d+)_")
_TOKEN = re.compile(
    r"""Q\(\s*(?P<mark>['"])(?P<in_q>.*?)(?P=mark)\s*\) | `(?P<in_ticks>[^`]*)` | '[^']*' | "[^"]*"
    | (?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)? | (?P<name>[^\W\d][\w.]*)(?P<use>\s*(\(|=(?!=)))?
    | (?P<dot>\.) | \*\* | [~^(){}]""",
    re.VERBOSE,
)
_BARE_POWER = re.compile(r"(_column\d+_)\s*\^")
_AS_LEVELS = re.compile(r"\b(?:C|factor)\(\s*_column(\d+)_\s*[,)]")


class Terms:
    """One side of a formula. The first call of `matrix` fixes its levels, knots and centres."""

    def __init__(self, text: str, names: Sequence[str], declared: Collection[str] = ()) -> None:
        """`text` is from `with_aliases`. The `declared` columns are factors in every term."""
        self._names, self._declared = names, set(declared)
        if power := _BARE_POWER.search(text):
            name = self._spelt(power[1])
            raise UserError(
                f"a power outside a function only crosses terms. Write I({name}**2) for a square."
            )
        self.categorical = {names[int(position)] for position in _AS_LEVELS.findall(text)}
        with self._explained():
            self._formula: Any = Formula(text)
        if not isinstance(self._formula, SimpleFormula):
            raise UserError("a formula has one ~ and no |, as in y ~ x + C(group).")
        self.intercept = any(term.degree == 0 for term in self._formula)
        self.columns = _columns_in(" ".join(map(str, self._formula)), names)  # without those subtracted
        self.labels: list[str] = []
        self._spec: Any = None

    def matrix(self, data: pd.DataFrame) -> Array:
        """Return a column for each of `labels`. The intercept is not among them."""
        position = {name: i for i, name in enumerate(self._names)}
        # Inside C() a column of numbers is a factor, and in other terms it is still a number.
        columns = {
            name: data[name] if name in self._declared else data[name].infer_objects()
            for name in self.columns
        }
        aliased = pd.DataFrame({alias(position[name]): columns[name] for name in self.columns}, data.index)
        aliased = aliased.reset_index(drop=True)
        if self._spec is None:
            self._refuse_too_many_levels(aliased)
        with self._explained():
            options = {"na_action": "ignore"} if self._spec is None else {}
            source = self._formula if self._spec is None else self._spec
            matrix = source.get_model_matrix(aliased, context=_FUNCTIONS, **options)
            values = np.asarray(matrix, dtype=float)[:, int(self.intercept) :]
        self._spec = matrix.model_spec
        labels = self._spec.column_names[int(self.intercept) :]
        self.labels = [self._spelt(re.sub(r"(\[(T\.)?-?\d+)\.0\]", r"\1]", label)) for label in labels]
        return values

    def _refuse_too_many_levels(self, aliased: pd.DataFrame) -> None:
        def levels(code: str) -> int:
            if code in aliased and aliased[code].dtype.kind == "f":
                return 1
            if code in aliased:
                return int(aliased[code].nunique())
            if not (call := re.match(r"(C|factor)\(", code)):
                return 1
            context = _FUNCTIONS | {"codes": lambda values, *_, **__: pd.factorize(np.asarray(values))[0]}
            with self._explained():
                codes = Formula(f"0 + codes({code[call.end() :]}").get_model_matrix(aliased, context=context)
            return int(np.max(codes)) + 1

        widths = {term: math.prod(levels(factor.expr) for factor in term.factors) for term in self._formula}
        total = sum(widths.values())
        widest = max(widths, key=widths.__getitem__, default=None)
        if (
            widest
            and widths[widest] > 2
            and (widths[widest] >= len(aliased) or total * len(aliased) > MAX_CELLS)
        ):
            raise UserError(
                f"{self._spelt(str(widest))!r} has {widths[widest]:,} levels, too many for "
                f"{len(aliased):,} rows. Merge some levels, or leave it out."
            )

    def _spelt(self, text: str) -> str:
        return _ALIAS.sub(lambda found: "".join(self._names[int(found[1]) :][:1]), text)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("error", DataMismatchWarning)  # it would be coded as the first level
                yield
        except Exception as error:  # a formula is Python, so it can raise anything
            reason = self._spelt(str(error).partition("\n")[0]).rstrip(".")
            raise UserError(f"the formula cannot be evaluated: {reason}.") from None


def alias(position: int) -> str:
    return f"_column{position}_"


def _columns_in(text: str, names: Sequence[str]) -> list[str]:
    positions = [int(position) for position in _ALIAS.findall(text)]
    return list(dict.fromkeys(names[position] for position in positions if position < len(names)))


def sum_of(columns: Iterable[str], names: Sequence[str]) -> str:
    position = {name: i for i, name in enumerate(names)}
    return " + ".join(alias(position[name]) for name in columns)


def with_aliases(formula: str, names: Sequence[str]) -> str:
    """The formula with an alias for each column, and {.} for the dot that stands for all other columns."""
    in_python: list[bool] = []  # for each open bracket

    def replaced(token: re.Match[str]) -> str:
        text, quoted = token[0], token["in_q"] if token["in_ticks"] is None else token["in_ticks"]
        if quoted is not None:
            return alias(column_position(quoted, names))
        if token["name"]:
            if text.endswith("("):
                in_python.append(True)
            return _name_with_alias(token["name"], token["use"] or "", names)
        if text in ("(", "{"):
            in_python.append(text == "{")
        elif text in (")", "}") and in_python:
            in_python.pop()
        elif text == "^" and any(in_python):  # R's power is Python's exclusive or
            return "**"
        elif text in ("^", "**") and not any(in_python):
            return "^"
        return "{.}" if token["dot"] else text

    return _TOKEN.sub(replaced, formula)


def _name_with_alias(name: str, use: str, names: Sequence[str]) -> str:
    """`use` is the bracket of a call, the = of a keyword argument, or nothing."""
    if use.endswith("(") and name not in _CALLABLE and name not in _NUMPY:
        raise unknown_name_error("function", name, _CALLABLE)
    if use and name.removeprefix("np.") in _STATISTICS:
        return name.removeprefix("np.") + use
    if use or (name in _CONSTANTS and name not in names):
        return name + use
    return alias(column_position(name, names))
