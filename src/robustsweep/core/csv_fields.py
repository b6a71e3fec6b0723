"""Writes and reads the CSV files of a results folder."""

import csv
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Row = Iterable[Any]


def csv_field(value: Any) -> Any:
    """Return a number with 12 digits, NaN as a gap, and text in a form that no spreadsheet runs."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:z.12g}"
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@")) else value


@contextmanager
def csv_writer(path: Path, *, verbatim: bool = False) -> Iterator[Callable[[Row], None]]:
    """Yield a function that writes one row. Use `verbatim` for rows that come from `read_csv`."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        yield lambda row: writer.writerow(row if verbatim else map(csv_field, row))


def write_csv(path: Path, rows: Iterable[Row], *, verbatim: bool = False) -> None:
    """Write the rows one at a time. The first is the header."""
    with csv_writer(path, verbatim=verbatim) as write:
        for row in rows:
            write(row)


def read_csv(path: Path) -> Iterator[list[str]]:
    """Yield the header and then each row, as text."""
    with path.open(newline="", encoding="utf-8") as file:
        yield from csv.reader(file)
