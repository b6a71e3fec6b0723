"""Reads a file as a regression: a target, the terms that predict it, and each row's weight."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from robustsweep.core.annotations import Array
from robustsweep.core.errors import UserError, error_context
from robustsweep.datafile.columns import column_positions, is_unnamed, list_rows, matching_positions
from robustsweep.datafile.numbers import as_text
from robustsweep.datafile.reading import Reading
from robustsweep.datafile.table import Sheet, Table, complete_rows
from robustsweep.datafile.variables import read_variables

_TEXT_ADVICE = "To use its levels, name it in --categorical"
_MOST_LEVELS_IN_DOT = 50
_OUT_OF_DOMAIN = "a term that has no value, such as the log of 0 or a spline beyond its range"


class Expansion(Protocol):
    """Makes the columns of a model from those of a file."""

    columns: list[str]
    labels: list[str]
    categorical: set[str]  # the columns that it marks as factors
    direct: set[str]  # those, and the columns that are terms as they are
    intercept: bool

    def learn(self, data: pd.DataFrame) -> None: ...

    def matrix(self, data: pd.DataFrame) -> Array: ...


class _AsTheyAre:
    """An expansion that leaves columns of numbers unchanged, which saves importing formulaic."""

    def __init__(self, columns: list[str], intercept: bool = False) -> None:
        self.columns, self.labels, self.intercept = columns, columns, intercept
        self.categorical: set[str] = set()
        self.direct = set(columns)

    def learn(self, data: pd.DataFrame) -> None:
        """Columns that are used as they are have no centres or knots."""

    def matrix(self, data: pd.DataFrame) -> Array:
        return data[self.columns].to_numpy(dtype=float)


@dataclass(frozen=True, kw_only=True)
class Specification:
    """The regression that the user asks for. Each field is a flag of `robustsweep fit`."""

    target: str | None = None
    formula: str | None = None
    categorical: Collection[str] = ()
    weights: str | None = None
    intercept: bool = True


@dataclass(frozen=True)
class Expanded(Table):
    """A table whose `values` have a column for each term of a model, made from the file's `variables`."""

    variables: pd.DataFrame  # the file's columns that were used, for the same rows

    def numbers(self) -> pd.DataFrame:
        return self.variables.select_dtypes(float)


@dataclass(frozen=True)
class Regression(Expanded):
    """A model's terms and its target, which is the last column of `values`."""

    predictors: Expansion
    categorical: set[str]
    weights: Array | None
    censoring: Array | None  # −1 where the target's cell is a bound such as <0.5, and 1 for one such as >9
    has_formula: bool
    decimal: str | None  # the file's decimal mark, if it shows one
    new_rows: Expanded | None = None  # to predict


def read_regression(path: Path, reading: Reading, asked: Specification) -> Regression:
    with error_context(path):
        sheet = Sheet(path, reading)
        categorical = {sheet.names[i] for i in column_positions(asked.categorical, sheet.names)}
        weighting = _weighting(sheet, asked.weights)
        response, predictors, unasked = _expansions(sheet, asked, categorical, weighting)
        if both := categorical.intersection(response.columns):
            raise UserError(f"the target's column {both.pop()!r} cannot also be categorical.")
        categorical = (categorical | predictors.categorical) & set(predictors.columns)
        if len(response.columns) == 1 and response.columns[0] in predictors.columns:
            raise UserError(f"column {response.columns[0]!r} is on both sides of the formula.")
        parts = [predictors, response, *([weighting] if weighting else [])]
        names = list(dict.fromkeys(name for part in parts for name in part.columns))
        bounded = response.columns[0] if len(response.columns) == 1 else None
        data, censoring = read_variables(sheet, names, categorical, bounded)
        data = data.iloc[: sheet.count_before_total(data.select_dtypes(float).to_numpy())]
        for name in unasked:
            if name in data and name not in categorical:
                sheet.note_doubtful(name, data[name].to_numpy())
        complete = complete_rows(data.notna().to_numpy(), names, data.index.to_numpy(), sheet.notes)
        for part in parts:
            part.learn(data)
        data = data[complete]
        weights = None
        if weighting:
            _note_weight_columns(weighting, predictors, unasked, sheet.notes)
            weights = pd.Series(_weights(weighting, data, sheet.notes), data.index)
            data = data[weights > 0]
        _note_levels(data, categorical & predictors.direct, sheet.notes)
        values, labels = _matrix(predictors, response, data), [*predictors.labels, *response.labels]
        valid = complete_rows(np.isfinite(values), labels, data.index.to_numpy(), sheet.notes, _OUT_OF_DOMAIN)
        if not valid.all():
            data, values = data[valid], values[valid]
        sides = None
        if bounded and censoring[data.index].any():
            sides = censoring[data.index].to_numpy() * _direction(data[bounded].to_numpy(), values[:, -1])
            data = data.assign(**{bounded: data[bounded].mask(sides != 0)})  # a bound is no plain number
    row_weights = None if weights is None else weights[data.index].to_numpy()
    table = (values, labels, data.index.to_numpy(), sheet.notes, sheet.cells)
    return Regression(
        *table, data, predictors, categorical, row_weights, sides, asked.formula is not None, sheet.decimal
    )


def read_new_rows(path: Path, reading: Reading, fitted: Regression) -> Expanded:
    """The fitted terms of another file's rows, less those with a gap or with a level that was not fitted."""
    with error_context(path):
        sheet = Sheet(path, replace(reading, skip_rows=()))
        sheet.decimal = fitted.decimal
        names, numbered = fitted.predictors.columns, [str(i + 1) for i in range(fitted.cells.shape[1])]
        if list(fitted.cells) == numbered != sheet.names and names != sheet.names:
            raise UserError(
                f"the fitted file has no header, so this one needs the same {len(numbered)} columns."
            )
        with_text = {name for name in names if isinstance(fitted.variables[name].iloc[0], str)}
        data = read_variables(sheet, names, fitted.categorical, with_text=with_text)[0]
        data = data[complete_rows(data.notna().to_numpy(), names, data.index.to_numpy(), sheet.notes)]
        for name in sorted(fitted.categorical & fitted.predictors.direct):
            if not (seen := data[name].isin(fitted.variables[name].unique().tolist())).all():
                level = data[name][~seen].tolist()[0]
                unseen = f"column {name!r} has a level that was not fitted, such as {level!r}"
                if not seen.any():
                    raise UserError(f"in every row, {unseen}.")
                sheet.notes.append(
                    f"Left out data row(s) {list_rows(data.index[~seen].tolist())}, where {unseen}."
                )
                data = data[seen]
        values, rows = fitted.predictors.matrix(data), data.index.to_numpy()
        if not (valid := np.isfinite(values).all(axis=1)).all():
            sheet.notes.append(f"Data row(s) {list_rows(rows[~valid])} have {_OUT_OF_DOMAIN}.")
    return Expanded(values[valid], fitted.columns[:-1], rows[valid], sheet.notes, sheet.cells, data[valid])


def _weighting(sheet: Sheet, text: str | None) -> Expansion | None:
    if text is None:
        return None
    if matching_positions(text, sheet.names):
        return _AsTheyAre([sheet.name_of(text)])
    from robustsweep.datafile.formula import Terms, with_aliases

    with error_context("--weights"):
        return Terms(with_aliases(f"0 + {{+({text})}}", sheet.names), sheet.names)


def _expansions(
    sheet: Sheet, asked: Specification, categorical: set[str], weighting: Expansion | None
) -> tuple[Expansion, Expansion, list[str]]:
    """Return the target, the predictors, and the columns among those that the user did not name.

    Columns of text that the formula uses are added to `categorical`.
    """
    names = sheet.names
    target = [] if asked.target is None else [sheet.name_of(asked.target)]
    weight_column = weighting.columns if isinstance(weighting, _AsTheyAre) else []

    def other_columns(targets: list[str]) -> list[str]:
        taken = list(dict.fromkeys(weight_column + targets))
        chosen = sheet.choose_columns(taken, categorical=sorted(categorical), text_advice=_TEXT_ADVICE)
        return list(chosen)[: -len(taken)]

    if not target and "~" not in (asked.formula or ""):
        raise UserError("name the column to predict, with --target y or as in --formula 'y ~ x'.")
    if asked.formula is None and not categorical:
        others = other_columns(target)
        return _AsTheyAre(target), _AsTheyAre(others, asked.intercept), others

    from robustsweep.datafile.formula import Terms, sum_of, with_aliases

    left, _, right = with_aliases(asked.formula or ".", names).partition("~")
    if not right and "~" not in (asked.formula or ""):
        left, right = "", left
    response: Expansion = _AsTheyAre(target)
    if left.strip():  # on this side, + and − are arithmetic
        response = Terms(f"0 + {{{left}}}", names, is_response=True)
    if not response.columns or not set(target) <= set(response.columns):
        raise UserError("the formula's left side should use the target's column. It needs no --target.")
    others = []
    if "{.}" in right:
        if asked.formula is not None:
            categorical |= _repeated_text(sheet) - set(response.columns)
        others = other_columns(response.columns)
        right = right.replace("{.}", f"({sum_of(others, names)})")
    elif sheet.reading.columns or sheet.reading.exclude:
        raise UserError("--columns and --exclude apply only to the dot of a formula such as 'y ~ .'.")
    if not right.strip():
        raise UserError("the formula has nothing after its ~.")
    right = right if asked.intercept else f"{right} - 1"
    used, logical = Terms(right, names).columns, set()
    for name in used:
        cells, column = sheet.cells.iloc[:, names.index(name)], sheet.column(names.index(name))
        is_text = name not in others and not column.is_numeric and column.words.any()
        if is_text or (asked.formula and isinstance(cells.dtype, pd.CategoricalDtype)):
            categorical.add(name)
        elif as_text(cells.head(100)).str.lower().isin(["true", "false"]).any():
            logical.add(name)
    predictors = Terms(right, names, categorical, logical)
    return response, predictors, others


def _repeated_text(sheet: Sheet) -> set[str]:
    """Find the columns of text that have few levels, unlike names or remarks."""
    chosen = column_positions(sheet.reading.columns, sheet.names) or range(len(sheet.names))
    found = set()
    for position in chosen:
        name, column = sheet.names[position], sheet.column(position)
        levels = column.text[column.words].nunique()
        most = min(_MOST_LEVELS_IN_DOT, column.words.sum() / 2)
        if 1 < levels <= most and not (column.is_numeric or is_unnamed(name)):
            found.add(name)
    return found


def _weights(weighting: Expansion, data: pd.DataFrame, notes: list[str]) -> Array:
    with error_context("--weights"):
        weights = weighting.matrix(data)
        if weights.shape[1] != 1 or not weighting.columns:
            raise UserError("give a column of numbers, or an expression such as 1/dose**2.")
        weights = weights[:, 0]
        if (bad := ~np.isfinite(weights) | (weights < 0)).any():
            raise UserError(
                f"data row {data.index[bad][0]} has the weight {weights[bad][0]:g}, but a weight should be "
                "finite and 0 or more."
            )
        if not weights.any():
            raise UserError("every weight is zero.")
    if not weights.all():
        notes.append(
            f"Left out data row(s) {list_rows(data.index[weights == 0].tolist())}, whose weight is 0."
        )
    return weights


def _note_weight_columns(
    weighting: Expansion, predictors: Expansion, unasked: list[str], notes: list[str]
) -> None:
    for name in weighting.columns:
        if name not in predictors.columns:
            notes.append(f"Used column {name!r} for the weights, and not as a predictor.")
        elif name in unasked:
            notes.append(
                f"Used column {name!r} for the weights, and also as a predictor. "
                "If it is none, give it to --exclude."
            )


def _note_levels(data: pd.DataFrame, categorical: set[str], notes: list[str]) -> None:
    for name in sorted(categorical):
        levels = pd.Series(data[name].unique().tolist(), dtype=object).map(str)
        folded = levels.str.casefold()
        if len(levels) == 1:
            notes.append(f"Column {name!r} has the one level {levels[0]!r}, so it explains nothing.")
        elif (alike := folded.duplicated()).any():
            first, second, *_ = levels[folded == folded[alike].iloc[0]]
            notes.append(
                f"Column {name!r} has both {first!r} and {second!r}, which were taken as two levels."
            )
        counts = data[name].astype(object).value_counts()
        if rare := counts.index[counts <= 2].tolist():
            notes.append(
                f"Column {name!r} has {len(rare):,} level(s) with only one or two rows, such as {rare[0]!r}. "
                "Check their spelling, and do not rely on their standard errors."
            )


def _matrix(predictors: Expansion, response: Expansion, data: pd.DataFrame) -> Array:
    X, y = predictors.matrix(data), response.matrix(data)
    if y.shape[1] != 1:
        raise UserError("the formula's left side should be one column of numbers, such as y or log(y).")
    if not X.shape[1]:
        raise UserError("the model has no term besides the intercept. Give it a column that varies.")
    return np.column_stack([X, y])


def _direction(cells: Array, target: Array) -> int:
    """Return 1 if the target rises with its column's cells, and −1 if it falls, which reverses a bound."""
    steps = np.diff(target[np.argsort(cells)])
    if np.any(steps < 0) and np.any(steps > 0):
        raise UserError(
            "the target has censored cells, so the formula's left side should be monotone in them."
        )
    return -1 if np.any(steps < 0) else 1
