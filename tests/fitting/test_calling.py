"""The command and the classes call an estimator as a sweep's trial does."""

import random
import sys
from pathlib import Path

import numpy as np
import pytest

from robustsweep import NeuronRegressor, ReluNetwork
from robustsweep.core.errors import UserError

from support import Trial

OWN = """
import random, sys
import numpy as np

def draws(X, y, *, rng, epsilon, clean_fraction, trace, activation):
    X += 1
    return np.array([np.random.normal() + random.random(), rng.normal(), epsilon + 10 * clean_fraction])

def told(X, y, *, epsilon): return np.full(3, epsilon)
def untold(X, y, *, epsilon=0.5): return np.full(3, epsilon)
def network(X): return np.eye(2), np.random.normal(size=2)
def exits(X, y): sys.exit(3 + np.random.randint(1))
def tested(X, y, *, clean_test): ...
def one_array(X): ...
"""


@pytest.fixture(autouse=True)
def own(fit):
    Path("own_calls.py").write_text(OWN)
    yield
    sys.modules.pop("own_calls", None)


@pytest.mark.parametrize("seed", [0, 7])
def test_an_estimator_gets_the_same_seeds_and_values_as_in_a_trial(fit, seed):
    trial = Trial("neuron", p=0.8, N=50, d=3, seed=seed)
    expected = trial.fit("own_calls:draws").estimate.tolist()
    assert expected[2] == pytest.approx(8.2)
    result = fit(
        f"neuron line.csv --target y --json --scheme own_calls:draws --clean-fraction .8 --seed {seed}"
    )
    assert [*result["coef"], result["intercept"]] == expected
    model = NeuronRegressor(scheme="own_calls:draws", clean_fraction=0.8, random_state=seed)
    model.fit(trial.data.arrays[0][:, :2], trial.data.arrays[1])
    assert [*model.coef_, model.intercept_] == expected


@pytest.mark.parametrize(
    ("flags", "epsilon", "noted"),
    [("told", 0.1, True), ("told --option epsilon=0.3", 0.3, False), ("untold", 0.5, False)],
)
def test_epsilon_is_filled_in_unless_it_is_an_option(fit, flags, epsilon, noted):
    result = fit(f"neuron line.csv --target y --json --scheme own_calls:{flags}")
    assert result["intercept"] == epsilon
    assert ("--clean-fraction" in " ".join(result["notes"])) == noted


@pytest.mark.parametrize("random_state", [3, None])
def test_the_classes_leave_the_global_generators_alone(random_state):
    X = np.random.default_rng(0).uniform(1, 2, (50, 2))
    np.random.seed(1)
    random.seed(1)
    for scheme in ("own_calls:draws", "sklearn.linear_model:RANSACRegressor", "lts"):
        NeuronRegressor(scheme=scheme, random_state=random_state).fit(X, X[:, 0])
    ReluNetwork("own_calls:network", random_state=random_state, check_fit=False).fit(X).sample()
    with pytest.raises(UserError, match="SystemExit: 3"):
        NeuronRegressor(scheme="own_calls:exits", random_state=random_state).fit(X, X[:, 0])
    assert np.random.random() == np.random.RandomState(1).random()
    assert random.random() == random.Random(1).random()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("own_calls:tested", "only a study can draw"),
        ("own_calls:one_array", r"should take \(X, y\) first"),
        ("random_start --option start=zero", "already fixes 'start'"),
        ("sklearn.svm:SVC", "no regressor"),
        ("robust --option intercept=true", "unknown option"),
        ("mm --seed -1", "0 or more"),
    ],
)
def test_a_scheme_that_cannot_be_called_is_refused(fit, flags, message):
    with pytest.raises(UserError, match=message):
        fit(f"neuron line.csv --target y --scheme {flags}")
