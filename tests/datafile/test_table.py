import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

from robustsweep.core.errors import UserError
from robustsweep.datafile import reading
from robustsweep.datafile.reading import Reading
from robustsweep.datafile.table import read_table

CLEAN = "a,b\n1234.5,-0.25\n2,7\n3.5,1e-3\n"
NUMBERS = [[1234.5, -0.25], [2, 7], [3.5, 0.001]]


@pytest.fixture
def read(tmp_path):
    def read(content, target=None, name="t.csv", **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, Reading(**options), target)

    return read


SPELLINGS = {
    "clean": (CLEAN, None),
    "byte-order mark and CRLF": ("\ufeff" + CLEAN.replace("\n", "\r\n"), None),
    "old Mac line ends": (CLEAN.replace("\n", "\r"), None),
    "tabs": (CLEAN.replace(",", "\t"), None),
    "aligned with spaces": ("# a b\n 1234.5  -0.25\n 2   7\n 3.5 1e-3\n", None),
    "stray spaces and quotes": (' a , "b" \n"1234.5", -0.25 \n 2,7\n3.5 ,1e-3', None),
    "decimal commas": ("a;b\n1234,5;-0,25\n2;7\n3,5;0,001\n", None),
    "thousands points": ("a;b\n1.234,5;-0,25\n2;7\n3,5;0,001\n", None),
    "no-break spaces": ("a;b\n1\u00a0234,5;−0,25\n2;7\n3,5;0,001\n", None),
    "accounting": ('a,b\n"1,234.5",(0.25)\n2,7\n3.5,.001\n', None),
    "separator hint": ("sep=;\n" + CLEAN.replace(",", ";"), None),
    "trailing separators": (CLEAN.replace("\n", ",\n") + ",,\n,,\n", None),
    "empty lines": (CLEAN.replace("\n2", "\n\n  \n2"), "2 empty line"),
    "title": ("Rain, wind, and snow, 2013\n\n" + CLEAN, "above the header"),
    "metadata": ("Station,12\nSource,NOAA\n\n" + CLEAN, "2 line(s) above"),
    "units": (CLEAN.replace("b\n", "b\n[mm],(kg)\n"), "units"),
    "total and footnote": (CLEAN + "Total,6.751\nSource: a survey\n", "a total"),
    "dates": ("day,a,b\n31 Jan 2024,1234.5,-0.25\n1 Feb 2024,2,7\n2 Feb 2024,3.5,1e-3\n", "'day'"),
    "serial dates": ("Date,a,b\n45000,1234.5,-0.25\n45001,2,7\n45002,3.5,1e-3\n", "day numbers"),
    "pandas index": (",a,b\n0,1234.5,-0.25\n1,2,7\n2,3.5,1e-3\n", "no name"),
    "R row names": ('"a"\t"b"\n"1"\t1234.5\t-0.25\n"2"\t2\t7\n"3"\t3.5\t1e-3\n', "no name"),
    "R row names of text": ("a\tb\ns1\t1234.5\t-0.25\ns2\t2\t7\ns3\t3.5\t1e-3\n", "'s1'"),
    "R row names of a subset": ('"a" "b"\n"4" 1234.5 -0.25\n"9" 2 7\n"2" 3.5 1e-3\n', "no name"),
    "prices": ('a,b\n"$1,234.50",-$0.25\n$2,$ 7\n$3.50,$.001\n', None),
    "euros": ("a;b\n1.234,50 €;-0,25\n2 €;7\n3,50 €;0,001\n", None),
    "empty column": ("a,c,b\n1234.5,,-0.25\n2,,7\n3.5,,1e-3\n", "'c', which is empty"),
    "semicolons in text": ("a,tags,b\n1234.5,x;y;z,-0.25\n2,x;y;z,7\n3.5,x;y;z,1e-3\n", "'tags'"),
}


@pytest.mark.parametrize(("content", "note"), SPELLINGS.values(), ids=SPELLINGS)
def test_other_spellings_give_the_same_table(read, content, note):
    table = read(content)
    assert (table.columns, table.values.tolist(), table.rows.tolist()) == (["a", "b"], NUMBERS, [1, 2, 3])
    assert note in " ".join(table.notes) if note else not table.notes


DOUBTS = {
    "point or thousands": ("a;b\n1.234;5\n2.500;6\n", "'1.234'.*--decimal", {"decimal": "comma"}, [1234, 5]),
    "comma or thousands": ('a,b\n"1,234",5\n7,6\n', "'1,234'.*--decimal", {"decimal": "point"}, [1234, 5]),
    "one column of commas": ("a\n1,5\n2,7\n", "--separator", {"separator": "semicolon"}, [1.5]),
    "two headers": ("a,b\nmm,kg\n1,5\n", "--header-row 1", {"header_row": 1, "skip_rows": (1,)}, [1, 5]),
    "years as names": ("2019,2020\n1,5\n2,7\n", "--header-row", {"header_row": 1}, [1, 5]),
    "even steps as names": ("400,410,420\n1,5,2\n", "--header-row", {"header_row": 1}, [1, 5, 2]),
    "a number as a name": ("a,7\n1,5\n2,7\n", "--header-row", {"header_row": 1}, [1, 5]),
    "a word": ("a,b\n1,5\nT,6\n3,7\n", "'T' in data row 2.*--missing", {"missing": ("T",)}, [1, 5]),
    "percentages": ("a,b\n1,5%\n2,6%\n", "'5%'.*--exclude", {"exclude": ("B",)}, [1]),
    "a unit": ("a,b\n1,5%\n2 kg,6%\n", "'2 kg'.*--strip", {"strip": ("kg", "%")}, [1, 5]),
    "Windows": ("°C,b\n1,5\n".encode("cp1252"), "--encoding", {"encoding": "cp1252"}, [1, 5]),
    "Unicode text": ("a\tb\n1\t5\n".encode("utf-16"), "--encoding", {"encoding": "utf-16"}, [1, 5]),
    "no full row": ("a,b\n1,\n,5\n2,\n", "--exclude", {"exclude": ("b",)}, [1]),
}


@pytest.mark.parametrize(("content", "message", "mend", "first"), DOUBTS.values(), ids=DOUBTS)
def test_a_doubt_names_the_option_that_mends_it(read, content, message, mend, first):
    with pytest.raises(UserError, match=message):
        read(content)
    assert read(content, **mend).values[0].tolist() == first


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, {}, "no such file"),
        ("", {}, "is empty"),
        ("\n,\n", {}, "no cells"),
        ("a,b\n", {}, "no data rows"),
        ("a,b\nx,y\nz,w\n", {}, "no column of numbers"),
        ("a;b\n1.5;1\n2,5;2\n", {}, "mixes decimal marks"),
        ("a,b\n1,2\n1,234.5,3\n4,5\n", {}, "line 3 .* more cells"),
        ("a,b,note\n1,234.5,5,x\n" + "3,4,y\n" * 5, {}, "line 2 .* more cells"),
        ("a,b\n" + "1,5\n" * 300 + "1,2,3\n", {}, "line 302"),
        ('a,b\n1,"2\n3,4\n', {}, "unclosed quote"),
        ("a,b\n1,5\n1\x002,6\n3,7\n", {}, "data row 2"),
        ("a,b\n$1,5\n€2,6\n", {}, "mixes the currencies"),
        ("a,b\n<0.5,5\n2,6\n", {}, "censored cell"),
        ("temp (K) rate\n1 5\n2 6\n", {}, "more names than most rows"),
        ("a,a\n1,5\n", {}, "all named 'a'"),
        ("rain,b\n1,5\n", {"target": "rian"}, "Did you mean 'rain'"),
        ("a,b\nx,5\n", {"target": "a"}, "holds no numbers"),
        (CLEAN, {"decimal": "comma"}, "contradicts"),
        (CLEAN, {"skip_rows": (4,)}, "last row is 3"),
        (CLEAN, {"skip_rows": (0,)}, "from 1"),
        (CLEAN, {"header_row": 9}, "line is empty"),
        (CLEAN, {"header_row": -1}, "from 1"),
        (CLEAN, {"encoding": "utf-9"}, "--encoding"),
        (CLEAN, {"name": "t.xls"}, "Save it as"),
        (CLEAN, {"name": "t.xlsx"}, "cannot be read"),
        (CLEAN, {"name": "t.parquet"}, "cannot be read"),
        (CLEAN, {"name": "t.npy"}, "cannot be read"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_name_the_cause(read, content, options, message):
    with pytest.raises(UserError, match=message):
        read(content, **options)


def test_rows_keep_their_numbers_when_others_are_left_out(read):
    content = "a,b\n1,2\nNA,3\n\n4,5\n6,inf\n-999.0,7\n8,9\n0,1\n"
    table = read(content, missing=("-999",), skip_rows=(6,))
    assert table.rows.tolist() == [1, 3, 7]
    assert table.values.tolist() == [[1, 2], [4, 5], [0, 1]]
    assert "data row(s) 2, 4, 5" in table.notes[-1]


def test_the_target_comes_last_whatever_its_case(read):
    table = read("Y ,a,b,c\n1,5,3,9\n", target="y", columns=("C,a",))
    assert (table.columns, table.values.tolist()) == (["c", "a", "Y"], [[9, 5, 1]])
    assert "'b'" in table.notes[0]


def test_arrays_saved_as_text_come_back_exactly(read, tmp_path):
    X = np.random.default_rng(0).standard_normal((30, 3)) * [1e-200, 1, 1e300]
    np.savetxt(tmp_path / "t.csv", X)
    assert np.array_equal(read(None).values, X)
    pd.DataFrame(X).to_csv(tmp_path / "t.csv")
    assert np.array_equal(read(None).values, X)


def test_an_unlabelled_total_is_left_out(read):
    table = read("a,b\n" + "2,0.5\n" * 6 + "12,3\n")
    assert len(table.values) == 6
    assert "sum of the rows" in table.notes[0]


def test_workbooks(read, tmp_path):
    # 1.234 is stored as a number, so the decimal comma of the text cell does not apply to it.
    frame = pd.DataFrame({"on": pd.date_range("2024", periods=3), "a": [1.234, "2,5", 3], "b": [1, 0, 1]})
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Read me": ["Made in 2024"]}).to_excel(book, sheet_name="Notes", index=False)
        frame.astype({"b": bool}).to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    table = read(None, name="t.xlsx")
    assert table.values.tolist() == [[1.234, 1], [2.5, 0], [3, 1]]
    assert "left out 'Notes'" in table.notes[0]
    with pd.ExcelWriter(tmp_path / "t.xlsx", mode="a") as book:
        pd.DataFrame({"c": [7, 8, 4]}).to_excel(book, sheet_name="More", index=False)
    with pytest.raises(UserError, match="--sheet"):
        read(None, name="t.xlsx")
    assert read(None, name="t.xlsx", sheet="more").values.tolist() == [[7], [8], [4]]


def test_a_name_in_an_aligned_table_may_hold_a_space(read):
    table = read("temp (K)   rate   load\n0.4        0.14   1.54\n-0.61      -0.02  -0.1\n", target="rate")
    assert (table.columns, table.values[0].tolist()) == (["temp (K)", "load", "rate"], [0.4, 1.54, 0.14])


def test_a_short_row_between_spaces_is_not_read_under_the_wrong_names(read):
    table = read("a b c\n1 5 2\n7 3\n4 6 9\n", columns=("a,b",))
    assert table.rows.tolist() == [1, 3]


def test_serial_dates_under_any_name_get_a_note(read):
    content = "sold,price,y\n45100,45000.5,1\n45003,31000.25,5\n45250,52000,2\n"
    (note,) = read(content).notes
    assert "'sold'" in note
    assert "serial dates, from 2023-03-18 to 2023-11-20" in note
    assert len(read(content, columns=("sold,y",)).notes) == 1  # only on leaving out the price


def test_what_a_workbook_does_not_show_is_no_obstacle(read, tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Lookup")):
        for row in (["a", "b"], *NUMBERS):
            sheet.append(row)
    book["Lookup"].sheet_state, book["Lookup"]["A2"] = "hidden", 9
    book.active["XFD50000"].number_format = "0.00"
    book.save(tmp_path / "t.xlsx")
    assert read(None, name="t.xlsx").values.tolist() == NUMBERS
    assert read(None, name="t.xlsx", sheet="lookup").values[0, 0] == 9
    for row, cell in enumerate(["c", "=A2*2", "=A3*2", "=A4*2"], 1):
        book.active.cell(row, 3, cell)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(UserError, match=r"'c' has 3 formula.* no saved values"):
        read(None, name="t.xlsx")
    assert read(None, name="t.xlsx", exclude=("c",)).values.tolist() == NUMBERS


def test_parquet(read, tmp_path):
    columns = {
        "a": pd.array([1, None, 3], dtype="Int64"),
        "b": [Decimal("1.234")] * 3,
        "c": pd.Categorical(["x", "y", "x"]),
        "d": [[1, 2], [3], []],
    }
    pd.DataFrame(columns, pd.date_range("2024", periods=3, name="on")).to_parquet(tmp_path / "t.parquet")
    table = read(None, name="t.parquet")
    assert (table.values.tolist(), table.rows.tolist()) == ([[1, 1.234], [3, 1.234]], [1, 3])
    assert all(f"'{name}'" in " ".join(table.notes) for name in ("on", "c", "d"))


def test_npy(read, tmp_path):
    path = tmp_path / "t.npy"
    np.save(path, np.array(NUMBERS, dtype=">f8"))
    assert read(None, name="t.npy", target="1").values[:, ::-1].tolist() == NUMBERS
    np.save(path, np.array([(1, 2.5)], dtype=[("a", "i4"), ("b", "f4")]))
    assert read(None, name="t.npy").columns == ["a", "b"]
    for array, message in ((np.ones((2, 2, 2)), "shape"), (np.array([{}]), "objects")):
        np.save(path, array)
        with pytest.raises(UserError, match=message):
            read(None, name="t.npy")


def test_size_limits_hold_before_anything_is_parsed(read, tmp_path, monkeypatch):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(reading.MAX_TEXT_BYTES + 1)
    with pytest.raises(UserError, match="limit for a text file is 200 MB"):
        read(None)
    np.lib.format.open_memmap(tmp_path / "t.npy", "w+", np.uint8, (reading.MAX_CELLS // 2 + 1, 2))
    with pytest.raises(UserError, match="100,000,000 cells"):
        read(None, name="t.npy")
    monkeypatch.setattr(reading, "MAX_CELLS", 5)
    pd.DataFrame(NUMBERS, columns=["a", "b"]).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(UserError, match="limit is 5 cells"):
        read(None, name="t.parquet")
    monkeypatch.setattr(reading, "MAX_WORKBOOK_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 10_001)
    with pytest.raises(UserError, match="unzipped workbook"):
        read(None, name="t.xlsx")
