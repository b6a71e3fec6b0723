"""Studies of trials that were run elsewhere, through the commands."""

import json
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from robustsweep.core.errors import UserError
from robustsweep.sweep.study.sweep import load_sweep

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_editing_the_table_redoes_the_study(study):
    study.copy(EXAMPLES / "outside")
    study.run_directly()
    conclusions = pd.read_csv(study.path / "results/location/conclusions.csv", index_col="claim")
    assert conclusions.verdict.tolist() == ["holds", "tight"]
    assert "aggregate" not in study.main("plan")

    trials = pd.read_csv(study.path / "trials.csv")
    trials.loc[(trials.method == "median") & (trials.n == 2500), "estimate"] = np.nan
    trials.to_csv(study.path / "trials.csv", index=False)
    assert "then: aggregate, judge, plot" in study.main("plan")
    study.run_directly()
    conclusions = pd.read_csv(study.path / "results/location/conclusions.csv", index_col="claim")
    assert conclusions.verdict.tolist() == ["violated", "violated"]
    assert "replay" not in " ".join(conclusions.reason)
    assert (study.cube("location").status == 2).sum() == 60


@pytest.mark.parametrize(
    ("keys", "figure", "message"),
    [
        ({"until_decided": True}, {}, "cannot have `until_decided`"),
        ({"attack": "worst"}, {}, "cannot have `attack`"),
        ({"schemes": ["a"]}, {}, "cannot have `schemes`"),
        ({"model": "mean"}, {}, "Keep one of the two"),
        ({"claims": "root_n"}, {}, "as module:name"),
        ({}, {"kind": "heatmap", "axis": "N"}, "needs two settings"),
        ({}, {"kind": "heatmap", "axis": "N", "y_axis": "n"}, "the same setting"),
        ({}, {"contour": 0.5}, "only for a heat map"),
        ({}, {"curves": "N", "axis": "N"}, "another setting as the axis"),
        ({}, {"axis": "N / log(d)"}, "unknown setting 'd'"),
    ],
)
def test_what_such_a_study_cannot_do_is_refused(tmp_path, keys, figure, message):
    (tmp_path / "t.csv").write_text("scheme,seed,N,error\na,1,10,0.5\na,1,20,0.4\n")
    config = {"studies": {"s": {"trials": "t.csv", **keys}}, "figures": {"f": {"studies": "s", **figure}}}
    with chdir(tmp_path), pytest.raises(UserError, match=message):
        load_sweep(None, config)


@pytest.mark.slow
def test_the_outside_example_through_snakemake(study):
    study.copy(EXAMPLES / "outside")
    assert "1,020 trials, 0 failed" in study.snakemake()
    trials = pd.read_csv(study.path / "trials.csv")
    rmse = ((trials.estimate - 1) ** 2).groupby([trials.method, trials.n]).mean() ** 0.5
    table = pd.read_csv(study.path / "results/tables/rmse.csv").dropna().set_index(["scheme", "N"])
    assert table.value.to_dict() == pytest.approx(rmse.to_dict())
    rates = {each["scheme"]: each["terms"] for each in json.loads(study.main("rate", "location", "--json"))}
    assert rates["median"][0]["exponents"]["N"] == pytest.approx(-0.5, abs=0.06)
    assert "cannot be replayed" in study.run("robustsweep", "replay", "location", "mean", ok=False)
    assert "out of date" not in study.main("report")
    study.edit("trials.csv", "20,1,mean,", "20,101,mean,")
    assert "trials.csv changed" in study.main("report")


@pytest.mark.slow
def test_the_sparse_example(study):
    study.copy(EXAMPLES / "sparse")
    study.edit("config/config.yaml", "seeds: 30", "seeds: 5")
    study.edit("config/config.yaml", "seeds: 50", "seeds: 20")
    study.sweep()
    assert {path.stem for path in study.path.glob("results/figures/*.pdf")} == {"phase", "apart", "collapsed"}
    cube = study.cube("scaling").squeeze()
    needed = cube.N.where(cube.recovered.mean("seed") >= 0.5).min("N")
    scaled = needed / (cube.k_value.isel(N=0) * np.log(cube.d))
    assert needed.max() > 3 * needed.min()
    assert scaled.max() < 1.6 * scaled.min()
