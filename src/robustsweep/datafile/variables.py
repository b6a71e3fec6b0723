"""Reads the columns that a regression uses: as numbers, as the levels of a factor, or as censored numbers."""

import shlex
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from robustsweep.core.annotations import Array
from robustsweep.core.errors import UserError
from robustsweep.datafile.columns import column_position, refuse_unsaved_formulas
from robustsweep.datafile.numbers import NUMBER, Column, as_text, classify
from robustsweep.datafile.table import Sheet

_BOUND = r"(?:[<>]=?|[≤≥]) ?"


def read_variables(
    sheet: Sheet,
    names: Sequence[str],
    categorical: Collection[str],
    bounded: str | None = None,
    *,
    with_text: Collection[str] | None = None,
) -> tuple[pd.DataFrame, pd.Series]:
    """Return the named columns, with NaN for a gap; and −1 or 1 where `bounded` is like <0.5 or >9.

    The `categorical` columns have text for levels if they are in `with_text`, or by default if they hold any.
    """
    index, data, numeric = sheet.cells.index, {}, {}
    censoring = pd.Series(0.0, index)
    for name in names:
        position = column_position(name, sheet.names)
        cells, column = sheet.cells.iloc[:, position], sheet.column(position)
        refuse_unsaved_formulas(name, column)
        if name in categorical and (column.words.any() if with_text is None else name in with_text):
            data[name] = _levels(name, cells, column, sheet)
            continue
        if name == bounded and (bounds := column.words_like(_BOUND + NUMBER)).any():
            censoring[bounds] = np.where(column.text[bounds].str.match("[<≤]"), -1, 1)
            limits = column.text.str.replace("^" + _BOUND, "", regex=True).astype(object)
            column = classify(
                cells.astype(object).mask(bounds, limits), sheet.reading.missing, sheet.reading.strip
            )
        if not (column.numbers.any() or column.words.any()):
            raise UserError(f"column {name!r} is empty.")
        numeric[name] = column
    if numeric:
        values = sheet.numbers(numeric)
        values[np.isinf(values)] = np.nan
        data |= dict(zip(numeric, values.T, strict=True))
    for name in sorted(numeric.keys() & set(categorical)):
        _note_merged_levels(name, numeric[name], data[name], sheet.notes)
    frame = pd.DataFrame({name: data[name] for name in names}, index)
    for name in set(categorical).intersection(names):
        frame[name] = _in_stored_order(frame[name].astype(object), sheet.cells[sheet.name_of(name)])
    return frame, censoring


def _in_stored_order(levels: pd.Series, cells: pd.Series) -> pd.Series:
    """Keep the order of levels that a Parquet file stores."""
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        return levels
    order = levels.iloc[np.argsort(cells.cat.codes)].dropna().unique()
    return levels.astype(pd.CategoricalDtype(order, cells.cat.ordered))


def _levels(name: str, cells: pd.Series, column: Column, sheet: Sheet) -> pd.Series:
    text = as_text(cells).str.normalize("NFC").str.replace("[\\s\u00a0]+", " ", regex=True).astype(object)
    lower, missing = text.str.lower(), ["", *map(str.lower, sheet.reading.missing)]
    # Among numbers these mean a gap, but they are common levels.
    kept = ["none", *map(str.lower, sheet.reading.keep)]
    if (text == "+").any():
        kept.append("-")
    is_stored = isinstance(cells.dtype, pd.CategoricalDtype)
    is_level, is_missing = column.numbers | column.words | lower.isin(kept) | is_stored, lower.isin(missing)
    for spelling, count in text[~is_level & ~is_missing].value_counts().items():
        sheet.notes.append(
            f"Column {name!r} has {spelling!r} in {count:,} row(s), which was read as an empty cell. "
            f"If it is a level, give --keep={shlex.quote(str(spelling))}."
        )
    return text.where(is_level & ~is_missing)


def _note_merged_levels(name: str, column: Column, values: Array, notes: list[str]) -> None:
    """Note codes such as 1.1 and 1.10, which are one number and so become one level."""
    spellings = column.text[column.text != ""].groupby(pd.Series(values, column.text.index)).unique()
    if merged := [texts for texts in spellings if len(texts) > 1]:
        notes.append(
            f"Column {name!r} has both {merged[0][0]!r} and {merged[0][1]!r}, which were taken as one level. "
            "If they are two, give them a letter."
        )
