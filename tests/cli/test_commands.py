import numpy as np
import pytest

from robustsweep.cli import main
from robustsweep.core.model import builtin_models, load_model

MINE = """
from robustsweep import Fit
import numpy as np

def told(X, y, *, clean_fraction, activation, shrinkage=0.0):
    weights = np.linalg.lstsq(X, y)[0] * (1 - shrinkage)
    details = {"rows": len(X), "share": clean_fraction, "linear": activation == "linear"}
    trace = [0 * weights, weights / 2, weights]
    return Fit(weights, iterations=2, converged=False, trace=trace, details=details)

def broken(X, y):
    return 1 / 0
"""


@pytest.fixture(scope="module")
def finished(new_study):
    study = new_study()
    study.write("mine.py", MINE)
    schemes = [
        {"name": "mine", "estimator": "mine:told", "shrinkage": [0, 0.5]},
        {"name": "clean", "estimator": "mine:told", "oracle": True},
        "sklearn.linear_model:HuberRegressor",
        "mine:broken",
    ]
    study.configure(
        model="neuron", d=[2, 3], attack=["gross", "zero"], trace=True, keep_estimates=True, schemes=schemes
    )
    assert "mine:broken failed every trial of small" in study.run_directly(ok=False)
    return study


def test_a_cube_holds_what_own_estimators_were_told_and_said(finished):
    cube = finished.cube()
    assert cube.weight_error.dims == ("p", "N", "d", "scheme", "seed", "attack")
    assert cube.told_clean_fraction.values.tolist() == [True, True, True, False, False]
    np.testing.assert_array_equal(cube.scheme_shrinkage, [0, 0.5, np.nan, np.nan, np.nan])
    mine, clean = cube.sel(scheme="mine[shrinkage=0]"), cube.sel(scheme="clean")
    assert ((mine.rows == 300) & (mine.share == 0.9) & (mine.linear == 1) & (mine.status == 1)).all()
    assert ((clean.rows == 270) & (clean.share == 1)).all()
    np.testing.assert_allclose(mine.weight_error_trace.sel(iteration=0), 1)
    np.testing.assert_array_equal(mine.weight_error_trace.sel(iteration=2), mine.weight_error)
    np.testing.assert_array_equal(
        cube.estimate_weights.sel(scheme="mine[shrinkage=0.5]"), mine.estimate_weights / 2
    )
    assert mine.estimate_weights.notnull().sum(["covariate", "target"]).mean(
        ["p", "N", "seed", "attack"]
    ).values.tolist() == [2, 3]
    assert (cube.weight_error.sel(scheme="sklearn.linear_model:HuberRegressor") < 0.3).all()


@pytest.mark.slow
def test_replay_gives_the_cubes_number_and_saves_its_data(finished):
    output = finished.run(
        "robustsweep", "replay", "small", "clean", "d=3", "attack=zero", "seed=1", "--save", "t.npz"
    )
    trial = finished.cube().sel(scheme="clean", d=3, attack="zero", seed=1)
    assert f"weight_error: {trial.weight_error.item()!r}" in output
    saved = np.load(finished.path / "t.npz")
    weights = np.linalg.lstsq(saved["X"][saved["clean"]], saved["y"][saved["clean"]])[0]
    assert np.linalg.norm(weights - saved["true_weights"]) == pytest.approx(trial.weight_error.item())

    output = finished.run("robustsweep", "replay", "small", "mine:broken", ok=False)
    assert "in broken\n    return 1 / 0" in output
    assert "Choose from: 2, 3" in finished.run("robustsweep", "replay", "small", "clean", "d=4", ok=False)


def test_clean_deletes_only_with_yes_and_only_what_is_unused(study):
    study.configure(schemes=["gd_median", "gd_oracle"])
    study.run_directly()
    for name in ("results/small/notes.txt", "results/paper/store/plan.json"):
        study.write(name, "mine")
    study.configure()
    study.edit("config/config.yaml", "small", "renamed")
    before = study.trial_files()

    listed = study.main("clean")
    assert "results/small/cube.nc" in listed
    assert "gd_oracle" in listed
    assert "gd_median" not in listed
    assert study.trial_files() == before

    study.main("clean", "--yes")
    assert [path.parent.name.partition(".")[0] for path in study.trial_files()] == ["gd_median"]
    assert [path.name for path in study.path.glob("results/small/*")] == ["notes.txt"]
    assert (study.path / "results/paper/store/plan.json").exists()
    assert "To do: 0 trials" in study.main("plan")


def test_list_names_everything_with_its_options(capsys):
    main(["list"])
    output = capsys.readouterr().out
    for name in builtin_models():
        model = load_model(name)
        for entry in [*model.schemes.estimators, *model.data.attacks, *model.theory.claims()]:
            assert f"\n    {entry} " in output
    assert "batch_size=null" in output


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "my_estimators.py").write_text("mine")
    with pytest.raises(SystemExit, match=r"already has my_estimators\.py"):
        main(["init", str(tmp_path)])
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("my_estimators.py", "mine")]
