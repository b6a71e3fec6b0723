"""One conclusion from many lines, and the changes that it proposes."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
import yaml

from robustsweep import beats, claim, with_probability
from robustsweep.core.errors import UserError
from robustsweep.cube.reader import Missing

N = [100, 1000, 10000]
root_n = claim(lambda cell: cell.N**-0.5, axes={"N": math.inf})
linear = claim(lambda cell: cell.epsilon, axes={"epsilon": 0})


def pasted(conclusion):
    assert conclusion.verdict == "inconclusive"
    return yaml.safe_load("\n".join(re.findall("`(.*?)`", conclusion.advice)))


def test_one_violated_line_decides_and_the_sentence_says_where(conclusions):
    found = conclusions(root_n, lambda g: xr.where(g.p < 1, 1, g.N**-0.5), N=N, p=[0.9, 1.0])["mine"]
    assert found.verdict == "violated"
    assert (
        found.finding == "With p = 0.9, from N = 100 to 10,000 the error scales as N^0.00 (claimed: −0.50)."
    )
    assert found.shown.witness.settings["N"] == 10000


def test_a_path_does_not_refute_a_bound_that_sets_in_further_along_a_line(conclusions):
    statement = claim(lambda cell: cell.epsilon + cell.N**-0.5)
    grid = {"N": [100, 400, 1600, 6400, 25600], "p": [0.84, 0.96, 0.99, 1.0]}
    found = conclusions(statement, lambda g: np.exp(-g.N / 64_000 + 0.2 * g.z), **grid)["mine"]
    assert found.verdict == "inconclusive"


def test_a_bound_is_tight_only_if_each_axis_attains_it(conclusions):
    both = claim(lambda cell: cell.d / cell.N, axes={"N": math.inf, "d": math.inf})
    grid = {"N": N, "d": [1, 10, 100]}
    assert conclusions(both, lambda g: g.d / g.N, **grid)["mine"].verdict == "tight"
    assert conclusions(both, lambda g: 1 / g.N, **grid)["mine"].verdict == "holds"


def test_an_attack_with_too_wide_an_interval_is_not_outvoted(conclusions):
    def error(g):
        return g.N**-0.5 * np.exp(xr.where(g.attack == "wild", 3, 0) * g.z)

    assert pasted(conclusions(root_n, error, N=N, attack=["tame", "wild"])["mine"]).keys() >= {"seeds"}


@pytest.mark.parametrize(
    ("rate", "error", "grid", "change"),
    [
        (root_n, lambda g: g.N**-0.5, {"N": N, "seeds": 5}, {"seeds": 40}),
        (root_n, lambda g: g.N**-0.5, {"N": [100, 200]}, {"N": [100, 200, 630, 2000]}),
        (linear, lambda g: 1 - g.p, {"p": [0.8, 0.9]}, {"p": [0.8, 0.9, 0.968, 0.99]}),
        (linear, lambda g: 1, {"p": [0.9, 0.97, 0.99]}, {"p": [0.9, 0.97, 0.99, 1]}),
        (linear, lambda g: 1, {"p": [0.9, 0.97, 0.99, 1.0]}, {"N": 30000}),
        (linear, lambda g: 1.01 - g.p, {"p": [0.9, 0.97, 0.99, 1.0]}, {"N": 30000}),
    ],
)
def test_an_inconclusive_one_gives_the_config_that_would_settle_it(conclusions, rate, error, grid, change):
    assert pasted(conclusions(rate, error, **grid)["mine"]) == change


def test_an_option_is_widened_as_a_scheme(conclusions):
    in_k = claim(lambda cell: 1 / cell.options["k"], axes={"scheme_k": math.inf})
    found = conclusions(in_k, lambda g: 1, scheme=["mine[k=1]", "mine[k=2]"], options=[{"k": 1}, {"k": 2}])
    assert pasted(found["mine"]) == {"schemes": [{"estimator": "mine", "k": [1, 2, 6, 20]}]}


def test_a_user_compares_schemes_whose_options_differ(conclusions):
    schemes = {"scheme": ["mine[k=1]", "theirs[k=2]"], "options": [{"k": 1}, {"k": 2}]}
    for margin, expected in [(0.1, "inconclusive"), (0.01, "holds")]:
        wins = beats("mine", "theirs", margin=margin)
        found = conclusions(wins, lambda g: xr.where(g.scheme == "mine[k=1]", 0.95, 1), **schemes)
        assert found["mine[k=1]"].verdict == expected


@pytest.mark.parametrize(
    ("share", "tolerance", "expected"),
    [(0.99, 0, "holds"), (0.95, 0, "inconclusive"), (0.95, 0.02, "holds"), (0.9, 0.02, "violated")],
)
def test_a_probability_of_a_metric_that_is_one_or_zero(conclusions, share, tolerance, expected):
    covers = with_probability(0.95, metrics="weight_error", tolerance=tolerance)
    found = conclusions(covers, lambda g: 1.0 * (g.seed < share * 1000), seeds=1000)["mine"]
    assert found.verdict == expected
    assert f"probability is {share:.3f} (claimed: 0.95 or more)" in found.finding


def test_a_probability_given_in_percent_is_refused():
    with pytest.raises(UserError, match=r"such as 0\.95"):
        with_probability(95)


THREE = {"scheme": ["mine", "near", "far"], "options": [{}] * 3}


def by_scheme(**errors):
    return lambda g: sum((g.scheme == name) * value for name, value in errors.items())


def test_a_scheme_must_beat_every_rival_that_is_named(conclusions):
    error = by_scheme(mine=1, near=1.05, far=3)
    assert conclusions(beats("mine", "far"), error, **THREE)["mine"].verdict == "holds"
    assert conclusions(beats("mine", ["far", "near"]), error, **THREE)["mine"].verdict == "inconclusive"
    with pytest.raises(Missing, match="has no naer, only far, mine, near"):
        conclusions(beats("mine", ["far", "naer"]), error, **THREE)


def test_rounding_errors_are_level(conclusions):
    error = by_scheme(mine=1e-16, near=0, far=0)
    assert conclusions(beats("mine", "far"), error, **THREE)["mine"].verdict == "inconclusive"


def test_level_schemes_on_clean_data_need_outliers_before_a_search(conclusions):
    found = conclusions(beats("mine", "far"), lambda g: 1, p=[1.0], **THREE)["mine"]
    assert pasted(found) == {"p": [0.9, 1.0]}


def test_a_comparison_tells_of_failed_trials(conclusions):
    def error(g):
        return xr.where(g.scheme == "mine", xr.where(g.seed % 2 == 0, np.inf, 0.1), 1)

    found = conclusions(beats("mine", "far"), error, seeds=60, **THREE)["mine"]
    assert found.verdict == "violated"
    assert "fails 30 of 60 trials" in found.finding


def test_a_failure_under_our_own_choice_is_neither_a_violation_nor_hidden(conclusions):
    loose = replace(beats("mine", ["near", "far"]), left_open=lambda cell: "step size")
    found = conclusions(loose, by_scheme(mine=1, near=0.5, far=3), **THREE)["mine"]
    assert found.verdict == "not_applicable"
    assert "2 times that of near, but that may come from our choice of step size" in found.finding


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (with_probability(0.95), "weight_error is not 0 or 1"),
        (with_probability(0.95)(lambda cell: cell.N > 1), "True or False"),
    ],
)
def test_a_slip_in_a_probability_gets_no_verdict(conclusions, slip, message):
    with pytest.raises(Missing, match=message):
        conclusions(slip, lambda g: 0.5, seeds=100)


def test_an_infinite_bound_is_no_test(conclusions):
    found = conclusions(with_probability(0.95)(lambda cell: math.inf), lambda g: 0.5, seeds=100)["mine"]
    assert found.verdict == "not_applicable"


def test_a_term_that_hides_another_is_settled_along_its_own_axis(conclusions):
    both = claim(lambda cell: cell.N**-0.5 + cell.epsilon)

    def error(g):
        return (g.N**-0.5 + 200 * (1 - g.p)) * np.exp(0.1 * g.z)

    found = conclusions(both, error, N=N, p=[0.97, 0.99, 1.0])["mine"]
    grid = {"N": N} | pasted(found)
    settled = conclusions(both, error, **grid)["mine"]
    assert settled.verdict in ("holds", "tight"), (grid, settled.finding)
