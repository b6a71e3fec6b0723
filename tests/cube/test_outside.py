"""Cubes of trials that were run elsewhere, against the same statistics from pandas and SciPy."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from robustsweep import beats, claim, judge, simulate, with_probability
from robustsweep.api.trial_frames import cube_of_frame
from robustsweep.core.errors import UserError
from robustsweep.cube import outside
from robustsweep.cube.estimates import estimates
from robustsweep.cube.reader import Cube
from robustsweep.report.page.answer import answer_of
from robustsweep.report.study_view import StudyView
from robustsweep.report.tables.ranking import rank
from robustsweep.theory.crossings import sample_size
from robustsweep.theory.summary import differences, summary

root_n = claim(axes={"N": math.inf})(lambda cell: cell.N**-0.5)
too_fast = claim(axes={"N": math.inf})(lambda cell: 1 / cell.N)


def trials(*cells):
    """Errors near factor/√N, from each cell's (scheme, N, seeds, factor)."""
    rng = np.random.default_rng(0)
    return pd.concat(
        pd.DataFrame(
            {
                "scheme": scheme,
                "N": N,
                "seed": seeds,
                "error": factor * rng.lognormal(0, 0.2, len(seeds)) / N**0.5,
            }
        )
        for scheme, N, seeds, factor in cells
    ).reset_index(drop=True)


def cube_of(frame, **keys):
    return Cube(cube_of_frame(frame, [], keys))


def table(rows):
    header, *rest = rows
    return pd.DataFrame(rest, columns=header)


@pytest.mark.parametrize("has_own_seeds", [False, True])
def test_summaries_count_only_the_trials_that_were_run(has_own_seeds, monkeypatch):
    monkeypatch.setattr(outside, "_SMALL_CUBE", 0 if has_own_seeds else 10**6)
    frame = trials(("a", 10, range(30), 1), ("b", 10, range(20, 45), 2), ("a", 100, range(500, 570), 1))
    frame.loc[len(frame) - 1, "error"] = np.nan
    cube = cube_of(frame.sample(frac=1, random_state=0))
    assert ("own_seed" in cube.dataset) == has_own_seeds
    found = table(summary(cube)).set_index(["scheme", "N"]).sort_index()
    errors = frame.fillna(np.inf).groupby(["scheme", "N"]).error
    assert found.trials.tolist() == [30, 70, 25]
    assert found.failures.tolist() == [0, 1, 0]
    np.testing.assert_allclose(found["median"], errors.median())
    np.testing.assert_allclose(found.rmse, errors.apply(lambda own: np.mean(own**2) ** 0.5))
    np.testing.assert_allclose(found.mcse_finished, frame.groupby(["scheme", "N"]).error.sem())
    assert found.sd_mcse_normal["a", 10] == pytest.approx(found.sd["a", 10] / math.sqrt(2 * 29))

    pairs = frame.query("N == 10").pivot(index="seed", columns="scheme", values="error").dropna()
    [difference] = table(differences(cube)).itertuples()
    change = pairs[difference.scheme] - pairs[difference.against]
    assert (difference.trials, difference.mean_difference) == (10, pytest.approx(change.mean()))
    assert difference.mcse == pytest.approx(change.sem())
    assert table(sample_size(cube, {})).scheme.tolist() == ["a"]


def test_a_comparison_is_paired_only_on_shared_seeds():
    errors = np.random.default_rng(0).lognormal(0, 1, 200)

    def width(other_seeds):
        frame = pd.DataFrame({"scheme": np.repeat(["a", "b"], 200), "error": np.r_[errors, 1.2 * errors]})
        frame["seed"] = np.r_[4096 * np.arange(200), other_seeds]
        [line] = judge(frame, beats("a", "b")).lines.itertuples()
        return math.log(line.high / line.low)

    assert width(4096 * np.arange(200)) < 1e-6
    unpaired = 2 * 1.96 * math.sqrt(2) * stats.sem(errors) / errors.mean()
    assert width(4096 * np.arange(200, 400)) == pytest.approx(unpaired, rel=0.15)


def test_a_scheme_gains_nothing_from_missing_a_hard_cell():
    cube = cube_of(trials(("a", 10, range(30), 1), ("a", 100, range(30), 1), ("b", 100, range(50, 90), 2)))
    [findings] = answer_of(StudyView(cube), [rank(cube, "error")]).findings
    assert findings[0].startswith("a has the smallest median error")
    assert "Monte Carlo" not in findings[0]
    assert findings[1] == "The ranking leaves out 1 of 2 cells, which lack some scheme."

    apart = cube_of(trials(("a", 10, range(30), 1), ("b", 100, range(30), 1)))
    assert "not ranked" in answer_of(StudyView(apart), [rank(apart, "error")]).findings[0][0]


def test_a_dataframe_gets_the_verdicts_of_its_cube():
    cube = simulate(
        model="mean", epsilon=0, N=[20, 100, 500], d=2, seeds=40, schemes=["sample_mean", "median"]
    )
    frame = cube.mean_error.to_dataframe()[["mean_error"]]
    claims = [root_n, too_fast, beats("sample_mean", "median")]
    columns = ["claim", "scheme", "verdict", "measured", "low", "high"]
    pd.testing.assert_frame_equal(judge(frame, claims).lines[columns], judge(cube, claims).lines[columns])


@pytest.mark.parametrize(
    ("factor", "verdict"), [(1, "tight"), (50, "inconclusive"), (np.nan, "inconclusive")]
)
def test_a_cell_on_no_line_can_deny_a_pass(factor, verdict):
    line = trials(*(("a", N, range(50), 1) for N in (100, 1000, 10_000))).assign(d=1)
    stray = trials(("a", 50_000, range(50), factor)).assign(d=2)
    assert judge(pd.concat([line, stray], ignore_index=True), root_n).verdict.tolist() == [verdict]


def test_settings_that_move_together_are_named_as_the_cause():
    frame = trials(*(("a", N, range(50), 1) for N in (100, 1000, 10_000)))
    assert "Other settings move with N" in judge(frame.assign(d=frame.N // 100), root_n).reason[0]


def test_a_loss_is_not_blamed_on_one_failed_trial():
    frame = trials(("a", 100, range(200), 2), ("b", 100, range(200), 1))
    frame.loc[0, "error"] = np.nan
    assert "times that of b, even without its failed trials" in judge(frame, beats("a", "b")).reason[0]


def test_advice_asks_for_rows_and_names_no_command():
    frame = trials(*(("a", N, range(count), 1) for N, count in [(10, 90), (100, 70), (1000, 80)]))
    assert judge(frame, [root_n, too_fast]).verdict.tolist() == ["tight", "violated"]
    reasons = [judge(frame.query(rows), root_n).reason[0] for rows in ("N < 1000", "seed < 8")]
    assert "add trials at N = 320 and 1,000." in reasons[0]
    assert "add seeds, up to about 40 in each cell." in reasons[1]
    assert "`" not in " ".join([*reasons, *judge(frame, too_fast).reason])
    assert "unknown setting 'd'" in judge(frame, claim()(lambda cell: cell.d / cell.N)).reason[0].lower()


def test_claims_on_a_table_without_settings():
    frame = pd.DataFrame({"method": "a", "rep": range(400), "b": np.random.default_rng(0).normal(size=400)})
    keys = {"errors": {"error": "abs(b)"}, "metrics": {"covered": "abs(b) < 1"}}
    found = judge(frame, with_probability(0.95, metrics="covered"), scheme="method", seed="rep", **keys)
    assert found.verdict.tolist() == ["violated"]
    assert found.lines.measured[0] == (frame.b.abs() < 1).mean()
    assert len(found.figures) == 1


def test_a_measured_column_among_the_settings_is_refused():
    frame = trials(("a", 10, range(400), 1)).assign(u=np.arange(400), v=np.arange(400))
    with pytest.raises(UserError, match=r"400 of u, 400 of v.* 160,000 points"):
        cube_of(frame, settings=["u", "v"])


@pytest.mark.parametrize("is_relative", [False, True])
@pytest.mark.parametrize(
    ("statistic", "exact"),
    [
        ("sd", lambda values: values.std(axis=1, ddof=1)),
        ("variance", lambda values: values.var(axis=1, ddof=1)),
        ("rmse", lambda values: np.sqrt(np.mean(values**2, axis=1))),
    ],
)
def test_a_moments_standard_error_is_its_spread_over_repetitions(statistic, exact, is_relative):
    values, noise = np.random.default_rng(0).laplace(0.5, size=(2, 1000, 300))
    reference = values + noise if is_relative else None
    found = estimates(values, statistic, reference)
    np.testing.assert_allclose(found.value, exact(values) / (exact(reference) if is_relative else 1))
    assert found.standard_error.mean() == pytest.approx(found.value.std(), rel=0.08)
