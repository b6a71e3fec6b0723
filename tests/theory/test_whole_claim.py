"""What a pass must cover, and what a refutation must have settled."""

import math

import numpy as np
import pytest
import xarray as xr

from robustsweep import beats, claim
from robustsweep.core.errors import UserError
from robustsweep.theory.needs import FurtherPoint, MoreSeeds

N = [100, 300, 1000, 3000, 10000]
root_n = claim(lambda cell: cell.N**-0.5, axes={"N": math.inf})
free_of_d = claim(lambda cell: cell.N**-0.5, axes={"N": math.inf, "d": math.inf})
PAIR = {"scheme": ["mine", "theirs"], "seeds": 200}


def test_an_axis_that_is_not_varied_is_named_and_rules_out_tight(conclusions):
    found = conclusions(free_of_d, lambda g: g.N**-0.5, N=N)["mine"]
    assert (found.verdict, found.not_varied) == ("holds", ["d"])


@pytest.mark.parametrize(("d", "expected"), [([2, 3], "inconclusive"), ([2, 5, 10], "violated")])
def test_a_short_axis_is_not_ignored(conclusions, d, expected):
    assert conclusions(free_of_d, lambda g: np.sqrt(g.d / g.N), N=N, d=d)["mine"].verdict == expected


def test_a_missing_logarithm_is_named(conclusions):
    found = conclusions(root_n, lambda g: np.sqrt(np.log(g.N) / g.N) * np.exp(0.2 * g.z), N=N, seeds=200)
    assert found["mine"].verdict == "inconclusive"
    assert "lacked a factor √log N" in found["mine"].finding


@pytest.mark.parametrize("seeds", [50, 2000])
def test_a_curve_that_bends_toward_the_claim_needs_a_wider_range(conclusions, seeds):
    found = conclusions(root_n, lambda g: np.exp(0.1 * g.z) / np.sqrt(3000 + g.N), N=N, seeds=seeds)["mine"]
    assert found.verdict == "inconclusive"
    assert "to 10,000" in found.finding
    kinds = set(map(type, found.needs))
    assert FurtherPoint in kinds
    assert MoreSeeds not in kinds


def test_a_line_that_leaves_the_hypotheses_refutes_nothing_but_a_path_inside_them_does(conclusions):
    tall = {"N ≥ 2d": lambda cell: 2 * cell.d <= cell.N}
    bounded = claim(lambda cell: math.sqrt(cell.d / cell.N), axes={"d": math.inf}, hypotheses=tall)

    def verdict(sizes):
        return conclusions(bounded, lambda g: g.d / np.sqrt(g.N), N=sizes, d=[5, 50, 500])["mine"].verdict

    assert verdict([10**5]) == "inconclusive"
    assert verdict([10**3, 10**4, 10**5]) == "violated"


@pytest.mark.parametrize(
    ("statistic", "expected"),
    [("median", "holds"), ("mean", "holds"), ("rmse", "violated"), (0.9, "violated")],
)
def test_a_comparison_ranks_by_its_statistic(conclusions, statistic, expected):
    def error(g):  # Its mean is 0.67, and its root mean square 1.40.
        return xr.where(g.scheme == "mine", xr.where(g.seed % 5 == 0, 3.1, 0.06), 1)

    found = conclusions(beats("mine", "theirs", statistic=statistic), error, **PAIR | {"seeds": 1000})
    assert found["mine"].verdict == expected


def test_by_default_winning_most_seeds_does_not_excuse_a_larger_mean(conclusions):
    def error(g):
        return xr.where(g.scheme == "mine", xr.where(g.seed % 5 == 0, 10, 0.5), 1)

    assert conclusions(beats("mine", "theirs"), error, **PAIR)["mine"].verdict == "violated"
    assert conclusions(beats("theirs", "mine"), error, **PAIR)["theirs"].verdict == "holds"


@pytest.mark.parametrize("statistic", ["average", 90, 1.0])
def test_an_unknown_statistic_is_refused(statistic):
    with pytest.raises(UserError, match="mean, rmse, median"):
        beats("mine", "theirs", statistic=statistic)


def test_a_conclusion_speaks_of_epsilon_if_the_config_does(conclusions):
    grid = {"N": N, "p": [0.9, 1.0], "config": {"epsilon": [0, 0.1]}}
    found = conclusions(root_n, lambda g: xr.where(g.p < 1, 1, g.N**-0.5), **grid)["mine"]
    assert found.finding.startswith("With ε = 0.1,")
