"""A study's tables, from the judge's CSV files: whole as CSV, and rounded for LaTeX and the page."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from robustsweep.report.labels import number
from robustsweep.report.latex import tabular

VERDICT_ORDER = ("violated", "tight", "holds", "inconclusive", "not_applicable")  # the most decisive first
MOST_LATEX_ROWS = 400
NAME_COLUMNS = ("claim", "scheme", "against", "metric", "axis", "slice", "attacks")
TEXT_COLUMNS = (*NAME_COLUMNS, "reason", "title", "statement")
# A setting is printed as it was given, and a measurement to three digits.
EXACT_COLUMNS = ("p", "epsilon")
CONTEXT_COLUMNS = (
    *("p", "N", "d", "attack", "metric", "trials", "delta"),
    *("claim", "axis", "slice", "note", "target_error", "breakdown_error"),
)

TITLES = {
    "errors": "Errors",
    "run_times": "Run times, in CPU seconds",
    "verdicts": "Verdicts",
    "worst_case": "Worst case over attacks",
    "breakdown": "Breakdown points",
    "sample_size": "Sample size for the target error",
    "differences": "Paired differences between schemes",
}
MCSE = "mcse is the mean's Monte Carlo standard error."
INTERVAL = "low and high bound a 95% interval."
NOTES = {
    "errors": f"{MCSE} A failed trial counts as an infinite error; a capped one ran out of iterations.",
    "run_times": MCSE,
    "verdicts": INTERVAL,
    "worst_case": f"The (1 − δ) quantile under the attack that makes it largest. {INTERVAL}",
    "breakdown": f"The first ε at which the (1 − δ) quantile passes the breakdown error. {INTERVAL}",
    "sample_size": f"growth is the N needed, over that at the largest p. {INTERVAL}",
    "differences": f"A scheme's error less the other's, on the same data. {INTERVAL} {MCSE}",
}


@dataclass(frozen=True)
class Printed:
    """A table as text."""

    title: str
    header: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    note: str


def read_table(path: Path) -> pd.DataFrame:
    """A scheme called `NA` or `007` keeps its name."""
    table = pd.read_csv(path, dtype=dict.fromkeys(TEXT_COLUMNS, str), keep_default_na=False, na_values=[""])
    return table.fillna(dict.fromkeys(TEXT_COLUMNS, ""))


def write_tables(folder: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    summary = read_table(folder / "summary.csv")
    timed = summary["metric"] == "seconds"
    tables = {"errors": summary[~timed], "run_times": summary[timed].drop(columns="metric")}
    tables |= {name: read_table(folder / f"{name}.csv") for name in TITLES if name not in tables}
    for name, table in tables.items():
        if len(table):
            _without_formulas(table).to_csv(out / f"{name}.csv", index=False)
            text = printed(name, table, MOST_LATEX_ROWS)
            latex = tabular(text.header, text.rows, text.numeric, f"{text.title}. {text.note}")
            (out / f"{name}.tex").write_text(latex, encoding="ascii")


def printed(name: str, table: pd.DataFrame, most_rows: int) -> Printed:
    """Context that is the same in every row moves to the note."""
    table = _essentials(name, table)
    constant = [
        column
        for column in table
        if column in CONTEXT_COLUMNS and (table[column] == table[column].iloc[0]).all()
    ]
    cells = {column: _texts(table[column].head(most_rows)) for column in table}
    same = ", ".join(f"{_heading(column)} = {cells[column][0]}" for column in constant if cells[column][0])
    notes = [f"In every row, {same}." if same else "", NOTES.get(name, "")]
    if len(table) > most_rows:
        notes.append(f"These are the first {most_rows} of {len(table):,} rows; {name}.csv has all.")
    columns = [column for column in table if column not in constant]
    return Printed(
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
    elif name in ("errors", "run_times"):
        spare = ["q10"] + (["capped"] if name == "run_times" or not table["capped"].any() else [])
        if not table["failures"].any():
            spare += ["mean_finished", "mcse_finished"]
    return table.drop(columns=spare, errors="ignore")


def _heading(column: str) -> str:
    return {"delta": "δ", "epsilon": "ε"}.get(column, column.replace("_", " "))


def _is_number(column: pd.Series) -> bool:
    return is_numeric_dtype(column) and not is_bool_dtype(column)


def _texts(column: pd.Series) -> list[str]:
    if not _is_number(column):
        return column.astype(object).fillna("").astype(str).tolist()
    digits = 6 if column.name in EXACT_COLUMNS else 2 if "mcse" in str(column.name) else 3
    return [number(value, digits) for value in column.astype(float)]


def _without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """A spreadsheet would run text that starts like a formula, unless a quote comes first."""
    texts = [column for column in table if not is_numeric_dtype(table[column])]
    return table.assign(
        **{column: table[column].replace(r"^([=+@\t\r-])", r"'\1", regex=True) for column in texts}
    )


def most_decisive(verdicts: pd.DataFrame, most: int) -> pd.DataFrame:
    """At most that many verdicts, in their own order."""
    ranks = verdicts["verdict"].map(VERDICT_ORDER.index).sort_values(kind="stable")
    return verdicts.loc[sorted(ranks.index[:most])]
