"""Turns cells into numbers, however they are spelled.

One decimal mark holds for a whole file. If its only evidence is numbers such as 1.234 or 1,234, the file is
refused, except that a point is a decimal point where commas separate the cells.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pandas as pd

from robustsweep.core.annotations import Array, Mask
from robustsweep.core.errors import UserError

_EMPTY = {"", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", "none", "-", "--", "–", "—", ".", "?"}
_SPREADSHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
_INFINITE = {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")}


def _pattern(mark: str, group: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group} '’][0-9]{{3}})+)"
    return rf"[-+]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"


_SPELLING = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}
NUMBER = f"(?:{_SPELLING['point']}|{_SPELLING['comma']})"
_AMOUNT = rf"(?:[<>]=?|[≤≥~]) ?{NUMBER}|{NUMBER} ?%"
_CURRENCY = "[$€£¥₹]"
# Stands for a workbook's formula that no spreadsheet program has computed yet.
UNSAVED_FORMULA = "(formula with no saved value)"


@dataclass(frozen=True)
class Column:
    """A column's cells by kind. `text` keeps the index of the cells, which is their data row."""

    text: pd.Series
    stored: Array  # the numbers that the file stores as such; NaN elsewhere
    spelled: Mapping[str, Mask]  # decimal mark → the text cells that are numbers with that mark
    numbers: Mask
    words: Mask  # neither a number nor empty
    currencies: tuple[str, ...] = ()  # the signs that were removed from its numbers

    @property
    def is_numeric(self) -> bool:
        """Whether a fifth of the cells are numbers, so that a column with many typos is not dropped."""
        amounts = self.words_like(_AMOUNT).sum()
        return bool(self.numbers.sum() + amounts > 0.2 * (self.numbers | self.words).sum())

    def words_like(self, pattern: str) -> Mask:
        """Find the cells among `words` that match, in any letter case."""
        found = self.words.copy()
        if found.any():
            found[self.words] = self.text[self.words].str.fullmatch(f"(?:{pattern})", case=False)
        return found

    def quote(self, cells: Mask) -> str:
        """Quote the first of `cells`, with its row, for a message."""
        return f"{shorten(self.text[cells].iloc[0])!r} in data row {self.text.index[cells][0]}"

    def values(self, decimal: str) -> Array:
        """Return the numbers under this decimal mark, with NaN for every other cell."""
        if not self.spelled[decimal].any():
            return self.stored
        group = "," if decimal == "point" else "."
        digits = self.text[self.spelled[decimal]].str.replace(f"[{group} '’]", "", regex=True)
        values = self.stored.copy()
        values[self.spelled[decimal]] = digits.str.replace(",", ".").astype("float64[pyarrow]")
        return values


def shorten(text: str, most: int = 40) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def as_text(cells: pd.Series) -> pd.Series:
    if cells.dtype == object:
        cells = cells.map(str, na_action="ignore")
    return cells.astype("string[pyarrow]").fillna("").str.strip()


def classify(cells: pd.Series, missing: Collection[str] = (), units: Collection[str] = ()) -> Column:
    """Sort cells into numbers, words and empty ones.

    `missing` adds spellings of an empty cell. A currency sign or one of `units` may stand beside a number.
    """
    stored = np.full(len(cells), np.nan)
    if cells.dtype.kind in "biuf":
        stored = cells.to_numpy(dtype=np.float64, na_value=np.nan)
        text, nothing = pd.Series("", cells.index, "string[pyarrow]"), np.zeros(len(cells), dtype=bool)
        return Column(text, stored, dict.fromkeys(_SPELLING, nothing), ~np.isnan(stored), nothing)
    if cells.dtype == object:  # a workbook mixes stored numbers with text
        is_stored = np.array([isinstance(cell, int | float | Decimal) for cell in cells], dtype=bool)
        stored[is_stored] = cells[is_stored].astype(np.float64)
        cells = cells.mask(is_stored, "")
    text = as_text(cells)
    spelled = _spellings(text)
    unusual = ~spelled["point"] & ~spelled["comma"]
    empty = np.zeros(len(cells), dtype=bool)
    if unusual.any():
        known = _EMPTY | _SPREADSHEET_ERRORS | _INFINITE | {spelling.lower() for spelling in missing}
        empty[unusual] = text[unusual].str.lower().isin(known)
        unusual &= ~empty
    currencies: tuple[str, ...] = ()
    if unusual.any():
        before, text = text, text.mask(unusual, _normalise(text[unusual], units))
        spelled = _spellings(text)
        amounts = before[unusual & (spelled["point"] | spelled["comma"])]
        currencies = tuple(sign for sign in _CURRENCY[1:-1] if amounts.str.contains(sign, regex=False).any())
    numbers = spelled["point"] | spelled["comma"]
    return Column(text, stored, spelled, numbers | ~np.isnan(stored), ~numbers & ~empty, currencies)


def _spellings(text: pd.Series) -> dict[str, Mask]:
    return {mark: _matches(text, pattern) for mark, pattern in _SPELLING.items()}


def _matches(text: pd.Series, pattern: str) -> Mask:
    return text.str.fullmatch(pattern).to_numpy(dtype=bool)


def _normalise(text: pd.Series, units: Collection[str]) -> pd.Series:
    """Normalise full-width digits, no-break spaces, units, other forms of minus, and true and false."""
    plain = text.str.replace("[\u00a0\u2009\u202f]", " ", regex=True).str.replace("[−–]", "-", regex=True)
    unit = "|".join([*map(re.escape, sorted(filter(None, units), key=len, reverse=True)), _CURRENCY])
    plain = plain.str.replace(f"^([-+(]?)(?:{unit}) *| *(?:{unit})([-)]?)$", r"\1\2", regex=True)
    wide = _matches(plain, "[０-９．，－＋]+")
    plain = plain.mask(wide, plain[wide].str.normalize("NFKC"))
    plain = plain.str.replace(r"^\(([0-9., ]+)\)$|^([0-9., ]+)-$", r"-\1\2", regex=True)
    plain = plain.str.lower().replace({"true": "1", "false": "0"})
    return plain.where(_matches(plain, NUMBER), text)


def decimal_mark(columns: Mapping[str, Column], comma_separated: bool, expected: str | None = None) -> str:
    """Find the decimal mark that every cell allows. `1.234` allows both, and is read as `expected`."""
    evidence = {}
    ambiguous = None
    for name, column in columns.items():
        point, comma = column.spelled["point"], column.spelled["comma"]
        for mark, only in (("point", point & ~comma), ("comma", comma & ~point)):
            if mark not in evidence and only.any():
                evidence[mark] = f"{column.quote(only)} of column {name!r}"
        if not evidence and ambiguous is None:
            either = point & comma & _matches(column.text, ".*,.*" if comma_separated else ".*[.,].*")
            ambiguous = f"{column.quote(either)} of column {name!r}" if either.any() else None
    if len(evidence) == 2:
        raise UserError(
            f"it mixes decimal marks: {evidence['point']} needs a decimal point, and "
            f"{evidence['comma']} a decimal comma. Correct one of them, or leave its column out "
            "with --exclude."
        )
    if not evidence and ambiguous and not expected:
        raise UserError(
            f"{ambiguous} may have a decimal mark or a thousands separator. "
            "Name the file's decimal mark with --decimal point or --decimal comma."
        )
    return next(iter(evidence), expected or "point")
