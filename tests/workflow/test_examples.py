"""The examples, and studies of a user's own model and metrics."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("module", ["mean/location.py", "logistic/logistic.py", "covariance/covariance.py"])
def test_a_model_takes_under_40_lines(module):
    assert len((EXAMPLES / module).read_text().splitlines()) < 40


@pytest.mark.slow
def test_the_mean_example(study):
    study.copy(EXAMPLES / "mean")
    study.sweep()
    cube = study.cube("location")
    assert cube.error.dims == ("p", "N", "d", "scheme", "seed")
    assert cube.N_value.values.ravel().tolist() == [1000, 4642, 21544, 100000]
    # Far outliers move each coordinate's median to the clean rows' quantile 1/(2(1 − ε)).
    error = cube.error.sel(scheme="median", p=0.99).mean().item()
    assert error == pytest.approx(np.sqrt(2) * stats.norm.ppf(0.5 / 0.99), rel=0.1)

    verdicts = pd.read_csv(study.path / "results/location/verdicts.csv").set_index("scheme")
    assert verdicts.verdict["median"] in ("tight", "holds")
    assert verdicts.slice["median"] == "N = 5 * d / epsilon**2"
    figures = {path.name for path in study.path.glob("results/location/figures/*.png")}
    assert figures == {"claim_bias.png", "error_vs_epsilon.png"}
    assert "distance=3" in study.main("list").partition("neuron")[0]
    replayed = study.main("replay", "location", "median", "epsilon=0.0464159", "seed=7")
    assert f"error: {cube.error.sel(scheme='median', seed=7)[1].item()!r}" in replayed

    study.edit("location.py", "cell.epsilon *", "cell.epsilon**2 *")
    study.edit("location.py", "model = Model", "def unused(X):\n    return X\n\n\nmodel = Model")
    assert "  then: judge, plot\n\nTo do: 0 trials" in study.main("plan")
    study.run_directly()
    verdicts = pd.read_csv(study.path / "results/location/verdicts.csv").set_index("scheme")
    assert verdicts.verdict["median"] == "violated"


def test_the_logistic_example(study):
    study.copy(EXAMPLES / "logistic")
    study.run_directly()
    summary = pd.read_csv(study.path / "results/logistic/summary.csv").query("metric == 'agreement'")
    agreement = summary.set_index(["scheme", "p"])["mean"]
    assert agreement["oracle", 0.9] > 0.95 > agreement["ridge[C=100]", 0.9]
    assert agreement["oracle", 1] == agreement["ridge[C=100]", 1]


@pytest.mark.slow
def test_the_covariance_example(study):
    study.copy(EXAMPLES / "covariance")
    for old, new in [
        ("[0.05, 0.15]", "0.05"),
        ("[operator, angle], fits: 300", "operator, fits: 60, polish: 0"),
    ]:
        study.edit("config/config.yaml", old, new)
    study.sweep()
    found = pd.read_csv(study.path / "results/covariance/attacks.csv").set_index("scheme")
    assert found.breaks_down.to_dict() == {"sample_covariance": True, "spherical": False, "mcd": False}
    assert found.error[["spherical", "mcd"]].between(0.1, 1).all()
    assert set(pd.read_csv(study.path / "results/covariance/tables/ranking.csv").metric) == {"operator"}
    page = (study.path / "results/report.html").read_text()
    assert "sample_covariance breaks down at ε = 0.05" in page
    assert "No search maximised angle" in page


MINE = """
import numpy as np

def counted(X, y):
    with open("calls", "a") as file:
        file.write("x")
    return np.linalg.lstsq(X, y)[0]

def bias(estimate, truth):
    return estimate[0] - truth.weights[0]

def covered(estimate, truth, X, noise):
    return abs(bias(estimate, truth)) < 1.96 * noise * np.linalg.inv(X.T @ X)[0, 0] ** 0.5
"""


def test_with_kept_estimates_a_new_or_edited_metric_reruns_no_estimator(study):
    study.write("mine.py", MINE)
    small = {"model": "neuron", "p": 1, "N": 30, "schemes": "mine:counted", "keep_estimates": True}
    study.configure(**small, seeds={"start": 1000, "count": 400}, metrics="mine:bias")
    study.run_directly()
    first, calls = study.cube(), len((study.path / "calls").read_text())
    gap = (first.estimate_weights - first.true_weights).isel(covariate=0, target=0)
    np.testing.assert_array_equal(first.bias, gap)

    study.edit("mine.py", "estimate[0] - truth.weights[0]", "truth.weights[0] - estimate[0]")
    study.configure(**small, seeds={"start": 1000, "count": 410}, metrics=["mine:bias", "mine:covered"])
    assert "the kept estimates are scored again (400); new" in study.main("plan")
    assert "counted" not in study.main("clean")
    study.run_directly()
    assert len((study.path / "calls").read_text()) == calls + 10
    cube = study.cube()
    np.testing.assert_array_equal(cube.bias.sel(seed=first.seed), -first.bias)
    np.testing.assert_array_equal(cube.seconds.sel(seed=first.seed), first.seconds)

    summary = pd.read_csv(study.path / "results/small/summary.csv").set_index("metric")
    covered, bias = summary.loc["covered"], summary.loc["bias"]
    assert abs(covered["mean"] - 0.95) < 3 * covered.mcse
    assert abs(bias["mean"]) < 3 * bias.mcse
    assert abs(bias.sd - 0.5 / np.sqrt(30 - 2 - 1)) < 3 * bias.sd_mcse  # the mean of an inverse Wishart


@pytest.mark.install  # it needs R, with robustbase
def test_the_r_example(study):
    study.copy(EXAMPLES / "r_estimator")
    assert "not repeatable" not in study.snakemake("cubes")
    cube = study.cube("against_r").median("seed")
    lmrob, oracle = cube.sel(scheme="lmrob"), cube.sel(scheme="oracle")
    assert (lmrob.weight_error < 1.3 * oracle.weight_error).all()
    assert (lmrob.seconds > 5 * oracle.seconds).all()  # R's own time counts
    study.edit("lmrob.R", "%.17g", "%.3g")
    assert "lmrob.R changed (30)" in study.main("plan")


@pytest.mark.slow
def test_the_koller_stahel_example_has_their_values(study):
    study.copy(EXAMPLES / "koller_stahel")
    config = yaml.safe_load((study.path / "config/config.yaml").read_text())
    small = config["studies"]["n25"] | {"d": 12, "seeds": 200}
    study.write("config/config.yaml", yaml.safe_dump({"studies": {"small": small}}))
    study.run_directly()
    table = pd.read_csv(io.StringIO(study.run("python", "efficiency_table.py")), sep=r"\s+").iloc[0]
    # Both are far from the nominal 0.95 and 0.05. Theirs come from 1,000 samples.
    assert abs(table["efficiency"] - 0.689) < 3.3 * table["efficiency_mcse"] < 0.2
    assert abs(table["size"] - 0.277) < 3.3 * table["size_mcse"] < 0.15
