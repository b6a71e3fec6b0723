"""Reads the judge's tables of conclusions, verdicts and curves."""

from pathlib import Path

import pandas as pd

from robustsweep.theory.verdict import VERDICT_ORDER

TEXT_COLUMNS = (
    *("claim", "scheme", "against", "metric", "axis", "slice", "attacks"),
    *("reason", "title", "statement"),
)


def read_table(path: Path) -> pd.DataFrame:
    """Read a table in which a scheme called `NA` or `007` keeps its name."""
    texts = dict.fromkeys(TEXT_COLUMNS, str)
    table = pd.read_csv(path, dtype=texts, keep_default_na=False, na_values=[""])
    return table.fillna(dict.fromkeys(TEXT_COLUMNS, ""))


def most_decisive(verdicts: pd.DataFrame, most: int) -> pd.DataFrame:
    """Return at most that many verdicts, in their own order."""
    if len(verdicts) <= most:
        return verdicts
    ranks = verdicts["verdict"].map(VERDICT_ORDER.index).sort_values(kind="stable")
    return verdicts.loc[sorted(ranks.index[:most])]
