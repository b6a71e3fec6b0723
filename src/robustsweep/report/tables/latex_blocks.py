"""Sets a table of schemes by settings in LaTeX, in as many stacked blocks as its width needs."""

import itertools
import re
from dataclasses import dataclass
from typing import NamedTuple

from robustsweep.report.mathematics import as_marked, as_plain_text, rendered
from robustsweep.report.tables.latex import PREAMBLE, ROWS_A_PAGE, escape

# In points, for Computer Modern at 8 pt, which is wider than most journals' fonts.
_CHARACTER_WIDTHS = {**dict.fromkeys(" .,()[]†iljtf", 3.1), **dict.fromkeys("=−×∞mwMW", 7.8)}
_DIGIT, _CAPITAL, _BOLD = 4.4, 6.6, 1.16
_GAP = 6
_WIDEST_NAME, _WIDEST_HEADING = 85, 70


class Entry(NamedTuple):
    text: str
    is_bold: bool


@dataclass(frozen=True)
class EntryTable:
    """A table of schemes by settings. A row has a name, and a column a heading and perhaps a group."""

    groups: list[str]
    headings: list[str]
    names: list[str]
    entries: list[list[Entry]]
    note: str

    def group_spans(self, columns: range | None = None) -> list[tuple[str, list[int]]]:
        grouped = itertools.groupby(columns or range(len(self.groups)), self.groups.__getitem__)
        return [(group, list(members)) for group, members in grouped]


def as_latex(table: EntryTable, inches: float) -> str:
    """Return the table for `\\input`, in a `table` or outside one. It needs no package."""
    name_width = min(max(map(_width, table.names)), _WIDEST_NAME)
    widths = [
        max(
            min(_width(heading), _WIDEST_HEADING),
            *(_width(text) * (_BOLD if bold else 1) for text, bold in column),
        )
        for heading, column in zip(table.headings, zip(*table.entries, strict=True), strict=True)
    ]
    lines = [
        r"\begingroup",
        *PREAMBLE,
        r"\fontsize{8}{10}\selectfont",
        rf"\setlength{{\tabcolsep}}{{{_GAP / 2}pt}}",
    ]
    blocks = _blocks(table, widths, 72.27 * inches - name_width)
    # Stacked blocks share one width, so that their rules line up.
    shared = name_width + max(sum(widths[column] + _GAP for column in columns) for columns in blocks)
    for columns in blocks:
        for start in range(0, len(table.names), ROWS_A_PAGE):
            rows = range(len(table.names))[start : start + ROWS_A_PAGE]
            lines += _tabular(_block(table, rows, columns, name_width, widths), len(columns), shared)
    return "\n".join([*lines, rf"\noindent{{\raggedright {escape(table.note)}\par}}", r"\endgroup"]) + "\n"


def _blocks(table: EntryTable, widths: list[float], room: float) -> list[range]:
    """Split the columns into blocks. Groups share a block where they fit, and a wide one is split evenly."""

    def fits(columns: range) -> bool:
        return len(columns) == 1 or sum(widths[column] + _GAP for column in columns) <= room

    blocks: list[range] = []
    for _, members in table.group_spans():
        first, stop = members[0], members[-1] + 1
        if blocks and fits(range(blocks[-1].start, stop)):
            blocks[-1] = range(blocks[-1].start, stop)
            continue
        for count in range(1, len(members) + 1):
            edges = [first - -len(members) * part // count for part in range(count + 1)]
            if all(fits(range(*pair)) for pair in itertools.pairwise(edges)):
                break
        blocks += itertools.starmap(range, itertools.pairwise(edges))
    return blocks


def _block(
    table: EntryTable, rows: range, columns: range, name_width: float, widths: list[float]
) -> list[str]:
    lines = [r"\toprule"]
    if any(table.groups):
        spans = []
        for group, members in table.group_spans(columns):
            text = _boxed(group, sum(widths[each] + _GAP for each in members) - _GAP)
            spans.append(rf"\multicolumn{{{len(members)}}}{{c}}{{{text}}}")
        lines.append(_row("", *spans))
    lines += [_row("", *(_boxed(table.headings[each], widths[each]) for each in columns)), r"\midrule"]
    for row in rows:
        entries = (table.entries[row][column] for column in columns)
        texts = (rf"\textbf{{\boldmath {escape(text)}}}" if bold else escape(text) for text, bold in entries)
        lines.append(_row(_boxed(table.names[row], name_width), *texts))
    return [*lines, r"\bottomrule"]


def _tabular(lines: list[str], columns: int, points: float) -> list[str]:
    layout = rf"@{{\extracolsep{{\fill}}}}l{'r' * columns}@{{}}"
    return [
        rf"\noindent\begin{{tabular*}}{{{points:.0f}pt}}{{{layout}}}",
        *lines,
        r"\end{tabular*}\par\smallskip",
    ]


def _row(*cells: str) -> str:
    return " & ".join(cells) + r" \\"


def _boxed(text: str, points: float) -> str:
    """Escape text, and wrap it if it is too wide, also inside names such as `module:function[option=1]`."""
    if _width(text) <= points:
        return escape(text)
    breakable = rendered(
        text, lambda part: re.sub(r"(?=\[)|(?<=[,:_])|(\w{12})(?=\w)", "\\1\0", part), as_marked
    )
    parts = r"\allowbreak{}".join(escape(part) for part in breakable.split("\0"))
    return rf"\parbox[t]{{{points:.0f}pt}}{{\raggedright {parts}\strut}}"


def _width(text: str) -> float:
    characters = as_plain_text(text)
    return sum(_CHARACTER_WIDTHS.get(each, _CAPITAL if each.isupper() else _DIGIT) for each in characters)
