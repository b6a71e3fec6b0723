import pytest

from robustsweep.report.figures.scheme_styles import MOST_SCHEMES, scheme_styles


def default_style(name):
    return scheme_styles([name])[name]


# Three names that lead to one colour.
ALIKE = [name for name in map("s{}".format, range(99)) if default_style(name) == default_style("s0")][:3]


def test_a_colour_is_the_same_in_every_process():
    assert (default_style("oracle").colour, default_style("robust").colour) == ("#000000", "#832db6")


def test_only_a_scheme_whose_colour_is_taken_gets_another():
    assert len({default_style(name) for name in ALIKE}) == 1
    chosen = scheme_styles([*ALIKE, "thresholding", "oracle"])
    assert len({each.colour for each in chosen.values()}) == 5
    kept = [name for name, each in chosen.items() if each == default_style(name)]
    assert kept == [ALIKE[0], "thresholding", "oracle"]


def test_a_scheme_looks_the_same_in_all_of_a_studys_figures():
    assert {name: scheme_styles([name], ALIKE)[name] for name in ALIKE} == scheme_styles(ALIKE)


@pytest.mark.parametrize("prefix", "abcdefgh")
def test_schemes_in_one_legend_differ_in_colour_and_in_marker(prefix):
    study = [f"{prefix}{number}" for number in range(40)]
    chosen = scheme_styles(study[-MOST_SCHEMES:], study).values()
    assert len({each.colour for each in chosen}) == len({each.marker for each in chosen}) == MOST_SCHEMES
    assert len({(each.colour, each.marker) for each in scheme_styles(study).values()}) == len(study)


def test_a_default_colour_gives_way_to_a_chosen_one():
    taken = scheme_styles(["oracle"])["oracle"].colour
    styles = scheme_styles(["oracle", "mine"], chosen={"scheme": {"mine": {"color": taken}}})
    assert styles["mine"].colour == taken != styles["oracle"].colour
