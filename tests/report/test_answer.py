"""Which scheme the page calls best, and the statistics of its tables."""

import json

import numpy as np
import pandas as pd
import pytest

from robustsweep.core.model import builtin_models, find_claims, load_model
from robustsweep.cube.estimates import estimates
from robustsweep.cube.reader import Cube
from robustsweep.report.figures.summaries import summarise
from robustsweep.report.page.answer import answer_of
from robustsweep.report.page.conclusions import JudgedClaim, by_paper
from robustsweep.report.study_view import StudyView
from robustsweep.report.tables.methods import methods_table, with_standard_error
from robustsweep.report.tables.ranking import rank, ranking_rows
from robustsweep.theory.claim_index import listings


@pytest.fixture
def cube(synthetic):
    """`quick` is the best at N = 100, but ten times worse than `steady` at N = 1,000."""
    cube = synthetic.cube(["quick", "steady", "oracle"], N=[100, 1000])
    cube["weight_error"][...] = np.array([[1.0, 2.0, 0.1], [5.0, 0.5, 0.1]])[None, :, None, :, None]
    return cube.assign_attrs(config=json.dumps({"table": {"path": "x.csv"}}))


def answer(cube):
    return answer_of(StudyView(Cube(cube)), [rank(Cube(cube), "weight_error")])


def test_schemes_rank_by_their_worst_ratio_and_an_oracle_does_not_compete(cube):
    header, *rows = ranking_rows([rank(Cube(cube), "weight_error")])
    table = pd.DataFrame(rows, columns=header)
    assert table[["rank", "scheme", "largest_ratio", "cells_won"]].values.tolist() == [
        [1, "steady", 2, 1],
        [2, "quick", 10, 1],
        ["oracle", "oracle", 0.2, 0],
    ]
    text = " ".join(answer(cube).findings[0])
    assert text.startswith("steady ranks first") and "in 1 of 2 cells (N = 1,000)" in text
    assert "quick is clearly the best in 1 of 2 cells (N = 100): 1 against 2 for steady" in text
    assert answer(cube).recommendation.startswith("Use steady for this table.")


def test_a_recommended_scheme_never_failed_and_needs_no_guess_unless_far_better(cube, synthetic):
    told = cube.assign_coords(told_clean_fraction=("scheme", [False, True, False]))
    assert answer(told).recommendation.startswith("Use steady")
    assert "needs no guess, quick, has errors up to 10 times" in answer(told).recommendation
    told = told.copy(deep=True)
    told["weight_error"].loc[{"scheme": "quick", "N": 1000}] = 1.5
    assert answer(told).recommendation.startswith("Use quick")
    synthetic.fail(cube, scheme="steady", seed=0)
    assert "steady ranks higher, but failed some trials" in answer(cube).recommendation
    synthetic.fail(cube, scheme="steady", seed=1)
    assert rank(Cube(cube), "weight_error").order == [0, 1]


def test_a_tiny_lead_is_not_called_clear_and_an_upper_bound_is_rounded_up(cube):
    cube["weight_error"].loc[{"scheme": "steady", "N": 100}] = 1.001
    text = " ".join(answer(cube).findings[0])
    assert "never more than 1.01 times" in text and "quick is clearly" not in text


def test_a_lead_within_noise_is_called_that(synthetic):
    cube = synthetic.cube(["a", "b"], seeds=20)
    cube["weight_error"].loc[{"scheme": "b"}] /= 2
    assert "within Monte Carlo error" in answer(cube).findings[0][0]


def test_a_tie_and_a_winner_that_did_not_converge_are_named(cube):
    cube["weight_error"].loc[{"scheme": "steady"}] = cube["weight_error"].sel(scheme="quick")
    cube["status"].loc[{"scheme": "quick", "seed": 0}] = 1
    text = " ".join(answer(cube).findings[0])
    assert "It ties with steady." in text and "quick did not converge in 2 trials." in text


def test_an_infinite_error_is_no_factor_and_no_matter_of_chance(cube, synthetic):
    synthetic.fail(cube, scheme="quick", N=100, seed=range(6))
    cube["weight_error"].loc[{"scheme": "quick", "N": 1000}] = 0.5
    assert "Monte Carlo" not in answer(cube).findings[0][0]
    synthetic.fail(cube, scheme="steady", N=1000)
    assert "infinitely larger than the smallest at N = " in answer(cube).findings[0][0]


def test_a_failed_trial_is_left_out_of_a_metric_that_is_no_error_and_loses_the_bold(synthetic):
    cube = synthetic.cube(["a", "b"], metrics=["covered"])
    cube["covered"][...] = np.array([1.0, 0.5])[:, None]
    synthetic.fail(cube, scheme="a", seed=0)
    table = methods_table(synthetic.view(cube), {"metric": "covered", "best": "high"})
    assert [(row["value"], row["failures"], row["best"]) for row in table.records] == [
        (1, 1, False),
        (0.5, 0, True),
    ]
    assert summarise(synthetic.view(cube), ["covered"], relative_to="b")[
        "middle"
    ].values.ravel().tolist() == [2, 1]


@pytest.mark.parametrize("statistic", ["mean", "median", 0.8])
@pytest.mark.parametrize("is_relative", [False, True])
def test_a_standard_error_is_the_spread_over_repeated_studies(statistic, is_relative):
    shared, own, other = np.random.default_rng(0).lognormal(0, 0.4, (3, 200, 100))
    found = estimates(2 * shared * own, statistic, shared * other if is_relative else None)
    assert found.standard_error.mean() == pytest.approx(found.value.std(), rel=0.2)
    assert not is_relative or found.value.mean() == pytest.approx(2, rel=0.03)


def test_a_failed_trial_flatters_neither_its_scheme_nor_one_that_is_divided_by_it():
    finished, failed = np.ones(6), np.array([0.5] * 5 + [np.inf])
    assert estimates(failed, "mean", finished).value == np.inf
    assert np.isnan(estimates(finished, "mean", failed).value)


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.12345, 0.0062, "0.123 (0.006)"),
        (-12.3456, 0.004, "−12.346 (0.004)"),
        (2.5e-7, 1e-8, "2.50 (0.10)×10⁻⁷"),
    ],
)
def test_digits_show_the_standard_error(value, error, text):
    assert with_standard_error(value, error) == text


@pytest.mark.parametrize("name", builtin_models())
def test_every_built_in_claim_stands_under_its_paper_in_that_papers_order(name):
    model = load_model(name)
    listed = listings(find_claims(model, None), model)
    claims = [JudgedClaim("", listed[each], each, [], 0, [], None, "") for each in sorted(listed)]
    grouped = {paper: [claim.anchor for claim in group] for paper, group in by_paper(claims).items()}
    assert list(grouped.items()) == [(paper, list(names)) for paper, names in model.papers.items()]
