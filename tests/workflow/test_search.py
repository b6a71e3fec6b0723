"""`attack: worst` as a stage of the workflow, on a model whose worst cases are known."""

import json
import os
import signal

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml

from edit_sequences import directly

# `clipped` drops what lies beyond 5, so its worst shift is just under 5, and its bias then 5ε.
OWN = """
import os, time
from pathlib import Path
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le
from robustsweep import Model, claim

def truth():
    return {"mean": 0.0}

def sample(N, rng):
    return {"x": 0.01 * rng.normal(size=N)}

def error(estimate):
    return abs(estimate)

def B(x):
    return np.abs(x).max()

def shift(x, count, to: Annotated[float, Ge(0), Le(20)] = 10.0):
    return np.arange(count), np.full(count, to)

def clipped(x):
    return x[abs(x) < 5].sum() / len(x)

def brittle(x):
    if 12 < x.max() < 16:
        raise ArithmeticError("diverged")
    return np.median(x)

def counted(x):
    with open(os.environ["CALLS"], "a") as calls:
        calls.write(".")
        if calls.tell() == int(os.environ["PAUSE_AT"]):
            time.sleep(2.1)  # so that a checkpoint is due
        if calls.tell() == int(os.environ["PAUSE_AT"]) + 5:
            Path(os.environ["CALLS"] + ".held").touch()
            time.sleep(600)
    return clipped(x)

@claim(schemes="clipped", axes={"epsilon": 0}, hypotheses={"B ≤ 2": lambda cell: cell.median("B") <= 2})
def bounded(cell):
    return cell.epsilon

model = Model(truth, sample, [error], [shift], [clipped, brittle, counted], measures=[B])
"""
WORST = {"name": "worst", "fits": 300}


def configure(study, **keys):
    study.write("own.py", OWN)
    small = {"model": "own:model", "epsilon": [0.1, 0.2], "N": 100, "seeds": 5, "attack": WORST, "claims": []}
    study.write(
        "config/config.yaml", yaml.safe_dump({"studies": {"small": small | {"schemes": "clipped"} | keys}})
    )


def attacks(study):
    return pd.read_csv(study.path / "results/small/attacks.csv")


@pytest.mark.slow
def test_a_search_reaches_the_known_worst_case_and_hands_it_over(study):
    configure(study, epsilon=[0, 0.1, 0.2], schemes=["clipped", "brittle"], attack=["shift", WORST])
    assert "4 are searches, with up to 1,200 fits" in study.main("plan")
    study.sweep()
    found = attacks(study).set_index(["scheme", "epsilon"])
    for epsilon in (0.1, 0.2):
        assert 0.95 * 5 * epsilon < found.error["clipped", epsilon] < 5 * epsilon + 0.01
    assert (found.failures["brittle"] >= 3).all()
    assert np.isinf(found.error["brittle"]).all()
    assert (found.fits <= 300).all()
    page = (study.path / "results/report.html").read_text()
    assert "A search gives a lower bound" in page
    assert found.description["clipped", 0.2] in page
    for figure in ("searched_error", "searched_data"):
        assert (study.path / f"results/small/figures/{figure}.png").exists()
    assert "To do: 0 trials in 0 jobs" in study.main("plan")

    searched = study.cube().error.sel(scheme="clipped", p=0.8, attack="worst[fits=300]")
    said = study.main("replay", "small", "clipped", "p=0.8", "attack=worst", "--save", "data.npz")
    assert f"error: {searched.sel(seed=0).item()!r}" in said
    assert (np.abs(np.load(study.path / "data.npz")["x"]) > 4.5).sum() == 20

    configure(study, epsilon=0.2, attack=yaml.safe_load(found.attack["clipped", 0.2]))
    study.run_directly()
    # The pasted attack is not adapted to each sample.
    assert 0.9 * searched.median() < study.cube().error.median() <= searched.median()
    assert not (study.path / "results/small/attacks.csv").exists()


@pytest.mark.slow
def test_more_seeds_or_another_scheme_repeat_no_search_but_an_edit_does(study):
    configure(study)
    study.run_directly()
    configure(study, seeds=7, schemes=["clipped", "brittle"])
    assert "Of those jobs, 2 are searches" in study.main("plan")
    configure(study)
    study.edit("own.py", "< 5]", "< 3]")
    study.run_directly()
    assert attacks(study).error.tolist() == pytest.approx([0.3, 0.6], rel=0.05)
    study.main("clean", "--yes")
    assert len(list(study.path.glob("results/store/searches/*/*"))) == 2
    assert "To do: 0 trials" in study.main("plan")
    study.main("clean", "--scheme", "clipped", "--yes")
    assert "2 are searches" in study.main("plan")


@pytest.mark.slow
def test_a_search_follows_a_file_that_its_scheme_reads(study):
    configure(study)
    study.edit("own.py", "< 5]", "< float(Path('limit.txt').read_text())]")
    for limit in (5, 2):
        study.write("limit.txt", str(limit))
        study.run_directly()
        assert attacks(study).error.tolist() == pytest.approx([0.1 * limit, 0.2 * limit], rel=0.05)


@pytest.mark.slow
def test_a_killed_search_resumes_with_the_same_result(study, new_study, tmp_path, monkeypatch):
    fresh = new_study()
    for folder in (study, fresh):
        configure(folder, epsilon=0.1, schemes="counted")
    calls = tmp_path / "calls"
    monkeypatch.setenv("CALLS", str(calls))
    monkeypatch.setenv("PAUSE_AT", "-9")
    fresh.run_directly()
    unbroken = len(calls.read_text())
    calls.unlink()

    monkeypatch.setenv("PAUSE_AT", "100")
    pid = directly(study.path)
    study.wait_for((tmp_path / "calls.held").exists, 60)
    os.killpg(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    study.run_directly()
    assert len(calls.read_text()) < unbroken + 10
    pd.testing.assert_frame_equal(attacks(study), attacks(fresh))
    xr.testing.assert_equal(study.cube().error, fresh.cube().error)


@pytest.mark.slow
def test_a_claim_is_judged_on_a_search_inside_its_hypotheses(study):
    configure(study, epsilon=[0.02, 0.06, 0.2], seeds=20, N=400, claims=["own:bounded"])
    study.run_directly()
    held = "worst[fits=300,within=own:bounded]"
    error = study.cube().error.sel(p=0.8).median("seed")
    assert error.sel(attack=held).item() == pytest.approx(2 * 0.2, rel=0.05)
    assert error.sel(attack="worst[fits=300]").item() == pytest.approx(5 * 0.2, rel=0.05)
    verdicts = pd.read_csv(study.path / "results/small/verdicts.csv").set_index("attacks").verdict
    assert verdicts.to_dict() == {"worst[fits=300]": "not_applicable", held: "tight"}


def test_a_given_range_holds_the_search(study):
    configure(study, attack={"name": "shift", "to": {"search": [1, 4]}, "fits": 100})
    study.run_directly()
    assert attacks(study).error.tolist() == pytest.approx([0.4, 0.8], rel=0.03)
    assert len(json.loads(study.cube().searches)) == 2


@pytest.mark.parametrize(
    ("attack", "message"),
    [
        ({"name": "shift", "to": {"search": [4, 1]}}, r"\bto\b.*4"),
        ({"name": "shift", "too": {"search": [1, 4]}}, "Did you mean 'to'"),
        ({"name": "worst", "fits": 3}, "needs at least"),
        ({"name": "worst", "to": 3}, "nothing to search"),
    ],
)
def test_a_bad_search_is_refused_by_name(study, attack, message):
    configure(study, attack=attack)
    with pytest.raises(SystemExit, match=message):
        study.main("plan")


def test_built_in_hypotheses_see_the_winners_name_and_options(study):
    search = {"name": "shell", "radius": {"search": [0.1, 5]}, "fits": 100}
    study.configure(model="mean", N=500, attack=search, schemes="filter", claims="filter_dimension")
    study.run_directly()
    held = (
        attacks(study).set_index("search").attack["shell[fits=100,radius=0.1 to 5,within=filter_dimension]"]
    )
    assert yaml.safe_load(held)["radius"] * 2**0.5 >= 4


def test_an_error_counts_by_its_size(study):
    configure(study)
    study.edit("own.py", "abs(estimate)", "-estimate")
    study.run_directly()
    assert attacks(study).error.tolist() == pytest.approx([0.5, 1], rel=0.05)


def test_a_users_attack_that_raises_stops_the_search(study):
    configure(study)
    study.edit(
        "own.py", "    return np.arange(count),", "    if to < 5: x += 1\n    return np.arange(count),"
    )
    assert "read-only" in study.run_directly(ok=False)
