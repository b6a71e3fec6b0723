"""Reads a table of trials that were run elsewhere, one in each row."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from robustsweep.core.annotations import Array, Indices, Mask
from robustsweep.core.errors import UserError, error_context
from robustsweep.core.options import format_value
from robustsweep.cube.outside import Factor, TrialRows
from robustsweep.cube.records import SchemeRecord
from robustsweep.datafile.columns import column_position, matching_positions, refuse_unsaved_formulas
from robustsweep.datafile.formats import Cells
from robustsweep.datafile.formula import Terms, with_aliases
from robustsweep.datafile.numbers import Column, as_text, shorten
from robustsweep.datafile.study import reading_of, with_flags_as_keys
from robustsweep.datafile.table import Sheet
from robustsweep.datafile.trial_columns import READING_KEYS, known_keys, trial_columns

MAX_SCHEMES = 1000
_EXACT_SEEDS = 2**53  # A float holds every whole number below this.
_OVER_ROWS = re.compile(r"\b(mean|sd|std|center|scale|poly|bs|cr|cc|C|factor)\s*\(")
_RANGES = {
    "N": ("above 0", lambda values: values > 0),
    "d": ("above 0", lambda values: values > 0),
    "epsilon": ("a share of outliers, from 0 to below 1", lambda values: (values >= 0) & (values < 1)),
    "p": ("the share of clean rows, 1 − ε. Call a dimension d", lambda values: (values > 0) & (values <= 1)),
}


def read_trials(source: Path | pd.DataFrame, entry: Mapping[str, Any]) -> TrialRows:
    """Read the trials of a file or a DataFrame. `entry` is a study's `trials`, without its `path`."""
    with _in_terms_of_keys():
        given = known_keys(entry)
        reading = reading_of({key: value for key, value in given.items() if key in READING_KEYS})
        rows = _Reader(
            Sheet(source if isinstance(source, Path) else _cells_of(source), reading), given
        ).rows()
    pyarrow.default_memory_pool().release_unused()  # It would keep the text's memory for the rest of the run.
    return rows


@contextmanager
def _in_terms_of_keys() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(
            with_flags_as_keys(re.sub(r",? or leave (its|the) column out with --exclude", "", str(error)))
        ) from None


def _cells_of(frame: pd.DataFrame) -> Cells:
    names = [str(name).strip() for name in frame.columns]
    return Cells(
        frame.set_axis(names, axis="columns").set_axis(pd.RangeIndex(1, len(frame) + 1)), has_names=True
    )


class _Reader:
    def __init__(self, sheet: Sheet, entry: Mapping[str, Any]) -> None:
        self.sheet = sheet
        self.columns = columns = trial_columns(entry, sheet.names)
        self.used: dict[str, bool] = {}  # each column, and whether it must hold numbers
        self.formulas: dict[str, Terms] = {}
        with error_context("scheme"):
            self.name, *self.options = map(sheet.name_of, columns.scheme)
        with error_context("seed"):
            self.seed = sheet.name_of(columns.seed)
        self.used |= dict.fromkeys([*self.options, self.seed], False)
        for role in ("settings", "errors", "metrics"):
            for name, text in getattr(columns, role).items():
                with error_context(f"{role}, {name}"):
                    self._parse(text, is_number=role != "settings" or name in _RANGES)
        self.numbers = self._read_numbers()

    def _parse(self, text: str, *, is_number: bool) -> None:
        """Note the columns that a column's name or a formula uses."""
        names = self.sheet.names
        if matching_positions(text, names) or (text.isidentifier() and text != "pi"):
            used = [self.sheet.name_of(text)]
        else:
            if found := _OVER_ROWS.search(text):
                raise UserError(f"a formula sees one trial at a time, so it cannot use {found[1]}().")
            self.formulas[text] = Terms(with_aliases(f"0 + {{+({text})}}", names), names, is_response=True)
            used, is_number = self.formulas[text].columns, not set(text) & set("'\"")
            if not used:
                raise UserError(f"{text} is neither a column nor a formula of columns.")
        for name in used:
            self.used[name] = self.used.get(name, False) or is_number

    def _column(self, name: str) -> Column:
        return self.sheet.column(column_position(name, self.sheet.names))

    def _read_numbers(self) -> dict[str, Array]:
        """Read the columns of numbers together, since one decimal mark holds for them all."""
        is_attack = {
            self.sheet.name_of(text)
            for name, text in self.columns.settings.items()
            if name == "attack" and text not in self.formulas
        }
        numeric = {
            name: self._column(name)
            for name, is_number in self.used.items()
            if is_number or (self._column(name).is_numeric and name not in is_attack)
        }
        for name, column in numeric.items():
            refuse_unsaved_formulas(name, column)
            if column.words.any():
                raise UserError(
                    f"column {name!r} has text in {column.words.sum():,} row(s) where a number belongs, such "
                    f"as {column.quote(column.words)}. Correct it, or list it in --missing if it stands for "
                    "an empty cell."
                )
        numbers = dict(zip(numeric, self.sheet.numbers(numeric).T, strict=True))
        for name, values in numbers.items():  # The reader takes infinity for an empty cell.
            gaps = np.flatnonzero(np.isnan(values))
            signs = numeric[name].text.iloc[gaps].str.extract(r"(?i)^([-+]?)(?:inf|infinity|∞)$")[0]
            values[gaps] = signs.map({"": np.inf, "+": np.inf, "-": -np.inf}).to_numpy(float, na_value=np.nan)
        return numbers

    def _text(self, name: str) -> pd.Series:
        cells = self.sheet.cells.iloc[:, column_position(name, self.sheet.names)]
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        spelt = as_text(
            pd.Series(
                [
                    format_value(each) if isinstance(each, float) and each == each else each
                    for each in distinct.tolist()
                ],
                dtype=object,
            )
        )
        tidy = spelt.str.normalize("NFC").str.replace("[\\s\u00a0]+", " ", regex=True).str.strip()
        return tidy.iloc[codes].set_axis(cells.index)

    def _values(self, text: str) -> Any:
        """Return a column or a formula as an array of numbers, or a column of text as a Series."""
        if text not in self.formulas:
            name = self.sheet.name_of(text)
            return self.numbers[name] if name in self.numbers else self._text(name)
        terms = self.formulas[text]
        data = {
            name: self.numbers[name]
            if name in self.numbers
            else self._text(name).astype(object).replace("", None).to_numpy()
            for name in terms.columns
        }
        with error_context(shorten(text, 80)):
            return terms.matrix(pd.DataFrame(data))[:, 0]

    def _refuse(self, rows: Mask, fault: str, fix: str) -> None:
        if rows.any():
            more = f" and {rows.sum() - 1:,} more" if rows.sum() > 1 else ""
            raise UserError(f"{fault} in data row {self.sheet.cells.index[rows.argmax()]}{more}. {fix}.")

    def _labels(self, values: Any) -> Factor:
        """Return a column's levels. Two that differ only in case or Unicode form may be one, or may not."""
        levels, codes = factor = _factor(values)
        spellings: dict[str, str] = {}
        for code, label in enumerate(levels if isinstance(values, pd.Series) else ()):
            first = spellings.setdefault(unicodedata.normalize("NFKC", label).casefold(), label)
            if first != label:
                self._refuse(
                    codes == code, f"{first!r} is spelt {label!r}", "Spell them alike, or rename one"
                )
            if any(unicodedata.category(each) == "Cc" for each in label):
                self._refuse(codes == code, f"{label!r} has a control character", "Remove it")
        return factor

    def _setting(self, name: str, text: str) -> Factor:
        values = self._values(text)
        self._refuse(
            _is_empty(values),
            f"the setting {name} is empty",
            f"Fill it in. If it is an option of only some schemes, write `scheme: [{self.name}, {text}]`",
        )
        if name in _RANGES:
            wording, holds = _RANGES[name]
            is_wrong = ~(np.isfinite(values) & holds(values))
            self._refuse(is_wrong, f"{name} is {values[is_wrong.argmax()]:g}", f"It should be {wording}")
        levels, codes = _factor(values, is_share=True) if name in ("p", "epsilon") else self._labels(values)
        return Factor(list(map(format_value, levels)) if name == "attack" else levels, codes)

    def _schemes(self) -> Factor:
        names = self._text(self.name)
        self._refuse(_is_empty(names), "the scheme is empty", "Fill it in, or give the row to --skip-rows")
        self._refuse(
            names.str.match("[-=+@]").to_numpy(bool),
            "the scheme's name starts with =, +, - or @",
            "Rename it, since a spreadsheet would run that as a formula",
        )
        parts = [self._labels(names), *(self._labels(self._values(option)) for option in self.options)]
        codes, _ = (
            pd.MultiIndex.from_arrays([part.codes for part in parts]).factorize()
            if self.options
            else (parts[0].codes, None)
        )
        first_rows = np.unique(codes, return_index=True)[1]
        if len(first_rows) > MAX_SCHEMES:
            raise UserError(
                f"there are {len(first_rows):,} schemes, and the limit is {MAX_SCHEMES:,}. "
                "Is `scheme` the right column?"
            )
        options = [re.sub(r"\W+", "_", option) for option in self.options]
        records = []
        for row in first_rows:
            name, *values = (part.levels[part.codes[row]] for part in parts)
            given = {
                option: value
                for option, value in zip(options, values, strict=True)
                if value == value and value not in ("", "NA")
            }
            shown = {option: format_value(given[option]) for option in sorted(given)}
            records.append(SchemeRecord(name, shown, given, given, name, False, False))
        return _merged(records, codes)

    def _seeds(self) -> Indices:
        values = self._values(self.seed)
        self._refuse(_is_empty(values), "the seed is empty", "Fill it in, or give the row to --skip-rows")
        if self.seed in self.numbers and (np.abs(values) < _EXACT_SEEDS).all() and not (values % 1).any():
            return values.astype(np.int64)
        self.sheet.notes.append(
            "The seeds are not small whole numbers, so they are numbered from 0 in alphabetical order."
        )
        return pd.factorize(self._text(self.seed), sort=True)[0]

    def _refuse_repeats(self, codes: list[Indices]) -> None:
        keys = pd.DataFrame(dict(enumerate(codes)))
        repeats = keys.duplicated().to_numpy()
        if not repeats.any():
            return
        second = repeats.argmax()
        first = (keys == keys.iloc[second]).all(axis="columns").to_numpy().argmax()
        cells = self.sheet.cells.iloc[[first, second]].astype(str)
        others = [
            repr(name)
            for name, own in cells.items()
            if name and name not in self.used and own.nunique(dropna=False) > 1
        ]
        fix = (
            f"They differ in {shorten(', '.join(others), 80)}: add a column that was varied to `settings`"
            if others
            else "Keep one row for each trial"
        )
        raise UserError(
            f"data row {cells.index[1]} repeats the scheme, the seed and the settings of data row "
            f"{cells.index[0]} ({repeats.sum():,} repeated row(s) in all). {fix}."
        )

    def rows(self) -> TrialRows:
        schemes, seeds = self._schemes(), self._seeds()
        settings = {name: self._setting(name, text) for name, text in self.columns.settings.items()}
        self._refuse_repeats([seeds, *(each.codes for each in (schemes, *settings.values()))])
        return TrialRows(
            schemes=schemes,
            seeds=seeds,
            settings=settings,
            errors={name: self._values(text) for name, text in self.columns.errors.items()},
            metrics={name: self._values(text) for name, text in self.columns.metrics.items()},
            notes=list(map(with_flags_as_keys, self.sheet.notes)),
        )


def _is_empty(values: Any) -> Mask:
    return (values == "").to_numpy(bool) if isinstance(values, pd.Series) else np.isnan(values)


def _factor(values: Any, *, is_share: bool = False) -> Factor:
    """Return text in the order in which it comes, and numbers in ascending order.

    Numbers are rounded, so that 0.1 + 0.2 and 0.3 are one value.
    """
    if isinstance(values, pd.Series):
        codes, distinct = pd.factorize(values)
        return Factor(distinct.tolist(), codes)
    exact, codes = np.unique(values, return_inverse=True)
    rounded = [round(each, 12) if is_share else float(f"{each:.12g}") for each in exact.tolist()]
    levels, places = np.unique(rounded, return_inverse=True)
    are_whole = not is_share and (np.abs(levels) < _EXACT_SEEDS).all() and not (levels % 1).any()
    return Factor((levels.astype(np.int64) if are_whole else levels).tolist(), places[codes])


def _merged(records: list[SchemeRecord], codes: Any) -> Factor:
    """Return the schemes, with those that have the same label as one."""
    labels = [record.label for record in records]
    places, distinct = pd.factorize(pd.Series(labels))
    return Factor([records[labels.index(label)] for label in distinct], places[codes])
