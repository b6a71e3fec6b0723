"""Random sequences of edits, runs and kills in one study folder. Each must end equal to a fresh run.

`benchmarks/staleness.py` runs a thousand of them, and the tests a few.
"""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import cma  # noqa: F401 (like the modules below)
import pandas as pd
import xarray as xr
import yaml

import robustsweep.sweep.jobs.aggregate
import robustsweep.sweep.jobs.estimate
import robustsweep.sweep.jobs.generate
import robustsweep.sweep.jobs.search
import robustsweep.theory.judge  # noqa: F401 (so that forked jobs need not import these)
from robustsweep.cli import main
from robustsweep.sweep.jobs.finish import close
from robustsweep.sweep.plan.stages import plan_jobs
from robustsweep.sweep.schedulers.fork import run_jobs
from robustsweep.sweep.store.lock import lock_results
from robustsweep.sweep.store.saved_plan import outline, save_plan
from robustsweep.sweep.study.sweep import load_sweep

REPOSITORY = Path(__file__).parents[1]

# Each field in <> is a digit that an edit changes, so no edit changes a file's size.
FILES = {
    "own.py": """
import runpy, subprocess
import numpy as np
from robustsweep import Model
from helper import scaled

# <comment>
OFFSET = <constant>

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

model = Model(truth, sample, [error], [shift], [plain, reader, child])
""",
    "helper.py": "def scaled(value):\n    return value * <helper>\n",
    "data/spread.txt": "<spread>\n",
    "data/k.txt": "<read>\n",
    "other/code.py": "K = <by_path>\n",
    "fit.sh": '. ./inner.sh\nname=hid\nread H < "${name}den.txt"\necho $((<script> + 10 * K + 100 * H))\n',
    "inner.sh": "K=<sourced>\n",
    "hidden.txt": "<declared>\n",
}
DIGITS = re.findall(r"<(\w+)>", "".join(FILES.values()))
CHILD = {"estimator": "child", "depends": ["hidden.txt"]}
CHOICES = {name: [1, 2, 3] for name in DIGITS} | {
    "epsilon": [[0.1], [0.2], [0.1, 0.2]],
    "seeds": [2, 3, {"start": 1, "count": 3}],
    "schemes": [
        ["plain", "reader"],
        ["reader", CHILD],
        [CHILD, {"estimator": "plain", "power": 2}],
        ["plain", "reader", CHILD],
    ],
    "attacks": ["shift", "shift", "shift", {"name": "shift", "times": {"search": [-2, 2]}, "fits": 24}],
    "metrics": [[], ["own:bias"]],
    "keep_estimates": [False, True],
    "block_size": [None, None, 4],
    "disk_budget": [0, 10**9],
    "study": ["a", "a", "b"],  # two configs that share their trials
}


def write(folder, state):
    for name, text in FILES.items():
        for field in DIGITS:
            text = text.replace(f"<{field}>", str(state[field]))
        _write_if_changed(folder / name, text)
    study = {key: state[key] for key in ("epsilon", "seeds", "schemes", "metrics", "keep_estimates")}
    config = {key: state[key] for key in ("block_size", "disk_budget")}
    config["studies"] = {state["study"]: {"model": "own:model", "N": 20, "attack": state["attacks"], **study}}
    _write_if_changed(folder / "config/config.yaml", yaml.safe_dump(config))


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
        sys.stdout = sys.stderr = Path("run.log").open("w", buffering=1)  # noqa: SIM115
        status = function() or 0
    except BaseException as error:
        print(repr(error))
    finally:
        os._exit(status)


def directly(folder):
    """The planner and the jobs that Snakemake would start, up to the summaries."""

    def run():
        sweep = load_sweep()
        with lock_results(sweep.store, enabled=True):
            jobs = plan_jobs(sweep)
            save_plan(sweep, jobs)
            wanted = outline(sweep, jobs)["jobs"].items()
            failed = run_jobs(
                sweep.store, {name: job for name, job in wanted if not name.startswith(("plot", "report"))}, 2
            )
            print(*(sweep.store.log(name).read_text() for name in failed))
            return bool(failed) or close(sweep.store, "cubes")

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
    action = rng.choice(["delete", "truncate", "overwrite", "future", "clean", "clean scheme", "no trials"])
    if action.startswith("clean"):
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


def check_sequence(root, seed, start=directly, steps=3, editable=tuple(CHOICES)):
    """Returns how often each thing happened."""
    rng, folder, happened = random.Random(seed), root / "edited", Counter()
    history = [{name: rng.choice(values) for name, values in CHOICES.items()}]

    def edit():
        if len(history) > 1 and rng.random() < 0.25:
            history.append(rng.choice(history[:-1]))
        else:
            names = rng.sample(sorted(editable), rng.randint(1, 3))
            others = {name: [one for one in CHOICES[name] if one != history[-1][name]] for name in names}
            history.append(history[-1] | {name: rng.choice(others[name]) for name in names})
        write(folder, history[-1])
        happened["edits"] += 1

    write(folder, history[0])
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
        edit()
        if rng.random() < 0.3:
            _tamper(folder, rng)
            happened["tampered"] += 1

    write(root / "fresh", history[-1])
    for each, run in ((folder, start), (root / "fresh", directly)):
        _finish(each, run(each))
    (cube, summary), (fresh_cube, fresh_summary) = (
        _results(each, history[-1]["study"]) for each in (folder, root / "fresh")
    )
    assert (fresh_cube.status == 0).all()
    xr.testing.assert_equal(cube, fresh_cube)
    pd.testing.assert_frame_equal(summary, fresh_summary)
    return happened
