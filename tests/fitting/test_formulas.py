"""Formulas, factors, listed rows and predictions. statsmodels expands the same formulas with patsy."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols, wls

from robustsweep.core.errors import UserError

LEAST_SQUARES = "neuron staff.csv --scheme least_squares --json"


@pytest.fixture
def staff(fit):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "years": rng.uniform(1, 30, 90).round(1),
            "union": rng.choice(["no", "yes"], 90),
            "grade": rng.choice([1, 2, 10], 90),
            "shift": rng.normal(0, 1, 90).round(2),
        }
    )
    frame["pay"] = np.exp(2 + 0.03 * frame.years + 0.2 * (frame.union == "yes") + rng.normal(0, 0.05, 90))
    frame.to_csv("staff.csv", index=False)
    return frame


@pytest.mark.parametrize(
    ("flags", "formula"),
    [
        ("--target pay", "pay ~ years + grade + shift"),
        ("--target pay --categorical union,GRADE", "pay ~ years + union + C(grade) + shift"),
        ("--formula 'pay ~ . - shift'", "pay ~ years + union + grade"),
        ("--formula 'log(pay) ~ years * union + I(years^2)'", "np.log(pay) ~ years * union + I(years**2)"),
        (
            "--target pay --formula '0 + factor(grade) + np.sqrt(years)'",
            "pay ~ 0 + C(grade) + np.sqrt(years)",
        ),
        ("--formula \"pay ~ C(union, contr.treatment('yes'))\"", "pay ~ C(union, Treatment('yes'))"),
        ("--formula 'pay ~ center(years) + I(shift > 0.5)'", "pay ~ center(years) + I(shift > 0.5)"),
        ("--formula 'pay ~ I(years - mean(years))'", "pay ~ center(years)"),
        ("--formula 'pay ~ I((years - np.mean(years)) / std(years))'", "pay ~ standardize(years)"),
        ("--formula 'pay ~ factor(grade) + grade:years'", "pay ~ C(grade) + I(grade * years)"),
        ("--formula 'pay ~ C(floor(years / 10))'", "pay ~ C(np.floor(years / 10))"),
        ("--formula 'pay ~ (years + shift)^2'", "pay ~ years * shift"),
        ("--formula 'pay - years ~ union'", "I(pay - years) ~ union"),
        ("--formula 'pay ~ I((years > 9) + (shift > 0))'", "pay ~ I(1 * (years > 9) + 1 * (shift > 0))"),
        ("--formula 'pay ~ I(years > 9 & shift > 0)'", "pay ~ I((years > 9) & (shift > 0))"),
        ("--formula 'pay ~ log(years, 3)'", "pay ~ I(np.log(years) / np.log(3))"),
        ("--formula 'pay ~ maximum(shift, 0, grade - 9)'", "pay ~ np.maximum(shift.clip(0), grade - 9)"),
        ("--formula 'pay ~ bs(years, df=4)'", "pay ~ bs(years, df=4)"),
    ],
)
def test_fits_and_predictions_are_those_of_statsmodels(fit, staff, flags, formula):
    new = staff.iloc[[7, 3], ::-1].drop(columns="pay")
    new.to_csv("new.csv", index=False)
    result, expected = fit(f"{LEAST_SQUARES} {flags} --predict new.csv"), ols(formula, staff).fit("qr", "HC3")
    slopes = expected.params.index != "Intercept"
    assert sorted(result["coef"]) == pytest.approx(sorted(expected.params[slopes]))
    assert sorted(result["stderr"]) == pytest.approx(sorted(expected.bse[slopes]))
    assert result["predictions"] == pytest.approx(expected.predict(new).tolist())


def test_terms_are_named_and_a_left_out_factor_names_its_flag(fit, staff):
    assert "--categorical" in fit(f"{LEAST_SQUARES} --target pay")["notes"][0]
    result = fit(f"{LEAST_SQUARES} --formula 'log(Pay) ~ union + C(grade)'")
    assert result["columns"] == ["union[T.yes]", "C(grade)[T.2]", "C(grade)[T.10]"]
    assert result["target"] == "log(pay)"
    result = fit(f"{LEAST_SQUARES} --formula 'pay ~ poly(years, 2) + I(shift > 0)'")
    assert result["columns"] == ["poly(years, 2)[1]", "poly(years, 2)[2]", "I(shift > 0)"]


def test_no_name_or_cell_is_run(fit, staff):
    code = "open('ran', 'w')"
    hostile = staff.assign(union=staff.union.replace("yes", code))
    hostile.rename(columns={"years": f"x`+{code}+`", "shift": code, "grade": "C"}).to_csv(
        "t.csv", index=False
    )
    result = fit("neuron t.csv --scheme least_squares --json --formula 'pay ~ .'")
    assert sorted(result["coef"]) == pytest.approx(
        sorted(fit(f"{LEAST_SQUARES} --formula 'pay ~ .'")["coef"])
    )
    for term in (
        "eval(union[0])",
        "I(union.map(eval))",
        "I((union).map(exec))",
        "np.load(union)",
        "Q(union)",
    ):
        with pytest.raises(UserError, match="unknown"):
            fit(f"neuron t.csv --formula 'pay ~ {term}'")
    assert not Path("ran").exists()


def test_rows_have_their_fitted_values_residuals_and_weights(fit, staff):
    staff = staff.assign(weight=staff.grade, note="=1+1")
    staff.loc[4, "years"] = np.nan
    staff.to_csv("staff.csv", index=False)
    fit(f"{LEAST_SQUARES} --formula 'log(pay) ~ years + union' --weights 1/weight --rows rows.csv")
    rows, kept = pd.read_csv("rows.csv", index_col="data_row"), staff.dropna()
    expected = wls("np.log(pay) ~ years + union", kept, weights=1 / kept.weight).fit()
    assert rows.index.tolist() == (kept.index + 1).tolist()
    assert rows.fitted.tolist() == pytest.approx(expected.fittedvalues.tolist())
    assert rows.residual.tolist() == pytest.approx(expected.resid.tolist())
    for name in ("years", "union", "shift", "weight"):
        assert rows[name].tolist() == kept[name].tolist()
    assert (set(rows.note), set(rows.fit_weight)) == ({"'=1+1"}, {1})


def test_a_flagged_row_is_listed_with_no_weight(fit, staff):
    staff.loc[9, "pay"] *= 10
    staff.to_csv("staff.csv", index=False)
    fit(
        "neuron staff.csv --formula 'log(pay) ~ years + union' --rows rows.csv --figure f.svg --weights grade"
    )
    row = pd.read_csv("rows.csv").iloc[9]
    assert (row.weight, row.flagged, row.residual) == (0, 1, pytest.approx(np.log(10), abs=0.2))


def test_a_row_that_cannot_be_predicted_keeps_its_place(fit, staff):
    Path("new.csv").write_text("Union;years;who\nyes;2,5;@a\nmaybe;3;b\nno;;c\nno;-1;d\n yes ;4;e\n")
    formula = "--formula 'pay ~ log(years) + union' --predict new.csv"
    result = fit(f"{LEAST_SQUARES} {formula} --predictions out.csv")
    expected = ols("pay ~ np.log(years) + union", staff).fit()
    first, last = expected.predict(pd.DataFrame({"union": "yes", "years": [2.5, 4]}))
    assert result["predictions"] == [pytest.approx(first), None, None, None, pytest.approx(last)]
    assert "'maybe'" in " ".join(result["notes"])
    written = pd.read_csv("out.csv")
    assert written.prediction.tolist() == pytest.approx([first, np.nan, np.nan, np.nan, last], nan_ok=True)
    assert written.who[0] == "'@a"
    assert f"{last:.6g}" in fit(f"neuron staff.csv --scheme least_squares {formula}")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "--target"),
        ("--formula 'pay ~ yaers'", "Did you mean 'years'"),
        ("--formula 'pay ~ lgo(years)'", "Did you mean 'log'"),
        ("--formula 'pay ~ years +* ('", "cannot be evaluated"),
        ("--formula 'pay ~ years + years**2'", r"I\(years\*\*2\)"),
        ("--formula 'pay ~ C(2 * years + shift)'", "90 levels"),
        ("--formula 'pay ~ sqrt(years, shift)'", "takes 1 argument"),
        ("--formula 'pay ~ 2:years'", r"inside I\(\)"),
        ("--formula 'pay ~ years:union + C(grade):union'", "Add the term union"),
        ("--formula 'pay ~ days(union)'", "2024-01-31"),
        ("--formula 'pay ~ 1'", "no term"),
        ("--formula 'pay ~ years + pay'", "both sides"),
        ("--formula 'pay ~ years | grade'", r"no \|"),
        ("--formula 'union ~ years'", "not plain numbers"),
        ("--target grade --formula 'pay ~ years'", "left side"),
        ("--target pay --categorical pay", "cannot also be categorical"),
        ("--target years --categorical pay", "90 levels"),
        ("--target pay --weights shift", "has the weight -"),
        ("--target pay --weights grade --scheme least_squares --activation tanh", "cannot weight"),
        ("--target pay --weights grade --scheme sklearn.neighbors:KNeighborsRegressor", "sample_weight"),
        ("--target pay --level 95", "such as 0.95"),
        ("--target pay --rows staff.csv", "overwrite the data"),
        ("--target pay --predict line.csv --rows line.csv", "overwrite the data"),
        ("--target pay --predict line.csv --outliers line.csv", "overwrite the data"),
        ("--target pay --rows a.csv --outliers ./a.csv", "overwrite the file of --outliers"),
        ("--target pay --predictions a.csv", "needs --predict"),
        ("--target pay --predict line.csv", "line.csv: unknown column 'years'"),
    ],
)
def test_mistakes_get_a_message(fit, staff, flags, message):
    with pytest.raises(UserError, match=message):
        fit(f"neuron staff.csv {flags}")


def test_a_note_says_whether_a_column_of_weights_also_predicts(fit, staff):
    for flags, predicts in (("grade", False), ("1/grade", True), ("1/grade --exclude grade", False)):
        result = fit(f"{LEAST_SQUARES} --target pay --weights {flags}")
        assert ("grade" in result["columns"]) == predicts
        assert ("also as a predictor" if predicts else "not as a predictor") in " ".join(result["notes"])


def test_levels_that_may_be_slips_get_a_note(fit, staff):
    staff.loc[[0, 1, 2], "union"] = ["Yes", "yess", " no\u00a0"]
    staff.to_csv("staff.csv", index=False)
    result = fit(f"{LEAST_SQUARES} --formula 'pay ~ union'")
    assert len(result["columns"]) == 3
    assert "'Yes' and 'yes'" in result["notes"][0]
    assert "2 level(s) with only one or two rows" in result["notes"][1]


def test_codes_that_are_one_number_get_a_note(fit, staff):
    staff.assign(grade=staff.grade.map({1: "1.1", 2: "1.2", 10: "1.10"})).to_csv("staff.csv", index=False)
    assert "taken as one level" in " ".join(fit(f"{LEAST_SQUARES} --formula 'pay ~ C(grade)'")["notes"])


def test_a_new_file_takes_the_fitted_decimal_mark_where_it_allows_both(fit, staff):
    Path("new.csv").write_text("years\n6.733\n1.250\n")
    expected = ols("pay ~ years", staff).fit().predict(pd.DataFrame({"years": [6.733, 1.25]}))
    result = fit(f"{LEAST_SQUARES} --formula 'pay ~ years' --predict new.csv")
    assert result["predictions"] == pytest.approx(expected.tolist())


def test_a_stored_order_of_levels_is_kept(fit, staff):
    bands = pd.Categorical.from_codes(staff.index % 3, ["low", "medium", "high"], ordered=True)
    staff.assign(
        band=bands, grade=pd.Categorical(staff.grade.astype(str), ["10", "1", "2"]), y=2.0 * bands.codes
    ).to_parquet("t.parquet")
    result = fit("neuron t.parquet --scheme least_squares --json --formula 'y ~ C(band, contr.poly) + grade'")
    assert result["coef"] == pytest.approx([np.sqrt(8), 0, 0, 0], abs=1e-9)
    assert result["columns"][2:] == ["grade[T.1]", "grade[T.2]"]


@pytest.mark.parametrize("scheme", ["least_squares", "robust"])
def test_an_empty_cell_costs_one_coefficient_and_its_own_predictions(fit, staff, scheme):
    staff = staff.query("not (union == 'no' and grade == 1)")
    staff.to_csv("staff.csv", index=False)
    Path("new.csv").write_text("union,grade\nno,1\nyes,10\n")
    result = fit(
        f"neuron staff.csv --scheme {scheme} --json --formula 'shift ~ union * C(grade)' --predict new.csv"
    )
    assert [error is None for error in result["stderr"]] == [False] * 4 + [True]
    mean = staff.query("union == 'yes' and grade == 10")["shift"].mean()
    assert result["predictions"] == [None, pytest.approx(mean, abs=1e-9 if scheme != "robust" else 0.1)]


def test_a_spline_keeps_its_errors_and_predicts_within_its_range(fit, staff):
    assert sum(map(bool, fit(f"{LEAST_SQUARES} --formula 'pay ~ cr(years, df=5)'")["stderr"])) == 4
    Path("new.csv").write_text("years\n10\n31\n")
    expected = ols("pay ~ bs(years, df=5)", staff).fit().predict(pd.DataFrame({"years": [10]}))[0]
    result = fit(f"{LEAST_SQUARES} --formula 'pay ~ bs(years, df=5)' --predict new.csv")
    assert result["predictions"] == [pytest.approx(expected), None]
    result = fit(f"{LEAST_SQUARES} --formula 'pay ~ C(floor(years / 30.5)) + years' --predict new.csv")
    assert [value is None for value in result["predictions"]] == [False, True]


def test_a_level_called_na_is_named_and_can_be_kept(fit, staff):
    staff.assign(union=staff.union.replace("no", "NA")).to_csv("t.csv", index=False)
    line = "neuron t.csv --scheme least_squares --json --formula 'pay ~ years + union'"
    assert "'NA'" in (note := fit(line)["notes"][0])
    assert "--keep=NA" in note
    assert fit(f"{line} --keep=NA")["coef"] == pytest.approx(fit(line.replace("t.csv", "staff.csv"))["coef"])


@pytest.mark.parametrize(
    ("name", "save"), [("t.csv", "to_csv"), ("t.xlsx", "to_excel"), ("t.parquet", "to_parquet")]
)
def test_dates_give_a_trend(fit, name, save):
    getattr(
        pd.DataFrame({"on": pd.date_range("2024-01-01", periods=30, freq="7D"), "y": np.arange(30) * 3.5}),
        save,
    )(name, index=False)
    with pytest.raises(UserError, match=r"days\(COLUMN\)"):
        fit(f"neuron {name} --formula 'y ~ on'")
    Path("new.csv").write_text("on\n2025-01-01\n")
    result = fit(f"neuron {name} --json --formula 'y ~ days(on)' --predict new.csv")
    assert (result["coef"], result["predictions"]) == (pytest.approx([0.5]), pytest.approx([183]))
    assert not any("level" in note for note in result["notes"])
