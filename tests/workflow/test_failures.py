"""Failed trials are kept, counted and reported. Bad input stops a run before any job."""

import json

import numpy as np
import pandas as pd
import pytest

MOODY = """
import os, signal, time
import numpy as np

def moody(X):
    if len(X) == 101:
        raise ZeroDivisionError("no luck")
    if len(X) == 102:
        return np.eye(2) * np.nan, np.zeros(2)
    if len(X) == 103:
        time.sleep(6)
    if len(X) == 104:
        os.kill(os.getpid(), signal.SIGKILL)
    return np.eye(2), np.zeros(2)

def misshapen(X):
    return np.eye(3), np.zeros(2)
"""


def messages(cube, scheme):
    known = json.loads(cube.attrs["failure_messages"])
    return [
        known[number] if number >= 0 else None for number in cube.failure.sel(scheme=scheme).values.ravel()
    ]


@pytest.mark.slow
def test_failed_trials_are_kept_and_a_hopeless_scheme_fails_the_run_last(study):
    study.write("mine.py", MOODY)
    small = {"N": [100, 101, 102, 103, 104, 105], "seeds": 1}
    study.configure({"trial_timeout": 3}, **small, schemes=["mine:moody", "mine:misshapen"])
    output = study.snakemake(ok=False)
    assert "mine:moody failed 4 of 6" in output
    assert "mine:misshapen failed every trial of small" in output
    assert "should have shape (2, 2), not (3, 3)" in output
    assert (study.path / "results/report.html").exists()

    cube = study.cube()
    moody = cube.sel(scheme="mine:moody").squeeze()
    assert moody.status.values.tolist() == [0, 2, 2, 2, 2, 0]
    assert np.isnan(moody.bias_error).values.tolist() == [False, True, True, True, True, False]
    for message, words in zip(
        messages(cube, "mine:moody")[1:5],
        ["ZeroDivisionError: no luck", "NaN", "trial_timeout of 3 s", "killed its process"],
        strict=True,
    ):
        assert words in message
    summary = pd.read_csv(study.path / "results/small/summary.csv").query("metric == 'bias_error'")
    assert summary.groupby("scheme").failures.sum().to_dict() == {"mine:moody": 4, "mine:misshapen": 6}

    # With nothing to compute, the run still fails.
    assert "failed every trial" in study.snakemake("cubes", ok=False)

    study.configure({"trial_timeout": 60}, **small, schemes=["mine:moody"])
    assert "stopped under a shorter trial_timeout (2)" in study.main("plan")
    study.snakemake("cubes")
    assert study.cube().status.values.ravel().tolist() == [0, 2, 2, 0, 2, 0]


def test_a_bad_config_stops_the_run_with_one_short_message(study):
    study.configure(schemes=["gd_medain"])
    output = study.snakemake(ok=False)
    assert output.splitlines()[-1] == (
        "robustsweep: config/config.yaml: study small: schemes, entry 1: "
        "unknown scheme 'gd_medain'. Did you mean 'gd_median'?"
    )
    assert len(output.splitlines()) <= 2
    assert not (study.path / "results").exists()


def test_a_broken_attack_fails_the_run_and_blames_no_scheme(study):
    study.write("own.py", "def greedy(X, y):\n    return range(len(X)), X, y\n")
    study.configure(model="neuron", attack="own:greedy", schemes=["least_squares"])
    output = study.snakemake("cubes", ok=False)
    assert "under the attack own:greedy: the attack replaced 300 rows" in output
    assert not study.trial_files()


def test_a_given_config_replaces_the_default_and_its_results_path_stays_text(study):
    study.configure()
    other = (study.path / "config/config.yaml").read_text().replace("small", "other")
    study.write("other.yaml", other)
    results = "it's $(touch oops) here"
    study.snakemake("cubes", "--configfile", "other.yaml", "--config", f"results={results}")
    assert {path.name for path in (study.path / results).iterdir()} == {"other", "store"}
    assert not (study.path / "oops").exists()
