"""Censored targets, and the other doubts that the command prints and the classes warn of."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.stats import norm

from robustsweep import NeuronRegressor, ReluNetwork
from robustsweep.core.errors import UserError


def line(N=120, d=1):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-4, 4, (N, d))).add_prefix("x")
    return X, 0.3 * X.x0 + 0.3 * rng.standard_normal(N)


def tobit(x, y, side):
    """The slope, by a general optimiser. `side` is −1 where y is an upper bound, and 1 a lower bound."""

    def loss(theta):
        z = (y - theta[0] * x - theta[1]) / np.exp(theta[2])
        return -np.where(side == 0, norm.logpdf(z) - theta[2], norm.logcdf(-side * z)).sum()

    return minimize(loss, [0.3, 0, -1]).x[0]


def warnings_of(estimator, *arrays):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        estimator.fit(*arrays)
    assert all(each.filename == __file__ for each in caught)
    return [str(each.message) for each in caught]


@pytest.mark.parametrize(("low", "high"), [(-0.5, np.inf), (-np.inf, 0.7)])
def test_the_advice_on_piled_targets_gives_the_tobit_fit(fit, low, high):
    X, y = line()
    X.assign(y=y.clip(low, high)).to_csv("t.csv", index=False)
    notes = " ".join(fit("neuron t.csv --target y --json")["notes"])
    advice = re.search(r"--scheme censored( --option \S*\w)+", notes)[0]
    expected = tobit(X.x0, y.clip(low, high), 1 * (y > high) - 1 * (y < low))
    assert fit(f"neuron t.csv --target y --json {advice}")["coef"] == pytest.approx([expected], rel=1e-4)
    arguments = re.search(r"scheme=.*}", " ".join(warnings_of(NeuronRegressor(), X, y.clip(low, high))))[0]
    model = eval(f"NeuronRegressor({arguments})")
    assert model.fit(X, y.clip(low, high)).coef_ == pytest.approx([expected], rel=1e-4)


def test_cells_that_are_bounds_are_censored_at_their_own_limits(fit):
    X, y = line()
    limits = np.where(X.index % 2, 0.5, 0.7)
    values, side = np.exp(y).clip(limits, 3), 1 * (np.exp(y) > 3) - 1 * (np.exp(y) < limits)
    cells = side.map({-1: "<", 0: "", 1: "> "}) + values.astype(str)
    X.assign(y=cells).to_csv("t.csv", index=False)
    with pytest.raises(UserError, match=r"targets are censored.*--scheme censored"):
        fit("neuron t.csv --target y")
    with pytest.raises(UserError, match="censored cell"):
        fit("neuron t.csv --target x0")
    expected = tobit(X.x0, np.log(values), side)
    for left, sign in (("log(y)", 1), ("log(1/y)", -1)):
        result = fit(f"neuron t.csv --formula '{left} ~ x0' --scheme censored --json --rows r.csv")
        assert result["coef"] == pytest.approx([sign * expected], rel=1e-4)
    assert pd.read_csv("r.csv").y[side != 0].tolist() == cells[side != 0].tolist()


def neuron_cases():
    X, y = line()
    wide, few = line(30, 10)
    yield "clean", X, y, "linear", None
    yield "a rating", X, (2 * y).round().clip(-2, 2), "linear", None
    yield "a noiseless relu", X, X.x0.clip(0), "relu", None
    yield "a code for missing", X, y.mask(X.index < 10, -999), "linear", None
    yield "noise before the relu", X, y.clip(0), "relu", "censored"
    yield "few uncensored", wide, few.clip(0), "relu", "too few uncensored rows"
    yield "filled in", X, y.mask(X.index < 48, 0.1), "linear", "48 of 120 targets (40%) equal 0.1"
    yield "many flagged", X, y + 30 * (X.index % 4 == 0), "linear", "of the rows are flagged"
    yield "collinear", X.assign(twice=2 * X.x0), y, "linear", "'x0', 'twice'"
    yield "a constant target", X, 0 * y + 2, "linear", "nothing to explain"
    yield "out of range", X, y - 1, "relu", "no relu neuron can output"


@pytest.mark.parametrize("case", list(neuron_cases()), ids=lambda case: case[0])
def test_the_regressor_warns_of_what_the_command_notes(fit, case):
    _, X, y, activation, doubt = case
    X.assign(y=y).to_csv("t.csv", index=False)
    notes = fit(f"neuron t.csv --target y --json --activation {activation}")["notes"]
    notes = [note for note in notes if "target is discrete" not in note]  # a remark, not a doubt
    warned = warnings_of(NeuronRegressor(activation), X, y)
    assert [text[:50] for text in warned] == [text[:50] for text in notes]
    assert doubt in " ".join(warned) if doubt else not warned
    assert not any("--" in text for text in warned)


def test_the_network_warns_of_what_the_command_prints(fit):
    rows = pd.read_csv("network.csv")
    assert not warnings_of(ReluNetwork(), rows)
    rows.loc[0, "u"] = -1
    assert "1 cell(s) are negative" in warnings_of(ReluNetwork(), rows)[0]
    squares = rows**2
    squares.to_csv("squares.csv", index=False)
    warned = warnings_of(ReluNetwork(), squares)
    assert "fits these data badly" in warned[0]
    assert warned[0] in " ".join(fit("relu_network squares.csv").split())
    assert warnings_of(ReluNetwork(check_fit=False), squares) == warned[1:]


def test_a_correction_for_bias_is_warned_of():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((4000, 2)), rng.standard_normal(4000)
    X[:800], y[:800] = [3, 0], 3 + 0.001 * y[:800]
    with pytest.warns(UserWarning, match="follow another line"):
        NeuronRegressor().fit(X, y)


def test_targets_below_the_default_limit_are_warned_of():
    assert "below the limit" in warnings_of(NeuronRegressor(scheme="censored"), *line())[0]
