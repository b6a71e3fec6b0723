"""Reads one sheet of an Excel workbook, as far as its cells hold values."""

import re
import zipfile
from bisect import bisect
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from openpyxl import load_workbook
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.worksheet.cell_range import CellRange

from robustsweep.core.errors import UserError, unknown_name_error
from robustsweep.datafile import reading as limits
from robustsweep.datafile.columns import list_rows
from robustsweep.datafile.numbers import UNSAVED_FORMULA, classify
from robustsweep.datafile.reading import refuse_too_many_bytes, refuse_too_many_cells

_SAMPLE_ROWS = 200
_EXCELS_ROWS = 1_048_576
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([^"]+)"')
_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row [^>]*hidden="(?:1|true)"[^>]*>')


def read_sheet(path: Path, name: str | None, notes: list[str]) -> pd.DataFrame:
    """Read the named sheet, or else the only visible one that holds numbers."""
    with zipfile.ZipFile(path) as archive:
        unzipped = sum(member.file_size for member in archive.infolist())
    refuse_too_many_bytes(unzipped, limits.MAX_WORKBOOK_BYTES, "an unzipped workbook")
    with closing(load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book:
        title = _choose_sheet(book.worksheets, name, notes)
        values, blanks = _values(book[title])
        # In its read-only mode, openpyxl shows neither merged cells nor hidden rows.
        with book[title]._get_source() as source:
            markup = source.read()
    _fill_merged_cells(values, markup, notes)
    filled_lines = {row for row, _ in values}
    hidden = [int(line[1]) for tag in _HIDDEN_ROW.findall(markup) if (line := re.search(rb' r="(\d+)"', tag))]
    if hidden := [line for line in hidden if line in filled_lines]:
        notes.append(
            f"The sheet has {len(hidden):,} hidden or filtered row(s), which were read like the others: "
            f"line(s) {list_rows(hidden)}. To leave them out, delete them from the sheet."
        )
    if blanks:  # openpyxl reads a cell's formula or its saved value, but not both
        with closing(load_workbook(path, read_only=True, keep_links=False)) as book:
            for place, cell in _cells(book[title], max(blanks)[0]):
                if cell.data_type == "f" and place in blanks:
                    values[place] = UNSAVED_FORMULA
    return _frame(values)


def _fill_merged_cells(values: dict[tuple[int, int], Any], markup: bytes, notes: list[str]) -> None:
    """Give a cell that is merged downward to each of its rows that holds a number, unlike a tall header."""
    numeric_rows = sorted({row for (row, _), value in values.items() if isinstance(value, int | float)})
    filled = []
    for reference in _MERGED.findall(markup):
        merged = CellRange(reference.decode())
        rows = numeric_rows[bisect(numeric_rows, merged.min_row) : bisect(numeric_rows, merged.max_row)]
        if rows and (value := values.get((merged.min_row, merged.min_col))) is not None:
            values |= {(row, merged.min_col): value for row in rows}
            filled.append(merged.coord)
    if filled:
        notes.append(
            f"Repeated the value of {len(filled):,} merged cell(s), such as {filled[0]}, down their rows."
        )


def _choose_sheet(sheets: list[Any], name: str | None, notes: list[str]) -> str:
    titles = [sheet.title for sheet in sheets]
    if name is not None:
        chosen = [title for title in titles if title.strip().lower() == name.strip().lower()]
        if not chosen:
            raise unknown_name_error("sheet", name, titles)
        return chosen[0]
    tables = [sheet for sheet in sheets if _holds_table(sheet)] or sheets[:1]
    chosen = [sheet.title for sheet in [each for each in tables if each.sheet_state == "visible"] or tables]
    if len(chosen) > 1:
        raise UserError(f"the sheets {chosen} all hold numbers. Choose one with --sheet.")
    if others := [title for title in titles if title not in chosen]:
        notes.append(f"Read the sheet {chosen[0]!r}, and left out {', '.join(map(repr, others))}.")
    return chosen[0]


def _holds_table(sheet: Any) -> bool:
    top = _frame(_values(sheet, _SAMPLE_ROWS)[0])
    return any(classify(cells).numbers.sum() > 2 for _, cells in top.items())


def _cells(sheet: Any, rows: int) -> Iterator[tuple[tuple[int, int], Any]]:
    """Yield the cells that the file lists, each with its row and column."""
    sheet.reset_dimensions()  # the stated size includes cells that only have a style
    visited = 0
    for count, row in enumerate(islice(sheet.rows, rows), 1):
        visited += len(row)
        if visited > limits.MAX_CELLS:
            refuse_too_many_cells(count, -(-visited // count))
        yield from (((count, cell.column), cell) for cell in row if cell is not EMPTY_CELL)


def _values(sheet: Any, rows: int = _EXCELS_ROWS) -> tuple[dict[tuple[int, int], Any], set[tuple[int, int]]]:
    """Return the filled cells, and the places of those that may be formulas with no saved value."""
    values, blanks = {}, set()
    for place, cell in _cells(sheet, rows):
        value = cell.value
        if value is not None and value != "":
            values[place] = int(value) if isinstance(value, float) and value.is_integer() else value
        elif cell.data_type == "n":  # a formula whose saved value is empty text has the type "str"
            blanks.add(place)
    return values, blanks


def _frame(values: dict[tuple[int, int], Any]) -> pd.DataFrame:
    """Arrange the cells without the empty columns. Empty rows stay, since messages give line numbers."""
    columns = {column: position for position, column in enumerate(sorted({column for _, column in values}))}
    rows = max((row for row, _ in values), default=0)
    refuse_too_many_cells(rows, len(columns))
    cells = np.full((rows, len(columns)), "", dtype=object)
    for (row, column), value in values.items():
        cells[row - 1, columns[column]] = value
    return pd.DataFrame(cells, dtype=object)
