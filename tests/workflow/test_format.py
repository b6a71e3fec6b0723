"""Every release opens the results of format version 1."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from robustsweep.cli import main
from robustsweep.sweep.plan.blocks import JobSizing
from robustsweep.sweep.plan.rounds import Rounds
from robustsweep.sweep.study.sweep import load_sweep

FIXTURE = Path(__file__).parents[1] / "fixtures/format_1"
STUDIES = ["network", "neuron"]


@pytest.fixture
def results(tmp_path, monkeypatch):
    shutil.copytree(FIXTURE, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return Path("results")


def test_cubes_open_whole(results):
    network, neuron = (xr.load_dataset(results / study / "cube.nc") for study in STUDIES)
    assert network.attrs["format_version"] == 1
    assert network.bias_error_trace.dims == ("p", "N", "d", "scheme", "seed", "iteration")
    assert np.isfinite(network.estimate_covariance).all()
    assert neuron.weight_error.sel(scheme="oracle", attack="gross").mean() == pytest.approx(0.136446364677)
    assert (neuron.status.sel(scheme="operator:truediv") == 2).all()
    assert "broadcast" in json.loads(neuron.attrs["failure_messages"])[0]


def test_the_folder_alone_rebuilds_the_page(results):
    shutil.rmtree("config")
    stored = {study: pd.read_csv(results / study / "summary.csv") for study in STUDIES}
    cubes = {path: path.read_bytes() for path in results.glob("*/cube.nc")}
    main(["report", "results"])
    for study, summary in stored.items():
        pd.testing.assert_frame_equal(pd.read_csv(results / study / "summary.csv")[summary.columns], summary)
        assert list((results / study).glob("figures/*.pdf"))
    assert cubes == {path: path.read_bytes() for path in cubes}
    assert "operator:truediv" in (results / "report.html").read_text()


def test_the_config_is_read_and_the_folder_counts_as_robustsweeps(results, capsys):
    main(["plan"])
    assert "operator:truediv" in capsys.readouterr().out
    assert Rounds(load_sweep(), JobSizing()).preview().jobs["report"].due
