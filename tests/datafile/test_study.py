import pytest

from robustsweep.core.errors import UserError
from robustsweep.datafile.study import read_study_table


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("site;2019;y;b\nx;1.500;2;3\nz;4;5;6\n")
    (tmp_path / "plain.csv").write_text("a,b\n1,5\n")


def test_a_path_is_enough():
    values, notes = read_study_table("plain.csv", needs_target=False)
    assert (values.tolist(), notes) == ([[1, 5]], [])


def test_a_mapping_takes_the_reading_options_as_yaml_gives_them():
    entry = {"path": "t.csv", "target": "Y", "columns": 2019, "header_row": 1, "decimal": "comma"}
    values, notes = read_study_table(entry | {"skip_rows": 2}, needs_target=True)
    assert values.tolist() == [[1500, 2]]
    assert "'site', 'b'" in notes[-1]


@pytest.mark.parametrize(
    ("entry", "needs_target", "message"),
    [
        ("plain.csv", True, "target: COLUMN"),
        ({"path": "plain.csv", "target": "a"}, False, "no target"),
        ({"path": "plain.csv", "colums": ["a"]}, False, "Did you mean 'columns'"),
        ({"path": "plain.csv", "header_row": -1}, False, "header_row is -1"),
        ({"path": "t.csv", "header_row": 1}, False, "`decimal: point`"),
        (["plain.csv"], False, "a file's path"),
    ],
)
def test_bad_entries_are_named_in_the_words_of_a_config(entry, needs_target, message):
    with pytest.raises(UserError, match=message):
        read_study_table(entry, needs_target=needs_target)
