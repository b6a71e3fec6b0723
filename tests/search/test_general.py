"""The attack `general`, and what a search makes of it in models that have no attack."""

import json

import numpy as np
import pytest
from scipy import stats

import robustsweep
from robustsweep import Fit, Model, claim
from robustsweep.core.errors import UserError
from robustsweep.cube.reader import Cube
from robustsweep.search.explain import grows_without_limit
from robustsweep.search.proposals import random_candidates
from robustsweep.search.space import Candidate, search_space

from support import Trial


def truth():
    return {"mean": 0.0}


def normal(N, d, rng):
    return {"X": rng.standard_normal((N, d))}


def scalars(N, rng):
    return {"x": rng.standard_normal(N)}


def mixed(N, rng):
    X = np.column_stack([rng.standard_normal(N), rng.exponential(size=N), rng.poisson(3, N), np.ones(N)])
    return {"X": X, "group": np.eye(3)[rng.integers(3, size=N)], "y": rng.choice([-1, 1], N)}


def size(estimate):
    return np.linalg.norm(estimate)


def first(estimate):
    return abs(estimate[0])


def second(estimate):
    return abs(estimate[1])


def median(X):
    return np.median(X, axis=0)


def mean(X):
    return X.mean(axis=0)


def attacked(model, count=40, **settings):
    """Yield data sets under random candidates."""
    space = search_space(
        model, "worst", ["p", "N", "d"], list(Trial(model, N=50, d=3, p=1).sampler.recipe.arrays)
    )
    for seed, each in enumerate(random_candidates(space.attacks["general"], count, np.random.default_rng(0))):
        yield Trial(model, "general", each.options, seed=seed, **{"p": 0.8, "N": 200} | settings).data


def searched(model, scheme, fits=200, attack=None, **keys):
    keys = {
        "epsilon": 0.2,
        "N": 400,
        "seeds": 9,
        "attack": {"name": "worst", "fits": fits} | (attack or {}),
    } | keys
    return Cube(robustsweep.simulate(model=model, schemes=[scheme], **keys))


def test_each_column_keeps_its_kind():
    largest = 0
    for data in attacked(Model(truth, mixed, [size])):
        X, group, y = data.arrays
        assert 0 < (~data.clean).sum() <= 40
        assert (X[:, 1] > 0).all()
        assert (X[:, 2] >= 0).all()
        assert (X[:, 2] % 1 == 0).all()
        assert (X[:, 3] == 1).all()
        assert set(np.unique(group)) == {0, 1}
        assert (group.sum(axis=1) == 1).all()
        assert set(y) == {-1, 1}
        largest = np.maximum(largest, X.max(axis=0))
    assert (largest[:3] > 100).all()


def test_a_models_limits_hold_every_outlier():
    def in_the_box(X):
        return np.clip(X, -7, 7)

    model = Model(truth, normal, [size], limits=in_the_box)
    assert max(np.abs(data.arrays[0]).max() for data in attacked(model, d=3)) == 7
    assert searched(model, mean, d=1).searches[0].error == pytest.approx(
        0.2 * 7 + stats.norm.pdf(0.84), rel=0.06
    )


def test_an_option_of_the_limits_holds_the_search_and_replays():
    def in_the_box(X, side: float = 7.0):
        return np.clip(X, -side, side)

    study = {"model": Model(truth, normal, [size], limits=in_the_box), "schemes": [mean], "seeds": 20}
    study |= {"epsilon": 0.2, "N": 2000, "d": 1}
    (winner,) = Cube(robustsweep.simulate(attack={"name": "worst", "fits": 200, "side": 3}, **study)).searches
    assert winner.error == pytest.approx(0.2 * 3 + stats.norm.pdf(0.84), rel=0.06)
    assert winner.entry["side"] == 3
    assert 0.8 < robustsweep.simulate(attack=winner.entry, **study)["size"].max() < 1


def test_rows_stay_in_order_if_the_model_says_so():
    model = Model(truth, scalars, [size], shuffle=False)
    for seed, data in enumerate(attacked(model, 10)):
        (clean,) = Trial(model, seed=seed, p=1, N=200).data.arrays
        np.testing.assert_array_equal(data.arrays[0][data.clean], clean[data.clean])


@pytest.mark.parametrize(
    ("contamination", "level"), [("replacement", 0.5 + 0.2), ("huber", 1 / (2 * (1 - 0.2)))]
)
def test_it_finds_the_medians_maximum_bias(contamination, level):
    cube = searched(Model(truth, scalars, [size], contamination=contamination), median, N=20_000, fits=120)
    (found,) = cube.searches
    assert found.median == pytest.approx(stats.norm.ppf(level), rel=0.05)
    assert not found.breaks_down


def test_an_unbounded_error_is_a_breakdown_under_the_simplest_attack():
    cube = searched(Model(truth, normal, [size]), mean, d=3)
    (found,) = cube.searches
    assert (found.breaks_down, found.error, found.failures) == (True, np.inf, 0)
    assert found.simplest == {"name": "general"}
    assert found.description.startswith("all at one point 3 SD out")
    assert np.isinf(cube.values("size")).all()


def test_the_description_gives_the_distance_that_the_columns_allow():
    def counts(N, rng):
        return {"x": rng.poisson(4, N)}

    def shortfall(x):
        return max(4 - x.mean(), 0)

    (found,) = searched(Model(truth, counts, [size]), shortfall).searches
    assert float(found.description.split()[4]) == pytest.approx(2, abs=0.3)  # from a mean of 4 down to 0
    assert "values that a row may take" in found.description


def test_a_search_within_a_claim_keeps_to_fits_that_converge():
    def slow(x):
        return Fit(x.mean(), converged=abs(x.mean()) < 1)

    @claim(hypotheses={"convergence": lambda cell: cell.capped <= 0.05})
    def small(cell):
        return cell.epsilon

    cube = searched(Model(truth, scalars, [size], claims=[small]), slow, attack={"within": "small"})
    assert 0.8 < cube.searches[0].error < 1
    assert not cube.dataset.status.any()


def test_a_hypothesis_on_a_metric_holds_the_search():
    def reach(x):
        return np.abs(x).max()

    @claim(hypotheses={"|x| ≤ 6": lambda cell: cell.median("reach") <= 6})
    def small(cell):
        return cell.epsilon

    model = Model(truth, scalars, [size], metrics=[reach], claims=[small])
    reached = searched(model, lambda x: x.mean(), attack={"within": "small"}).dataset.reach
    assert 5 < reached.min() <= reached.max() <= 6


def test_copies_of_chosen_rows_are_not_said_to_meet_a_limit():
    attack = {"name": "general", "length": 10, "replace": "outer", "distance": {"search": [1, 2]}}
    (found,) = searched(Model(truth, normal, [size]), mean, 30, attack, d=2).searches
    assert found.description.startswith("a line of points with 10 times the clean rows' spread")


@pytest.mark.parametrize("limits", [None, lambda X: np.clip(X, -1e6, 1e6)], ids=["estimator", "model"])
def test_a_wide_limit_is_no_breakdown(limits):
    def capped(X):
        return np.clip(X, -1e7, 1e7).mean(axis=0)

    (found,) = searched(Model(truth, normal, [size], limits=limits), mean if limits else capped, d=1).searches
    assert not found.breaks_down
    assert 1000 < found.error < np.inf


def test_a_label_that_a_sample_happens_to_lack_is_still_used():
    def rare(N, rng):
        return {"X": (rng.random(N) < 0.005).astype(float)}

    (found,) = searched(Model(truth, rare, [size]), mean, N=50).searches
    assert found.median == pytest.approx(0.2, abs=0.021)


def test_a_large_but_bounded_error_is_no_breakdown():
    def capped(X):
        return np.clip(X, -500, 500).mean(axis=0)

    (found,) = searched(Model(truth, normal, [size]), capped, d=1).searches
    assert not found.breaks_down
    assert found.error == pytest.approx(0.2 * 500, rel=0.01)


def test_it_finds_the_groups_that_outlast_a_fixed_number_of_rounds():
    def two_rounds(X):
        for _ in range(2):
            lengths = np.linalg.norm(X - np.median(X, axis=0), axis=1)
            X = X[lengths < max(lengths.max() / 2, 6)]
        return X.mean(axis=0)

    (found,) = searched(Model(truth, normal, [size]), two_rounds, d=2, fits=500).searches
    assert found.breaks_down


def test_the_polish_never_sees_the_stream_of_the_scored_fit():
    draws = []

    def guessing(X, rng):
        draws.append(rng.random())
        return draws[-1] + np.clip(X, -3, 3).mean(axis=0) / 100

    model = Model(truth, normal, [size])
    robustsweep.simulate(model=model, schemes=[guessing], N=400, d=1, seeds=3)
    scored, draws[:] = set(draws), []
    searched(model, guessing, d=1, seeds=3, fits=100)
    assert len(draws) > 100
    assert [draws.count(each) for each in scored] == [1, 1, 1]


def test_each_error_is_ranked_only_under_its_own_search():
    model = Model(truth, normal, [first, second])

    def weak_in_second(X):
        return np.array([np.median(X[:, 0]), np.clip(X[:, 1], -30, 30).mean()])

    cube = searched(model, weak_in_second, d=2, fits=100)
    assert cube.ranked_errors == ["first"]
    both = searched(model, weak_in_second, d=2, attack={"metric": ["first", "second"]})
    assert both.ranked_errors == ["first", "second"]
    assert list(both.aimed_at("second").attacks) == ["worst[fits=200,metric=second]"]
    assert np.median(both.aimed_at("second").values("second")) == pytest.approx(0.2 * 30, rel=0.1)
    with pytest.raises(UserError, match="Did you mean 'second'"):
        searched(model, weak_in_second, d=2, attack={"metric": "secnd"})


def test_a_claim_gets_a_search_for_its_own_error():
    @claim(metrics="second", axes={"epsilon": 0})
    def small(cell):
        return cell.epsilon

    model = Model(truth, normal, [first, second], claims=[small])
    cube = searched(model, median, d=2, fits=60, seeds=2)
    assert sorted(each["metric"] for each in json.loads(cube.dataset.searches)) == ["first", "second"]
    held = searched(model, median, d=2, fits=60, seeds=2, attack={"within": "small"})
    assert sorted(each["metric"] for each in json.loads(held.dataset.searches)) == ["first", "second"]


@pytest.mark.parametrize(
    ("error", "is_unbounded"),
    [
        (lambda far: far, True),
        (lambda far: 10 + np.log(far), True),
        (lambda far: 2 - far**-0.1, False),
        (lambda far: min(far, 40), False),
    ],
)
def test_a_logarithm_grows_without_limit_but_a_slow_approach_does_not(error, is_unbounded):
    attack = Candidate("general", {"stretch": 1})
    assert grows_without_limit(attack, "stretch", lambda each: error(each.options["stretch"])) == is_unbounded
