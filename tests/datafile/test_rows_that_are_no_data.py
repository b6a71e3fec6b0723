"""Subtotals, rows of statistics, merged cells and hidden rows."""

import pytest
from openpyxl import Workbook

from robustsweep.core.errors import UserError
from robustsweep.datafile.reading import Reading
from robustsweep.datafile.table import read_table

ROWS = [[["north", "south"][i % 2], i * i % 7, i + 0.5] for i in range(12)]


def saved(tmp_path, rows):
    path = tmp_path / "t.csv"
    path.write_text("\n".join(",".join(map(str, row)) for row in [["site", "a", "b"], *rows]))
    return path


@pytest.mark.parametrize(
    ("rows", "skipped"),
    [
        ([*ROWS, ["Mean", 2, 6], ["SD", 1, 3], ["Max", 4, 11]], (13, 14, 15)),
        ([*ROWS, ["SD", 1, 3], ["Mean", 2, 6]], (13,)),
        ([*ROWS[:6], ["North Total", 9, 9], *ROWS[6:], ["South Total", 9, 9]], (7, 14)),
        ([*ROWS[:3], ["Subtotal", 9, 9], *ROWS[3:6], ["Subtotal", 9, 9], *ROWS[6:]], (4, 8)),
    ],
)
def test_summary_rows_are_named_and_the_advice_gives_the_data(tmp_path, rows, skipped):
    with pytest.raises(UserError, match=f"--skip-rows {','.join(map(str, skipped))}\\."):
        read_table(saved(tmp_path, rows), Reading())
    assert read_table(saved(tmp_path, rows), Reading(skip_rows=skipped)).values.tolist() == [
        row[1:] for row in ROWS
    ]


@pytest.mark.parametrize(
    ("labels", "keep"),
    [
        (["poor", "average", "good", "fine"] * 3, ()),
        (["Ann", "Max", "SD", *"abcdefgh", "Min"], ()),
        (["Total", *"abcdefghij", "Mean"], ("total", "Mean")),
    ],
)
def test_labels_that_are_data_stay(tmp_path, labels, keep):
    rows = [[label, *row[1:]] for label, row in zip(labels, ROWS, strict=True)]
    assert len(read_table(saved(tmp_path, rows), Reading(keep=keep)).values) == 12


def test_merged_cells_fill_their_rows_and_hidden_rows_are_named(tmp_path):
    book = Workbook()
    sheet = book.active
    for row in [["dose", "y"], [], *([10 * (i // 3), i * i] for i in range(9))]:
        sheet.append(row)
    for cells in ("A1:A2", "B1:B2", "A3:A5", "A6:A8", "A9:A11"):
        sheet.merge_cells(cells)
    sheet.row_dimensions[4].hidden = sheet.row_dimensions[50].hidden = True
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", Reading())
    assert table.values.tolist() == [[10 * (i // 3), i * i] for i in range(9)]
    assert "3 merged cell(s)" in table.notes[0]
    assert "1 hidden or filtered row(s), which were read like the others: line(s) 4." in table.notes[1]
