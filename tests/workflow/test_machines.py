"""A machine's limits and habits change no number."""

import errno
import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from robustsweep.core.cpu_time import Stopwatch
from robustsweep.core.errors import UserError
from robustsweep.core.machine_faults import is_machine_fault
from robustsweep.sweep.processes.memory import usable_memory
from robustsweep.sweep.store.lock import lock_results
from robustsweep.sweep.store.paths import Store

MINE = """
import os
import numpy as np

KEPT = []
SHARED = np.random.default_rng(0)
IMPORTED_BY = os.getpid()
NICENESS = 18

def leaky(X):
    KEPT.append(X)
    if len(KEPT) > 2:
        raise MemoryError
    assert IMPORTED_BY == os.getpid()
    return X[0]

def huge(X):
    return X[0] + np.ones(10**15 if len(X) > 20 else 1)[0]

def moody(X):
    if X[0, 0] > X[1, 0] and os.getpriority(os.PRIO_PROCESS, 0) > NICENESS:
        raise OSError("the licence server is down")
    return X[0]

def stateful(X):
    KEPT.append(X)
    return X[len(KEPT)]

def unseeded(X):
    return X[0] + np.random.default_rng().normal()

def from_module(X):
    return X[0] + SHARED.normal()

def seeded(X):
    return X[np.random.randint(len(X))]
"""
SHOW_MEMORY = """
memory = sweep.mem_mb(next(name for name in sweep.plan.jobs if name.startswith("estimate")))
print(f"asks for {memory({}, 1)}, then {memory({}, 2)}")
"""


@pytest.fixture
def mine(study):
    study.write("mine.py", MINE)
    return study


def test_a_leak_is_retried_in_a_fresh_process(mine):
    mine.configure(model="mean", seeds=7, schemes=["mine:leaky"])
    mine.run_directly()
    assert (mine.cube().status == 0).all()


@pytest.mark.slow
def test_a_lack_of_memory_is_retried_with_more_and_then_spares_the_other_trials(mine):
    mine.configure(model="mean", N=[20, 30], schemes=["mine:huge", "median"])
    mine.edit(
        "Snakefile", 'include: sweep.rules / "main.smk"', 'include: sweep.rules / "main.smk"\n' + SHOW_MEMORY
    )
    output = mine.snakemake("cubes", "--retries", "1")
    first, second = map(int, re.search(r"asks for (\d+), then (\d+)", output).groups())
    assert second == 2 * first > 0
    assert output.count("The retry asks for twice as much") == 1
    assert "mine:huge ran out of memory in 2 of 4 trials, at p = 0.9, N = 30, d = 2" in output
    assert mine.cube().status.max("seed").squeeze().values.tolist() == [[0, 0], [2, 0]]
    assert "To do: 0 trials" in mine.main("plan")
    mine.configure({"memory_limit": "1 TB"}, model="mean", N=[20, 30], schemes=["mine:huge", "median"])
    assert "ran out of memory under other limits (2)" in mine.main("plan")


def test_a_cell_without_memory_is_no_evidence_against_a_claim(mine):
    mine.write(
        "mine.py",
        MINE.replace("len(X) > 20", "len(X) > 2000").replace("X[0] + np.ones", "X.mean(0) - 1 + np.ones"),
    )
    mine.write(
        "own.py",
        "from robustsweep import beats, claim\nslower = beats('median', 'mine:huge')\n"
        "@claim(schemes='mine:huge', axes={'N': float('inf')})\ndef rate(cell):\n    return cell.N**-0.5\n",
    )
    study = {"model": "mean", "p": 1, "N": [20, 200, 2000, 4000], "d": 5, "seeds": 100}
    mine.configure(**study, schemes=["mine:huge", "median"], claims=["own:rate", "own:slower"])
    mine.run_directly()
    verdicts = pd.read_csv(mine.path / "results/small/conclusions.csv").set_index("claim").verdict
    assert verdicts["own:rate"] in ("holds", "tight") and verdicts["own:slower"] == "violated"
    curves = pd.read_csv(mine.path / "results/small/curves.csv")
    assert set(curves.x[~curves.in_hypotheses]) == {4000}


def test_what_counts_as_the_machines_fault():
    from_r = subprocess.CalledProcessError(1, "Rscript", stderr="Error: cannot allocate vector of size 8 Gb")
    wrapped = RuntimeError("the solver failed")
    wrapped.__context__ = MemoryError()
    assert all(map(is_machine_fault, [from_r, wrapped, OSError(errno.ENOSPC, "full")]))
    own = [kind("cannot allocate the weights") for kind in (ValueError, RuntimeError)]
    assert not any(
        map(is_machine_fault, [*own, np.linalg.LinAlgError("singular"), OSError(errno.ENOENT, "no")])
    )


@pytest.mark.parametrize(
    ("line", "limits"),
    [
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": "1000"}),
        ("4:memory:/job", {"memory/job/memory.limit_in_bytes": "1000"}),
    ],
)
def test_a_cgroups_limit_counts(study, line, limits):
    study.write("proc/self/cgroup", f"1:cpu:/other\n{line}\n")
    for name, text in limits.items():
        study.write(f"sys/fs/cgroup/{name}", f"{text}\n")
    assert usable_memory(study.path) == 1000


def test_cleaning_repeats_the_failed_trials_or_a_schemes(mine, monkeypatch):
    mine.configure(model="mean", seeds=8, keep_estimates=True, schemes=["mine:moody", "median"])
    with monkeypatch.context() as broken:  # by a cause that no file or variable shows
        broken.setattr("os.getpriority", lambda *_: 19)
        mine.run_directly()
    first = mine.cube()
    failed = (first.status == 2).sum().item()
    assert 0 < failed < 8
    assert f"mine:moody: {failed} failed trials\nAdd --yes" in mine.main("clean", "--failed")
    assert "To do: 0 trials" in mine.main("plan")
    mine.main("clean", "--failed", "--yes")
    assert f"To do: {failed} trials" in mine.main("plan")
    mine.run_directly()
    mended = mine.cube()
    assert (mended.status == 0).all()
    kept = ["seconds", "mean_error", "estimate_mean"]
    xr.testing.assert_equal(mended[kept].where(first.status == 0), first[kept].where(first.status == 0))

    mine.main("clean", "--scheme", "mine:moody", "--yes")
    assert "To do: 8 trials" in mine.main("plan")
    with pytest.raises(SystemExit, match="Did you mean 'median'"):
        mine.main("clean", "--scheme", "medain")


@pytest.mark.parametrize(("name", "seeds"), [("stateful", 3), ("stateful", 1), ("unseeded", 3)])
def test_a_scheme_that_is_not_repeatable_is_stopped(mine, name, seeds):
    mine.configure(model="mean", seeds=seeds, schemes=[f"mine:{name}", "mine:seeded"])
    assert f"mine:{name} is not repeatable, so it was stopped" in mine.run_directly(ok=False)
    assert [path.parent.name.partition(".")[0] for path in mine.trial_files()] == ["seeded"]


def test_a_modules_generator_gives_results_that_do_not_depend_on_the_history(mine, new_study):
    fresh = new_study()
    fresh.write("mine.py", MINE)
    for study, seeds in ((mine, 3), (mine, 6), (fresh, 6)):
        study.configure(
            model="mean", seeds=seeds, keep_estimates=True, schemes=["mine:from_module", "mine:leaky"]
        )
        study.run_directly()
    xr.testing.assert_equal(mine.cube().mean_error, fresh.cube().mean_error)
    draws = mine.cube().estimate_mean.diff("scheme").isel(column=0)
    assert len(np.unique(draws.round(9))) == 6


def test_seconds_count_children_that_ended_and_that_live_on():
    burn = "from time import process_time as c\nwhile input():\n t = c()\n while c() < t + 0.05: 0\n print()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-Suc", burn], **pipes) as child:
        for _ in range(2):  # the first includes Python's start
            stopwatch = Stopwatch()
            child.stdin.write(b"go\n")
            child.stdout.readline()
        assert 0.045 < stopwatch.seconds() < 0.07
        child.stdin.write(b"go\n")
        child.stdin.close()
        child.wait()
    assert 0.095 < stopwatch.seconds() < 0.2


def test_a_file_system_without_flock_is_named_with_the_way_out(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", refuse)
    with pytest.raises(UserError, match=r"cannot lock files with flock.*`lock: false`"):
        lock_results(Store(tmp_path), enabled=True)
    lock_results(Store(tmp_path), enabled=False).close()


@pytest.mark.slow
def test_without_flock_every_command_works_if_the_lock_is_off(study):
    refuse = "#include <errno.h>\nint flock(int file, int operation) { errno = ENOLCK; return -1; }"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", study.path / "../no_flock.so"],
        input=refuse,
        text=True,
        check=True,
    )
    study.env["LD_PRELOAD"] = str(study.path / "../no_flock.so")
    study.configure(model="mean", schemes="median")
    assert "`lock: false`" in study.sweep(ok=False)
    study.configure({"lock": False}, model="mean", schemes="median")
    study.snakemake("cubes")
    calls = "r.run(); r.cli.main(['report'])"
    assert "Open results" in study.run("python", "-c", f"import robustsweep as r, robustsweep.cli; {calls}")


@pytest.mark.slow
def test_without_fork_fcntl_or_utf8(study, new_study):
    study.write("bare/sitecustomize.py", "import os, sys\ndel os.fork\nsys.modules['fcntl'] = None\n")
    study.env["PYTHONPATH"] = os.pathsep.join(
        filter(None, [str(study.path / "bare"), study.env.get("PYTHONPATH")])
    )
    study.env |= {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    study.write("t.csv", "x,y\n" + "".join(f"{x},{2 * x + x % 3}\n" for x in range(40)))
    commands = [["init", "new"], ["list"], ["plan"], ["fit", "neuron", "t.csv", "--target", "y"]]
    forking = new_study()
    for each in (study, forking):
        each.write("k.txt", "2")
        each.write("mine.py", "def fit(X):\n    return X[0] * float(open('k.txt').read())\n")
        each.configure({"lock": False}, model="mean", schemes=["mine:fit"])
    output = study.run("python", "-c", f"from robustsweep.cli import main\nlist(map(main, {commands}))")
    assert "\\u03b5" in output

    study.write("bare/sitecustomize.py", "import os\ndel os.fork\n")  # Snakemake itself needs fcntl
    study.snakemake("cubes")
    forking.run_directly()
    xr.testing.assert_equal(study.cube().mean_error, forking.cube().mean_error)
    study.write("k.txt", "3")
    assert "k.txt changed (2)" in study.main("plan")
