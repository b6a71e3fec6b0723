"""Finds the table in a sheet of cells: its header, and any titles above it or totals and notes below."""

import re
import shlex

import numpy as np
import pandas as pd

from robustsweep.core.annotations import Mask
from robustsweep.core.errors import UserError
from robustsweep.datafile.columns import list_rows
from robustsweep.datafile.formats import Cells
from robustsweep.datafile.numbers import UNSAVED_FORMULA, as_text, classify, shorten
from robustsweep.datafile.reading import Reading

_TOP_ROWS = 200
_UNIT = re.compile(r"-|[\[(][^0-9].*[\])]")
_SUMMARY = re.compile(r"(grand )?(totals?|sums?|mean|averages?|summe|gesamt)\W*", re.IGNORECASE)
_SUBTOTAL = r"((.+ )?(sub-?)?totals?\W*|(sub-?)?totals?( for| of|:) .+)"
_STATISTIC = r"(sum|mean|average|median|std?\.? ?dev\w*|standard (deviation|error)|variance)\W*"
# These are also names and codes, so alone they seldom count.
_SHORT_STATISTIC = r"(s\.?d|s\.?e\.?m?|std|var|cv|avg|min(imum)?|max(imum)?|range|count|n|\d\d%)\W*"
_LABEL_COLUMNS = 3


def find_table(opened: Cells, reading: Reading, notes: list[str]) -> pd.DataFrame:
    """Return the data rows, indexed from 1, under their names. An unnamed column has the name ""."""
    page, header_row = opened.frame, reading.header_row
    filled = pd.DataFrame({key: (as_text(cells) != "").astype(bool) for key, cells in page.items()})
    lines, used = filled.any(axis="columns"), filled.any(axis="index")
    if not lines.any():
        raise UserError("the file has no cells with anything in them.")
    page, filled = page.loc[lines, used], filled.loc[lines, used]
    header = _find_header(page.head(_TOP_ROWS), reading.strip, notes) if header_row is None else header_row
    if header and header not in page.index:
        raise UserError(f"--header-row is {header}, but that line is empty.")
    if above := list(page.index[page.index < header]):
        notes.append(f"Left out {len(above)} line(s) above the header, from {_quote_line(page, above[0])}.")
    rows = page.loc[header + 1 :]
    if header_row is None and len(rows) > 1 and _holds_units(rows.iloc[0]):
        notes.append(f"Left out {_quote_line(rows, rows.index[0])}, which gives units.")
        rows = rows.iloc[1:]
    rows = rows.iloc[: len(rows) - _count_footer(rows, filled, reading.keep, notes)]
    if rows.empty:
        raise UserError("it has a header but no data rows.")
    if gaps := rows.index[-1] - rows.index[0] + 1 - len(rows):
        notes.append(f"Skipped {gaps:,} empty line(s), which do not count as data rows.")
    if header:
        names = _names(page.loc[header], rows, filled, opened)
    else:
        names = [str(position + 1) for position in range(rows.shape[1])]
    table = rows.set_axis(names, axis="columns").set_axis(pd.RangeIndex(1, len(rows) + 1))
    if opened.separator == " ":
        table = _without_short_rows(table, filled.loc[rows.index].to_numpy(), header, notes)
    # Drop the unnamed columns that only a title or a footnote filled.
    return table.loc[:, filled.loc[rows.index].any(axis="index").to_numpy() | (table.columns != "")]


def _quote_line(page: pd.DataFrame, line: int) -> str:
    return f"line {line} ({shorten(', '.join(cell for cell in as_text(page.loc[line]) if cell))!r})"


def _find_header(top: pd.DataFrame, units: tuple[str, ...], notes: list[str]) -> int:
    """Return the line number of the header, or 0 for none.

    It is the line with text over the most numeric columns, among those above the first full row of numbers.
    """
    # One call is faster on a wide table.
    cells = classify(pd.Series(top.to_numpy(dtype=object).ravel()), units=units)
    is_number, is_word = cells.numbers.reshape(top.shape), cells.words.reshape(top.shape)
    body = slice(len(top) // 2, None)
    numeric = is_number[body].mean(axis=0) > 0.25
    if not numeric.any():
        return top.index[is_word.sum(axis=1).argmax()]
    numbers, words = is_number[:, numeric].sum(axis=1), is_word[:, numeric].sum(axis=1)
    labels = is_word[:, (is_number | is_word)[body].any(axis=0)].sum(axis=1)
    start = int(np.argmax(numbers))
    ranks = {top.index[i]: (words[i], labels[i]) for i in range(start) if words[i] and not numbers[i]}
    best = [line for line, rank in ranks.items() if rank == max(ranks.values())]
    best = [line for line in best if not _holds_units(top.loc[line])]
    # A line with an empty line between it and the table is a title.
    best = [line for line in best if all(between in top.index for between in range(line, best[-1]))]
    if len(best) > 1:
        raise UserError(
            f"both {_quote_line(top, best[-2])} and {_quote_line(top, best[-1])} could hold the column "
            "names. Choose with --header-row. If the second holds units, "
            f"give --header-row {best[-2]} --skip-rows 1."
        )
    if best:
        return best[0]
    first = classify(top.iloc[0].astype(object)).values("point")[numeric & is_number[0]]
    steps = set(np.diff(first))  # a header of years or wavelengths rises in even steps
    evenly_spaced = steps == {1} or (len(first) > 2 and len(steps) == 1 and min(steps) > 0)
    if len(first) > 2 and np.array_equal(first, range(len(first))) and not labels[0]:
        notes.append("Took 0, 1, 2, … for the header, as pandas writes it. If not, give --header-row 0.")
        return top.index[0]
    if evenly_spaced or words[:start].any():
        doubtful = top.index[0 if evenly_spaced else np.argmax(words > 0)]
        raise UserError(
            f"{_quote_line(top, doubtful)} could be a header or data. "
            f"Give --header-row {doubtful} if it names the columns, or --header-row 0 if no line does."
        )
    notes.append("Found no header, so the columns are named 1, 2, …. If there is one, give --header-row.")
    return 0


def _holds_units(row: pd.Series) -> bool:
    """Tell whether every filled cell is a unit in brackets, or a dash for a quantity without one."""
    cells = [cell for cell in as_text(row) if cell]
    return all(_UNIT.fullmatch(cell) for cell in cells)


def _count_footer(rows: pd.DataFrame, filled: pd.DataFrame, keep: tuple[str, ...], notes: list[str]) -> int:
    """Count the last rows that are footnotes or totals."""
    count = 0
    for line in rows.index[:0:-1][:20]:
        cells = classify(rows.loc[line].astype(object))
        is_total = (cells.text == UNSAVED_FORMULA).sum() == filled.loc[line].sum() or any(
            _SUMMARY.fullmatch(word)
            and word.lower() not in map(str.lower, keep)
            and (as_text(rows[key]) == word).sum() == 1
            for key, word in cells.text[cells.words].items()
        )
        is_remark = cells.words.any() and filled.loc[line].sum() == 1 < filled.loc[rows.index[0]].sum()
        if not (is_total or is_remark):
            break
        notes.append(
            f"Left out {_quote_line(rows, line)}, {'a total' if is_total else 'text'} below the table."
        )
        count += 1
    return count


def refuse_summary_rows(table: pd.DataFrame, keep: tuple[str, ...]) -> None:
    """Refuse a table in which a few rows are labelled as subtotals or as statistics of the others."""
    for _, cells in table.iloc[:, :_LABEL_COLUMNS].items():
        text = as_text(cells)
        labels = text[text.str.fullmatch(f"(?:{_SUBTOTAL}|{_STATISTIC}|{_SHORT_STATISTIC})", case=False)]
        is_total = labels.str.fullmatch(_SUBTOTAL, case=False)
        labels = labels[
            (is_total | ~labels.duplicated(keep=False)) & ~labels.str.lower().isin(list(map(str.lower, keep)))
        ]
        clear = labels[~labels.str.fullmatch(_SHORT_STATISTIC, case=False)]
        # A short label also counts in the last row of a column whose other labels repeat.
        if clear.empty and table.index[-1] in labels.index and 2 * text.nunique() < len(text):
            clear = labels
        if len(clear) and 3 * len(labels) <= len(table):
            rows = ",".join(map(str, labels.index[:100]))
            kept = " ".join(f"--keep {shlex.quote(label)}" for label in clear.unique()[:10])
            raise UserError(
                f"{len(labels):,} row(s) seem to summarise others, since they are labelled "
                f"{shorten(', '.join(map(repr, labels.unique())), 80)}. "
                f"Leave them out with --skip-rows {rows}. If they are data, give {kept}."
            )


def _names(header: pd.Series, rows: pd.DataFrame, filled: pd.DataFrame, opened: Cells) -> list[str]:
    names = [" ".join(name.split()) for name in as_text(header)]
    last = max(position for position, name in enumerate(names) if name)
    beyond = filled.loc[rows.index].iloc[:, last + 1 :].any(axis="columns")
    if 0 < last == len(names) - 2 and _has_row_names(rows.iloc[:, 0], header, beyond, opened):
        return ["", *names[:-1]]  # R's write.table gives the row names no heading
    # Text past the last named column is harmless, unless it shows that the row's cells have shifted.
    final = classify(rows.iloc[:, last]) if beyond.any() else None
    moved = final is not None and not final.is_numeric and final.numbers[beyond].any()
    if moved or any(classify(cells).numbers.any() for _, cells in rows.iloc[:, last + 1 :].items()):
        raise UserError(
            f"{_quote_line(rows, beyond.idxmax())} has more cells than the header, "
            f"line {header.name}, has names. "
            "If a comma inside a number splits it, put such numbers in quotes, or for a single column give "
            "--separator semicolon. Otherwise name every column, or give the header's line with --header-row."
        )
    return names


def _has_row_names(first: pd.Series, header: pd.Series, beyond: pd.Series, opened: Cells) -> bool:
    """Return whether the rows, which are one cell longer than the header, start with a name of their own."""
    column = classify(first)
    numbers = column.values("point")
    if beyond.all() and np.array_equal(numbers, np.arange(1, len(first) + 1)):
        return True
    # A decimal comma also makes rows longer, and a spreadsheet pads the header of an unnamed last column.
    if opened.separator in (None, ",") or int(str(header.name)) > len(opened.widths):
        return False
    is_short = opened.widths[int(str(header.name)) - 1] < len(header)
    are_names = as_text(first).is_unique and bool(np.all(column.words | (numbers % 1 == 0)))
    return is_short and are_names and beyond.mean() > 0.5


def _without_short_rows(table: pd.DataFrame, filled: Mask, header: int, notes: list[str]) -> pd.DataFrame:
    """Empty the short rows of a file that spaces divide, since their cells may be under the wrong names."""
    short = ~filled[:, np.flatnonzero((table.columns != "") & (header > 0 or filled.any(axis=0)))[-1]]
    if header and short.mean() > 0.5:
        raise UserError(
            f"the header, line {header}, has more names than most rows have cells. If a name holds a space, "
            "put it in double quotes. If a cell is empty, write NA."
        )
    if short.any():
        notes.append(
            f"Data row(s) {list_rows(table.index[short].tolist())} lack a cell, and spaces do not show "
            "which, so all their cells count as empty."
        )
        table = table.copy()
        table.loc[short] = ""
    return table
