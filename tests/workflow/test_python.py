"""`robustsweep.run` and `robustsweep.simulate`."""

import os
import sys
import warnings
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from nbclient import NotebookClient

import robustsweep
from robustsweep import Model, simulate

SHRUNK = """
def shrunk(X, rng, factor: float = 0.5):
    return factor * X.mean(axis=0) + 0.01 * rng.normal()
"""
CELLS = [
    "import pathlib, xarray as xr, robustsweep",
    'study = {"model": "mean", "epsilon": [0, 0.1], "N": 50, "d": 2, "seeds": 4}',
    SHRUNK,
    """
def in_memory():
    return robustsweep.simulate(**study, schemes=[shrunk, "median"]).mean_error

def stored(source):
    pathlib.Path("mine.py").write_text(source)
    schemes = [{"name": "shrunk", "estimator": "mine:shrunk"}, "median"]
    return robustsweep.run({"studies": {"small": study | {"schemes": schemes}}})["small"].mean_error

in_memory().to_netcdf("../memory_1.nc")
print(sorted(path.name for path in pathlib.Path().iterdir()))
""",
    f"stored({SHRUNK!r}).to_netcdf('../stored_1.nc')",
    SHRUNK.replace("0.01", "0.09"),
    "in_memory().to_netcdf('../memory_2.nc')",
    f"stored({SHRUNK.replace('0.01', '0.09')!r}).to_netcdf('../stored_2.nc')",
]
RNG = np.random.default_rng(0)
SMALL = {"model": "mean", "epsilon": 0.1, "N": 30, "d": 2, "seeds": 3}


@pytest.mark.slow
def test_in_a_notebook_both_give_the_same_numbers_and_follow_an_edit(tmp_path, monkeypatch):
    (tmp_path / "notebook").mkdir()
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin", prepend=":")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path / "notebook"}}).execute()
    printed = ["".join(output.get("text", "") for output in cell.outputs) for cell in notebook.cells]
    assert printed[3] == "[]\n"
    assert "Open results/report.html" in printed[4]

    memory, stored = (
        [xr.load_dataarray(tmp_path / f"{kind}_{call}.nc").reset_coords(drop=True) for call in (1, 2)]
        for kind in ("memory", "stored")
    )
    for pair in zip(memory, stored, strict=True):
        xr.testing.assert_equal(*pair)
    assert (stored[0] != stored[1]).all(["p", "N", "d", "seed"]).values.tolist() == [True, False]


def test_a_model_an_attack_and_a_metric_may_be_objects():
    def far(x, count):
        return np.arange(count), np.full(count, 100.0)

    def signed(estimate):
        return estimate

    model = Model(
        lambda: {"mean": 0.0},
        lambda truth, N: {"x": np.full(N, truth.mean)},
        errors={"error": lambda estimate, truth: abs(estimate - truth.mean)},
    )
    schemes = [{"name": "negated", "estimator": lambda x: -x.mean()}]
    cube = simulate(
        model=model,
        epsilon=np.array([0.1, 0.2]),
        N=10,
        seeds=range(2),
        attack=far,
        schemes=schemes,
        metrics=[signed],
    )
    assert cube.signed.mean("seed").values.ravel().tolist() == [-20, -10]
    assert cube.attack.item() == "far"


def test_a_table_may_be_a_data_frame():
    x = np.random.default_rng(0).normal(size=60)
    table = {"path": pd.DataFrame({"x": x, "y": 2 * x + 1}), "target": "y"}
    cube = simulate(model="neuron", table=table, p=1, N=30, seeds=2, schemes="least_squares")
    assert (cube.heldout_error < 1e-9).all()


@pytest.mark.parametrize("asks_for", ["nothing", "epsilon", "settings"])
def test_cells_share_a_clean_sample_only_if_it_is_the_same(asks_for):
    draws = []

    def draw(N, rng, shift):
        draws.append(N)
        return {"X": shift + rng.standard_normal((N, 1))}

    samples = {
        "nothing": lambda N, rng: draw(N, rng, 0),
        "epsilon": lambda N, rng, epsilon: draw(N, rng, epsilon),
        "settings": lambda N, rng, settings: draw(N, rng, settings.p),
    }

    def error(estimate):
        return abs(estimate)

    def shift(X, count):
        return np.arange(count), X[:count] + 3

    model = robustsweep.Model(lambda: {"mean": 0}, samples[asks_for], errors=[error], attacks=[shift])
    study = {"model": model, "N": [20, 30], "seeds": 10, "schemes": lambda X: X.mean()}
    together = simulate(**study, p=[0.8, 0.9, 1.0])
    assert sum(N in (20, 30) for N in draws) // 20 == (1 if asks_for == "nothing" else 3)
    for p in together.p.values:
        np.testing.assert_array_equal(simulate(**study, p=p).error, together.error.sel(p=[p]))


def test_a_failure_warns_with_its_line_and_the_callers_random_state_is_kept():
    def broken(X):
        return np.random.rand() / 0

    np.random.seed(1)
    with pytest.warns(RuntimeWarning, match=r"(?s)broken failed 3 of 3.*rand\(\) / 0"):
        cube = simulate(**SMALL, schemes=broken)
    assert cube.mean_error.isnull().all()
    assert np.random.rand() == np.random.RandomState(1).rand()


def test_one_schemes_settings_reach_neither_the_next_nor_the_caller(tmp_path):
    def meddling(X):
        np.seterr(all="raise")
        warnings.simplefilter("error")
        os.environ["MEDDLED"] = "1"
        os.chdir(tmp_path)
        np.exp = np.cos
        return X.mean(axis=0)

    def delicate(X):
        warnings.warn("a remark", stacklevel=1)
        return X.mean(axis=0) + np.exp(-1000.0) + ("MEDDLED" in os.environ) + RNG.normal()

    before = np.geterr(), Path.cwd(), np.exp, RNG.bit_generator.state
    alone, beside = (simulate(**SMALL, schemes=each) for each in ([delicate], [meddling, delicate]))
    np.testing.assert_array_equal(beside.mean_error.sel(scheme=["delicate"]), alone.mean_error)
    assert (np.geterr(), Path.cwd(), np.exp, RNG.bit_generator.state) == before


def test_simulate_reads_a_module_again_under_any_path(tmp_path, monkeypatch):
    (tmp_path / "my-packages").mkdir()
    monkeypatch.chdir(tmp_path / "my-packages")
    for value in (1, 2):
        Path("scaled.py").write_text(
            f"from robustsweep import Fit\ndef fit(X): return Fit(X[0], iterations={value})"
        )
        assert (simulate(**SMALL, schemes="scaled:fit").iterations == value).all()


def test_run_raises_a_failing_schemes_own_traceback(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mistyped.py").write_text("def fit(X):\n    return X.meen()\n")
    with pytest.raises(ValueError, match=r"(?s)X\.meen.*keep_failing=True") as raised:
        robustsweep.run({"studies": {"small": SMALL | {"seeds": 20, "schemes": "mistyped:fit"}}})
    assert "%|" not in str(raised.value)


def test_mistakes_are_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="Did you mean"):
        simulate(**SMALL, schemes="medain")
    with pytest.raises(ValueError, match="simulate takes the objects"):
        robustsweep.run({"studies": {"small": SMALL | {"schemes": [np.median]}}})
    with pytest.raises(ValueError, match=r"unknown .*'medain'"):
        robustsweep.run({"studies": {"small": SMALL | {"schemes": "medain"}}})
