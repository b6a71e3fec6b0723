"""Opens each kind of file as a frame of cells, refusing one past the size limit before reading it."""

import csv
import io
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import multimode

import numpy as np
import pandas as pd
import pyarrow.parquet

from robustsweep.core.errors import UserError
from robustsweep.datafile import reading as limits
from robustsweep.datafile.numbers import NUMBER, classify
from robustsweep.datafile.reading import Reading, refuse_too_many_bytes, refuse_too_many_cells

_SAMPLE_LINES = 200
_WIDE_GAP = re.compile(r"[ \t]{2,}|\t")
_LINE_PADDING = re.compile(r"^[ \t]+|(?<![ \t])[ \t]+$", re.MULTILINE)
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_UNSUPPORTED_SUFFIXES = {
    ".xls",
    ".xlsb",
    ".ods",
    ".numbers",
    ".npz",
    ".json",
    ".pkl",
    ".feather",
    ".gz",
    ".zip",
    ".pdf",
}


@dataclass(frozen=True)
class Cells:
    """A file's cells. The frame's index counts its lines from 1."""

    frame: pd.DataFrame
    has_names: bool = False  # False while the header is still among the rows
    separator: str | None = None  # of a text file
    widths: tuple[int, ...] = ()  # the number of cells in each of its first lines


def open_cells(path: Path, reading: Reading, notes: list[str]) -> Cells:
    if not path.is_file():
        raise UserError("it is a folder, not a file." if path.is_dir() else "there is no such file.")
    if path.stat().st_size == 0:
        raise UserError("the file is empty.")
    suffix = path.suffix.lower()
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise UserError(f"{suffix} files are not read. Save it as CSV, TSV, xlsx, Parquet or .npy.")
    opener = {".xlsx": _workbook, ".xlsm": _workbook, ".parquet": _parquet, ".pq": _parquet, ".npy": _array}
    try:
        cells = opener.get(suffix, _text)(path, reading, notes)
    except UserError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise UserError(
            f"it cannot be read as a {suffix or 'text'} file ({str(error).strip()}). "
            "Check that it is whole and that its extension is right, or save it again."
        ) from error
    cells.frame.index = pd.RangeIndex(1, len(cells.frame) + 1)
    return cells


def _text(path: Path, reading: Reading, notes: list[str]) -> Cells:
    refuse_too_many_bytes(path.stat().st_size, limits.MAX_TEXT_BYTES, "a text file")
    try:
        text = path.read_text(encoding=reading.encoding)
    except (UnicodeError, LookupError) as error:
        raise UserError(
            f"it cannot be decoded as {reading.encoding} text ({error}). Name its encoding with --encoding: "
            "Excel on Windows writes cp1252 for CSV, and utf-16 for Unicode text."
        ) from None
    # NumPy writes "# " before a header, and pandas would end a cell at a NUL.
    text = text.removeprefix("\ufeff").removeprefix("# ").replace("\0", "\ufffd").rstrip() + "\n"
    separator = reading.separator
    if declared := re.match(r'"?sep=(.)"?\n', text):  # Excel's hint; kept as an empty line, for line numbers
        separator, text = separator or declared[1], text[declared.end() - 1 :]
    sample = text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    separator = (
        _NAMED_SEPARATORS.get(separator, separator) if separator else _find_separator(sample, reading.strip)
    )
    if len(separator) != 1:
        raise UserError(f"--separator is {separator!r}, but should be one character, tab or space.")
    splits_at = separator
    if separator == " " and _has_spaces_in_cells(sample):
        text, splits_at = _WIDE_GAP.sub("\t", _LINE_PADDING.sub("", text)), "\t"
        sample = text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    widths = tuple(map(len, _split(sample, splits_at)))
    width, lines = max(1, *widths), text.count("\n")
    refuse_too_many_cells(lines, width)
    try:
        frame = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=r"\s+" if splits_at == " " else splits_at,
            names=range(width),
            dtype="string[pyarrow]",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise UserError(
            f"its rows do not line up ({str(error).rpartition('error: ')[2].strip()}). Look there for an "
            f"unclosed quote or a stray {separator!r}, or name another separator with --separator."
        ) from None
    if len(frame) < lines:
        notes.append(f"Quoted cells run over line ends, so {lines:,} lines were read as {len(frame):,} rows.")
    return Cells(frame, separator=separator, widths=widths)


def _has_spaces_in_cells(lines: list[str]) -> bool:
    """Return whether wide gaps divide the cells of an aligned table, and some cell holds a single space."""
    rows = [_WIDE_GAP.split(line.strip()) for line in lines if line.strip()]
    width = max(multimode(map(len, rows)), default=0)
    full = [row for row in rows if len(row) == width]
    spaced = [cell.split() for row in full for cell in row if " " in cell and '"' not in cell]
    joins_numbers = any(all(re.fullmatch(NUMBER, word) for word in words) for words in spaced)
    return width > 1 and bool(spaced) and not joins_numbers


def _split(lines: list[str], separator: str) -> list[list[str]]:
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _find_separator(lines: list[str], units: tuple[str, ...]) -> str:
    """Choose the separator that yields the most numbers.

    A comma loses a tie, since it may be the decimal mark.
    """

    @cache
    def numbers(separator: str) -> int:
        cells = pd.Series([cell for row in _split(lines, separator) for cell in row], dtype=str)
        return int(classify(cells, units=units).numbers.sum())

    present = [separator for separator in "\t;|," if any(separator in line for line in lines)]
    best = max(present, key=numbers, default=";")
    # Dates and names contain spaces too, so use a space only if no other separator yields many numbers.
    return " " if numbers(best) < min(len(lines) / 4, numbers(" ")) else best


def _workbook(path: Path, reading: Reading, notes: list[str]) -> Cells:
    from robustsweep.datafile.workbook import read_sheet  # openpyxl is slow to import

    return Cells(read_sheet(path, reading.sheet, notes))


def _parquet(path: Path, reading: Reading, notes: list[str]) -> Cells:
    metadata = pyarrow.parquet.read_metadata(path)
    refuse_too_many_cells(metadata.num_rows, metadata.num_columns)
    frame = pd.read_parquet(path)
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    elif not isinstance(frame.index, pd.RangeIndex):
        notes.append("Left out the index that pandas stored with the table.")
    frame.columns = [str(name).strip() for name in frame.columns]
    return Cells(frame, has_names=True)


def _array(path: Path, reading: Reading, notes: list[str]) -> Cells:
    array = np.lib.format.open_memmap(path, mode="r")  # never unpickles, and reads only the header so far
    if array.ndim not in ((1,) if array.dtype.names else (1, 2)):
        raise UserError(f"its array has the shape {array.shape}. Save one with a row for each sample.")
    width = len(array.dtype.names) if array.dtype.names else int(np.prod(array.shape[1:]))
    refuse_too_many_cells(len(array), width)
    frame = pd.DataFrame(np.array(array, dtype=array.dtype.newbyteorder("=")), copy=False)
    if not array.dtype.names:
        frame.columns = [str(position + 1) for position in range(width)]
    return Cells(frame, has_names=True)
