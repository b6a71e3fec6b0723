"""Searches of real models, and the budget that an adversary leaves unused."""

import math
from dataclasses import replace

import numpy as np
import pytest
import yaml
from numpy.testing import assert_array_equal
from scipy import stats

from robustsweep.core.errors import ModelError
from robustsweep.core.global_generators import GlobalGenerators
from robustsweep.core.model import builtin_models, load_model
from robustsweep.core.options import annotations_of, coerce
from robustsweep.core.randomness import FIRST_SEARCH_SEED
from robustsweep.core.recipes import DataRecipe, SchemeRecipe
from robustsweep.core.settings import settings_of
from robustsweep.search.evaluator import Evaluator
from robustsweep.search.proposals import random_candidates
from robustsweep.search.space import Candidate, search_space
from robustsweep.search.worst import find_worst

from support import Trial

MEAN, NEURON = load_model("mean"), load_model("neuron")
SMALL = {"p": 0.8, "N": 200, "d": 2}


def evaluator(model, scheme, settings=SMALL, **options):
    settings = {name: each.default for name, each in settings_of(model).items()} | settings
    cell = DataRecipe(model="", arrays=tuple(model.arrays), settings=settings, attack_options={})
    return Evaluator(model, cell, SchemeRecipe(model="", estimator=scheme, options={}), **options)


def test_the_search_finds_the_medians_maximum_bias_and_its_entry_repeats_it():
    settings = {"p": 0.8, "N": 4000, "d": 1}
    evaluate = evaluator(MEAN, "median", settings)
    winner = find_worst(
        search_space(MEAN, {"name": "worst", "fits": 150}, settings_of(MEAN)), evaluate, quantile=0.5
    )
    options = yaml.safe_load(yaml.safe_dump(winner.candidate.entry))
    name = options.pop("name")
    trials = [Trial(MEAN, name, options, seed=seed, **settings) for seed in range(10)]
    errors = [trial.scores(trial.fit("median"))["mean_error"] for trial in trials]
    assert errors == [evaluate(winner.candidate, seed) for seed in range(10)]
    assert np.median(errors) == pytest.approx(stats.norm.ppf(0.7), rel=0.05)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in builtin_models()),
        ("mean", {"d": 1, "N": 5}),
        ("relu_network", {"m": 1, "bias_shift": -2, "p": 0.3}),
        ("neuron", {"d": 1, "N": 5, "noise": 0}),
        ("neuron", {"targets": 2, "intercept": True, "condition": 50}),
        ("neuron", {"activation": "sigmoid", "noise": 5, "p": 0.4}),
    ],
)
def test_every_candidate_of_a_built_in_model_is_a_valid_entry_that_draws(name, settings):
    model = load_model(name)
    for space in search_space(model, "worst", settings_of(model)).attacks.values():
        hints = annotations_of(model.data.attacks[space.attack].load()) | {"budget_share": float}
        for candidate in random_candidates(space, 6, np.random.default_rng(0)):
            assert candidate.options == {
                key: coerce(key, v, hints[key]) for key, v in candidate.options.items()
            }
            data = Trial(model, space.attack, candidate.options, **SMALL | settings).data
            assert all(np.isfinite(array).all() for array in data.arrays)


@pytest.mark.parametrize("name", builtin_models())
def test_a_carried_winner_draws_the_same_data_at_a_larger_epsilon(name):
    for attack in load_model(name).data.attacks:
        carried = Candidate(attack).carried(0.07, 0.15).carried(0.15, 0.3)
        small = Trial(name, attack, p=0.93, N=300, d=3).data
        large = Trial(name, attack, carried.options, p=0.7, N=300, d=3).data
        for ours, theirs in zip((*small.arrays, small.clean), (*large.arrays, large.clean), strict=True):
            assert_array_equal(ours, theirs)


def test_a_users_attack_is_told_the_smaller_epsilon_but_keeps_its_own_budget_share():
    def told(X, count, epsilon, settings):
        return range(count), np.tile([epsilon, settings.p], (count, 1))

    def own(X, count, budget_share=1.0):
        return range(count), np.full((count, 2), budget_share)

    for attack, count, row in ((told, 10, [0.05, 0.95]), (own, 40, [0.25, 0.25])):
        trial = Trial(MEAN, attack, {"budget_share": 0.25}, **SMALL)
        assert trial.data.arrays[0][~trial.data.clean].tolist() == [row] * count
        assert trial.sampler.settings["p"] == 0.8  # estimators are still told the cell's


def test_an_overflow_is_skipped_a_failure_wins_and_a_mistake_stops_the_search():
    def attack(X, count, size=1.0):
        if size < 0:
            raise ValueError("size is negative")
        return range(count), np.full((count, 2), size if size else X.no_such_thing)

    def fragile(X):
        return X.mean(axis=0) if X.max() < 1e6 else 1 / 0

    evaluate = evaluator(replace(MEAN, attacks=[attack], estimators=[fragile]), "fragile")
    errors = [evaluate(Candidate("attack", {"size": size}), FIRST_SEARCH_SEED) for size in (math.inf, 1e7)]
    assert_array_equal(errors, [math.nan, math.inf])
    with pytest.raises(ModelError, match="size is negative"):
        evaluate(Candidate("attack", {"size": -1}), FIRST_SEARCH_SEED)
    with pytest.raises(ModelError, match="no_such_thing"):
        evaluate(Candidate("attack", {"size": 0}), 0)


def test_data_outside_a_hypothesis_do_not_count_even_if_the_scheme_fails():
    failing = replace(NEURON, estimators={**NEURON.estimators, "failing": lambda X, y: 1 / 0})
    near, far = (Candidate("leverage", {"B": B}) for B in (4, 9))
    for scheme, inside in (("least_squares", math.isfinite), ("failing", math.isinf)):
        evaluate = evaluator(failing, scheme, within=lambda values: values["B"] <= 5)
        assert inside(evaluate(near, 0))
        assert math.isnan(evaluate(far, 0))


def test_any_of_a_models_errors_can_be_maximised():
    network, trial = load_model("relu_network"), Trial("relu_network", "shift", **SMALL)
    found = [
        evaluator(network, "censored", error=name)(Candidate("shift"), 0) for name in (None, "bias_error")
    ]
    scores = trial.scores(trial.fit("censored"))
    assert found == [scores["covariance_error"], scores["bias_error"]]


def test_a_search_seed_gives_the_global_generator_a_state_of_its_own():
    draws = []
    for seed in (0, FIRST_SEARCH_SEED, 2 * FIRST_SEARCH_SEED):
        GlobalGenerators(np.mean).seed(seed, 1)
        draws.append(np.random.random())
    assert len(set(draws)) == 3
    assert draws[0] == np.random.RandomState([0, 1]).random()
