"""A model formula over a table's columns. It means what it means in R, or is refused.

formulaic crosses the terms and codes the factors, and `expressions` computes each factor's values. Both see
a column only under an alias, so no name from the table is ever parsed, and a column named `C` or `log` hides
no function.
"""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, SimpleFormula
from formulaic.transforms import TRANSFORMS

from robustsweep.core.annotations import Array, Mask
from robustsweep.core.errors import UserError, unknown_name_error
from robustsweep.datafile.columns import column_position
from robustsweep.datafile.expressions import (
    CONSTANTS,
    FUNCTIONS,
    PLAIN_FUNCTIONS,
    Categories,
    Expression,
    numbers,
)
from robustsweep.datafile.reading import MAX_CELLS

_ALIAS = re.compile(r"_column(\d+)_")
_STRING = r"""'[^']*'|"[^"]*\""""
_TOKEN = re.compile(
    rf"""Q\(\s*(?P<mark>['"])(?P<in_q>.*?)(?P=mark)\s*\) | `(?P<in_ticks>[^`]*)` | {_STRING}
    | (?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)? | (?P<name>[^\W\d][\w.]*)(?P<use>\s*(\(|=(?!=)))?
    | (?P<dot>\.) | %in% | \#""",
    re.VERBOSE,
)
_PIECE = re.compile(rf"{_STRING}|\{{\.\}}|[\w.]+\s*\(|_column\d+_|\*\*|!=|&&|\|\||.", re.DOTALL)
# Python's words bind as loosely as R's signs, and its own signs do not.
_AS_PYTHON = {"^": "**", "&": " and ", "&&": " and ", "|": " or ", "||": " or ", "!": " not "}
_BARE_POWER = re.compile(r"(_factor\d+_)\s*\^")
_TWO_SIGNS = re.compile(r"-\s*[-+]|\+\s*-(?!\s*1\b)")  # + -1 is a usual way to drop the intercept
_INTERCEPT = re.compile(r"[-+(]\s*[01]\b")
_AS_LEVELS = re.compile(r"\b(?:C|factor)\(\s*_column(\d+)_\s*[,)]")


class Terms:
    """One side of a formula. The first call of `matrix` fixes its levels."""

    def __init__(
        self,
        text: str,
        names: Sequence[str],
        declared: Collection[str] = (),
        logical: Collection[str] = (),
        *,
        is_response: bool = False,
    ) -> None:
        """`text` is from `with_aliases`. The `declared` and `logical` columns are factors in every term."""
        self._names, self._declared = names, set(declared)
        self._factors: dict[str, Expression] = {}
        with self._explained():
            skeleton = self._with_factors_named(text)
        self._refuse_misleading_operators(skeleton)
        with self._explained():
            self._formula: Any = Formula(skeleton)
        if not isinstance(self._formula, SimpleFormula):
            raise UserError("a formula has one ~ and no |, as in y ~ x + C(group).")
        terms = [term for term in self._formula if str(term) != "1"]
        used = dict.fromkeys(factor.expr for term in terms for factor in term.factors)
        if stray := [name for name in used if name not in self._factors]:
            raise UserError(f"{self._spelt(stray[0])} is no term of a formula. Put arithmetic inside I().")
        self.intercept = len(terms) < len(self._formula)
        self._used = {name: self._factors[name] for name in used}  # without those subtracted
        source = " ".join(factor.text for factor in self._used.values())
        self.columns = list(dict.fromkeys(names[int(position)] for position in _ALIAS.findall(source)))
        self.categorical = {names[int(position)] for position in _AS_LEVELS.findall(source)}
        bare = (_ALIAS.fullmatch(factor.text) for factor in self._used.values())
        self.direct = self.categorical | {names[int(found[1])] for found in bare if found}
        self._logical = {
            name
            for name, each in self._used.items()
            if not is_response and (each.is_logical or self._spelt(each.text) in logical)
        }
        self.labels: list[str] = []
        self._levels: dict[str, list[Any]] = {}
        self._spec: Any = None

    def learn(self, data: pd.DataFrame) -> None:
        """Fix the centres and knots. R takes them from all rows, also those with a gap in another column."""
        self._values(data)

    def matrix(self, data: pd.DataFrame) -> Array:
        """Return a column for each of `labels`, without the intercept. A row with no value has NaN."""
        values, valid = self._values(data), np.ones(len(data), dtype=bool)
        for value in values.values():
            known = pd.notna(value.values) if isinstance(value, Categories) else np.isfinite(value)
            valid &= np.asarray(known).reshape(len(data), -1).all(axis=1)
        factors = {name: value for name, value in values.items() if isinstance(value, Categories)}
        if self._spec is None:
            self._levels = {name: _levels_of(value, valid) for name, value in factors.items()}
            self._refuse_too_many_levels(len(data))
            self._refuse_missing_margins()
        with self._explained():
            for name, factor in factors.items():
                levels = self._levels[name]
                is_level = factor.values.isin(levels)
                valid &= is_level.to_numpy()
                filled = factor.values.astype(object).where(is_level, levels[0])
                values[name] = TRANSFORMS["C"](filled, factor.contrasts, levels=levels)
            for name, value in values.items():
                if name not in factors and value.ndim == 2:  # a basis, whose columns count from 1 as in R
                    values[name] = dict(enumerate(value.T, 1))
            source, options = (self._spec, {}) if self._spec else (self._formula, {"na_action": "ignore"})
            matrix = source.get_model_matrix(pd.DataFrame(index=range(len(data))), context=values, **options)
        self._spec, first = matrix.model_spec, int(self.intercept)
        self.labels = list(map(self._label, self._spec.column_names[first:]))
        columns = np.array(matrix, dtype=float)[:, first:]
        columns[~valid & np.isfinite(columns).all(axis=1)] = np.nan
        return columns

    def _with_factors_named(self, text: str) -> str:
        """Replace each column, call and {expression} outside a call by the name of its factor."""
        skeleton, code, depth = "", "", 0
        for piece in _PIECE.findall(text):
            opens = piece == "{" or (piece.endswith("(") and (depth > 0 or piece != "("))
            if not (depth or opens or _ALIAS.fullmatch(piece)):
                skeleton += "^" if piece == "**" else piece
                continue
            depth += opens - (piece in (")", "}"))
            code += {"{": "(", "}": ")", **_AS_PYTHON}.get(piece, piece)
            if not depth:
                expression, code = Expression(code), ""
                same = (name for name, each in self._factors.items() if each.text == expression.text)
                name = next(same, f"_factor{len(self._factors)}_")
                self._factors[name] = expression
                skeleton += f" {name} "
        if depth:
            raise UserError("a bracket is not closed")
        return skeleton

    def _values(self, data: pd.DataFrame) -> dict[str, Any]:
        """Return each factor as numbers or as `Categories`."""
        position, columns = {name: i for i, name in enumerate(self._names)}, {}
        for name in self.columns:
            column = data[name].reset_index(drop=True)
            # Inside C() a column of numbers is a factor, and in other terms it is still a number.
            columns[alias(position[name])] = column if name in self._declared else column.infer_objects()
        values: dict[str, Any] = {}
        for name, factor in self._used.items():
            with self._explained():
                value = factor.evaluate(columns)
                if name in self._logical or (isinstance(value, pd.Series) and value.dtype.kind not in "biuf"):
                    value = Categories(value)
                if np.shape(value.values if isinstance(value, Categories) else numbers(value))[:1] != (
                    len(data),
                ):
                    raise UserError(f"{factor.text} does not have a value for each row")
                if isinstance(value, Categories):
                    values[name] = Categories(pd.Series(value.values), value.contrasts, value.levels)
                else:
                    values[name] = numbers(value)
        return values

    def _refuse_misleading_operators(self, skeleton: str) -> None:
        """Refuse what looks like arithmetic, and what formulaic reads otherwise than R."""
        if power := _BARE_POWER.search(skeleton):
            factor = self._spelt(power[1])
            raise UserError(
                f"a power outside a function only crosses terms. Write I({factor}**2) for a square."
            )
        if _TWO_SIGNS.search(skeleton):
            raise UserError("the formula has two signs in a row. Write one, or put arithmetic inside I().")
        for number in _INTERCEPT.finditer(skeleton):
            if skeleton.count("(", 0, number.end()) > skeleton.count(")", 0, number.end()):
                raise UserError(
                    "a 0 or 1 in brackets is ambiguous. Put arithmetic inside I(), as in I(x - 1). "
                    "To fit no intercept, end the formula with - 1."
                )

    def _refuse_too_many_levels(self, rows: int) -> None:
        widths = {
            term: math.prod(len(self._levels.get(factor.expr, [None])) for factor in term.factors)
            for term in self._formula
        }
        widest = max(widths, key=widths.__getitem__, default=None)
        if (
            widest
            and widths[widest] > 2
            and (widths[widest] >= rows or sum(widths.values()) * rows > MAX_CELLS)
        ):
            raise UserError(
                f"{self._spelt(str(widest))!r} has {widths[widest]:,} levels, too many for {rows:,} rows. "
                "Merge some levels, or leave it out. For a trend in a column of dates, write days(COLUMN) "
                "in a --formula."
            )

    def _refuse_missing_margins(self) -> None:
        """Refuse the likes of x:g + h:g, where R takes x:g to contain g, and so fits fewer terms."""
        terms = [{factor.expr for factor in term.factors} for term in self._formula]
        for position, term in enumerate(terms):
            for margin in (term - {name} for name in sorted(term & self._levels.keys())):
                extras = [earlier - margin for earlier in terms[:position] if margin <= earlier]
                if margin and extras and not any(extra <= self._levels.keys() for extra in extras):
                    whole, part = (self._spelt(":".join(sorted(each))) for each in (term, margin))
                    raise UserError(f"{whole} is ambiguous beside the other terms. Add the term {part}.")

    def _label(self, name: str) -> str:
        name = re.sub(r"(\[(T\.)?-?\d+)\.0\]", r"\1]", name)
        for factor in self._logical:
            name = name.replace(f"{factor}[T.1]", factor)
        return self._spelt(name)

    def _spelt(self, text: str) -> str:
        """Put the user's words back in place of the aliases. Other text may only look like one."""
        text = re.sub(
            r"_factor\d+_", lambda m: self._factors[m[0]].text if m[0] in self._factors else m[0], text
        )
        return _ALIAS.sub(lambda found: "".join(self._names[int(found[1]) :][:1]), text)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with np.errstate(all="ignore"):
                yield
        except Exception as error:  # each library has errors of its own for a wrong argument
            reason = (
                error.msg if isinstance(error, SyntaxError) else str(error).partition("\n")[0].rstrip(".")
            )
            raise UserError(f"the formula cannot be evaluated: {self._spelt(reason)}.") from None


def _levels_of(factor: Categories, valid: Mask) -> list[Any]:
    """Return the levels that occur, in the order that was given or stored, or else sorted."""
    present = pd.Categorical(factor.values[valid]).remove_unused_categories().categories.tolist()
    if factor.levels is None:
        return present or [None]
    if not isinstance(factor.levels, list) or not set(present) <= set(factor.levels):
        raise UserError(
            f"a factor's `levels` should be a list such as ['a', 'b'] that holds all of {present}."
        )
    return [level for level in factor.levels if level in present]


def alias(position: int) -> str:
    return f"_column{position}_"


def sum_of(columns: Iterable[str], names: Sequence[str]) -> str:
    position = {name: i for i, name in enumerate(names)}
    return " + ".join(alias(position[name]) for name in columns)


def with_aliases(formula: str, names: Sequence[str]) -> str:
    """Put an alias in place of each column, and {.} in place of the dot that stands for all other columns."""

    def replaced(token: re.Match[str]) -> str:
        quoted = token["in_q"] if token["in_ticks"] is None else token["in_ticks"]
        if quoted is not None:
            return alias(column_position(quoted, names))
        if token["name"]:
            return _name_with_alias(token["name"], token["use"] or "", names)
        if token[0] == "%in%":
            raise UserError("a formula cannot hold %in%. For b nested in a, write a / b.")
        if token[0] == "#":
            raise UserError(
                "a formula cannot hold a #. Put a column's name in backticks, as in `# of rooms`."
            )
        return "{.}" if token["dot"] else token[0]

    return _TOKEN.sub(replaced, formula)


def _name_with_alias(name: str, use: str, names: Sequence[str]) -> str:
    """`use` is the bracket of a call, the = of a keyword argument, or nothing."""
    if use.endswith("(") and name not in FUNCTIONS:
        raise unknown_name_error("function", name, PLAIN_FUNCTIONS)
    if use or (name in {*CONSTANTS, "True", "False", "None"} and name not in names):
        return name + use
    return alias(column_position(name, names))
