"""A study's tables, from the judge's CSV files: whole as CSV, and rounded for LaTeX and the page."""

import csv
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from robustsweep.core.csv_fields import csv_field
from robustsweep.report.chosen_styles import ChosenStyles, label_of
from robustsweep.report.labels import number
from robustsweep.report.latex import tabular

VERDICT_ORDER = ("violated", "tight", "holds", "inconclusive", "not_applicable")  # the most decisive first
MOST_LATEX_ROWS = 400
NAME_COLUMNS = ("claim", "scheme", "against", "metric", "axis", "slice", "attacks")
TEXT_COLUMNS = (*NAME_COLUMNS, "reason", "title", "statement")
CONTEXT_COLUMNS = (
    *("p", "N", "d", "p_value", "N_value", "d_value", "attack", "search", "metric", "trials", "delta"),
    *("claim", "axis", "slice", "note", "target_error", "breakdown_error"),
)
_OWNERS = {"scheme": "scheme", "against": "scheme", "attack": "attack", "worst_attack": "attack"}

TITLES = {
    "ranking": "Ranking",
    "errors": "Errors",
    "metrics": "Further metrics",
    "run_times": "Run times, in CPU seconds",
    "verdicts": "Verdicts",
    "attacks": "The worst attacks that the searches found",
    "worst_case": "Worst case over attacks",
    "breakdown": "Breakdown points",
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
    "errors": f"{MCSE} A failed trial counts as an infinite error; a capped one ran out of iterations.",
    "metrics": (
        f"{MCSE} sd is the standard deviation over seeds, and sd mcse its standard error. All leave out "
        "undefined values, and are blank where a trial failed or a value is infinite."
    ),
    "run_times": MCSE,
    "verdicts": INTERVAL,
    "worst_case": f"The (1 − δ) quantile under the attack that makes it largest. {INTERVAL}",
    "attacks": (
        "error is the (1 − δ) quantile on the study's seeds, which the search never saw. It is a lower bound "
        "on the worst case. Each attack can be pasted into a config."
    ),
    "breakdown": f"The first ε at which the (1 − δ) quantile passes the breakdown error. {INTERVAL}",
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


def read_table(path: Path, most_rows: int | None = None) -> pd.DataFrame:
    """A scheme called `NA` or `007` keeps its name."""
    texts = dict.fromkeys(TEXT_COLUMNS, str)
    table = pd.read_csv(path, dtype=texts, keep_default_na=False, na_values=[""], nrows=most_rows)
    return table.fillna(dict.fromkeys(TEXT_COLUMNS, ""))


def write_tables(
    folder: Path,
    out: Path,
    further_metrics: Collection[str] = (),
    ranking: pd.DataFrame | None = None,
    chosen: ChosenStyles | None = None,
) -> None:
    """Rows pass through one at a time, since a table can have millions."""
    out.mkdir(parents=True, exist_ok=True)
    for name in TITLES:
        rows: Iterator[Sequence[Any]]
        if name in FROM_SUMMARY:
            rows = _summary_rows(folder, name, further_metrics)
        elif name == "ranking" and ranking is not None:
            rows = ([*map(csv_field, row)] for row in [ranking.columns, *ranking.values.tolist()])
        elif name in ("ranking", "attacks") and not (folder / f"{name}.csv").exists():  # no search was run
            continue
        else:
            rows = _rows(folder / f"{name}.csv")
        header, first = next(rows), next(rows, None)
        if first is None:
            continue
        with (out / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows(chain([header, first], rows))
        text = printed(out / f"{name}.csv", MOST_LATEX_ROWS, chosen)
        latex = tabular(text.header, text.rows, text.numeric, f"{text.title}. {text.note}")
        (out / f"{name}.tex").write_text(latex, encoding="ascii")


def _rows(path: Path) -> Iterator[list[str]]:
    with path.open(newline="", encoding="utf-8") as file:
        yield from csv.reader(file)


def _summary_rows(folder: Path, name: str, further_metrics: Collection[str]) -> Iterator[list[str]]:
    rows = _rows(folder / "summary.csv")
    header = next(rows)
    metric = header.index("metric")
    table_of = {"seconds": "run_times"} | dict.fromkeys(further_metrics, "metrics")
    return chain([header], (row for row in rows if table_of.get(row[metric], "errors") == name))


def printed(path: Path, most_rows: int, chosen: ChosenStyles | None = None) -> PrintedTable:
    """A table's first rows. Context that is the same in all of them moves to the note."""
    name, total = path.stem, sum(1 for _ in _rows(path)) - 1
    table = read_table(path, most_rows)
    table = _essentials(name, table)
    # The judge writes the settings first, then the metric, then the results.
    results = set(table.loc[:, "metric":]) - set(CONTEXT_COLUMNS)
    constant = [
        column
        for column in table
        if column in CONTEXT_COLUMNS and (table[column] == table[column].iloc[0]).all()
    ]
    cells = {column: _texts(table[column], measured=column in results) for column in table}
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
        [_is_number(table[column]) for column in columns],
        [list(row) for row in zip(*(cells[column] for column in columns), strict=True)],
        " ".join(filter(None, notes)),
    )


def _essentials(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """Leaves to the CSV the columns that print has no room for, or that repeat others."""
    spare = []
    if name == "verdicts":
        spare = ["reason", "title", "statement", "bound", "constant", "attacks"]
    elif name == "attacks":
        spare = ["p", "search_error", "best_start", "best_start_error", "fits"]
        spare += ["failures"] * (not table["failures"].any()) + ["floor"] * bool(table["floor"].isna().all())
    elif name in FROM_SUMMARY:
        spare = ["q10", "sd_finished", "sd_mcse_finished"]
        if name == "metrics":
            spare += ["median", "q90"] + ["undefined"] * (not table["undefined"].any())
        else:
            spare += ["sd", "sd_mcse", "undefined"]
        if name != "errors" or not table["capped"].any():
            spare.append("capped")
        if not table["failures"].any():
            spare += ["mean_finished", "mcse_finished"]
    return table.drop(columns=spare, errors="ignore")


def _heading(column: str) -> str:
    return {"delta": "δ", "epsilon": "ε"}.get(column, column.replace("_", " "))


def _is_number(column: pd.Series) -> bool:
    return is_numeric_dtype(column) and not is_bool_dtype(column)


def _texts(column: pd.Series, *, measured: bool) -> list[str]:
    if not _is_number(column):
        return column.astype(object).fillna("").astype(str).tolist()
    digits = 6 if not measured else 2 if "mcse" in str(column.name) else 3
    return [number(value, digits, zeros=measured) for value in column.astype(float)]


def most_decisive(verdicts: pd.DataFrame, most: int) -> pd.DataFrame:
    """At most that many verdicts, in their own order."""
    ranks = verdicts["verdict"].map(VERDICT_ORDER.index).sort_values(kind="stable")
    return verdicts.loc[sorted(ranks.index[:most])]
