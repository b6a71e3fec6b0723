"""`robustsweep run`, with its own jobs and through Snakemake."""

import itertools
import json
import re
import shutil
import signal
import time
from importlib.metadata import version

import pandas as pd
import psutil
import pytest
import xarray as xr

from robustsweep.sweep.plan.backlog import Backlog
from robustsweep.sweep.plan.blocks import JobSizing
from robustsweep.sweep.plan.rounds import plan_rest
from robustsweep.sweep.plan.timing import measure_costs
from robustsweep.sweep.schedulers.shipped import own_workflow_part
from robustsweep.sweep.study.sweep import load_sweep

MINE = """
import pathlib, time
import numpy as np

def typo(X):
    with open("calls", "a") as file:
        file.write("x")
    return X.meen(axis=0)

def fails_in_small_cells(X):
    assert len(X) > 20
    return X.mean(axis=0)

def slow(X):
    time.sleep(0.05)
    return X.mean(axis=0)

def waits(X):
    pathlib.Path("started").touch()
    time.sleep(60)
"""
SMALL = {"model": "mean", "N": [20, 40], "seeds": 10}


@pytest.fixture(scope="module")
def starter(new_study):
    study = new_study()
    shutil.rmtree(study.path)
    study.path.mkdir()
    study.main("init", ".")
    study.output = study.sweep()
    return study


def test_the_terminal_shows_errors_then_the_starters_one_conclusion_then_the_page(starter):
    lines = [line for line in starter.output.splitlines() if line and "%|" not in line]
    assert len(lines) < 25 and "left" in starter.output
    errors = starter.cube("first").weight_error.sel(scheme="mine").median("seed").max("attack")
    assert lines[2].split()[0] == "mine"
    assert list(map(float, lines[2].split()[1:])) == pytest.approx(errors.values.ravel(), rel=0.01)
    assert re.search(r"Conclusions\n +holds +mine beats least_squares", starter.output)
    assert len(pd.read_csv(starter.path / "results/first/conclusions.csv")) == 1
    assert lines[-1] == "Open results/report.html"
    assert not (starter.path / ".snakemake").exists()


def test_init_pins_versions_without_addresses_and_ignores_the_store(starter):
    pins = [line for line in (starter.path / "requirements.txt").read_text().splitlines() if line[0] != "#"]
    assert f"numpy=={version('numpy')}" in pins
    assert all(re.fullmatch(r"[\w.-]+==[\w.+!-]+", line) for line in pins)
    starter.run("git", "init", "--quiet")
    files = starter.run("git", "ls-files", "--others", "--exclude-standard").split()
    assert {"README.md", "results/first/cube.nc"} <= set(files)
    assert not any("store" in name for name in files)


def test_snakemake_finds_nothing_to_do_and_reports_the_figures(starter, study):
    study.copy(starter.path)
    before = {path: path.stat().st_mtime_ns for path in study.path.glob("results/first/**/*.*")}
    assert "Finished jobid: 0 (Rule: all)\n1 of 1 steps" in study.snakemake()
    assert before == {path: path.stat().st_mtime_ns for path in before}
    study.snakemake("--report", "snakemake.html")
    page = (study.path / "snakemake.html").read_text()
    assert "error_vs_epsilon" in page and page.count("data:image/png") >= 3


@pytest.mark.slow
def test_either_command_continues_the_others_work(study, new_study):
    study.configure(**SMALL | {"seeds": 4}, schemes="median")
    study.snakemake("cubes")
    first = study.trial_files()
    study.configure(**SMALL | {"seeds": 7}, schemes="median")
    assert "6 trials" in study.sweep()
    study.configure(**SMALL, schemes="median")
    output = study.sweep("--retries", "1")  # an option of Snakemake's
    assert "6 trials 100%" in output and "Median" in output and "jobid" not in output
    assert first.items() <= study.trial_files().items()

    fresh = new_study()
    fresh.configure(**SMALL, schemes="median")
    fresh.run_directly()
    xr.testing.assert_equal(study.cube().drop_vars("seconds"), fresh.cube().drop_vars("seconds"))


@pytest.mark.slow
def test_a_scheme_that_fails_everywhere_stops_early_and_one_that_fails_somewhere_does_not(study):
    study.write("mine.py", MINE)
    study.configure(**SMALL | {"seeds": 500}, schemes=["mine:typo", "mine:fails_in_small_cells"])
    output = study.sweep(ok=False)
    assert output.count("mine:typo failed its first 10 trials") == 1
    assert 'mine.py", line 8, in typo\n    return X.meen(axis=0)' in output
    assert "fails_in_small_cells" not in output and "core/trial.py" not in output
    assert len((study.path / "calls").read_text()) < 1000
    assert {path.parent.name.partition(".")[0] for path in study.trial_files()} == {"fails_in_small_cells"}

    assert "mine:typo failed every trial" in study.sweep("--keep-failing", ok=False)
    assert (study.cube().status == 2).sum(["N", "seed"]).values.ravel().tolist() == [1000, 500]


@pytest.mark.parametrize(
    "name", ["profiles/default/profile.yaml", "profiles/default/config.v9+.yaml", "default/config.yaml"]
)
def test_any_profile_that_snakemake_reads_is_left_to_snakemake(study, monkeypatch, name):
    monkeypatch.chdir(study.path)
    study.edit("profiles/default/config.yaml", "# Applies", "# It applies")
    assert own_workflow_part() is None
    study.write(name, "retries: 3")
    assert own_workflow_part() == name.rpartition("/")[0]


@pytest.mark.slow
def test_watch_follows_code_config_and_files_and_survives_mistakes(study):
    fit = "from robustsweep import Fit\nfrom helper import K\ndef fit(X): return Fit(X[0], iterations=%s)\n"
    study.write("mine.py", fit % "K")
    study.write("helper.py", "K = 1")
    study.write("../k.txt", "3")
    study.configure(model="mean", N=20, schemes="mine:fit")
    process, runs = study.start("robustsweep", "run", "--watch"), itertools.count(1)

    def after(name=None, text=None):
        if name:
            study.write(name, text)
        count = next(runs)
        study.wait_for(lambda: process.log.read_text().count("Watching") == count, 100)
        return study.cube().iterations.values.ravel().tolist()

    assert after() == [1, 1]
    after("helper.py", "K = (")
    assert "helper.py" in process.log.read_text().split("Watching")[1]
    assert "out of date" in (study.path / "results/report.html").read_text()
    assert after("helper.py", "K = 2") == [2, 2]
    assert after("mine.py", fit % "int(open('../k.txt').read())") == [3, 3]
    assert after("../k.txt", "4") == [4, 4]
    config = (study.path / "config/config.yaml").read_text()
    assert after("config/config.yaml", config.replace("seeds: 2", "seeds: 3")) == [4, 4, 4]
    assert "out of date" not in (study.path / "results/report.html").read_text()
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130


@pytest.mark.slow
def test_watch_does_not_follow_its_own_log(study):
    study.write("mine.py", "def fit(")
    study.configure(model="mean", N=20, schemes="mine:fit")
    study.write("log", "")
    study.start("sh", "-c", "robustsweep run --watch 2>&1 | tee log")
    study.wait_for(lambda: "Watching" in (study.path / "log").read_text())
    time.sleep(1.5)
    assert (study.path / "log").read_text().count("Watching") == 1


def test_ctrl_c_ends_every_job(study):
    study.write("mine.py", MINE)
    study.configure(**SMALL | {"seeds": 1}, schemes="mine:waits")
    process = study.start("robustsweep", "run")
    study.wait_for((study.path / "started").exists)
    children = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    assert "Traceback" not in process.log.read_text()
    study.wait_for(lambda: not any(map(is_alive, children)), 10)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_jobs_are_sized_from_a_timed_trial(study, monkeypatch):
    study.write("mine.py", MINE)
    study.configure(**SMALL | {"seeds": 2000}, schemes="mine:slow")
    monkeypatch.chdir(study.path)
    monkeypatch.syspath_prepend(study.path)

    def jobs():
        return sum(job.trials > 0 for job in plan_rest(Backlog(load_sweep()), JobSizing(1)).values())

    assert jobs() <= 2
    measure_costs(Backlog(load_sweep()))
    assert jobs() >= 3  # over two minutes, in jobs of a minute
    assert not study.trial_files()


def test_a_small_cells_overhead_is_not_scaled_up_to_a_large_one(study, monkeypatch):
    study.configure(model="mean", d=2, N=[20, 21, 22, 200, 100_000], seeds=20, schemes="median")
    monkeypatch.chdir(study.path)
    measure_costs(Backlog(load_sweep()))
    (path,) = study.path.glob("results/store/costs/median*")
    sizes = [size for size, _ in json.loads(path.read_text())]
    assert sizes[-1] > 3 * sizes[0]


def test_studies_that_share_a_scheme_pool_its_timings(study, monkeypatch):
    study.write("extra.py", "def first(estimate):\n    return estimate[0]\n")
    common = "model: mean, p: 0.9, d: 2, seeds: 20, schemes: median"
    studies = f"a: {{{common}, N: 5000}}, b: {{{common}, N: 20, metrics: 'extra:first'}}"
    study.write("config/config.yaml", f"studies: {{{studies}}}")
    monkeypatch.chdir(study.path)
    monkeypatch.syspath_prepend(study.path)
    measure_costs(Backlog(load_sweep()))
    (path,) = study.path.glob("results/store/costs/median*")
    assert len(json.loads(path.read_text())) == 2


@pytest.mark.parametrize(("d", "is_shared"), [(2, True), (100, False)])
def test_cells_take_turns_only_if_their_truths_fit_in_memory_together(study, monkeypatch, d, is_shared):
    small = {"model": "mean", "p": [0.8, 0.9], "N": 50, "d": d, "seeds": 1000, "schemes": "median"}
    study.configure({"disk_budget": 0}, **small)
    monkeypatch.chdir(study.path)
    specs = [job.spec for job in plan_rest(Backlog(load_sweep()), JobSizing(1)).values() if job.trials]
    assert {bool(spec.shares_with) for spec in specs} == {is_shared}
