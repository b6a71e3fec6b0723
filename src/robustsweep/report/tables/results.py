"""A study's tables, from the judge's CSV files: whole as CSV, and rounded for LaTeX and the page."""

import math
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, compress, islice
from pathlib import Path
from typing import Any

from robustsweep.core.csv_fields import read_csv, write_csv
from robustsweep.report.chosen_styles import ChosenStyles, label_of
from robustsweep.report.labels import number
from robustsweep.report.tables.latex import tabular
from robustsweep.report.verdict_tables import TEXT_COLUMNS

MOST_LATEX_ROWS = 400
_NUMBER_OR_GAP = re.compile(r"|-?(inf|\d+\.?\d*(e[-+]?\d+)?)")
CONTEXT_COLUMNS = (
    *("p", "N", "d", "p_value", "N_value", "d_value", "attack", "search", "metric", "trials", "delta"),
    *("claim", "axis", "slice", "note", "target_error", "breakdown_error"),
)
_STANDARD_ERRORS = ("mcse", "mcse_finished", "sd_mcse", "sd_mcse_finished")
_OWNERS = dict.fromkeys(["scheme", "against"], "scheme") | dict.fromkeys(["attack", "worst_attack"], "attack")
_HEADINGS = {
    "delta": "δ",
    "epsilon": "ε",
    "breakdown_error": "error level",
    "breakdown_epsilon": "first ε past it",
}

TITLES = {
    "ranking": "Ranking",
    "errors": "Errors",
    "metrics": "Further metrics",
    "run_times": "Run times, in CPU seconds",
    "verdicts": "Verdicts",
    "attacks": "The worst attacks that the searches found",
    "worst_case": "Worst case over attacks",
    "breakdown": "Tolerated share of outliers",
    "sample_size": "Sample size for the target error",
    "differences": "Paired differences between schemes",
}
FROM_SUMMARY = ("errors", "metrics", "run_times")
MCSE = "mcse is the mean's Monte Carlo standard error."
INTERVAL = "low and high bound a 95% interval, where there are seeds enough."
NOTES = {
    "ranking": (
        "In each cell, a scheme's median error is divided by the smallest of that cell. Schemes are ranked "
        "by their largest such ratio, and the typical ratio is the geometric mean. A scheme that fails over "
        "a tenth of a cell's trials ranks last, and oracles are not ranked."
    ),
    "errors": f"{MCSE} A failure or a breakdown is an infinite error. A capped trial ran out of iterations.",
    "metrics": (
        f"{MCSE} sd is the standard deviation over seeds, and sd mcse its standard error. All leave out "
        "undefined values, and are blank where a trial failed or a value is infinite."
    ),
    "run_times": MCSE,
    "verdicts": INTERVAL,
    "worst_case": f"The (1 − δ) quantile under the attack that makes it largest. {INTERVAL}",
    "attacks": (
        "error is the (1 − δ) quantile on the study's seeds, which the search never saw. It is a lower bound "
        "on the worst case. The CSV file has each attack, ready to paste into a config."
    ),
    "breakdown": f"The first ε at which the (1 − δ) quantile passes the error level. {INTERVAL}",
    "sample_size": f"growth is the N needed, over that at the largest p. {INTERVAL}",
    "differences": f"A scheme's error minus the other's, on the same data. {INTERVAL} {MCSE}",
}


@dataclass(frozen=True)
class PrintedTable:
    """A table as text."""

    title: str
    header: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    note: str


# A table's columns by name. Each holds only floats, or only text.
Columns = dict[str, list[Any]]


def write_tables(
    folder: Path,
    out: Path,
    further_metrics: Collection[str] = (),
    ranking: Iterable[list[Any]] | None = None,
    chosen: ChosenStyles | None = None,
) -> None:
    """Write each table that has rows as CSV and LaTeX. Rows are streamed, since there can be millions."""
    out.mkdir(parents=True, exist_ok=True)
    for name in TITLES:
        source, target = folder / f"{name}.csv", out / f"{name}.csv"
        if name in FROM_SUMMARY:
            rows = _summary_rows(folder, name, further_metrics)
        elif name == "ranking":
            rows = iter(ranking or ())
        elif name == "attacks" and not source.exists():  # no search was run
            continue
        else:
            rows = read_csv(source)
        start = list(islice(rows, 2))
        if len(start) < 2:
            continue
        write_csv(target, chain(start, rows), verbatim=name != "ranking")
        text = printed(target, MOST_LATEX_ROWS, chosen)
        latex = tabular(text.header, text.rows, text.numeric, f"{text.title}. {text.note}")
        (out / f"{name}.tex").write_text(latex, encoding="ascii")


def _summary_rows(folder: Path, name: str, further_metrics: Collection[str]) -> Iterator[list[str]]:
    rows = read_csv(folder / "summary.csv")
    header = next(rows)
    metric = header.index("metric")
    table_of = {"seconds": "run_times"} | dict.fromkeys(further_metrics, "metrics")
    return chain([header], (row for row in rows if table_of.get(row[metric], "errors") == name))


def printed(path: Path, most_rows: int, chosen: ChosenStyles | None = None) -> PrintedTable:
    """Return a table's first rows as text. Context that is the same in all of them moves to the note."""
    name, rows = path.stem, read_csv(path)
    header, first_rows = next(rows), list(islice(rows, most_rows))
    total = len(first_rows) + sum(1 for _ in rows)
    table = {column: _typed(column, texts) for column, *texts in zip(header, *first_rows, strict=True)}
    is_broken = [text.lower() == "true" for text in table.get("breaks_down", [])]
    for column in _spare_columns(name, table):
        table.pop(column, None)
    # The judge writes the settings first, then the metric, then the results.
    results = set(header[header.index("metric") :]) - set(CONTEXT_COLUMNS)
    constant = [
        column
        for column, values in table.items()
        if column in CONTEXT_COLUMNS and all(value == values[0] for value in values)
    ]
    cells = {column: _texts(column, values, is_result=column in results) for column, values in table.items()}
    for row in compress(range(len(is_broken)), is_broken):
        cells["error"][row] = "breaks down"
    for column in cells.keys() & _OWNERS:
        cells[column] = [label_of(chosen or {}, _OWNERS[column], text) for text in cells[column]]
    same = ", ".join(f"{_heading(column)} = {cells[column][0]}" for column in constant if cells[column][0])
    notes = [f"In these rows, {same}." if same else "", NOTES.get(name, "")]
    if "mean_finished" in table:
        notes.append("mean finished is the mean of the finite values.")
    if total > most_rows:
        notes.append(f"These are the first {most_rows} of {total:,} rows; {name}.csv has all.")
    columns = [column for column in table if column not in constant]
    return PrintedTable(
        TITLES[name],
        [_heading(column) for column in columns],
        [isinstance(table[column][0], float) for column in columns],
        [list(row) for row in zip(*(cells[column] for column in columns), strict=True)],
        " ".join(filter(None, notes)),
    )


def _typed(column: str, texts: list[str]) -> list[Any]:
    """Return a column as numbers if it holds nothing else. A scheme called `007` keeps its name."""
    if column in TEXT_COLUMNS or not all(map(_NUMBER_OR_GAP.fullmatch, texts)):
        return texts
    return [float(text or "nan") for text in texts]


def _spare_columns(name: str, table: Columns) -> Iterator[str]:
    """Yield the columns that only the CSV file has, since print has no room or they repeat others."""
    if name == "verdicts":
        yield from ("reason", "title", "statement", "bound", "constant", "attacks")
    elif name == "attacks":
        yield from ("p", "breaks_down", "simplest", "search_error", "best_start", "best_start_error", "fits")
        if "description" in table:  # The attack's options are too many to print.
            yield "attack"
        if not any(table["failures"]):
            yield "failures"
        if all(map(math.isnan, table["floor"])):
            yield "floor"
    elif name in FROM_SUMMARY:
        yield from ("q10", "sd_finished", "sd_mcse_finished", "sd_mcse_normal", "rmse", "rmse_mcse")
        yield from ("median", "q90") if name == "metrics" else ("sd", "sd_mcse")
        if name != "metrics" or not any(table["undefined"]):
            yield "undefined"
        if name != "errors" or not any(table["capped"]):
            yield "capped"
        if not any(table["failures"]):
            yield from ("mean_finished", "mcse_finished")


def _heading(column: str) -> str:
    return _HEADINGS.get(column, column.replace("_", " "))


def _texts(column: str, values: list[Any], *, is_result: bool) -> list[str]:
    if not isinstance(values[0], float):
        return values
    digits = 6 if not is_result else 2 if column in _STANDARD_ERRORS else 3
    return [number(value, digits, zeros=is_result) for value in values]
