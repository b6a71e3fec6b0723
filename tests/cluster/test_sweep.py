"""The real workflow on dask and on Slurm: whatever happens on the way, it ends with a local run's errors."""

import os
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
import xarray as xr

from extending import extending, outcome

pytestmark = pytest.mark.cluster

# Says which process runs it, and waits while the test holds it. So a fault always strikes in mid-job.
OWN_ESTIMATOR = """
import os
import time
from pathlib import Path

import numpy as np


def jittered(X, *, rng, spread=0.1):
    Path("running", str(os.getpid())).touch()
    while Path("hold").exists():
        time.sleep(0.05)
    return np.cov(X.T), X.mean(axis=0) + spread * rng.normal(size=X.shape[1])
"""
OWN_SCHEME = {"name": "mine", "estimator": "mine:jittered", "spread": 0.2}
ERRORS = ["covariance_error", "bias_error", "status"]

DASK_LOCAL = ("--profile", "profiles/dask", "--jobs", "2")
DASK_ON_SLURM = ("--executor", "dask", "--jobs", "2", "--dask-cluster", "slurm")
# The test's Slurm has no accounting.
SLURM = (
    *("--profile", "profiles/slurm"),
    *("--slurm-status-command", "squeue", "--slurm-init-seconds-before-status-checks", "5"),
)
WITHOUT_DASK = pytest.param(SLURM, id="slurm", marks=pytest.mark.without_dask)


def prepare(folder):
    folder.write("mine.py", OWN_ESTIMATOR)
    (folder.path / "running").mkdir()
    folder.configure(p=[0.8, 0.9], seeds=3, schemes=["gd_median", OWN_SCHEME])


@pytest.fixture(scope="module")
def local_errors(new_study):
    folder = new_study()
    prepare(folder)
    folder.snakemake("cubes")
    errors = folder.cube()[ERRORS]
    assert (errors.status < 2).all()
    return errors


class HeldRun:
    """A run in which `gd_median` has finished, while the user's own scheme is held in its first trial."""

    def __init__(self, study, executor):
        self.study = study
        self.command = ("snakemake", "cubes", *executor)
        self.seen = set()
        study.write("hold", "")
        # A test runner in the background passes on an ignored SIGINT.
        self.process = study.start("env", "--default-signal=INT", *self.command)
        self.trial = self.next_trial()
        self.wait_for(lambda: "(Rule: estimate)" in self.output())
        self.finished = study.trial_files()
        assert len(self.finished) == 1

    def output(self):
        return self.process.log.read_text()

    def wait_for(self, condition):
        self.study.wait_for(lambda: self.process.poll() is not None or condition())
        assert self.process.poll() is None, self.output()

    def next_trial(self):
        """The process of the held scheme's next start."""

        def unseen():
            return {int(path.name) for path in self.study.path.glob("running/*")} - self.seen

        self.wait_for(unseen)
        (pid,) = unseen()
        self.seen.add(pid)
        return psutil.Process(pid)

    def let_go(self):
        (self.study.path / "hold").unlink()

    def check_results(self, expected):
        xr.testing.assert_equal(self.study.cube()[ERRORS], expected)
        assert self.finished.items() < self.study.trial_files().items()

    def finish(self, expected):
        self.let_go()
        assert self.process.wait(600) == 0, self.output()
        self.check_results(expected)

    def resume(self, expected):
        self.let_go()
        output = self.study.run(*self.command)
        assert [output.count(f"(Rule: {rule})") for rule in ("generate", "estimate")] == [0, 1], output
        self.check_results(expected)


@pytest.fixture
def hold(study, slurm_jobs, slurm_workers):
    prepare(study)
    study.env |= slurm_workers | {"DASK_JOBQUEUE__LOCAL__CORES": "2"}
    return lambda *executor: HeldRun(study, executor)


def edit_config(study):
    study.configure({"results": "elsewhere"}, p=0.5, seeds=1, schemes=[OWN_SCHEME | {"spread": 9}])


def test_dask_on_slurm_outlives_a_killed_worker_and_an_edited_config(
    hold, local_errors, slurm_jobs, is_alive
):
    run = hold(*DASK_ON_SLURM)
    edit_config(run.study)
    worker = next(
        parent for parent in run.trial.parents() if "distributed.cli.dask_worker" in parent.cmdline()
    )
    worker.kill()
    run.wait_for(lambda: not is_alive(run.trial.pid))
    run.next_trial()
    run.finish(local_errors)
    assert "Lost the dask worker" in run.output()
    assert not (run.study.path / "elsewhere").exists()
    run.study.wait_for(lambda: not slurm_jobs(), 60)


@pytest.mark.parametrize("executor", [pytest.param(DASK_ON_SLURM, id="dask"), WITHOUT_DASK])
def test_a_run_outlives_the_loss_of_a_node(study, hold, nodes, local_errors, executor):
    study.env["DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP"] = "11s"  # the least that dask accepts
    run = hold(*executor)
    first = nodes.of(run.trial)
    nodes.lose(first)
    assert {first, nodes.of(run.next_trial())} == {"node1", "node2"}
    run.finish(local_errors)


def test_ctrl_c_releases_the_queue_workers_and_the_run_resumes(hold, local_errors, slurm_jobs, is_alive):
    run = hold(*DASK_ON_SLURM)
    os.killpg(run.process.pid, signal.SIGINT)
    assert run.process.wait(300) != 0
    assert "Traceback" not in run.output()
    run.study.wait_for(lambda: not is_alive(run.trial.pid) and not slurm_jobs(), 60)
    assert not list(run.study.path.rglob("*.pem"))
    run.resume(local_errors)


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)], ids=["ctrl-c", "sigkill"]
)
def test_stopping_snakemake_ends_a_local_cluster_and_the_run_resumes(
    hold, local_errors, is_alive, send, number
):
    run = hold(*DASK_LOCAL)
    family = [child.pid for child in psutil.Process(run.process.pid).children(recursive=True)]
    assert run.trial.pid in family
    send(run.process.pid, number)
    assert run.process.wait(300) != 0
    run.study.wait_for(lambda: not any(map(is_alive, family)), 60)
    assert "Traceback" not in run.output()
    run.resume(local_errors)


@pytest.mark.parametrize("executor", [pytest.param(DASK_LOCAL, id="dask"), WITHOUT_DASK])
def test_a_users_model_runs_to_its_verdict_with_a_local_runs_errors(study, slurm_jobs, executor):
    study.copy(Path(__file__).parents[2] / "examples/mean")
    study.run("snakemake", "results/location/verdicts.csv", *executor)
    assert "bias,median,error,epsilon" in (study.path / "results/location/verdicts.csv").read_text()
    error = study.cube("location").error.sel(scheme="median", p=0.9, seed=3).item()
    assert f"error: {error!r}" in study.main("replay", "location", "median", "p=0.9", "seed=3")


@pytest.mark.parametrize("executor", [pytest.param(DASK_LOCAL, id="dask"), WITHOUT_DASK])
def test_a_search_finds_what_a_local_one_does(study, new_study, slurm_jobs, executor):
    local = new_study()
    for folder in (study, local):
        folder.configure(model="mean", N=100, attack={"name": "worst", "fits": 100}, schemes="median")
    local.run_directly()
    study.run("snakemake", "cubes", *executor)
    found, expected = ((each.path / "results/small/attacks.csv").read_text() for each in (study, local))
    assert found == expected
    xr.testing.assert_equal(study.cube().mean_error, local.cube().mean_error)


@pytest.mark.parametrize("executor", [pytest.param(DASK_LOCAL, id="dask"), WITHOUT_DASK])
def test_a_study_extends_itself_as_it_does_locally(study, new_study, slurm_jobs, executor):
    local = new_study()
    for folder in (study, local):
        extending(folder, claims="mine:too_fast", N=[1000, 3000, 10000])
    local.run_directly()
    study.run("snakemake", "results/small/conclusions.csv", *executor)
    assert len(outcome(study)[0]) > 0
    assert all(ours.equals(theirs) for ours, theirs in zip(outcome(study), outcome(local), strict=True))


def cancel_the_held_job(slurm_jobs):
    """Returns the megabytes and the minutes that it had asked for."""
    (line,) = [line for line in slurm_jobs("%i %m %l %T") if line.endswith("RUNNING")]
    job, memory, limit, _ = line.split()
    subprocess.run(["scancel", job], check=True)
    *hours, minutes, _ = map(int, limit.split(":"))
    return float(memory[:-1]) * {"M": 1, "G": 1024}[memory[-1]], 60 * sum(hours) + minutes


@pytest.mark.without_dask
def test_a_cancelled_slurm_job_is_retried_with_more_and_the_run_resumes(hold, local_errors, slurm_jobs):
    run = hold(*SLURM, "--retries", "1")
    config = (run.study.path / "config/config.yaml").read_text()
    edit_config(run.study)
    first = cancel_the_held_job(slurm_jobs)
    run.next_trial()
    second = cancel_the_held_job(slurm_jobs)
    assert all(later > earlier for earlier, later in zip(first, second, strict=True))
    assert run.process.wait(600) != 0
    assert "CANCELLED" in run.output()
    assert not (run.study.path / "elsewhere").exists()
    run.study.write("config/config.yaml", config)
    run.resume(local_errors)
