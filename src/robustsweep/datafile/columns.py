"""Finds columns by name, and decides which of them can be used as numbers."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from robustsweep.core.annotations import Array, Indices
from robustsweep.core.errors import UserError, unknown_name_error
from robustsweep.datafile.numbers import UNSAVED_FORMULA, Column

_NO_NAME = re.compile(r"(Unnamed: \d+)?")  # pandas gives that name to an index that it reads back
_DATE_NAME = re.compile(r"(^|[\W_])(date|datetime|datum)($|[\W_])", re.IGNORECASE)
_TIME_NAME = re.compile(r"date|datum|time|day|when|stamp", re.IGNORECASE)
_LABEL_NAME = re.compile(r"id|index|row|date|datetime|timestamp", re.IGNORECASE)
_NON_DETECT = r"[<>≤≥].*|n\.?d\.?|bdl|blq|bql|lod|loq"


def list_rows(rows: Sequence[int] | Indices, most: int = 10) -> str:
    more = f" and {len(rows) - most:,} more" if len(rows) > most else ""
    return ", ".join(map(str, rows[:most])) + more


def matching_positions(name: str, names: Sequence[str]) -> list[int]:
    """Find the columns with this name, or else with one that differs in case, spacing or Unicode form."""

    def folded(text: str) -> str:
        return " ".join(unicodedata.normalize("NFKC", text).casefold().split())

    matches = [position for position, known in enumerate(names) if known == name]
    return matches or [position for position, known in enumerate(names) if folded(known) == folded(name)]


def column_position(name: str, names: Sequence[str]) -> int:
    matches = matching_positions(name, names)
    if not matches:
        raise unknown_name_error("column", name, filter(None, names))
    if len(matches) > 1:
        raise UserError(f"columns {list_rows(np.add(matches, 1))} are all named {name!r}. Rename them.")
    return matches[0]


def column_positions(asked: Iterable[str], names: Sequence[str]) -> list[int]:
    """Find the named columns. `a,b` stands for two, unless one has that very name."""
    whole = {name.lower() for name in names}
    parts = [part for text in asked for part in ([text] if text.lower() in whole else text.split(","))]
    return [column_position(part, names) for part in parts if part.strip()]


def is_unnamed(name: str) -> bool:
    return bool(_NO_NAME.fullmatch(name))


def why_unusable(name: str, column: Column, *, asked: bool) -> str | None:
    """Return the reason that a column cannot be used as numbers, or None if it can."""
    if not column.is_numeric:
        return f"holds no numbers ({column.quote(column.words)})" if column.words.any() else "is empty"
    if is_unnamed(name):
        return "has no name, like an index"
    # Days since 1900, as a date shows once its format is lost. The range is 1927 to 2064.
    if not asked and _DATE_NAME.search(name):
        days = column.values("point")[column.numbers]
        if np.all((days > 10_000) & (days < 60_000)):
            return "holds a spreadsheet's day numbers (name it in --columns to use it)"
    return None


def why_doubtful(name: str, values: Array) -> str | None:
    """Return the reason that a column may be no measurement, or None if there is none."""
    counts_rows = len(values) > 5 and values[0] in (0, 1) and np.all(np.diff(values) == 1)
    if counts_rows or _LABEL_NAME.fullmatch(name):
        return "may only label the rows"
    days = values[np.isfinite(values)]
    in_range = len(days) > 0 and days.min() >= 25_569 and days.max() < 55_000  # 1970 to 2050
    if in_range and (_TIME_NAME.search(name) or np.all(days % 1 == 0) or np.all(np.diff(days) >= 0)):
        first, last = (
            np.datetime64("1899-12-30") + np.timedelta64(int(day), "D") for day in (days.min(), days.max())
        )
        return f"may hold a spreadsheet's serial dates, from {first} to {last}"
    return None


def refuse_unsaved_formulas(name: str, column: Column) -> None:
    unsaved = column.words_like(re.escape(UNSAVED_FORMULA))
    if unsaved.any():
        raise UserError(
            f"column {name!r} has {unsaved.sum():,} formula(s) with no saved values, from data row "
            f"{column.text.index[unsaved][0]}. Open the workbook in a spreadsheet program and save it, "
            "or leave the column out with --exclude."
        )


def numbers_of(name: str, column: Column, decimal: str) -> Array:
    """Return a column's numbers, with NaN for an empty cell. Any other cell is refused."""
    refuse_unsaved_formulas(name, column)
    if (bounds := column.words_like(_NON_DETECT)).any():
        raise UserError(
            f"column {name!r} has {bounds.sum():,} censored cell(s), such as {column.quote(bounds)}. "
            "Leaving such rows out can bias a fit. If this column is a neuron's target, write each as a "
            "bound such as <0.5, and fit it with --scheme censored. If it holds a factor's levels, name it "
            "in --categorical. Otherwise fill them in, or leave the column out with --exclude."
        )
    if column.words.any():
        raise UserError(
            f"column {name!r} has {column.words.sum():,} cell(s) that are not plain numbers, such as "
            f"{column.quote(column.words)}. Correct them, or remove a unit with --strip, or count that text "
            "as empty with --missing, or leave out the row with --skip-rows or the column with --exclude. "
            "If it holds a factor's levels, name it in --categorical."
        )
    if len(column.currencies) > 1:
        raise UserError(f"column {name!r} mixes the currencies {' and '.join(column.currencies)}. Use one.")
    other = (column.spelled["point"] | column.spelled["comma"]) & ~column.spelled[decimal]
    if other.any():
        raise UserError(f"column {name!r} has {column.quote(other)}, which contradicts --decimal {decimal}.")
    return column.values(decimal)
