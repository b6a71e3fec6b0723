"""A study that extends itself, through the real commands."""

import json
import os
import re
import shlex
import shutil
import signal

import pandas as pd
import pytest

from extending import extending, outcome


@pytest.fixture(scope="module")
def finished(new_study):
    folder = extending(new_study())
    folder.planned = folder.main("plan")
    folder.output = folder.sweep()
    return folder


@pytest.fixture
def copy(study, finished):
    study.copy(finished.path)
    return study


def test_the_terminal_shows_the_most_that_it_can_cost_and_then_each_round(finished):
    assert "at most 100 times the grid's work" in finished.planned
    assert re.search(
        r"small, round 1: \d+ trials.*\n(  .*\n)*  mine:too_fast for mine:late: ", finished.output
    )
    assert "small, round 3" in finished.output
    assert "fresh seeds, which must confirm a violation" in finished.output
    verdicts = outcome(finished)[2].set_index("claim").verdict
    assert verdicts["mine:root_n"] in ("holds", "tight")
    assert verdicts["mine:too_fast"] == "violated"
    assert finished.cube().N.values.tolist() == [30, 100, 300]
    assert pd.read_csv(finished.path / "results/small/curves.csv").query("x > 300").added.gt(0).all()


def test_the_conclusions_command_replays_an_added_trial(finished):
    _, added, conclusions = outcome(finished)
    (command,) = re.findall("`robustsweep (.*)`", conclusions.set_index("claim").reason["mine:too_fast"])
    N, seed = (int(re.search(rf" {name}=(\d+)", command)[1]) for name in ("N", "seed"))
    trials = added.isel(cell=added.cell_index).to_dataframe().query(f"N == {N} and seed == {seed}")
    assert f"error: {trials.error.item()!r}" in finished.main(*shlex.split(command))


def test_a_second_run_does_nothing_and_clean_keeps_the_added_trials(finished):
    files = finished.trial_files()
    assert "To do: 0 trials in 0 jobs" in finished.main("plan")
    finished.main("clean", "--yes")
    assert finished.trial_files() == files


@pytest.mark.slow
def test_judge_finds_the_added_trials_beside_a_cube(finished):
    script = (
        "import robustsweep; print(robustsweep.judge('results/small/cube.nc', 'mine:too_fast').reason[0])"
    )
    assert "fresh seeds confirm it" in finished.run("python", "-c", script)


@pytest.mark.slow
def test_snakemake_gives_the_same_rounds_although_it_is_killed(study, finished):
    extending(study)
    process = study.start("snakemake", "--cores", "2")
    study.wait_for(lambda: "small, round 2" in process.log.read_text())
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    files = study.trial_files()
    study.snakemake()
    assert files.items() <= study.trial_files().items()
    for ours, theirs in zip(outcome(study), outcome(finished), strict=True):
        assert ours.equals(theirs)
    assert "Nothing to be done" in study.snakemake("cubes")


@pytest.mark.slow
def test_after_an_edit_the_rounds_are_those_of_a_fresh_run(copy, new_study):
    fresh = extending(new_study())
    for folder in (copy, fresh):
        folder.edit("mine.py", "+ 100)", "+ 1)")
        folder.edit("mine.py", "1 / cell.N", "cell.N ** -0.4")
        folder.run_directly()
    for ours, theirs in zip(outcome(copy), outcome(fresh), strict=True):
        assert ours.equals(theirs)
    copy.edit("config/config.yaml", "until_decided: true", "until_decided: false")
    copy.run_directly()
    assert not (copy.path / "results/small/added.nc").exists()


@pytest.mark.slow
def test_a_deleted_cube_is_made_again_from_the_stored_trials(copy):
    before, files = outcome(copy), copy.trial_files()
    shutil.rmtree(copy.path / "results/small")
    copy.run_directly()
    assert copy.trial_files() == files
    assert all(ours.equals(theirs) for ours, theirs in zip(outcome(copy), before, strict=True))


@pytest.mark.slow
def test_a_timeout_in_an_added_cell_is_no_evidence(study):
    extending(study, {"trial_timeout": 0.2}, claims="mine:root_n", seeds=20)
    study.edit(
        "mine.py", "    return rng", "    __import__('time').sleep(9 * (len(x) > 300))\n    return rng"
    )
    study.run_directly()
    (conclusion,) = outcome(study)[2].itertuples()
    assert conclusion.verdict == "inconclusive"
    assert "ran out of time or memory, which is no evidence" in conclusion.reason


def test_rate_prints_json_and_a_claim_with_a_study_on_other_seeds(study):
    study.configure(model="mean", p=1, N=[30, 100, 1000], d=[2, 20], seeds=30, schemes="sample_mean")
    with pytest.raises(SystemExit, match="Run `robustsweep run` first"):
        study.main("rate", "small")
    study.run_directly()
    (found,) = json.loads(study.main("rate", "small", "--json"))
    assert (found["scheme"], found["metric"]) == ("sample_mean", "mean_error")
    assert [term["exponents"] for term in found["terms"]] == [pytest.approx({"N": -0.5, "d": 0.5}, abs=0.07)]
    assert (study.path / "results/small/fitted_rates.png").exists()
    source, config = re.search(
        r"(import math.*)\nThen judge.*?\n\n(.*)", study.main("rate", "small"), re.DOTALL
    ).groups()
    study.write("fitted_rates.py", source)
    study.write("check.yaml", config)
    study.run_directly("check.yaml")
    assert study.cube("small_check").seed.min() == 30
    assert pd.read_csv(study.path / "results/small_check/conclusions.csv").verdict[0] in ("holds", "tight")
