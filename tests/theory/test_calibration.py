"""How often the judge is wrong, on curves with known exponents. Run with -s to see the shares.

Each curve has five points over two decades, and independent log-normal errors of deviation 0.5.
"""

import math
from collections import Counter

import numpy as np
import pytest

from robustsweep import claim

CURVES = 200
N = [100, 316, 1000, 3162, 10000]
P = [0.9, 0.9684, 0.99, 0.99684, 0.999, 1.0]

root_n = claim(lambda cell: cell.N**-0.5, axes={"N": math.inf})
linear = claim(lambda cell: cell.epsilon, axes={"epsilon": 0})


@pytest.fixture
def shares(judge, request):
    def run(rate, error, **arguments):
        verdicts = judge(rate, lambda g: error(g) * np.exp(0.5 * g.z), repeat=[*range(CURVES)], **arguments)
        assert len(verdicts) == CURVES
        counts = Counter(verdict.verdict for verdict in verdicts)
        counts["covers"] = sum(verdict.low <= verdict.predicted <= verdict.high for verdict in verdicts)
        print(f"\n{request.node.name}:", ", ".join(f"{key} {n / CURVES:.1%}" for key, n in counts.items()))
        return Counter({key: n / CURVES for key, n in counts.items()})

    return run


def failing(grid, share):
    """NaN in that share of the trials, independently of their errors."""
    return grid.z.copy(data=np.where(np.random.default_rng(2).random(grid.z.shape) < share, np.nan, 1))


def test_a_true_rate_is_upheld(shares):
    found = shares(root_n, lambda g: g.N**-0.5, N=N)
    assert found["violated"] <= 0.05
    assert found["tight"] + found["holds"] >= 0.7
    assert found["covers"] >= 0.9


def test_a_true_rate_is_safe_with_the_fewest_seeds(shares):
    assert shares(root_n, lambda g: g.N**-0.5, N=N, seeds=20)["violated"] <= 0.05


def test_an_exponent_worse_by_a_quarter_is_caught(shares):
    assert shares(root_n, lambda g: g.N**-0.25, N=N)["violated"] >= 0.9


def test_an_exponent_better_by_a_quarter_holds_and_is_not_tight(shares):
    assert shares(root_n, lambda g: g.N**-0.75, N=N)["holds"] >= 0.9


@pytest.mark.parametrize("add", [np.hypot, np.add])
def test_a_sampling_floor_does_not_refute_a_true_rate(shares, add):
    assert shares(linear, lambda g: add(1 - g.p, 0.002), p=P)["violated"] <= 0.05


def test_a_worse_exponent_is_caught_above_a_sampling_floor(shares):
    assert shares(linear, lambda g: np.hypot((1 - g.p) ** 0.75, 0.001), p=P)["violated"] >= 0.8


def test_rare_failures_do_not_refute_a_true_rate(shares):
    assert shares(root_n, lambda g: g.N**-0.5 * failing(g, 0.02), N=N)["violated"] <= 0.05


def test_failures_at_the_allowed_share_do_not_refute_it(shares):
    assert shares(root_n, lambda g: g.N**-0.5 * failing(g, 0.1), N=N)["violated"] <= 0.05


def test_rare_failures_seldom_hide_a_worse_exponent(shares):
    found = shares(root_n, lambda g: g.N**-0.25 * failing(g, 0.02), N=N)
    assert found["violated"] >= 0.8
    assert found["tight"] + found["holds"] <= 0.05


def test_frequent_failures_refute_it(shares):
    assert shares(root_n, lambda g: g.N**-0.5 * failing(g, 0.35), N=N)["violated"] >= 0.9
