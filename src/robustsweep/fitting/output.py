"""Writes a fit for people to read: its summary, and its flagged rows."""

import csv
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robustsweep.tables.numbers import as_text, shorten
from robustsweep.tables.table import Table, list_rows

_WIDEST_MATRIX = 8
_LINE = 100


def summarise(result: dict[str, Any]) -> str:
    rows, flagged = result["rows_used"], result["outlier_rows"]
    parts = _neuron(result) if result["model"] == "neuron" else _network(result)
    listed = f": data rows {list_rows(flagged, 30)}" if flagged else ""
    parts.append(_paragraph(f"Flagged {len(flagged):,} of {rows:,} rows{listed}."))
    parts.append("\n".join(_paragraph(f"Note: {note}") for note in result["notes"]))
    return "\n\n".join(filter(None, parts))


def _paragraph(text: str) -> str:
    return textwrap.fill(text, _LINE, subsequent_indent="  ", break_on_hyphens=False)


def _printable(name: str) -> str:
    return shorten(name if name.isprintable() else repr(name))


def _table(heading: Sequence[str], names: Sequence[str], numbers: Any) -> str:
    body = [[_printable(name), *(f"{x:.6g}" for x in row)] for name, row in zip(names, numbers, strict=True)]
    lines = [list(map(_printable, heading)), *body]
    first, *rest = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join("  ".join(["", line[0].ljust(first), *map(str.rjust, line[1:], rest)]) for line in lines)


def _neuron(result: dict[str, Any]) -> list[str]:
    numbers = [[value] for value in (*result["coef"], result["intercept"])]
    return [
        f"A {result['activation']} neuron for {_printable(result['target'])}, fitted by {result['scheme']}",
        _table(["column", "coef"], [*result["columns"], "(intercept)"], numbers),
        f"Scale of the noise: {result['scale']:.4g}",
    ]


def _network(result: dict[str, Any]) -> list[str]:
    names, covariance = result["columns"], np.array(result["covariance"])
    deviation = np.sqrt(np.maximum(np.diag(covariance), 0))
    narrow = len(names) <= _WIDEST_MATRIX
    return [
        f"A ReLU network, fitted by {result['scheme']}",
        _table(["column", "bias", "deviation"], names, zip(result["bias"], deviation, strict=True)),
        _table(["covariance", *names], names, covariance) if narrow else "--json prints the covariance.",
        _paragraph(_verdict(result["model_check"])) if result["model_check"] else "",
    ]


def _verdict(check: dict[str, Any]) -> str:
    where = "how the columns vary together" if check["column"] is None else f"column {check['column']!r}"
    tested = f"{check['rows_tested']:,} unflagged rows and {check['columns_tested']} column(s)"
    if check["strays"]:
        return (
            f"The model fits these data badly, most of all in {where}, where the shares of rows "
            f"that it expects are off by up to {check['gap']:.1%} (p <= {check['p_value']:.2f}, on {tested})."
            " Treat the estimates, and any flags, with care."
        )
    if check["long_tail"]:
        return (
            "The model fits these data badly: the flagged rows are a long tail that starts among the others. "
            "Unless they are errors, the data are more skewed than a network's, and the estimates describe "
            "only the smaller values."
        )
    return f"A test on {tested} found no marked misfit (p = {check['p_value']:.2f}, gap {check['gap']:.1%})."


def write_outliers(path: Path, table: Table, flagged: list[int]) -> None:
    """Each flagged row's number and all its cells, left-out columns such as a date included."""
    numbers = dict(zip(table.columns, table.values[np.isin(table.rows, flagged)].T, strict=True))
    columns = [
        numbers[name].tolist() if name in numbers else list(map(_inert, as_text(cells)))
        for name, cells in table.cells.loc[flagged].items()
    ]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(["data_row", *map(_inert, table.cells.columns)])
        writer.writerows(zip(flagged, *columns, strict=True))


def _inert(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    return "'" + text if text.startswith(("=", "+", "-", "@")) else text
