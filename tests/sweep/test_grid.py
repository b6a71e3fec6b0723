"""Grids as people design them: ε, log grids, seed ranges and tied settings."""

import re

import pytest

from robustsweep.core.errors import UserError
from robustsweep.sweep.study.coordinates import cube_layout


def values(study, name):
    return [cell.recipe.settings[name] for cell in study.cells]


def keys(study):
    return [cell.key for cell in study.cells]


def test_epsilon_names_the_same_cells_as_p(own_study):
    assert keys(own_study(epsilon=[0, 0.07, 0.3])) == keys(own_study(epsilon=..., p=[0.7, 0.93, 1]))


def test_a_log_grid_has_round_values_of_the_settings_type(own_study):
    assert values(own_study(N={"log": [100, "1e5", 7]}), "N") == [100, 316, 1000, 3162, 10000, 31623, 100000]
    assert keys(own_study(sigma={"log": [0.003, 3, 4]})) == keys(own_study(sigma=[0.003, 0.03, 0.3, 3]))
    assert values(own_study(epsilon=[0, {"log": [0.001, 0.1, 3]}]), "p") == [0.9, 0.99, 0.999, 1]


def test_a_seed_range_may_start_anywhere(own_study):
    assert own_study(seeds={"start": 4_000_000_000, "count": 3}).seeds == range(4_000_000_000, 4_000_000_003)


def test_a_tied_setting_has_no_empty_cells_and_shares_trials_with_a_plain_one(own_study):
    study = own_study(epsilon=[0.1, 0.03], d=[2, 5], N="10 * d / epsilon**2")
    assert values(study, "N") == [2000, 5000, 22222, 55556]
    assert keys(study)[1] == keys(own_study(N=5000, d=5))[0]
    coordinates = cube_layout(study).setting_coordinates()
    assert coordinates["N"] == (["N"], ["10 * d / epsilon**2"])
    assert coordinates["N_value"] == (["p", "N", "d"], [2000, 5000, 22222, 55556])


def test_ties_may_chain_in_any_order_and_may_set_epsilon(own_study):
    study = own_study(sigma="epsilon * 3", epsilon="1 / sqrt(N)", N="25 * d**2", d=[2, 4])
    assert [values(study, name) for name in ("N", "p", "sigma")] == [[100, 400], [0.9, 0.95], [0.3, 0.15]]
    assert cube_layout(study).setting_coordinates()["epsilon_value"][1] == [0.1, 0.05]


def test_text_is_a_formula_only_where_the_setting_is_a_number(own_study):
    edit = ("sigma: float = 1.0", 'sigma=1, law="d", k=None')
    study = own_study(*edit, sigma="d / 4", law="N", k="2 * d")
    assert [values(study, name) for name in ("sigma", "law", "k")] == [[0.5], ["N"], [4]]
    assert values(own_study(*edit, k="auto"), "k") == ["auto"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"N": "10 * dd"}, "N is '10 * dd': unknown setting 'dd'. Did you mean 'd'?"),
        ({"N": "10 d"}, "N is '10 d': it is neither a number nor a formula"),
        ({"N": "d / epsilon^2"}, "^ is not a power here. Write **"),
        ({"N": "sqroot(d)"}, "unknown function 'sqroot'. Did you mean 'sqrt'?"),
        ({"N": "__import__('os').getpid()"}, "a formula holds only numbers"),
        ({"N": "9**9**9**d"}, "it cannot be evaluated"),
        ({"N": "(-d)**0.5"}, "it cannot be evaluated"),
        ({"N": "'a' * d"}, "which is not a finite number"),
        ({"N": "1+" * 500 + "d"}, "longer than 300 characters"),
        ({"N": "d / epsilon", "epsilon": [0, 0.1]}, "at d = 2, epsilon = 0, it cannot be evaluated"),
        ({"N": "d - 5"}, "N is 'd - 5', but at d = 2, N is -3, but should be greater"),
        ({"N": "10 * d", "d": "N / 10"}, "the formulas are circular: N needs d needs N"),
        ({"N": "2 * N"}, "circular: N needs N"),
        ({"N": "d / epsilon", "epsilon": "1 / N"}, "circular: epsilon needs N needs epsilon"),
        ({"N": "1e12 * d"}, "a trial at N = 2,000,000,000,000"),
        ({"p": 0.9}, "p and epsilon are both given"),
        ({"epsilon": 1}, "epsilon is 1, but should be less than 1"),
        ({"epsilon": ..., "attack": "shift"}, "an attack is named, but no share of outliers"),
        ({"N": {"log": [10, 100]}}, "{log: [first, last, count]}"),
        ({"N": {"log": [0, 100, 3]}}, "should be greater than 0"),
        ({"N": {"log": [10, 100, "1e9"]}}, "less than or equal to 100000"),
        ({"N": {"logs": [10, 100, 3]}}, "Did you mean 'log'?"),
        ({"d": {"log": [1, 4, 9]}}, "d lists 1 twice. Ask for fewer values"),
        ({"seeds": [1, 2]}, "{start: 1000, count: 50}"),
        ({"seeds": {"start": 5}}, "seeds: the key 'count' is missing"),
        ({"seeds": {"start": -1, "count": 2}}, "start is -1"),
        ({"seeds": {"start": 2**32, "count": 2}}, "Lower start"),
        ({"seeds": "1e30"}, "the limit is 10,000,000"),
    ],
)
def test_a_bad_grid_is_refused_by_name(own_study, given, message):
    with pytest.raises(UserError, match=re.escape(message)):
        own_study(**given)
