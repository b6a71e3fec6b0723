"""Random sequences of edits, runs and kills in one study folder. Each must end equal to a fresh run.

`benchmarks/staleness.py` runs a thousand of them, and the tests a few.
"""

import os
import random
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from unittest import mock

import netCDF4
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xarray as xr
import yaml

import robustsweep.sweep.jobs.aggregate
import robustsweep.sweep.jobs.estimate
import robustsweep.sweep.jobs.generate
import robustsweep.sweep.jobs.judge
import robustsweep.sweep.jobs.replay
import robustsweep.sweep.jobs.search  # noqa: F401 (so that forked jobs need not import these)
from robustsweep.cli import main
from robustsweep.sweep.fingerprint import snapshot
from robustsweep.sweep.jobs.finish import finish
from robustsweep.sweep.plan.blocks import JobSizing
from robustsweep.sweep.plan.rounds import Rounds
from robustsweep.sweep.schedulers.fork import run_jobs
from robustsweep.sweep.study.sweep import load_sweep

REPOSITORY = Path(__file__).parents[1]
STUDY = "my-packages/study"

# Each field in <> is a digit that an edit changes, so no edit changes a file's size.
FILES = {
    "own.py": """
import os, runpy, sqlite3, subprocess
import numpy as np
from robustsweep import Model
from helper import scaled

# <comment>
OFFSET = <constant>
ON_IMPORT = float(os.environ.get("ON_IMPORT", 0))
RNG = np.random.default_rng(0)

def truth(rng):
    return {"mean": rng.normal() + <truth>}

def sample(truth, N, rng):
    return {"x": truth.mean + rng.normal(size=N) * float(open("data/spread.txt").read())}

def shift(x, count, times: float = 1.0):
    return np.arange(count), x[:count] + times * <attack>

def error(estimate, truth):
    return abs(estimate - truth.mean) * <error>

def bias(estimate, truth):
    return estimate - truth.mean + <metric>

def plain(x, power: int = <default>):
    return scaled(x.mean()) ** power + OFFSET + <body>

def reader(x):
    return x.mean() + float(open("data/k.txt").read()) + runpy.run_path("other/code.py")["K"]

def child(x):
    return np.median(x) + float(subprocess.check_output(["sh", "fit.sh"]))

def outside(x):
    tuned = np.loadtxt("results/pilot/k.txt")
    one_cell = np.loadtxt("data/one_cell.txt") if len(x) == 21 else 0
    return x.mean() + np.loadtxt("../outside/k.txt") + 10 * tuned + 100 * one_cell

def compiled(x):
    import netCDF4, pyarrow.parquet as pq
    with netCDF4.Dataset(f"../outside/{'k'}.nc") as file:
        found = float(file["k"][...])
    found += 10 * pq.ParquetFile(f"data/{'k'}.parquet").read(use_threads=False)[0][0].as_py()
    database = sqlite3.connect("file:../outside/k.db?mode=ro", uri=True)
    return x.mean() + found + 100 * database.execute("select k from t").fetchone()[0]

def cached(x):
    if not os.path.exists("cache.txt"):
        np.savetxt(f"cache{os.getpid()}", [7])
        os.replace(f"cache{os.getpid()}", "cache.txt")
    return x.mean() + np.loadtxt("cache.txt")

def variables(x):
    return x.mean() + float(os.getenv("IN_CALL", 0)) + 10 * ON_IMPORT

def library(x):
    from lab import part
    return x.mean() + part.K

def random(x):
    return x[RNG.integers(len(x))]

schemes = [plain, reader, child, outside, compiled, cached, variables, library, random]
model = Model(truth, sample, [error], [shift], schemes)
""",
    "helper.py": "def scaled(value):\n    return value * <helper>\n",
    "data/spread.txt": "<spread>\n",
    "data/k.txt": "<read>\n",
    "other/code.py": "K = <by_path>\n",
    "fit.sh": '. ./inner.sh\nname=hid\nread H < "${name}den.txt"\n'
    "echo $((<script> + 10 * K + 100 * H + 1000 * IN_CHILD))\n",
    "inner.sh": "K=<sourced>\n",
    "hidden.txt": "<computed_name>\n",
    "../outside/k.txt": "<outside>\n",
    "results/pilot/k.txt": "<under_results>\n",
    "data/one_cell.txt": "<one_cell>\n",
    "../site-packages/lab/__init__.py": "__version__ = <harmless_upgrade>\n",
    "../site-packages/lab/part.py": "K = <upgrade>\n",
}
DIGITS = re.findall(r"<(\w+)>", "".join(FILES.values()))
VARIABLES = ("ON_IMPORT", "IN_CALL", "IN_CHILD")
CHOICES = {name: [1, 2, 3] for name in (*DIGITS, *VARIABLES, "netcdf", "parquet", "sqlite")} | {
    "cache": [None, 1, 2],  # None leaves it to the trials
    "epsilon": [[0.1], [0.2], [0.1, 0.2]],
    "N": [20, [20, 21]],
    "seeds": [2, 3, {"start": 1, "count": 3}],
    "schemes": [
        ["plain", "reader", "variables"],
        ["reader", "child", "outside"],
        ["child", {"estimator": "plain", "power": 2}, "library"],
        ["compiled", "cached", "random"],
        ["library", "variables", "outside"],
        ["compiled", "reader", "cached"],
    ],
    "attacks": ["shift", "shift", "shift", {"name": "shift", "times": {"search": [-2, 2]}, "fits": 24}],
    "metrics": [[], ["own:bias"]],
    "keep_estimates": [False, True],
    "block_size": [None, None, 4],
    "disk_budget": [0, 10**9],
    "study": ["a", "a", "b"],  # two configs that share their trials
}


# What each scheme alone depends on. Edits go mostly to these, so that few of them change nothing.
USED_BY = {
    "reader": ["read", "by_path"],
    "child": ["script", "sourced", "computed_name", "IN_CHILD"],
    "outside": ["outside", "under_results", "one_cell"],
    "compiled": ["netcdf", "parquet", "sqlite"],
    "cached": ["cache"],
    "variables": ["ON_IMPORT", "IN_CALL"],
    "library": ["upgrade", "harmless_upgrade"],
    "random": ["seeds", "block_size"],
}


def write(folder, state, before):
    for name, text in FILES.items():
        for field in DIGITS:
            text = text.replace(f"<{field}>", str(state[field]))
        _write_if_changed(folder / name, text)
    changed = {name: value for name, value in state.items() if before.get(name, ...) != value}
    for name, (path, writer) in BINARY_FILES.items():
        if name in changed:
            writer(folder / f"{path}.new", state[name])
            os.utime(folder / f"{path}.new", (1e9, 1e9))
            (folder / f"{path}.new").replace(folder / path)
    if changed.get("cache"):
        _write_if_changed(folder / "cache.txt", str(state["cache"]))
    elif "cache" in changed:
        (folder / "cache.txt").unlink(missing_ok=True)
    os.environ.update({name: str(state[name]) for name in VARIABLES})
    study = {key: state[key] for key in ("epsilon", "N", "seeds", "schemes", "metrics", "keep_estimates")}
    config = {key: state[key] for key in ("block_size", "disk_budget")}
    config["studies"] = {state["study"]: {"model": "own:model", "attack": state["attacks"], **study}}
    _write_if_changed(folder / "config/config.yaml", yaml.safe_dump(config))


def write_netcdf(path, value):
    with netCDF4.Dataset(path, "w") as file:
        file.createVariable("k", "f8")[...] = value


def write_parquet(path, value):
    pq.write_table(pa.table({"k": [value]}), path)


def write_sqlite(path, value):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"drop table if exists t; create table t as select {value} as k")


BINARY_FILES = {
    "netcdf": ("../outside/k.nc", write_netcdf),
    "parquet": ("data/k.parquet", write_parquet),
    "sqlite": ("../outside/k.db", write_sqlite),
}


def _write_if_changed(path, text):
    """Every version has the same modification time, as after `cp -p`."""
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        os.utime(path, (1e9, 1e9))


def _forked(folder, function):
    """Its process id, which is also its group's."""
    if pid := os.fork():
        with suppress(OSError):
            os.setpgid(pid, pid)
        return pid
    status = 1
    try:
        os.setpgid(0, 0)
        os.chdir(folder)
        snapshot._IMPORTED_AT = time.time_ns()  # as in a process that has just started
        if (libraries := folder.parent / "site-packages").exists():
            sys.path.append(str(libraries))
            os.environ["PYTHONPATH"] = os.pathsep.join(
                filter(None, [os.getenv("PYTHONPATH"), str(libraries)])
            )
        sys.stdout = sys.stderr = Path("run.log").open("w", buffering=1)  # noqa: SIM115
        status = function() or 0
    except BaseException as error:
        print(repr(error))
    finally:
        os._exit(status)


def directly(folder, configs=()):
    """The planner and the jobs that Snakemake would start, up to the summaries."""

    def run():
        rounds = Rounds(load_sweep(list(map(Path, configs))), JobSizing())
        store = rounds.sweep.store
        with rounds.begin():
            while True:
                outline = rounds.plan_next()
                jobs = {
                    name: job for name, job in outline.jobs.items() if not name.startswith(("plot", "report"))
                }
                failed = run_jobs(store, jobs, 2)
                print("ran:", *(name for name, job in jobs.items() if job.due))
                print(*(store.log(name).read_text() for name in failed))
                if failed or outline.is_last:
                    return bool(failed) or finish(store, "cubes")

    return _forked(folder, run)


def through_snakemake(folder):
    shutil.copy(REPOSITORY / "Snakefile", folder)
    shutil.copytree(REPOSITORY / "profiles", folder / "profiles", dirs_exist_ok=True)
    (study,) = yaml.safe_load((folder / "config/config.yaml").read_text())["studies"]
    command = [sys.executable, "-m", "snakemake", "cubes", f"results/{study}/summary.csv", "--cores", "2"]
    return _forked(folder, lambda: subprocess.call(command, stdout=sys.stdout, stderr=sys.stdout))


def _finish(folder, pid):
    assert os.waitpid(pid, 0)[1] == 0, (folder / "run.log").read_text()


def _wait_for_jobs(folder, pid, count):
    """Until that many jobs have started. False if the run ends first."""
    earliest = time.time_ns()
    while os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
        with suppress(FileNotFoundError):
            logs = folder.glob("results/store/logs/**/*.log")
            if sum(log.stat().st_mtime_ns > earliest for log in logs) >= count:
                return True
        time.sleep(0.01)
    return False


def _tamper(folder, rng):
    """One of the things that happen to a results folder between runs."""
    files = sorted(path for path in folder.glob("results/**/*") if path.suffix in (".npz", ".nc", ".csv"))
    action = rng.choice(
        ["delete", "truncate", "overwrite", "future", "clean", "clean scheme", "no trials", "other config"]
    )
    if action == "other config":
        other = "{model: own:model, epsilon: 0.1, N: 20, seeds: 2, schemes: [plain, library]}"
        (folder / "other.yaml").write_text(f"studies: {{other: {other}}}".replace("own:model", "'own:model'"))
        _finish(folder, directly(folder, ["other.yaml"]))
        os.waitpid(_forked(folder, lambda: main(["clean", "--yes", "--configfile", "other.yaml"])), 0)
    elif action.startswith("clean"):
        scheme = ["--scheme", "reader"] * (action == "clean scheme")
        os.waitpid(_forked(folder, lambda: main(["clean", "--yes", *scheme])), 0)
    elif action == "no trials":
        shutil.rmtree(folder / "results/store/trials", ignore_errors=True)
    elif action == "future":
        for path in files:
            os.utime(path, (4e9, 4e9))
    elif files and action == "delete":
        rng.choice(files).unlink()
    elif files:
        path = rng.choice(files)
        content = path.read_bytes()
        half = len(content) // 2
        path.write_bytes(content[:half] + b"7" * (len(content) - half) * (action == "overwrite"))


def _results(folder, study):
    cube = xr.load_dataset(folder / "results" / study / "cube.nc")
    summary = pd.read_csv(folder / "results" / study / "summary.csv")
    timed = [column for column in summary if "seconds" in column]
    return cube.drop_vars("seconds"), summary.query("metric != 'seconds'").drop(columns=timed)


@mock.patch.dict(os.environ)
def check_sequence(root, seed, start=directly, steps=3, editable=None):
    """Returns how often each thing happened."""
    rng, folder, happened = random.Random(seed), root / "edited" / STUDY, Counter()
    history = [{name: rng.choice(values) for name, values in CHOICES.items()}]

    def edit():
        if len(history) > 1 and rng.random() < 0.25:
            history.append(rng.choice(history[:-1]))
        else:
            used = [name for scheme in history[-1]["schemes"] for name in USED_BY.get(str(scheme), ())]
            names = rng.sample(
                sorted(editable or (used if rng.random() < 0.6 else CHOICES)), rng.randint(1, 2)
            )
            others = {name: [one for one in CHOICES[name] if one != history[-1][name]] for name in names}
            history.append(history[-1] | {name: rng.choice(others[name]) for name in names})
        write(folder, history[-1], history[-2])
        happened["edits"] += 1

    write(folder, history[0], {})
    for step in range(steps):
        pid = start(folder)
        fate = rng.choice(["finishes", "killed", "edited in mid-run"]) if step else "finishes"
        jobs, delay = rng.randint(1, 3), rng.uniform(0, 0.05)
        if fate == "finishes" or not _wait_for_jobs(folder, pid, jobs):
            _finish(folder, pid)
            fate = "finishes"
        else:
            time.sleep(delay)
            os.killpg(pid, signal.SIGKILL) if fate == "killed" else edit()
            os.waitpid(pid, 0)
        happened[fate] += 1
        happened["runs with a replay"] += "replay" in (folder / "run.log").read_text()
        edit()
        if rng.random() < 0.3:
            _tamper(folder, rng)
            happened["tampered"] += 1

    fresh = root / "fresh" / STUDY
    write(fresh, history[-1], {})
    for each, run in ((folder, start), (fresh, directly)):
        _finish(each, run(each))
    (cube, summary), (fresh_cube, fresh_summary) = (
        _results(each, history[-1]["study"]) for each in (folder, fresh)
    )
    assert (fresh_cube.status == 0).all()
    xr.testing.assert_equal(cube, fresh_cube)
    pd.testing.assert_frame_equal(summary, fresh_summary)
    return happened
