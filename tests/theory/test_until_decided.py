"""A study that extends itself, on errors whose law is known."""

import math

import numpy as np
import pytest

from robustsweep import Model, beats, claim, judge, simulate, with_probability
from robustsweep.core.errors import UserError
from robustsweep.cube.added import History
from robustsweep.cube.cells import trials_of
from robustsweep.cube.reader import Cube
from robustsweep.theory.judge import judge_claim

IN_N = {"N": math.inf}
root_n = claim(lambda cell: cell.N**-0.5, axes=IN_N)
too_fast = claim(lambda cell: 1 / cell.N, axes=IN_N)


def error(estimate):
    return abs(estimate)


def zeros(N, d=1):
    return {"x": np.zeros(N)}


def lift(x, count, by: float = 1.0):
    return np.arange(count), np.full(count, by)


def at_most_5000(N):
    if N > 5000:
        raise ValueError("N is too large for this model.")


def plain(x, *, rng, spread: float = 0.1, times: float = 1.0):
    """Its error is the attack's bias, and log-normal noise of size 1/√N."""
    own = np.random.default_rng([rng.integers(2**32), len(x)])
    return x.mean() + times * own.lognormal(0, spread) / math.sqrt(len(x))


def late(x, *, rng):
    return rng.lognormal(0, 0.05) / math.sqrt(len(x) + 300)


def with_log(x, *, rng):
    return plain(x, rng=rng) * math.log(len(x))


def lucky(x, *, rng):
    """It misses the rate on the seeds below 40, whose first draws it knows."""
    draw = rng.random()
    if len(KNOWN_DRAWS) < 40:
        KNOWN_DRAWS.add(draw)
    return (1 + 0.1 * draw) * len(x) ** (-0.1 if draw in KNOWN_DRAWS else -0.5)


def hungry(x, *, rng):
    if len(x) > 500:
        raise MemoryError
    return late(x, rng=rng)


KNOWN_DRAWS = set()
MODEL = Model(lambda: {"centre": 0.0}, zeros, [error], [lift])


def run(statement, scheme=plain, model=MODEL, **study):
    """Return the only conclusion, the history and the added trials."""
    study = {"N": [10, 30, 100], "seeds": 40, "until_decided": True} | study
    cube = simulate(model=model, schemes=scheme, claims=[statement], **study)
    (conclusion,) = judge(cube, statement).itertuples()
    added = cube.encoding["added"]
    return conclusion, History.from_text(added.attrs["history"]), added


def test_a_decided_study_adds_nothing():
    conclusion, history, added = run(root_n)
    assert (conclusion.verdict, history.steps, added.sizes["trial"]) == ("tight", [], 0)


def test_a_wide_interval_gets_seeds_and_most_where_they_are_cheap():
    conclusion, history, _ = run(root_n, {"estimator": plain, "spread": 0.7}, N=[1000, 10_000, 100_000])
    assert conclusion.verdict in ("holds", "tight")
    counts = {each.settings["N"]: each.stop - each.start for each in history.steps[0].runs}
    assert "more seeds" in history.steps[0].reason
    assert counts[1000] > counts.get(100_000, 0)


def test_a_curve_that_bends_is_followed_until_the_rate_sets_in():
    conclusion, _, added = run(root_n, late, until_decided={"budget": 1000})
    assert conclusion.verdict in ("holds", "tight")
    assert added.N.max() > 5000


def test_a_single_point_is_enough_to_start_from():
    assert run(root_n, N=30)[0].verdict == "tight"


def test_a_violation_is_confirmed_on_fresh_seeds_at_a_further_point():
    conclusion, history, added = run(too_fast)
    assert conclusion.verdict == "violated"
    assert "fresh seeds confirm it" in conclusion.reason
    assert [step.confirms for step in history.steps] == [True]
    assert sorted(added.N.values) == [10, 30, 100, 320, 1000]
    assert added.seed.min() >= 40


def test_a_violation_that_fresh_seeds_do_not_show_is_not_reported():
    KNOWN_DRAWS.clear()
    assert (
        judge(simulate(model=MODEL, schemes=lucky, N=[10, 30, 100], seeds=40), root_n).verdict[0]
        == "violated"
    )
    conclusion, history, _ = run(root_n, lucky, until_decided={"budget": 10})
    assert history.steps[0].confirms
    assert conclusion.verdict != "violated"


def test_a_violation_stays_open_if_the_budget_cannot_confirm_it():
    conclusion, history, _ = run(too_fast, until_decided={"budget": 0.5})
    assert (conclusion.verdict, history.steps) == ("inconclusive", [])
    budget = int(conclusion.reason.partition("{budget: ")[2].partition("}")[0])
    assert run(too_fast, until_decided={"budget": budget})[0].verdict == "violated"


def test_a_missing_logarithm_is_refuted_over_three_decades():
    conclusion, _, _ = run(root_n, with_log, N=[100, 1000, 10000])
    assert conclusion.verdict == "violated"
    assert "without slowing" in conclusion.reason


@pytest.mark.parametrize(("power", "verdicts"), [(1, ("holds", "tight")), (2, ("violated",))])
def test_a_hidden_term_gets_cells_of_its_own(power, verdicts):
    statement = claim(lambda cell: cell.N**-0.5 + cell.epsilon**power)
    conclusion, history, _ = run(
        statement, epsilon=[0, 0.02, 0.04], N=[100, 300, 1000], attack={"name": "lift", "by": 3}
    )
    assert conclusion.verdict in verdicts
    assert any(each.settings["epsilon"] < 0.02 and each.settings["N"] > 1000 for each in history.runs)


def test_a_line_that_leaves_the_hypotheses_is_followed_along_their_edge():
    def square(x, *, rng, d):
        return rng.lognormal(0, 0.05) * math.sqrt(d / (len(x) - d))

    tall = {"N ≥ 1.1d": lambda cell: 1.1 * cell.d <= cell.N}
    statement = claim(lambda cell: math.sqrt(cell.d / cell.N), axes={"d": math.inf}, hypotheses=tall)
    model = Model(lambda d: {"centre": 0.0}, zeros, [error], known=["d"])
    conclusion, _, added = run(
        statement, square, model, N=100, d=[5, 20, 50, 90], until_decided={"budget": 300}
    )
    assert conclusion.verdict in ("holds", "tight")
    assert added.d.max() >= 900
    assert (1.1 * added.d <= added.N).all()


def test_an_attacks_option_is_extended_too():
    bounded = claim(lambda cell: 1, axes={"attack_by": math.inf})
    conclusion, _, added = run(bounded, epsilon=0.2, N=50, attack={"name": "lift", "by": [10, 100, 1000]})
    assert conclusion.verdict == "violated"
    assert "lift[by=3200]" in added.attack.values


def test_a_comparison_and_a_probability_are_confirmed_where_they_fail():
    schemes = [{"name": "worse", "estimator": plain, "times": 2}, {"name": "better", "estimator": plain}]
    small = with_probability(0.9, schemes="worse")(lambda cell: cell.N**-0.5)
    for statement in (beats("worse", "better"), small):
        conclusion, history, added = run(statement, schemes)
        assert (conclusion.verdict, len(history.steps), len(set(added.N.values))) == ("violated", 1, 1)


@pytest.mark.parametrize(
    ("keys", "most", "cause"),
    [
        ({"until_decided": {"max": {"N": 700}}}, 700, "above its `max`"),
        (
            {
                "until_decided": {"budget": 1000},
                "model": Model(MODEL.truth, zeros, [error], check=at_most_5000),
            },
            5000,
            "too large for this model",
        ),
        ({"until_decided": {"budget": 10}}, 1000, "times the grid's work"),
        ({"scheme": hungry}, 1000, "no evidence"),
    ],
)
def test_it_stops_at_a_limit_and_says_which(keys, most, cause):
    conclusion, _, added = run(root_n, **{"scheme": late} | keys)
    assert conclusion.verdict == "inconclusive"
    assert cause in conclusion.reason
    assert 100 < added.N.max() <= most


def test_the_cube_keeps_its_grid_and_a_part_of_it_is_judged_alone():
    study = {"model": MODEL, "schemes": plain, "N": [10, 30, 100, 300], "seeds": 40, "claims": [too_fast]}
    cube = simulate(**study, until_decided=True)
    assert cube.error.equals(simulate(**study).error)
    conclusions = judge(cube, too_fast)
    assert any(line.get_markersize() == 7 for line in conclusions.figures["lambda"].axes[0].lines)
    assert "fresh" not in judge(cube.isel(N=slice(3)), too_fast).reason[0]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"until_decided": {"budget": 0}}, "budget"),
        ({"until_decided": {"budgte": 5}}, "Did you mean 'budget'"),
        ({"until_decided": {"max": {"M": 5}}}, "unknown setting 'M'"),
        ({"until_decided": "soon"}, "soon"),
        ({"claims": []}, "no claims to decide"),
    ],
)
def test_a_faulty_key_gets_a_message(keys, message):
    with pytest.raises(UserError, match=message):
        simulate(
            **{
                "model": MODEL,
                "schemes": plain,
                "N": 10,
                "seeds": 1,
                "claims": [root_n],
                "until_decided": True,
            }
            | keys
        )


def test_a_range_of_its_own_choice_spans_two_decades_if_the_budget_allows():
    def biased(x, *, rng):
        return plain(x, rng=rng) + 0.012

    assert run(root_n, biased, N=10)[0].verdict != "tight"
    assert run(root_n, biased, N=10, until_decided={"budget": 30_000})[0].verdict == "violated"
    assert "N = 10 to 1,000" in run(root_n, N=10, until_decided={"budget": 1000})[0].reason


def test_an_axis_that_the_grid_holds_fixed_is_tested_too():
    def grows_with_d(x, *, rng, d):
        return d * plain(x, rng=rng)

    statement = claim(lambda cell: math.sqrt(cell.d / cell.N), axes={"N": math.inf, "d": math.inf})
    model = Model(lambda d: {"centre": 0.0}, zeros, [error], known=["d"])
    conclusion, _, _ = run(statement, grows_with_d, model, N=[100, 300, 1000], d=1)
    assert conclusion.verdict == "violated"
    assert "d^1.0" in conclusion.reason


def test_a_grid_outside_the_hypotheses_is_moved_inside():
    large = claim(lambda cell: cell.N**-0.5, axes=IN_N, hypotheses={"N ≥ 150": lambda cell: cell.N >= 150})
    conclusion, _, added = run(large)
    assert conclusion.verdict == "tight"
    assert added.N.min() >= 150


def test_two_settings_move_if_two_hypotheses_fail():
    hypotheses = {"N ≥ 150": lambda cell: cell.N >= 150, "ε ≤ 0.1": lambda cell: cell.epsilon <= 0.1}
    statement = claim(lambda cell: cell.N**-0.5, axes=IN_N, hypotheses=hypotheses)
    conclusion, _, _ = run(statement, N=100, epsilon=0.3, attack={"name": "lift", "by": 0})
    assert conclusion.verdict == "tight"


def test_a_path_with_too_few_outliers_moves_to_a_larger_N():
    statement = claim(lambda cell: cell.N**-0.5 + cell.epsilon)
    limits = {"budget": 3000, "max": {"N": 1e5}}
    conclusion, _, _ = run(statement, N=[100, 1000], epsilon=0.001, until_decided=limits)
    assert "hardly an outlier" not in conclusion.reason


@pytest.mark.parametrize(("power", "verdicts"), [(1, ("holds", "tight")), (2, ("violated",))])
@pytest.mark.parametrize(("epsilon", "by"), [([0, 0.02, 0.06, 0.2], 5), ([0.05, 0.1], 100), (0.04, 100)])
def test_a_line_along_epsilon_gets_the_N_that_it_needs(epsilon, by, power, verdicts):
    statement = claim(lambda cell: cell.epsilon**power, axes={"epsilon": 0})
    attack, limits = {"name": "lift", "by": by}, {"budget": 1000}
    conclusion, _, added = run(statement, epsilon=epsilon, N=100, attack=attack, until_decided=limits)
    assert conclusion.verdict in verdicts
    assert added.N.max() > 100


def sine(x, *, rng, gap):
    return min(plain(x, rng=rng) / gap, 1)


def judged_with_a_ceiling(power, N, gap):
    statement = claim(lambda cell: cell.N**-0.5 / cell.gap**power, axes={"N": math.inf, "gap": 0})
    model = Model(lambda gap=1.0: {"centre": 0.0}, zeros, [error], known=["gap"])
    cube = simulate(model=model, schemes=sine, N=N, gap=gap, seeds=40)
    return judge_claim(statement, trials_of(Cube(cube)))[0]


def test_a_line_at_the_errors_ceiling_refutes_no_true_rate():
    assert judged_with_a_ceiling(1, [100, 300, 1000], [0.001, 0.3, 1, 3]).verdict in ("holds", "tight")


def test_a_false_rate_is_refuted_along_the_peaks_before_the_ceiling():
    conclusion = judged_with_a_ceiling(0.5, [100, 1000, 10_000], [0.001, 0.0032, 0.01, 0.032, 0.1, 0.32, 1])
    (ridge,) = [line for line in conclusion.lines if len(line.moves) == 2]
    assert (ridge.verdict, ridge.slice) == ("violated", "gap = 1·N^-0.5")
