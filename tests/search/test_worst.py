"""The search on made-up errors, whose worst cases are known."""

import math
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
import pytest
from annotated_types import Ge, Le

from robustsweep import Model
from robustsweep.core.errors import UserError
from robustsweep.search.polish import Adaptation, adapted
from robustsweep.search.space import Candidate, search_space
from robustsweep.search.worst import find_worst


def plain(X, count): ...


def family(
    X,
    count,
    size: Annotated[float, Ge(0.01), Le(100)] = 0.1,
    angle: Annotated[float, Ge(-2), Le(2)] = 0.0,
    idle: Annotated[int, Ge(1), Le(5)] = 1,
    kind: Literal["a", "b", "c"] = "a",
): ...


WHOLE = search_space(Model(plain, plain, [plain], [plain, family], arrays=["X"]), "worst", [])
SPACE = replace(WHOLE, attacks={name: WHOLE.attacks[name] for name in ("plain", "family")}, general=None)
DEFAULTS = {"size": 0.1, "angle": 0.0, "kind": "a", "budget_share": 1.0}


def search(evaluate, fits=SPACE.fits, **keywords):
    return find_worst(replace(SPACE, fits=fits), evaluate, **keywords)


def uniform(seed):
    return seed * 0.6180339887 % 1


def cliff(candidate, seed):
    """Follows `size` up to an edge between 2.9 and 3.1, best at angle 1 and kind b."""
    if candidate.attack == "plain":
        return 0.3
    at = DEFAULTS | dict(candidate.options)
    if at["size"] > 2.9 + 0.2 * uniform(seed):
        return 0.05
    return at["size"] * at["budget_share"] * (1 if at["kind"] == "b" else 0.7) / (1 + (at["angle"] - 1) ** 2)


def fresh(evaluate, candidate, level=0.5):
    return np.quantile([evaluate(candidate, seed) for seed in range(200)], level)


def recorded(evaluate, calls):
    def record(candidate, seed):
        calls.append((candidate.key, seed))
        np.random.seed(np.random.default_rng().integers(100))  # as a user's estimator may
        return evaluate(candidate, seed)

    return record


@pytest.mark.parametrize(("fits", "share"), [(100, 0.3), (200, 0.7), (500, 0.9), (2000, 0.95)])
def test_it_walks_up_to_a_cliff(fits, share):
    winner = search(cliff, quantile=0.5, fits=fits)
    assert fresh(cliff, winner.candidate) > share * 3
    assert (winner.best_start, winner.best_start_error) == (Candidate("plain"), 0.3)


@pytest.mark.parametrize("fits", [SPACE.least_fits, 61, 400])
def test_it_repeats_itself_within_its_budget_and_on_seeds_of_its_own(fits):
    first, second = [], []
    winners = [search(recorded(cliff, calls), quantile=0.9, fits=fits) for calls in (first, second)]
    assert first == second
    assert winners[0] == winners[1]
    assert len(set(first)) == len(first) == winners[0].fits <= fits
    assert min(seed for _, seed in first) >= 2**32


@pytest.mark.parametrize("repeat", range(4))
def test_it_maximises_the_quantile_that_it_is_given(repeat):
    def gamble(candidate, seed):
        is_bold = candidate.options.get("kind") == "c"
        return (10 if uniform(seed) < 0.25 else 0.1) if is_bold else 1

    assert search(gamble, quantile=0.9, repeat=repeat).error == 10
    assert fresh(gamble, search(gamble, quantile=0.5, repeat=repeat).candidate) == 1


def test_luck_on_the_search_seeds_does_not_beat_a_fixed_attack():
    def lottery(candidate, seed):
        rng = np.random.default_rng([seed, *candidate.key.encode()])
        return 1 if candidate.attack == "plain" else 50 if rng.random() < 0.1 else 0.2

    assert search(lottery, quantile=0.5, fits=300).candidate == Candidate("plain")


def test_a_given_start_is_kept_unless_it_is_beaten():
    start = Candidate("family", {"size": 77.7}).carried(0.05, 0.2)
    winner = search(
        lambda each, seed: 9 if each == start else cliff(each, seed),
        quantile=0.9,
        fits=60,
        starts=[start],
    )
    assert winner.candidate.entry == {"name": "family", "size": 77.7, "budget_share": 0.25}


def test_it_leaves_budget_unused_if_that_does_more_harm():
    def overdone(candidate, seed):
        share = candidate.options.get("budget_share", 1)
        return share if share < 0.5 else 0.1

    assert 0.45 < search(overdone, quantile=0.9, fits=500).candidate.options["budget_share"] < 0.5


def test_a_failure_wins_and_ends_the_search_early():
    def fragile(candidate, seed):
        return math.inf if candidate.options.get("size", 0) > 30 else cliff(candidate, seed)

    winner = search(fragile, quantile=0.9, fits=1000)
    assert winner.error == math.inf
    assert winner.fits < 600


def test_candidates_that_are_ruled_out_never_win():
    def evaluate(candidate, seed):
        return cliff(candidate, seed) if candidate.options.get("size", 0) <= 1 else math.nan

    assert 0.9 < search(evaluate, quantile=0.9, fits=500).error <= 1


def test_no_valid_candidate_is_an_error():
    with pytest.raises(UserError, match="no winner"):
        search(lambda candidate, seed: math.nan, quantile=0.9, fits=300)


def test_any_values_budget_and_starts_give_a_winner_within_the_budget():
    for fits in range(SPACE.least_fits, 330, 7):
        rng = np.random.default_rng(fits)
        starts = [Candidate("family", {"size": float(size)}) for size in range(1, rng.integers(1, 30))]

        def erratic(candidate, seed, rng=rng):
            odd = [math.inf, math.nan, 0, -1, rng.random()]
            return 0.5 if candidate.attack == "plain" else rng.choice(odd, p=[0.03, 0.1, 0.1, 0.07, 0.7])

        winner = search(erratic, quantile=rng.random(), fits=fits, starts=starts)
        assert winner.fits <= fits
        assert not winner.error < winner.best_start_error


def test_the_polish_finds_each_samples_own_cliff():
    start = Candidate("family", {"size": 3.0, "angle": 1.0, "kind": "b"})
    for seed in range(20):
        found = adapted(
            SPACE.attacks["family"],
            start,
            Adaptation(["size"], 2.9),
            lambda each, _=1, at=seed: cliff(each, at),
            16,
        )
        assert cliff(found, seed) == pytest.approx(2.9 + 0.2 * uniform(seed), rel=0.01)


def test_the_simplest_attack_has_only_the_options_that_matter():
    def plateau(candidate, seed):
        at = DEFAULTS | dict(candidate.options)
        return min(at["size"], 5) * (1 + 0.01 * at["angle"])

    simplest = search(plateau, quantile=0.9, fits=1000).simplest
    assert list(simplest.options) == ["size"]
    assert plateau(simplest, 0) > 0.95 * 5


@pytest.mark.parametrize("repeat", range(5))
def test_a_small_budget_still_finds_the_start_that_bites_on_a_minority_of_seeds(repeat):
    starts = [Candidate(f"fixed_{number}") for number in range(6)]

    def error(candidate, seed):
        if candidate == starts[-1]:
            return 2 if uniform(seed) < 0.4 else 0.1
        return 1

    assert search(error, quantile=0.9, fits=300, starts=starts, repeat=repeat).error > 1
