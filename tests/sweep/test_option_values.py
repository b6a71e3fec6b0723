"""Formulas and log grids among the options of schemes and attacks."""

import math
from typing import Annotated

import numpy as np
import pytest
from annotated_types import Gt

from robustsweep import Model, claim, judge, simulate
from robustsweep.core.errors import UserError


def echo(X, lam: Annotated[float, Gt(0)], steps: int = 0):
    assert type(steps) is int
    return lam + steps


def largest(X):
    return X.max()


def move(X, count, to: float):
    return np.arange(count), np.full((count, 1), to)


def error(estimate):
    return estimate


MODEL = Model(lambda: {"mean": 0}, lambda N, d: {"X": np.zeros((N, 1))}, [error], attacks=[move])


def run(scheme, attack=None, **more):
    keys = {"epsilon": 0.1, "N": [10, 40], "d": 3, "seeds": 1, "attack": attack or {"name": "move", "to": 1}}
    return simulate(model=MODEL, schemes=[scheme], **keys | more)


def test_a_schemes_formula_is_evaluated_in_each_cell():
    lam = {"formula": "0.5 * sqrt(log(d / delta) / N)"}
    cube = run({"estimator": echo, "lam": lam, "steps": {"formula": "N * epsilon * 1.2"}})
    expected = [0.5 * math.sqrt(math.log(30) / N) + steps for N, steps in [(10, 1), (40, 5)]]
    assert cube.error.values.ravel() == pytest.approx(expected)
    assert cube.scheme.item() == "echo[lam=0.5 * sqrt(log(d / delta) / N),steps=N * epsilon * 1.2]"
    assert cube.told_clean_fraction.item()
    sees_numbers = {"its option": lambda cell: cell.options["steps"] == cell.scheme_steps == 5}
    assert "1 of 2 cells" in judge(cube, claim(hypotheses=sees_numbers)(lambda cell: 1)).lines.reason[0]


def test_an_attacks_formulas_and_grids():
    cube = run(largest, {"name": "move", "to": [{"formula": "d * N"}, {"log": [1, 100, 3]}]})
    assert cube.error.squeeze().values.tolist() == [[30, 1, 10, 100], [120, 1, 10, 100]]


def test_a_log_grid_sweeps_an_option():
    cube = run({"estimator": echo, "name": "e", "lam": {"log": [0.01, 0.1, 3]}}, N=10)
    assert cube.scheme.values.tolist() == ["e[lam=0.01]", "e[lam=0.0316228]", "e[lam=0.1]"]
    assert cube.error.values.ravel() == pytest.approx(np.geomspace(0.01, 0.1, 3))


@pytest.mark.parametrize(
    ("lam", "message"),
    [
        ({"formula": "20 - N"}, "at N = 40: lam is -20"),
        ({"formula": "1 / n_rows"}, "unknown setting 'n_rows'"),
        ({"log": [0, 1, 3]}, "an end of the log grid is 0"),
    ],
)
def test_a_faulty_value_is_refused_before_any_trial(lam, message):
    with pytest.raises(UserError, match=message):
        run({"estimator": echo, "lam": lam})
