"""Only what changed runs again, and nothing stale is served."""

import os
import shutil

import numpy as np
import pytest
import xarray as xr

from robustsweep.sweep.store.archive import read_header

ERRORS = ["covariance_error", "bias_error"]
MINE = """
import numpy as np
from helper import SCALE

def constant(X):
    return SCALE * np.eye(X.shape[1]), np.zeros(X.shape[1])
"""


def computed(study, *arguments):
    """Run, and count the trials that were computed, by estimator."""
    before = study.trial_files()
    study.snakemake(*arguments)
    after = study.trial_files()
    assert before.items() <= after.items()
    counts = {}
    for path in after.keys() - before.keys():
        name = path.parent.name.partition(".")[0]
        counts[name] = counts.get(name, 0) + sum(
            stop - start for _, start, stop in read_header(path)["pieces"]
        )
    return counts


def snapshot(folder):
    files = (path for path in folder.rglob("*") if ".snakemake" not in path.parts and path.is_file())
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


@pytest.mark.slow
def test_changes_that_mean_nothing_compute_nothing(study, new_study):
    study.write("mine.py", MINE)
    study.write("helper.py", "SCALE = 1\n")
    study.configure(p=[0.9, 1.0], N="3e2", schemes=["gd_median", "mine:constant"])
    assert computed(study, "cubes") == {"gd_median": 4, "constant": 4}
    first = study.cube()
    assert "Nothing to be done" in study.snakemake("cubes")

    study.write("helper.py", '"""A docstring."""\n\nSCALE = (1)  # a comment\n')
    study.configure(p=[1.0, 0.9], N=300, schemes=["mine:constant", "gd_median"])
    shutil.rmtree(study.path / ".snakemake")
    for path in [*study.path.glob("results/store/data/*"), study.path / "mine.py", study.path / "Snakefile"]:
        os.utime(path)
    assert computed(study, "cubes") == {}
    xr.testing.assert_equal(study.cube().sel(scheme=first.scheme), first)

    moved = new_study()
    shutil.copytree(study.path, moved.path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    shutil.rmtree(moved.path / ".snakemake")
    assert computed(moved, "cubes") == {}
    xr.testing.assert_equal(moved.cube(), study.cube())


@pytest.mark.slow
def test_a_grown_study_computes_only_its_new_trials(study):
    study.configure(p=[0.9])
    study.run_directly()
    first = study.cube()

    study.configure(p=[0.8, 0.9], seeds=3, schemes=["gd_oracle", "gd_median"])
    before = snapshot(study.path)
    assert "estimate" in study.snakemake("--dry-run")
    plan = study.run("robustsweep", "plan")
    assert snapshot(study.path) == before
    assert all(
        words in plan for words in ["new scheme (6)", "new cell (3)", "new seeds (1)", "To do: 10 trials"]
    )

    assert computed(study, "cubes") == {"gd_median": 4, "gd_oracle": 6}
    old_part = study.cube().sel(p=[0.9], seed=[0, 1], scheme=["gd_median"])
    xr.testing.assert_equal(old_part[[*ERRORS, "seconds"]], first[[*ERRORS, "seconds"]])

    study.configure(p=[0.9])
    assert computed(study, "results/small/cube.nc") == {}
    xr.testing.assert_equal(study.cube(), first)


@pytest.mark.slow
def test_an_edit_reruns_what_imports_it_and_nothing_else(study):
    study.use_own_copy_of_the_package()
    study.write("mine.py", MINE)
    study.write("helper.py", "SCALE = 1\n")
    study.configure(schemes=["gd_median", "sgd_median", "mine:constant"], attack=["gaussian", "own:ones"])
    study.write("own.py", "def ones(X):\n    return 0 * X + 1\n")
    study.snakemake("cubes")
    first = study.cube()

    def edit(name, old, new):
        study.edit(f"src/robustsweep/models/relu_network/{name}", old, new)

    # An edit to robustsweep that changes no number, and one that a replay finds.
    line = "    columns = Columns(X, standardise=standardise, r=r)"
    edit("data.py", "    X += b", "    X = X + b")
    edit("estimators/sgd.py", line, f"    X = X[1:]\n{line}")
    study.write("helper.py", "SCALE = 3\n")
    plan = study.run("robustsweep", "plan")
    assert "helper changed (4)" in plan
    assert plan.count("robustsweep changed, so a replay must confirm 4") == 2
    assert computed(study, "cubes") == {"sgd_median": 4, "constant": 4}
    # WWᵀ = I and d = 2, so ‖3I − I‖_F / 2 = √2.
    np.testing.assert_allclose(study.cube().covariance_error.sel(scheme="mine:constant"), np.sqrt(2))

    # Reverting costs nothing. A stated revision reruns a method, although it would reproduce.
    study.write("helper.py", "SCALE = 1\n")
    edit("estimators/sgd.py", "    X = X[1:]\n", "")
    with (study.path / "src/robustsweep/models/relu_network/estimators/gd.py").open("a") as file:
        file.write("\nfrom robustsweep.core.revisions import revised\nrevised(99)(gd)\n")
    study.edit("own.py", "+ 1", "+ 2")
    shutil.rmtree(study.path / ".snakemake")
    assert computed(study, "cubes") == {"gd_median": 4, "sgd_median": 2, "constant": 2}
    unchanged = {"attack": "gaussian"}
    xr.testing.assert_equal(study.cube()[ERRORS].sel(unchanged), first[ERRORS].sel(unchanged))


@pytest.mark.slow
def test_a_plotting_edit_only_replots_and_a_claim_edit_only_judges_again(study):
    study.use_own_copy_of_the_package()
    study.configure(N=[200, 400], claims=["theorem_2"])
    output = study.snakemake()
    assert "results/report.html" in output
    assert "steps (100%) done" in output

    def rules_run():
        lines = study.snakemake().splitlines()
        return {
            line.rpartition("Rule: ")[2].rstrip(")") for line in lines if line.startswith("Finished jobid")
        }

    assert rules_run() == {"all"}
    with (study.path / "src/robustsweep/report/style.py").open("a") as file:
        file.write("\nEDITED = True\n")
    shutil.rmtree(study.path / ".snakemake")
    assert rules_run() == {"plot", "report", "all"}

    next(study.path.glob("results/small/figures/*.png")).unlink()
    assert "then: plot\n" in study.run("robustsweep", "plan")
    study.edit("src/robustsweep/models/relu_network/claims.py", "1 / sqrt(cell.p * cell.N)", "1 / cell.N")
    assert "judge, plot\n" in (plan := study.run("robustsweep", "plan")) and "To do: 0 trials" in plan


@pytest.mark.slow
def test_an_edit_during_a_run_that_is_reverted_leaves_no_wrong_number(study):
    # The first job edits a module that it has yet to import, and that the second job has yet to read.
    study.write("helper.py", "SCALE = 1\n")
    study.write(
        "mine.py",
        """
import pathlib
import numpy as np

def constant(X):
    if not pathlib.Path("edited").exists():
        pathlib.Path("edited").touch()
        pathlib.Path("helper.py").write_text("SCALE = 9\\n")
    from helper import SCALE
    return SCALE * np.eye(X.shape[1]), np.zeros(X.shape[1])
""",
    )
    study.configure({"block_size": 1}, schemes=["mine:constant"])
    assert "helper.py changed after this run began" in study.snakemake("cubes", cores=1, ok=False)

    study.write("helper.py", "SCALE = 1\n")
    assert computed(study, "cubes") == {"constant": 1}
    np.testing.assert_allclose(study.cube().covariance_error, 0, atol=1e-12)


@pytest.mark.slow
def test_errors_do_not_depend_on_cores_blocks_or_stored_samples(new_study):
    vandal = """
import time
import numpy as np

def vandal(X, y):
    weights = X[0] + np.random.normal(size=X.shape[1])
    X[:] = y[:] = 0
    return weights

def slow(X, y, count):  # so that storing the data sets pays
    time.sleep(0.02)
    return np.arange(count), 2 * X[:count], -y[:count]
"""
    cubes, sizes = [], []
    for cores, top in [(1, {}), (2, {"block_size": 3, "disk_budget": 0})]:
        study = new_study()
        study.write("mine.py", vandal)
        schemes = ["mine:vandal", "stochastic_thresholding"]
        study.configure(
            top, model="neuron", d=[3, 8], seeds=8, attack="mine:slow", condition=3, schemes=schemes
        )
        study.snakemake("cubes", cores=cores)
        cubes.append(study.cube().drop_vars("seconds"))
        sizes.append(sum(path.stat().st_size for path in study.path.glob("results/store/data/*")))
    assert sizes[0] > 10 * sizes[1]
    assert (cubes[0].status < 2).all()
    xr.testing.assert_equal(*cubes)
