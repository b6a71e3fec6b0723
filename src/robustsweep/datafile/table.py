"""Reads a user's file as a matrix of finite numbers, and says what it left out."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from robustsweep.core.annotations import Array, Indices, Mask
from robustsweep.core.errors import UserError, error_context
from robustsweep.datafile.columns import (
    column_position,
    column_positions,
    list_rows,
    numbers_of,
    refuse_unsaved_formulas,
    why_doubtful,
    why_unusable,
)
from robustsweep.datafile.formats import Cells, open_cells
from robustsweep.datafile.layout import find_table, refuse_summary_rows
from robustsweep.datafile.numbers import Column, classify, decimal_mark, shorten
from robustsweep.datafile.reading import Reading


@dataclass(frozen=True)
class Table:
    """The numbers of a file, with the target, if any, as the last column."""

    values: Array
    columns: list[str]
    rows: Indices  # the data row of the file, from 1, that each row of `values` came from
    notes: list[str]
    cells: pd.DataFrame  # every column as the file has it, indexed by data row

    def numbers(self) -> pd.DataFrame:
        """Return the cells that were read as plain numbers, by data row and column name."""
        return pd.DataFrame(self.values, self.rows, self.columns)


class Sheet:
    """A file's data rows under their column names, and the notes on reading them."""

    def __init__(self, source: Path | Cells, reading: Reading) -> None:
        self.reading = reading
        self.notes: list[str] = []
        self.decimal: str | None = None  # the mark in use, which settles numbers that allow both
        self._opened = opened = (
            source if isinstance(source, Cells) else open_cells(source, reading, self.notes)
        )
        cells = opened.frame if opened.has_names else find_table(opened, reading, self.notes)
        if skipped := reading.skip_rows:
            if max(skipped) > len(cells):
                raise UserError(f"--skip-rows has {max(skipped)}, but the last row is {len(cells)}.")
            cells = cells.drop(index=list(skipped))
            self.notes.append(f"Left out data row(s) {list_rows(skipped)}, as asked.")
        if cells.empty:
            raise UserError("it has no data rows.")
        if not opened.has_names:
            refuse_summary_rows(cells, reading.keep)
        self.cells, self.names = cells, list(cells.columns)
        self._columns: dict[int, Column] = {}

    def name_of(self, spelling: str) -> str:
        return self.names[column_position(spelling, self.names)]

    def column(self, position: int) -> Column:
        if position not in self._columns:
            cells = self.cells.iloc[:, position]
            self._columns[position] = classify(cells, self.reading.missing, self.reading.strip)
        return self._columns[position]

    def numbers(self, columns: Mapping[str, Column]) -> Array:
        """Return these columns as a matrix, with NaN for an empty cell."""
        comma_separated = self._opened.separator == ","
        decimal = self.reading.decimal or decimal_mark(columns, comma_separated, self.decimal)
        values = np.column_stack([numbers_of(name, column, decimal) for name, column in columns.items()])
        values[np.isin(values, classify(pd.Series(self.reading.missing, dtype=str)).values(decimal))] = np.nan
        if np.any(np.nan_to_num(values) % 1):
            self.decimal = decimal
        return values

    def count_before_total(self, values: Array) -> int:
        """Count the rows, less a last one that holds the column totals."""
        if self._opened.has_names or not _ends_with_sums(values):
            return len(values)
        self.notes.append(f"Left out data row {self.cells.index[-1]}, which is the sum of the rows above it.")
        return len(values) - 1

    def note_doubtful(self, name: str, values: Array) -> None:
        if not self.reading.columns and (reason := why_doubtful(name, values)):
            self.notes.append(f"Used column {name!r}, which {reason}. If so, give it to --exclude.")

    def choose_columns(
        self, target: Collection[str], *, categorical: Collection[str] = (), text_advice: str = ""
    ) -> dict[str, Column]:
        """Choose the columns that the options ask for, or else all with numbers. The `target` comes last.

        The `categorical` ones are used whatever they hold. `text_advice` says how to use a column of text.
        """
        names, reading = self.names, self.reading
        last = [column_position(name, names) for name in target]
        asked, excluded = column_positions(reading.columns, names), column_positions(reading.exclude, names)
        levelled = [column_position(name, names) for name in categorical]
        candidates = dict.fromkeys([*(asked or range(len(names))), *levelled])
        wanted = [i for i in candidates if i not in excluded + last] + last
        if unwanted := [repr(name) for i, name in enumerate(names) if i not in wanted]:
            self.notes.append(f"Left out column(s) {shorten(', '.join(unwanted), 200)}, as asked.")
        chosen, left_out = {}, []
        for position in wanted:
            name, column, required = names[position], self.column(position), position in asked + last
            refuse_unsaved_formulas(name, column)
            reason = None if position in levelled else why_unusable(name, column, asked=required)
            if reason is None:
                chosen[self.name_of(name)] = column  # refuses a repeated name
                continue
            label = f"column {name or position + 1!r}"
            is_text = name and position not in last and column.words.any() and not column.is_numeric
            advice = f". {text_advice}" if is_text and text_advice else ""
            if required:
                raise UserError(f"{label} {reason}{advice or '. Choose a column of plain numbers'}.")
            left_out.append(f"{label}, which {reason}{advice}")
        if len(chosen) == len(last):
            seen = f" Left out: {'; '.join(left_out[:3])}." if left_out else ""
            raise UserError(
                f"it has no column of numbers{' besides the target' if last else ''}.{seen} "
                "If the file was misread, give --separator, --header-row or --encoding."
            )
        self.notes += [f"Left out {reason}." for reason in left_out]
        return chosen


def read_table(path: Path, reading: Reading, target: str | None = None) -> Table:
    with error_context(path):
        sheet = Sheet(path, reading)
        columns = sheet.choose_columns([] if target is None else [target])
        values = sheet.numbers(columns)
        count = sheet.count_before_total(values)
        names, values, rows = list(columns), values[:count], sheet.cells.index.to_numpy()[:count]
        for name, column in zip(names[: len(names) - (target is not None)], values.T, strict=False):
            sheet.note_doubtful(name, column)
        complete = complete_rows(np.isfinite(values), names, rows, sheet.notes)
    return Table(
        values if complete.all() else values[complete], names, rows[complete], sheet.notes, sheet.cells
    )


def complete_rows(
    filled: Mask,
    names: list[str],
    rows: Indices,
    notes: list[str],
    fault: str = "an empty, NaN or infinite cell",
) -> Mask:
    """Find the rows in which every column is `filled`, and name the others in a note."""
    complete = np.asarray(filled.all(axis=1))
    if complete.all():
        return complete
    gaps = (~filled).sum(axis=0)
    worst = ", ".join(f"{gaps[j]:,} in {names[j]!r}" for j in np.argsort(-gaps, kind="stable")[:5] if gaps[j])
    if not complete.any():
        raise UserError(f"every row has {fault} ({worst}). Leave such columns out with --exclude.")
    notes.append(
        f"Left out {(~complete).sum():,} of {len(rows):,} rows for {fault} ({worst}): "
        f"data row(s) {list_rows(rows[~complete])}."
    )
    return complete


def _ends_with_sums(values: Array) -> bool:
    """Tell whether the last row holds the column totals. Five non-zero terms rule out chance."""
    above, given = np.nan_to_num(values[:-1], posinf=0, neginf=0), np.isfinite(values[-1])
    with np.errstate(over="ignore", invalid="ignore"):
        agrees = np.isclose(above.sum(axis=0), values[-1], rtol=1e-6, atol=0)
    return bool(agrees[given].all() and np.count_nonzero(above[:, given], axis=0).max(initial=0) >= 5)
