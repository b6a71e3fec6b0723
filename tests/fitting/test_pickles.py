"""Pickled fits open whole. Commit cfb49e0 made those of release_1, and 8b8d3bd those of release_2."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import robustsweep
from robustsweep import Fit, NeuronRegressor, ReluNetwork

FIXTURES = Path(__file__).parents[1] / "fixtures"

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def stored(release, name):
    """Opens a stored fit, and saves and opens it once more, as a user who upgrades would."""
    again = pickle.dumps(pickle.loads((FIXTURES / release / f"fits/{name}.pickle").read_bytes()))
    assert not re.search(rb"robustsweep\.", again)
    return pickle.loads(again)


def expected_of(release):
    return json.loads((FIXTURES / release / "fits/expected.json").read_text())


def test_the_first_releases_fits_open_whole():
    expected = expected_of("release_1")
    neuron, network = stored("release_1", "neuron_regressor"), stored("release_1", "relu_network")
    assert neuron.predict(expected["rows"]) == pytest.approx(expected["predictions"], rel=1e-12)
    assert (neuron.scale_, (~neuron.inlier_mask_).sum()) == (expected["scale"], expected["flagged_by_neuron"])
    assert network.sample(2) == pytest.approx(np.array(expected["sample"]), rel=1e-9)
    assert (~network.inlier_mask_).sum() == expected["flagged_by_network"]
    X = np.random.default_rng(0).uniform(1, 2, (50, 2))
    assert neuron.fit(X, X @ [1, 2]).coef_ == pytest.approx([1, 2])
    fit = pickle.loads(b"crobustsweep.fit\nFit\n.")
    assert fit is Fit


@pytest.mark.parametrize("name", ["neuron_regressor", "leaky_neuron"])
def test_the_second_releases_regressors_open_whole(name):
    rows, expected = expected_of("release_2")["rows"], expected_of("release_2")[name]
    neuron = stored("release_2", name)
    predictions = neuron.predict(pd.DataFrame(rows, columns=["a", "b"]))
    assert predictions == pytest.approx(expected["predictions"], rel=1e-12)
    assert neuron.conf_int(0.9) == pytest.approx(np.array(expected["intervals"]), rel=1e-9)
    assert neuron.p_values_.tolist() == expected["p_values"]
    assert (neuron.scale_, (~neuron.inlier_mask_).sum()) == (expected["scale"], expected["flagged"])


def test_the_second_releases_network_and_fit_open_whole():
    network, expected = stored("release_2", "relu_network"), expected_of("release_2")["relu_network"]
    assert network.sample(2) == pytest.approx(np.array(expected["sample"]), rel=1e-9)
    assert ((~network.inlier_mask_).sum(), network.check_fit) == (expected["flagged"], False)
    fit = stored("release_2", "fit")
    assert (fit.estimate.tolist(), fit.iterations, fit.details) == ([1, 2], 3, {"scale": 0.5})


def test_new_pickles_name_no_private_module():
    X = np.random.default_rng(0).uniform(1, 2, (50, 2))
    classes = [each for name in robustsweep.__all__ if isinstance(each := getattr(robustsweep, name), type)]
    fits = [NeuronRegressor("leaky_relu").fit(X, X @ [1, 2]), ReluNetwork(check_fit=False).fit(X)]
    assert not re.search(rb"robustsweep\.", pickle.dumps([classes, fits]))
