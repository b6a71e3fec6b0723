"""However Snakemake is used, a run that reports success has the config's results."""

import os

import pytest


@pytest.mark.slow
def test_with_a_users_own_hook_or_none(study):
    study.configure(seeds=3)
    study.run_directly()
    study.write("Snakefile", (study.path / "Snakefile").read_text() + '\nonstart:\n    print("mine")\n')
    for seeds, flags in ((2, ()), (4, ("--no-hooks",))):
        os.utime(study.path / "results/small/cube.nc", (4e9, 4e9))  # as from a node whose clock is ahead
        study.configure(seeds=seeds)
        study.snakemake("cubes", *flags)
        assert study.cube().sizes["seed"] == seeds


def test_with_a_configfile_line_of_the_users_own(study):
    study.write("Snakefile", 'configfile: "other.yaml"\n' + (study.path / "Snakefile").read_text())
    study.write(
        "other.yaml", "studies: {small: {model: mean, p: 1, N: [020, 30], d: 2, seeds: 2, schemes: median}}"
    )
    study.snakemake("cubes")
    assert study.cube().N.values.tolist() == [20, 30]


def test_a_result_that_differs_from_the_plan_fails_the_run_and_marks_the_page(study):
    study.configure(seeds=3)
    study.run_directly()
    study.write("results/report.html", "<html><body>old</body></html>")
    study.configure(seeds=2)
    assert "results/ is out of date" in study.main("plan")
    output = study.snakemake("cubes", "--allowed-rules", "cubes", ok=False)
    assert "these results differ from the plan, so do not use them: aggregate/small" in output
    assert (study.path / "results/report.html").read_text().count("This page is out of date") == 1


@pytest.mark.slow
def test_a_cube_follows_trials_that_another_config_recomputed(study):
    study.configure(model="mean", schemes=["median"])
    study.write("other.yaml", (study.path / "config/config.yaml").read_text().replace("small", "other"))
    study.run_directly()
    first = study.cube().seconds
    study.main("clean", "--scheme", "median", "--yes")
    study.run_directly("other.yaml")
    output = study.snakemake("cubes", "-R", "estimate")
    assert "robustsweep clean --scheme NAME --yes" in output
    assert study.cube().seconds.equals(study.cube("other").seconds)
    assert not study.cube().seconds.equals(first)
