import csv
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from robustsweep import NeuronRegressor
from robustsweep.core.errors import UserError
from robustsweep.core.model import load_model
from robustsweep.datafile.study import read_study_table

from public_data import RAIN_BIAS, RAIN_DEVIATION, daily_rain

ROOT = Path(__file__).parents[2]


def test_rain_has_the_reference_values_and_fits_badly(fit):
    daily_rain().to_csv("rain.csv")
    result = fit("relu_network rain.csv --scheme censored --json")
    assert result["columns"] == ["EWR", "JFK", "LGA"]
    assert result["bias"] == pytest.approx(RAIN_BIAS, abs=1e-4)
    assert np.sqrt(np.diag(result["covariance"])) == pytest.approx(RAIN_DEVIATION, abs=1e-4)
    assert result["model_check"]["fits_badly"]
    assert "'date'" in result["notes"][0]
    assert "fits these data badly" in fit("relu_network rain.csv")


@pytest.mark.parametrize(
    "scheme",
    [
        *sorted(load_model("neuron").schemes.estimators.keys() - {"random_start", "restarted_thresholding"}),
        "sklearn.linear_model:Ridge --option alpha=1e-9 --option max-iter=1000",
        "sklearn.linear_model:RANSACRegressor",
    ],
)
def test_every_scheme_answers_in_the_units_of_the_file(fit, scheme):
    result = fit(f"neuron line.csv --target Y --json --scheme {scheme}")
    assert result["coef"] == pytest.approx([0.002, 300], rel=0.03)
    assert result["intercept"] == pytest.approx(40, rel=0.01)
    assert 0.03 < result["scale"] < 0.15


def test_a_scheme_that_needs_a_clean_sample_is_refused(fit):
    with pytest.raises(UserError, match="only a study can draw"):
        fit("neuron line.csv --target Y --json --scheme restarted_thresholding")


def test_no_intercept(fit):
    result = fit("neuron line.csv --target y --json --scheme least_squares --no-intercept")
    data = pd.read_csv("line.csv").to_numpy()[:, 1:].astype(float)
    assert result["intercept"] == 0
    assert result["coef"] == pytest.approx(np.linalg.lstsq(data[:, :2], data[:, 2])[0])


def test_weights_that_the_data_cannot_determine_are_named(fit):
    frame = pd.read_csv("line.csv")
    frame.assign(twice=2 * frame["a"] + 1, fixed=0.1, ms=1.7e12 + frame.index).to_csv("more.csv", index=False)
    notes = fit("neuron more.csv --target y --json")["notes"]
    assert "Column(s) 'a', 'twice', 'fixed' are constant or collinear" in notes[-1]


def test_flagged_rows_are_the_files_rows_and_stay_text(fit):
    frame = pd.read_csv("line.csv")
    frame.loc[[2, 9], "y"] = [np.nan, -500]
    frame.to_csv("line.csv", index=False)
    assert fit("neuron line.csv --target y --json --outliers out.csv")["outlier_rows"] == [10]
    header, row = csv.reader(Path("out.csv").read_text().splitlines())
    assert header == ["data_row", "site", "a", "$b^$", "y"]
    assert (row[0], row[1], row[-1]) == ("10", "'=1+1", "-500.0")


def test_a_users_function_may_print_and_work_in_place(fit):
    Path("own_fit.py").write_text(
        "def f(X, *, shift: float = 0):\n    print('hello')\n    X += shift\n"
        "    return [[1, 0], [0, 1]], X.min(axis=0)\n"
    )
    result = fit("relu_network network.csv --json --scheme own_fit:f --option shift=2e0")
    assert result["bias"] == [2, 2]
    assert not result["model_check"]["fits_badly"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("neuron line.csv --target y --outliers ./line.csv", "overwrite"),
        ("neuron line.csv --target y --figure link.png", "overwrite"),
        ("neuron line.csv --target y --figure nowhere/f.png", "does not exist"),
        ("neuron line.csv --target y --scheme robsut", "Did you mean 'robust'"),
        ("neuron line.csv --target y --activation rellu", "Did you mean 'relu'"),
        ("neuron line.csv --target y --option oops", "NAME=VALUE"),
        ("neuron line.csv --target y --option oops=1", "unknown option 'oops'"),
        ("neuron line.csv --target y --clean-fraction 90", "clean fraction is 90"),
        ("neuron line.csv --target y --scheme sklearn.svm:SVR --option C=-1", "'C' parameter"),
        ("relu_network network.csv --scheme sklearn.svm:SVR", "is a class"),
        ("relu_network zero.csv", "'dry'"),
    ],
)
def test_mistakes_get_a_message(fit, line, message):
    Path("link.png").symlink_to("line.csv")
    Path("zero.csv").write_text("wet,dry\n" + "".join(f"{i % 7},0\n" for i in range(50)))
    with pytest.raises(UserError, match=message):
        fit(line)


@pytest.mark.slow
def test_the_manuals_examples_run(fit):
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / "fitting.md").read_text(), re.DOTALL)
    names, printed = {}, []
    for language, code in blocks:
        if language == "python":
            exec(code, names)
        elif language == "sh":
            printed += [fit(line.removeprefix("robustsweep fit ")) for line in code.splitlines()]
        elif language == "yaml":
            (study,) = yaml.safe_load(code)["studies"].values()
            assert read_study_table(study["table"], needs_target=True)[0].shape == (398, 3)
    assert "data rows 7, 120" in printed[0]
    assert Path("houses.png").read_bytes().startswith(b"\x89PNG")
    assert -10 < names["search"].cv_results_["mean_test_score"].min() < 0


def test_a_fit_that_follows_tied_targets_says_so(fit):
    table = pd.read_csv("line.csv")
    table.loc[:129, "y"] = 0
    table.to_csv("tied.csv", index=False)
    assert "130 of 200 targets equal 0" in fit("neuron tied.csv --target y")
    assert "targets equal" not in fit("neuron line.csv --target y")
    with pytest.warns(UserWarning) as caught:
        NeuronRegressor().fit(table[["a"]], table.y)
    assert "130 of 200 targets equal 0" in str(caught[0].message)
