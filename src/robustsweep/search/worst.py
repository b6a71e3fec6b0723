"""The search: explore at random, climb from the best, and hold a run-off against the fixed attacks.

Each round of the climb has a fresh sample and half as many climbers. The run-off is successive halving on
further samples, to each of which a climber's attack is adapted as the winner will be.
"""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle, product
from typing import Any

import numpy as np
from numpy.random import Generator

from robustsweep.core.errors import UserError
from robustsweep.core.randomness import FIRST_SEARCH_SEED, rehearsal
from robustsweep.search.climb import Climber
from robustsweep.search.explain import STRETCHES, breaks_down, keeps_error, simplest
from robustsweep.search.ledger import Evaluate, Ledger, OutOfFits, distinct, quantile_of
from robustsweep.search.polish import Adaptation, adaptation_of, polished
from robustsweep.search.proposals import random_candidates
from robustsweep.search.space import Candidate, SearchSpace

# Shares of the budget. The climb has the rest.
_EXPLORING, _RUN_OFF, _EXPLAINING = 0.25, 0.14, 0.08
_FITS_TO_EXPLAIN = 70  # at least, unless that is over a quarter of the budget
_MOST_CLIMBERS, _FITS_A_CLIMB = 8, 12
_EXPLORING_SEEDS = 4
_FITS_TO_ADAPT = 6  # in the run-off
_MOST_SEEDS_A_ROUND = 64


class NoWinner(UserError):
    """Every candidate was ruled out."""


@dataclass(frozen=True)
class Winner:
    """What a search found. Its errors come from the seeds that chose it, so only other seeds score it fairly.

    Attributes:
        error: The quantile over the run-off's seeds, or inf if the scheme breaks down.
        best_start: The best of the fixed attacks and the given starts, or None if all were ruled out.
        best_start_error: Its quantile over the same seeds, or NaN.
        adaptation: How to adapt the attack to a sample.
        simplest: The attack with the fewest options that keeps 95% of the error, or the breakdown.
        fits: The number of evaluations.
    """

    candidate: Candidate
    error: float
    best_start: Candidate | None = None
    best_start_error: float = math.nan
    adaptation: Adaptation = field(default_factory=Adaptation)
    simplest: Candidate | None = None
    fits: int = 0


def find_worst(
    space: SearchSpace,
    evaluate: Evaluate,
    *,
    quantile: float,
    starts: Iterable[Candidate] = (),
    repeat: int = 0,
) -> Winner:
    """Find the candidate whose error has the largest `quantile` over seeds, within the budget.

    The same values from `evaluate` give the same calls in the same order, and no call is made twice.

    Args:
        evaluate: `evaluate(candidate, seed)` is the scheme's error. It is inf if the scheme fails, and NaN if
            the attack refuses the options or its data break a hypothesis. One NaN rules a candidate out.
        starts: Further candidates to beat, such as winners at a smaller ε, from `Candidate.carried`.
        repeat: Searches with different numbers share no seeds.
    """
    fits, rng = space.fits, np.random.default_rng(repeat)
    ledger = Ledger(evaluate, quantile, FIRST_SEARCH_SEED * (1 + repeat))
    starts = distinct([*starts, *(each.fixed for each in space.attacks.values())])
    seeds = ledger.fresh_seeds(_EXPLORING_SEEDS)
    ledger.limit = fits // 2
    starts = ledger.ranked(starts, seeds[: _clamp(fits // 8 // len(starts), 1, len(seeds))])
    ledger.limit = ledger.used + int(_EXPLORING * (fits - ledger.used))
    leaders = _explore(space, ledger, starts, seeds, rng)
    ledger.limit = fits - fits // 4  # A breakdown ends the search, and simplifying it may take most fits.
    if broken := _breakdown(space, ledger, leaders[:1]):
        return replace(broken, fits=ledger.used)
    chosen_by = fits - max(int(_EXPLAINING * fits), min(_FITS_TO_EXPLAIN, fits // 4))
    ledger.limit = chosen_by - int(_RUN_OFF * fits)
    climbers = _climb(space, ledger, leaders, rng)
    ledger.limit = max(min(ledger.used + fits // 4, chosen_by), ledger.used + 2)
    winner = _run_off(space, ledger, climbers, leaders, starts)
    ledger.limit = fits
    rivals = [winner.candidate, *(each.best for each in climbers), *leaders]
    broken = _breakdown(space, ledger, rivals) if winner.error < math.inf else None
    return replace(broken or _simplified(space, ledger, winner), fits=ledger.used)


def _explore(
    space: SearchSpace, ledger: Ledger, starts: list[Candidate], seeds: list[int], rng: Generator
) -> list[Candidate]:
    """Try random candidates on one seed each, and return the best of each niche, best first."""
    # Even an attack of one option needs several draws, since its default may lie beyond a cliff.
    weights = [
        max(each.size**1.5, 7) if each.size else 0.35 * bool(each.habits) for each in space.attacks.values()
    ]
    if sum(each.size > 0 for each in space.attacks.values()) > 1:  # The widest must not crowd out the others.
        weights = [min(each, 2 * (sum(weights) - each)) for each in weights]
    counts = np.diff(np.round(ledger.left * np.cumsum([0, *weights]) / (sum(weights) or 1))).astype(int)
    errors = {start: max(ledger.seen(start).values(), default=-math.inf) for start in starts}
    with suppress(OutOfFits):
        for own, count in zip(space.attacks.values(), counts, strict=True):
            for candidate, seed in zip(random_candidates(own, count, rng), cycle(seeds)):
                errors[candidate] = ledger.error(candidate, seed)
    best: dict[tuple[str, tuple[Any, ...]], Candidate] = {}
    for candidate in sorted(filter(ledger.is_open, errors), key=lambda each: -errors[each]):
        own_space = space.attacks.get(candidate.attack)
        best.setdefault((candidate.attack, own_space.niche(candidate) if own_space else ()), candidate)
    return list(best.values())


def _climb(space: SearchSpace, ledger: Ledger, leaders: list[Candidate], rng: Generator) -> list[Climber]:
    """Climb from the leaders, and return the climbers, best first."""
    end = ledger.limit
    count = _clamp(ledger.left // 4 // _FITS_A_CLIMB, 1, _MOST_CLIMBERS * max(space.fits // 1500, 1))
    climbers = [Climber(space.attacks[each.attack], each, rng) for each in _to_climb(space, leaders, count)]
    stopped: list[Climber] = []
    for rounds_left in range(len(climbers).bit_length(), 0, -1):
        each_climb = (end - ledger.used) // rounds_left // len(climbers)
        seeds = ledger.fresh_seeds(_clamp(each_climb // 28 + 1, 1, 3))
        for climber in climbers:
            stop = ledger.used + each_climb
            ledger.limit = stop - (min(12, each_climb // 5) if len(climbers) <= 2 else 0)
            climber.climb(ledger, seeds, may_leap=len(climbers) <= 2)
            ledger.limit = stop
            if len(climbers) <= 2:
                climber.probe(ledger)
        climbers.sort(key=lambda each: -each.error)
        kept = max(len(climbers) // 2, 1)
        # The attack with the most options improves slowest, so it keeps a place.
        widest = max(climbers, key=lambda each: each.space.size)
        if kept > 1 and widest not in climbers[:kept]:
            climbers.remove(widest)
            climbers.insert(kept - 1, widest)
        climbers, stopped = climbers[:kept], climbers[kept:] + stopped
    return climbers + stopped


def _to_climb(space: SearchSpace, leaders: list[Candidate], count: int) -> list[Candidate]:
    """Choose the best leaders, with half of the places for the attack that has the most options."""
    movable = [each for each in leaders if each.attack in space.attacks and space.attacks[each.attack].habits]
    widest = max(space.attacks.values(), key=lambda each: each.size).attack
    reserved = [each for each in movable if each.attack == widest][: count // 2]
    return distinct([*movable[:1], *reserved, *movable])[:count]


def _run_off(
    space: SearchSpace,
    ledger: Ledger,
    climbers: list[Climber],
    leaders: list[Candidate],
    starts: list[Candidate],
) -> Winner:
    """Choose by successive halving on fresh seeds. The best start stays to the end, and wins a tie."""
    finalists = climbers[: _clamp(ledger.left // 60, 1, 4)]
    adapting = min(space.polish, _FITS_TO_ADAPT, ledger.left // 20)
    adaptations = {each.best: each.adaptation for each in finalists if each.best not in starts}
    # An upper quantile may rest on a minority of seeds, so the largest errors on any one seed enter too.
    others = _clamp(ledger.left // 40, 1, 6)
    bold = sorted(starts, key=lambda each: -max(ledger.seen(each).values(), default=-math.inf))
    entrants = distinct(
        [*starts[:others], *bold[: max(others // 2, 1)], *adaptations, *leaders[: others // 2]]
    )
    errors: dict[Candidate, list[float]] = {each: [] for each in entrants}

    def cost(candidate: Candidate) -> int:
        return 1 + (adapting if candidate in adaptations else 0)

    def play(candidate: Candidate, seed: int) -> float:
        if cost(candidate) > 1:
            # On other streams than the one that counts, or a random scheme's luck would pass for harm.
            rehearse = partial(ledger.error, seed=rehearsal(seed))
            found = polished(
                space.attacks[candidate.attack], candidate, adaptations[candidate], rehearse, adapting
            )
            return ledger.error(found[0], seed)
        return ledger.error(candidate, seed)

    for rounds_left in (2, 1):
        entrants = [each for each in entrants if -math.inf not in errors[each]]
        count = min(ledger.left // rounds_left // max(sum(map(cost, entrants)), 1), _MOST_SEEDS_A_ROUND)
        with suppress(OutOfFits):
            for seed in ledger.fresh_seeds(max(count, rounds_left - 1)):
                for candidate, error in [(each, play(each, seed)) for each in entrants]:
                    errors[candidate].append(error)
        entrants = [each for each in entrants if errors[each] and -math.inf not in errors[each]]
        entrants.sort(key=lambda each: ledger.cautious_score(errors[each]), reverse=True)
        best_start = [each for each in entrants if each in starts][:1]
        boldest = sorted(entrants, key=lambda each: -max(errors[each]))
        entrants = distinct([*entrants[:2], *best_start, *boldest[:1]])
    if not entrants:  # The fresh seeds ruled out all who entered, so the next in line steps in.
        entrants = [each for each in [*leaders, *starts] if ledger.is_open(each) and ledger.seen(each)][:1]
        errors = {each: list(ledger.seen(each).values()) for each in entrants}
    if not entrants:
        raise NoWinner(
            f"the search has no winner: {len(ledger.ruled_out)} candidates were refused by their attack or "
            "broke a hypothesis, and no other was left. Narrow the ranges to valid values."
        )

    def result(candidate: Candidate) -> tuple[float, int]:
        return quantile_of(errors[candidate], ledger.quantile), errors[candidate].count(math.inf)

    # The cautious score ranks the searched attacks, but must not put the result below a fixed one.
    best = max([*best_start, entrants[0]], key=result)
    winner = Winner(best, result(best)[0], adaptation=adaptations.get(best, Adaptation()))
    return (
        replace(winner, best_start=best_start[0], best_start_error=result(best_start[0])[0])
        if best_start
        else winner
    )


def _breakdown(space: SearchSpace, ledger: Ledger, candidates: Sequence[Candidate]) -> Winner | None:
    """Return the first of the best general attacks under which the error grows without limit, if any."""
    general = [each for each in distinct(candidates) if each.attack == space.general]
    seeds = ledger.fresh_seeds(2)
    with suppress(OutOfFits):
        for candidate, stretch in product(general[:3], STRETCHES):
            is_broken = partial(breaks_down, ledger, stretch=stretch, seeds=seeds)
            if is_broken(candidate):
                found = simplest(space.attacks[candidate.attack], candidate, is_broken)
                return Winner(candidate, math.inf, simplest=found)
    return None


def _simplified(space: SearchSpace, ledger: Ledger, winner: Winner) -> Winner:
    own = space.attacks.get(winner.candidate.attack)
    if own is None:
        return winner
    seeds = ledger.fresh_seeds(3)
    adaptation = winner.adaptation
    if not adaptation.options:
        adaptation = adaptation_of(own, winner.candidate, partial(ledger.error, seed=seeds[0]))

    def mean_error(candidate: Candidate) -> float:
        return sum(ledger.error(candidate, seed) for seed in seeds) / len(seeds)

    # Step back from the cliff, so that the attack also does harm where nothing adapts it.
    ranges = replace(adaptation, options=[name for name in adaptation.options if name in own.ranges][:1])
    settled = polished(own, winner.candidate, ranges, mean_error, min(_FITS_TO_ADAPT, ledger.left // 9))[0]
    found = simplest(own, settled, keeps_error(ledger, settled, seeds))
    candidate = winner.candidate if winner.candidate == winner.best_start else settled
    return replace(winner, candidate=candidate, adaptation=adaptation, simplest=found)


def _clamp(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)
