"""After a fault, the same command resumes, repeats no finished job, and ends as an undisturbed run does."""

import os
import resource
import signal
from contextlib import suppress

import numpy as np
import psutil
import pytest
import xarray as xr

# With tag=1 a trial waits while the file `hold` exists, so that a test can strike in mid-job.
# The first two do not wait, since the plan times them.
GATED = """
import itertools, pathlib, time
import numpy as np

calls = itertools.count(1)

def gated(X, *, tag=0):
    while tag and next(calls) > 2 and pathlib.Path("hold").exists():
        pathlib.Path("waiting").touch()
        time.sleep(0.05)
    return np.cov(X.T), X.mean(axis=0)

def slow(X):  # so that storing the data sets pays
    time.sleep(0.02)
    return X + 1
"""


def prepare(study):
    study.write("mine.py", GATED)
    study.configure(
        N=3000, attack="mine:slow", seeds=16, schemes=[{"estimator": "mine:gated", "tag": [0, 1]}]
    )
    return study


@pytest.fixture(scope="module")
def undisturbed(new_study):
    study = prepare(new_study())
    study.snakemake("cubes")
    return study.cube().drop_vars("seconds")


def start_and_hold(study):
    """A run with one job finished and one in the middle of a trial."""
    prepare(study).write("hold", "")
    process = study.start("snakemake", "cubes", "--cores", "2")
    study.wait_for(lambda: (study.path / "waiting").exists() and "Rule: estimate)" in process.log.read_text())
    return process


def resume(study, finished, undisturbed):
    study.snakemake("cubes")
    assert finished.items() <= study.trial_files().items()
    assert len(study.trial_files()) == 2
    xr.testing.assert_equal(study.cube().drop_vars("seconds"), undisturbed)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("fault", ["kill with children", "kill alone", "ctrl-c"])
@pytest.mark.slow
def test_a_stopped_run_resumes(study, undisturbed, fault):
    process = start_and_hold(study)
    finished = study.trial_files()
    children = psutil.Process(process.pid).children(recursive=True)
    if fault == "kill alone":
        process.kill()
    else:
        os.killpg(process.pid, signal.SIGINT if fault == "ctrl-c" else signal.SIGKILL)
    assert process.wait(120) != 0
    (study.path / "hold").unlink()
    study.wait_for(lambda: all(map(is_gone, children)))
    # An orphaned job finishes its block, and that counts.
    assert len(study.trial_files()) == (2 if fault == "kill alone" else 1)
    resume(study, study.trial_files() | finished, undisturbed)


@pytest.mark.slow
def test_a_second_run_is_refused_while_the_first_is_alive(study, undisturbed):
    process = start_and_hold(study)
    assert "another run is using results" in study.snakemake("cubes", ok=False)
    assert "another run is using results" in study.run("robustsweep", "clean", "--yes", ok=False)
    (study.path / "hold").unlink()
    assert process.wait(120) == 0
    xr.testing.assert_equal(study.cube().drop_vars("seconds"), undisturbed)


@pytest.mark.slow
def test_a_full_disk_leaves_no_half_file(study, undisturbed):
    def no_room_for_samples():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    output = prepare(study).snakemake("cubes", ok=False, preexec_fn=no_room_for_samples)
    assert "File too large" in output
    assert not list(study.path.glob("results/store/data/*"))
    resume(study, {}, undisturbed)


@pytest.mark.slow
def test_damaged_and_deleted_files_are_made_again(study, undisturbed):
    prepare(study).snakemake("cubes")
    damaged, whole = sorted(study.trial_files())
    (data,) = study.path.glob("results/store/data/*")
    for path in (damaged, data):
        path.write_bytes(path.read_bytes()[:-40])
    kept = study.trial_files()[whole]
    study.snakemake("cubes")
    assert study.trial_files()[whole] == kept
    xr.testing.assert_equal(study.cube().drop_vars("seconds"), undisturbed)

    assert str(damaged.relative_to(study.path)) in study.main("clean", "--yes")
    for path in [whole, *study.path.glob("results/store/data/*")]:
        path.unlink()
    (study.path / "results/small/cube.nc").write_bytes(b"cut")
    resume(study, study.trial_files(), undisturbed)


@pytest.mark.slow
def test_a_cube_that_is_held_open_is_replaced_safely(study):
    study.configure()
    study.snakemake("cubes")
    expected = study.cube().bias_error.values
    with xr.open_dataset(study.path / "results/small/cube.nc") as held:
        study.configure(seeds=3)
        study.snakemake("cubes")
        np.testing.assert_array_equal(held.bias_error, expected)
    assert study.cube().sizes["seed"] == 3
