"""The claims of `mean`, on errors whose verdict is known."""

import numpy as np
import pytest

from robustsweep.core.model import load_model
from robustsweep.cube.reader import Missing

CLAIMS = load_model("mean").theory.claims()
OPTIONS = {"epsilon": None, "slack": 10, "alpha": 4}
# Their diagonals have N = 10d/ε².
ALONG_EPSILON = {"p": [0.9, 0.99, 0.999], "N": [4 * 10**3, 4 * 10**5, 4 * 10**7], "d": [4]}
ALONG_D = {"p": [0.9], "N": [10**3, 10**4, 10**5], "d": [1, 10, 100]}


@pytest.fixture
def verdicts(judge):
    def run(name, error, scheme, grid, options=None, **settings):
        settings = {"model": "mean", "sigma": 1.0, "attack_name": "shift"} | grid | settings
        found = judge(
            CLAIMS[name],
            lambda g: error(1 - g.p, g.d, g.N),
            scheme=[scheme],
            options=[OPTIONS | (options or {})],
            **settings,
        )
        return [verdict.verdict for verdict in found]

    return run


def filtered(epsilon, d, N):
    return epsilon * np.sqrt(np.log(1 / epsilon))


@pytest.mark.parametrize(
    ("epsilon_power", "d_power", "in_epsilon", "in_d"),
    [(1, 0.5, "tight", "tight"), (0.5, 0, "violated", "holds"), (1.5, 1, "holds", "violated")],
)
def test_median_rate(verdicts, epsilon_power, d_power, in_epsilon, in_d):
    def error(epsilon, d, N):
        return epsilon**epsilon_power * d**d_power + np.sqrt(d / N) * (epsilon_power == 1)

    at_fixed_N = {"p": [0.9, 0.99, 0.999, 1.0], "N": [10**11], "d": [4]}
    assert verdicts("median_rate", error, "median", at_fixed_N) == [in_epsilon]
    assert verdicts("median_rate", error, "median", ALONG_D, N=[10**6]) == [in_d]


def test_the_sampling_error_does_not_refute_the_median(verdicts):
    def error(epsilon, d, N):
        return np.sqrt(d / N)

    grid = {"p": [0.9, 0.99, 0.999, 1.0], "d": [4]}
    assert verdicts("median_rate", error, "median", grid, N=[100]) == ["not_applicable"]
    assert verdicts("median_rate", error, "median", grid, N=[10**8]) == ["inconclusive"]


@pytest.mark.parametrize("scheme", ["filter", "que"])
@pytest.mark.parametrize(
    ("name", "error", "expected"),
    [
        ("filter_rate", filtered, "tight"),
        ("filter_rate", lambda epsilon, d, N: np.sqrt(d / N), "holds"),
        ("filter_rate", lambda epsilon, d, N: np.sqrt(epsilon), "violated"),
        ("filter_dimension", lambda epsilon, d, N: epsilon + np.sqrt(d / N), "tight"),
        ("filter_dimension", lambda epsilon, d, N: epsilon * np.sqrt(d), "violated"),
    ],
)
def test_the_filters_rates(verdicts, name, error, scheme, expected):
    assert verdicts(name, error, scheme, ALONG_EPSILON if name == "filter_rate" else ALONG_D) == [expected]


@pytest.mark.parametrize(("name", "grid"), [("filter_rate", ALONG_EPSILON), ("filter_dimension", ALONG_D)])
def test_the_filters_are_not_judged_at_fixed_N(verdicts, name, grid):
    with pytest.raises(Missing, match="at one value of Nε²/d"):
        verdicts(name, lambda epsilon, d, N: np.sqrt(epsilon * np.sqrt(d / N)), "filter", grid, N=[10**8])


@pytest.mark.parametrize(
    "change",
    [
        {"options": {"epsilon": 0.3}},
        {"options": {"slack": 0}},
        {"options": {"slack": 100}},
        {"options": {"alpha": 0}},
        {"N": [10, 100, 1000]},
        {"p": [0.6]},
        {"attack_name": "shell", "attack_options": '{"radius": 0.3}'},
    ],
    ids=str,
)
def test_growth_outside_the_hypotheses_refutes_nothing(verdicts, change):
    found = verdicts("filter_dimension", lambda epsilon, d, N: np.sqrt(d), "que", ALONG_D, **change)
    assert found == ["not_applicable"]


def test_growth_under_a_visible_shell_refutes(verdicts):
    shell = {"attack_name": "shell", "attack_options": '{"radius": 4}'}
    assert verdicts("filter_dimension", lambda epsilon, d, N: d**0.5, "que", ALONG_D, **shell) == ["violated"]


@pytest.mark.parametrize(("scheme", "power"), [("filter", 1), ("median", 0.5), ("mine", 2), ("oracle", 2)])
def test_no_curve_decides_the_minimax_floor(verdicts, scheme, power):
    found = verdicts("minimax_floor", lambda epsilon, d, N: epsilon**power, scheme, ALONG_EPSILON, N=[10**9])
    assert found == ["not_applicable"]
