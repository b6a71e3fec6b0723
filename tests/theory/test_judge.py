"""The files that the judge writes."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from robustsweep import claim
from robustsweep.core.errors import UserError
from robustsweep.core.model import find_claims, load_model
from robustsweep.cube import reader

FILES = {
    "summary",
    "verdicts",
    "curves",
    "breakdown",
    "sample_size",
    "differences",
    "worst_case",
    "conclusions",
}
GAO = {"activation": "linear", "noise": 0.5, "config": {"claims": ["gao_floor"]}}


@pytest.fixture
def own_module(tmp_path, monkeypatch, request):
    """Writes a module of the working folder, and gives its name."""
    monkeypatch.syspath_prepend(tmp_path)

    def write(text):
        name = re.sub(r"\W", "_", request.node.name)
        (tmp_path / f"{name}.py").write_text(text, encoding="utf-8")
        return name

    return write


def test_the_summary_counts_a_failure_as_an_infinite_error(tables):
    row = tables(lambda g: xr.DataArray([1, 2, 6, np.nan], dims="seed"), seeds=4)["summary"].iloc[0]
    assert list(row[["metric", "trials", "failures", "mean", "median", "q90"]]) == [
        "weight_error",
        4,
        1,
        np.inf,
        4,
        np.inf,
    ]
    assert list(row[["q10", "mean_finished", "mcse_finished"]]) == pytest.approx([1.3, 3, np.sqrt(7 / 3)])


@pytest.mark.parametrize("seeds", [1, 20])
@pytest.mark.parametrize("value", [0.0, 1e300, np.nan])
@pytest.mark.parametrize(
    "grid",
    [{"p": [1.0]}, {"p": [0.5, 0.9, 0.99, 1.0], "N": [1, 9], "scheme": ["a", "b"], "attack": ["x", "y"]}],
)
@pytest.mark.filterwarnings("error::RuntimeWarning:robustsweep")
def test_any_cube_gives_every_file(tables, seeds, value, grid):
    found = tables(lambda g: value, seeds=seeds, **grid, **GAO)
    assert found.keys() == FILES
    assert set(found["verdicts"].verdict) <= {"inconclusive", "not_applicable"}
    assert len(found["verdicts"])


def test_neither_list_order_nor_chunks_change_a_result(tables, monkeypatch):
    def error(g):
        return (1.1 - g.p) * (1 + (g.scheme == "a")) * (1 + (g.attack == "x")) * np.exp(np.sin(g.seed * g.N))

    grid = {"p": [0.5, 0.9, 0.99], "N": [10, 99], **GAO}
    first = tables(error, scheme=["a", "b"], attack=["x", "y"], **grid)
    monkeypatch.setattr(reader, "CHUNK_TRIALS", 200)
    monkeypatch.setattr(reader, "_READ_WHOLE_BYTES", 0)
    second = tables(error, scheme=["b", "a"], attack=["y", "x"], **grid)
    for name in FILES:
        assert len(first[name])
        pd.testing.assert_frame_equal(first[name], second[name])


def test_the_breakdown_interval_spans_the_grids_gap(tables):
    found = tables(
        lambda g: xr.where((g.p < 0.75) & (g.scheme == "a"), np.nan, 0.1),
        p=[0.6, 0.7, 0.8, 0.9],
        scheme=["a", "b"],
    )
    broken, safe = found["breakdown"].itertuples()
    assert (broken.breakdown_epsilon, broken.low, broken.high) == (0.3, 0.2, 0.3)
    assert (safe.low, safe.high, safe.note) == (0.4, 1, "not reached by ε = 0.4")


def test_on_a_table_the_breakdown_level_lies_above_the_best_fit(tables):
    found = tables(lambda g: xr.where(g.p < 0.85, 2.0, 1.0), p=[0.8, 0.9], variables={"reference_error": 0.9})
    (row,) = found["breakdown"].itertuples()
    assert (row.breakdown_error, row.breakdown_epsilon) == (1.4, 0.2)


def test_the_needed_sample_size_stands_beside_the_theorems(tables):
    grid = {"p": [0.05, 0.5, 1.0], "N": [10, 100, 1000], "model": "relu_network"}
    found = tables(lambda g: 1.5 * (g.p * g.N) ** -0.5, **grid)["sample_size"].query("metric == 'bias_error'")
    assert list(found.N_needed) == pytest.approx([np.nan, 450, 225], abs=1, nan_ok=True)
    assert list(found.iloc[1][["growth", "growth_in_theorem_1", "growth_in_theorem_2"]]) == pytest.approx(
        [2, 204 / 101, 2]
    )
    assert list(found.iloc[0][["low", "high"]]) == [1000, np.inf]


def test_differences_are_paired_and_the_worst_attack_is_named(tables):
    found = tables(
        lambda g: g.seed + (g.scheme == "a") * xr.where(g.attack == "x", 2, -1),
        scheme=["a", "b"],
        attack=["x", "y"],
        seeds=21,
    )
    columns = ["attack", "median_difference", "low", "high", "share_lower", "mcse"]
    assert found["differences"][columns].values.tolist() == [["x", 2, 2, 2, 0, 0], ["y", -1, -1, -1, 1, 0]]
    assert list(found["worst_case"].iloc[0][["worst_attack", "quantile"]]) == ["x", 20]


@pytest.mark.parametrize("extra", [{}, {"table": "rain.csv"}])
def test_a_claim_that_cannot_apply_is_mentioned_only_if_named(tables, extra):
    assert tables(lambda g: 1, activation="relu", config={"claims": None} | extra)["verdicts"].empty
    named = tables(lambda g: 1, activation="relu", config={"claims": ["theorem_7"]} | extra)["verdicts"]
    assert list(named.verdict) == ["not_applicable"]


def test_the_example_of_the_docs(tables, own_module):
    page = (Path(__file__).parents[2] / "docs" / "claims.md").read_text(encoding="utf-8")
    name = own_module(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    arguments = {"N": [100, 1000, 10000], "scheme": ["oracle"], "noise": 0.5}
    found = tables(lambda g: g.N**-0.5, config={"claims": [f"{name}:root_n"]}, **arguments)
    assert list(found["verdicts"].verdict) == ["tight"]
    assert len(found["curves"]) == 3


def test_a_users_title_stays_text_and_a_misspelt_setting_is_named(tables, own_module):
    name = own_module(
        "import robustsweep\n@robustsweep.claim\ndef f(cell):\n    '=1+1'\n    return cell.nois"
    )
    [row] = tables(lambda g: 1, N=[1, 2], noise=1, config={"claims": [f"{name}:f"]})["verdicts"].itertuples()
    assert (row.title, row.verdict) == ("'=1+1", "not_applicable")
    assert "'noise'" in row.reason


def test_a_broken_claim_is_named(tables, own_module):
    name = own_module("import robustsweep\nf = robustsweep.claim(lambda N, d: N)\ndef g(cell): ...")
    with pytest.raises(UserError, match=f"{name}:f raised TypeError"):
        tables(lambda g: 1, N=[1, 2], config={"claims": [f"{name}:f"]})
    with pytest.raises(UserError, match="is not a claim"):
        find_claims(load_model("neuron"), [f"{name}:g"])
    with pytest.raises(UserError, match="Did you mean 'theorem_7'"):
        find_claims(load_model("neuron"), ["theorem7"])


@pytest.mark.parametrize(
    "bad", [{"axes": ["N"]}, {"bound": "above"}, {"delta": 1}, {"hypotheses": [len]}, {"metric": "x"}]
)
def test_bad_arguments_are_refused(bad):
    with pytest.raises(UserError, match=next(iter(bad))):
        claim(**bad)
