"""Writes a fit for people to read: its summary, and lists of its rows."""

import csv
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tabulate import tabulate

from robustsweep.core.annotations import Array, Indices
from robustsweep.core.csv_fields import csv_field
from robustsweep.datafile.columns import list_rows
from robustsweep.datafile.numbers import NUMBER, as_text, shorten
from robustsweep.datafile.table import Table

_LINE_WIDTH = 100


@dataclass(frozen=True)
class Listing:
    """Some of a table's data rows, with columns to add to them."""

    table: Table
    rows: Indices
    added: Mapping[str, Array]


def summarise(result: dict[str, Any], model_parts: list[str]) -> str:
    rows, flagged = result["rows_used"], result["outlier_rows"]
    parts = list(model_parts)
    listed = f": data rows {list_rows(flagged, 30)}" if flagged else ""
    parts.append(paragraph(f"Flagged {len(flagged):,} of {rows:,} rows{listed}."))
    parts.append("\n".join(paragraph(f"Note: {note}") for note in result["notes"]))
    return "\n\n".join(filter(None, parts))


def paragraph(text: str) -> str:
    return textwrap.fill(text, _LINE_WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def printable(name: str) -> str:
    text = name if name.isprintable() else repr(name)
    # The end stays, since a term's label ends with its level.
    return text if len(text) <= 60 else f"{shorten(text, 32)}{text[-28:]}"


def tabulated(heading: Sequence[str], names: Sequence[str], numbers: Any, digits: Sequence[int] = ()) -> str:
    """Lay out named rows of numbers, with 6 significant digits or each column's `digits`. None is a dash."""
    text = tabulate(
        [[printable(name), *row] for name, row in zip(names, numbers, strict=True)],
        list(map(printable, heading)),
        tablefmt="plain",
        floatfmt=["", *(f".{count}g" for count in digits)] if digits else ".6g",
        numalign="right",
        missingval="-",
        disable_numparse=[0],
    )
    return textwrap.indent(text, "  ")


def write_listing(path: Path, listing: Listing) -> None:
    """Write each row's number, all its cells (also of left-out columns), and the added columns."""
    table, rows = listing.table, listing.rows
    numbers = table.numbers().reindex(rows)
    columns = [_column(cells, numbers.get(name)) for name, cells in table.cells.loc[rows].items()]
    added = [np.where(np.isfinite(values), values.astype(object), "") for values in listing.added.values()]
    names = list(table.cells.columns)
    first, *last = (_unused(name, names) for name in ("data_row", *listing.added))
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow([first, *map(csv_field, names), *last])
        writer.writerows(zip(rows.tolist(), *columns, *added, strict=True))


def _column(cells: pd.Series, numbers: pd.Series | None) -> list[Any]:
    """Return the numbers that were read, and the other cells as text that no spreadsheet would run."""
    if numbers is not None and numbers.notna().all():
        return numbers.tolist()
    negative = re.compile(f"(?=-){NUMBER}")
    texts = [text if negative.fullmatch(text) else csv_field(text) for text in as_text(cells)]
    if numbers is None:
        return texts
    return [text if np.isnan(number) else number for text, number in zip(texts, numbers, strict=True)]


def _unused(name: str, taken: Sequence[str]) -> str:
    """Return `name`, with a prefix if the table has its own column of that name."""
    return _unused(f"fit_{name}", taken) if name in map(str.lower, taken) else name
