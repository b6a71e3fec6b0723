"""After an upgrade, stored trials are kept if a replayed sample reproduces, and otherwise run again."""

import shutil
from pathlib import Path

import pytest
import xarray as xr

RELEASE_2 = Path(__file__).parents[1] / "fixtures/release_2/study"  # made by commit 8b8d3bd
MINE = """
from lab import part

def fit(X):
    with open("../calls", "a") as calls:
        calls.write(".")
    return part.shrink(X)
"""


@pytest.fixture
def lab(study):
    """A study of an estimator that calls a library, which has no metadata."""
    study.write("mine.py", MINE)
    study.write("../site-packages/lab/__init__.py", "")
    study.env["PYTHONPATH"] = str(study.path.parent / "site-packages")
    study.configure(model="mean", N=[20, 30], seeds=20, schemes=["mine:fit", "median"])
    install(study, "X[0]")
    return study


def install(study, result):
    study.write("../site-packages/lab/part.py", f"def shrink(X):\n    return {result}\n")


def calls(study, run=None):
    """Run, and count the estimator's calls."""
    study.write("../calls", "")
    (run or study.run_directly)()
    return len((study.path / "../calls").read_text())


@pytest.mark.slow
def test_a_harmless_upgrade_replays_one_trial_in_each_cell_and_only_once(lab):
    lab.run_directly()
    first = lab.cube()
    assert calls(lab) == 0
    install(lab, "X[0] + 0")
    assert "lab changed, so a replay must confirm 40" in lab.run("robustsweep", "plan")
    assert calls(lab, lambda: lab.snakemake("cubes")) == 2
    xr.testing.assert_equal(lab.cube(), first)
    assert calls(lab) == 0
    lab.run("robustsweep", "clean", "--yes")
    assert calls(lab) == 0


@pytest.mark.slow
def test_a_difference_in_one_cell_reruns_that_scheme_alone(lab):
    lab.run_directly()
    first = lab.cube()
    install(lab, "X[0] + (len(X) == 30)")
    lab.snakemake("cubes")
    changed = (lab.cube().mean_error != first.mean_error).all("seed").squeeze()
    assert changed.values.tolist() == [[False, False], [True, False]]
    assert lab.cube().seconds.sel(scheme="median").equals(first.seconds.sel(scheme="median"))


@pytest.mark.slow
def test_trials_come_back_when_a_broken_library_is_mended(lab):
    lab.run_directly()
    first = lab.cube()
    install(lab, "1 / 0")
    assert "failed every trial" in lab.run_directly(ok=False)
    install(lab, "X[0]  # mended")
    assert calls(lab) <= 4
    xr.testing.assert_equal(lab.cube(), first)


@pytest.mark.slow
def test_a_search_is_confirmed_from_its_stored_errors_or_runs_again(lab):
    search = {"name": "shell", "radius": {"search": [0.1, 5]}, "fits": 100}
    lab.configure(model="mean", N=20, seeds=5, attack=search, schemes=["mine:fit"])
    install(lab, "X.mean(0)")
    lab.run_directly()
    first = lab.cube()
    install(lab, "X.mean(axis=0)")
    assert calls(lab) < 25  # a few of the search's 100, and one trial's polish
    xr.testing.assert_equal(lab.cube(), first)
    install(lab, "X.mean(0) * 2")
    assert calls(lab) > 50
    assert (lab.cube().mean_error != first.mean_error).all()


def test_a_study_that_moves_with_its_data_keeps_its_trials_and_follows_the_new_place(study, new_study):
    study.write("mine.py", "import numpy as np\ndef fit(X):\n    return X[0] * np.loadtxt('../k.txt')\n")
    study.write("../k.txt", "1")
    study.configure(model="mean", schemes=["mine:fit"])
    study.run_directly()
    moved = new_study()
    moved.copy(study.path)
    moved.write("../k.txt", "1")
    assert "estimate" not in moved.run_directly()
    moved.write("../k.txt", "2")
    moved.run_directly()
    assert (moved.cube().mean_error != study.cube().mean_error).all()


@pytest.fixture
def released(study, monkeypatch):
    """Its store also holds the trials of an earlier version of the attack, and those of a second config."""
    shutil.rmtree(study.path)
    study.copy(RELEASE_2)
    monkeypatch.setenv("CALLS", str(study.path / "../calls"))
    return study


def test_the_last_releases_trials_are_kept_and_its_searches_run_again(released):
    before = {name: released.cube(name) for name in ("own", "mean", "neuron", "network")}
    assert "To do: 20 trials" in released.main("plan")  # those under the searched attack
    released.edit("config/config.yaml", ', {name: "mine:far", distance: {search: [1, 4]}, fits: 40}', "")
    released.main("clean", "--yes")
    assert "estimate" not in released.run_directly("builtin.yaml")
    assert calls(released) <= 10  # of 20 trials
    fixed = before["own"].isel(attack=0)
    assert (released.cube("own").mean_error.squeeze() == fixed.mean_error.squeeze()).all()
    for name in ("mean", "neuron", "network"):
        xr.testing.assert_equal(released.cube(name).drop_vars(["law", "tail"], errors="ignore"), before[name])
    released.main("clean", "--yes")
    assert calls(released) == 0


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("factor.txt", "0.9", "0.8"),
        ("mine.py", "axis=0)", "axis=0) * (1 + (X[0, 0] > 99))"),  # which no replay would find
        ("mine.py", "2 * distance", "4 * distance"),
    ],
)
def test_the_last_releases_trials_run_again_after_an_edit(released, name, old, new):
    released.edit(name, old, new)
    assert calls(released) >= 40
