"""Functions and classes as people write them are called as asked, or refused."""

import random
from pathlib import Path

import pytest
import yaml

from robustsweep.core.draw import Sampler
from robustsweep.core.errors import UserError
from robustsweep.core.trial import Fitter
from robustsweep.sweep.study.sweep import load_sweep

OWN = """
import enum, functools, random
import numpy as np

class Loss(enum.StrEnum):
    ZERO = "zero"

def plain(X, y, clean_fraction=1.0, flag=False, loss: Loss = Loss.ZERO):
    return np.array([clean_fraction, bool(flag), random.random()])

part = functools.partial(plain, clean_fraction=0.5)

def hidden(*args, **kwargs):
    return plain(*args, **kwargs)
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("own_variants.py").write_text(OWN)

    def load(*schemes):
        study = {"model": "neuron", "p": 0.8, "N": 50, "d": 3, "seeds": 1, "keep_estimates": True}
        Path("c.yaml").write_text(yaml.safe_dump({"studies": {"s": study}}))
        return load_sweep([Path("c.yaml")], {"studies": {"s": {"schemes": list(schemes)}}})

    return load


def weights(sweep):
    (study,), model = sweep.studies, sweep.studies[0].model.model
    sampler = Sampler(model, study.cells[0].recipe)
    return Fitter(model, study.schemes[0].recipe).fit(sampler, sampler.draw(0), 0).fit.estimate.tolist()


def test_false_on_the_command_line_is_false(load):
    assert weights(load({"estimator": "own_variants:plain", "flag": "false"}))[:2] == [0.8, 0]


def test_a_partial_keeps_what_it_fixed(load):
    sweep = load("own_variants:part")
    assert weights(sweep)[0] == 0.5
    assert not sweep.studies[0].schemes[0].variant.told_clean_fraction


def test_pythons_global_generator_does_not_depend_on_earlier_trials(load):
    sweep = load("own_variants:plain")
    first = weights(sweep)
    random.random()
    assert weights(sweep) == first


def test_a_regressor_with_an_option_at_its_default_has_its_own_trials(load):
    path = "sklearn.linear_model:LinearRegression"
    unset, default = load(path, {"estimator": path, "fit_intercept": True}).studies[0].schemes
    assert unset.key != default.key


def test_a_regressor_may_have_an_option_named_like_an_offered_value(load):
    mlp = {"estimator": "sklearn.neural_network:MLPRegressor", "hidden_layer_sizes": 2, "max_iter": 5}
    assert weights(load(mlp | {"activation": "tanh"})) != weights(load(mlp))


@pytest.mark.parametrize(
    ("scheme", "message"),
    [
        ("own_variants:hidden", "functools.wraps"),
        ({"estimator": "own_variants:plain", "loss": "zero"}, "Convert it inside the function"),
        ({"estimator": "own_variants:plain", "flag": {0: 1}}, "mappings with text keys"),
    ],
)
def test_what_would_reach_a_job_changed_is_refused(load, scheme, message):
    with pytest.raises(UserError, match=message):
        load(scheme)


def test_the_requests_that_name_stored_trials_are_those_of_release_2():
    study = {"model": "mean", "epsilon": 0.1, "N": 50, "d": 2, "seeds": 1, "claims": []}
    study["attack"] = {"name": "shift", "distance": 3}
    study["schemes"] = [{"name": "mine", "estimator": "median", "oracle": True}]
    (loaded,) = load_sweep(None, {"studies": {"s": study}}).studies
    assert [each.key.partition("-")[0] for each in [*loaded.cells, *loaded.schemes]] == [
        "951e6c888c74bddf",
        "median.c40b1d72e2c5dd10",
    ]
