"""The search: explore, climb, walk up to the cliff, and hold a run-off against the fixed attacks.

Climbing runs CMA-ES from several leaders, and halves their number each round. The attack with the most
options keeps a place, because it improves slowest. The run-off is successive halving on fresh seeds. Under a
small budget it takes up to half of the fits, so that it can compare every fixed attack.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from numpy.random import Generator

from robustsweep.core.errors import UserError
from robustsweep.core.randomness import FIRST_SEARCH_SEED
from robustsweep.search.ledger import Evaluate, Ledger, OutOfFits, distinct, quantile_of
from robustsweep.search.proposals import POPULATION, Climber, random_candidates
from robustsweep.search.space import Candidate, SearchSpace
from robustsweep.search.walk import Walk

# The share of the budget that is spent by the end of each stage. The run-off has the rest.
_EXPLORED, _CLIMBED, _WALKED = 0.3, 0.58, 0.85
_FITS_A_START = 16
_MOST_CLIMBERS = 8
_MOST_SEEDS_A_ROUND = 64
_EXPLORING_SEEDS = 16


class NoWinner(UserError):
    """Every candidate was ruled out."""


@dataclass(frozen=True)
class Winner:
    """What a search found. Its errors come from the seeds that chose it, so only other seeds score it fairly.

    Attributes:
        error: The quantile over the run-off's seeds. It is inf if the scheme fails that often.
        best_start: The best of the fixed attacks and the given starts, or None if all were ruled out.
        best_start_error: Its quantile over the same seeds, or NaN.
        fits: The number of evaluations.
        ruled_out: The number of candidates that were refused by their attack, or were not allowed.
    """

    candidate: Candidate
    error: float
    best_start: Candidate | None
    best_start_error: float
    fits: int
    ruled_out: int


def find_worst(
    space: SearchSpace,
    evaluate: Evaluate,
    *,
    quantile: float,
    fits: int | None = None,
    starts: Iterable[Candidate] = (),
    allowed: Callable[[Candidate], bool] | None = None,
    repeat: int = 0,
) -> Winner:
    """Find the candidate whose error has the largest `quantile` over seeds, within `fits` evaluations.

    The same values from `evaluate` give the same calls in the same order, and no call is made twice.

    Args:
        evaluate: `evaluate(candidate, seed)` is the scheme's error. It is inf if the scheme fails, and NaN if
            the attack refuses the options or its data break a hypothesis. One NaN rules a candidate out.
        fits: The budget of evaluations; by default the space's.
        starts: Further candidates to beat, such as winners at a smaller ε, from `Candidate.carried`.
        allowed: Rules a candidate out before it costs a fit.
        repeat: Searches with different numbers share no seeds.
    """
    fits = space.fits if fits is None else fits
    if fits < space.least_fits:
        raise UserError(f"fits is {fits}, but this search needs at least {space.least_fits}.")
    first_seed = FIRST_SEARCH_SEED * (1 + repeat)
    ledger, rng = Ledger(evaluate, quantile, allowed, first_seed), np.random.default_rng(repeat)
    starts = distinct([*starts, *(each.fixed for each in space.attacks.values())])
    # Under a small budget the stages give way, so that the run-off can still compare all the starts.
    for_starts = min(_FITS_A_START * len(starts), fits // 2)
    staged = max(min(fits, (fits - for_starts) / _WALKED), min(fits, space.least_fits))

    ledger.limit = min(max(int(_EXPLORED * staged), len(starts) + int(staged) // 5), int(_WALKED * staged))
    seeds = ledger.fresh_seeds(_clamp(fits // 150, 2, 4))
    starts = ledger.ranked(starts, seeds[:1])
    leaders, long_shots = _explore(space, ledger, starts, seeds, rng)
    if not _always_fails(ledger, leaders, seeds):
        ledger.limit = max(ledger.limit, int(_CLIMBED * staged))
        leaders = _climb(space, ledger, leaders, rng)
        ledger.limit = int(_WALKED * staged)
        leaders = _walk(space, ledger, leaders)
    ledger.limit = min(fits, ledger.used + max(fits // 4, for_starts))
    return _run_off(ledger, distinct([*leaders[:6], *long_shots, *leaders]), starts)


def _explore(
    space: SearchSpace, ledger: Ledger, starts: list[Candidate], seeds: list[int], rng: Generator
) -> tuple[list[Candidate], list[Candidate]]:
    """Try random candidates on one seed each, then the most promising on several.

    Returns the leaders, best first, and the long shots: those with the largest errors on any one seed.
    An upper quantile may rest on a minority of seeds, which the short comparisons of later stages overlook.
    """
    count = int(0.75 * ledger.left)
    weights = [
        max(each.size, 0.5) ** 1.5 if each.ranges or each.choices else 0 for each in space.attacks.values()
    ]
    counts = np.diff(np.round(count * np.cumsum([0, *weights]) / sum(weights))).astype(int)
    drawn = [
        candidate
        for each, share in zip(space.attacks.values(), counts, strict=True)
        for candidate in random_candidates(each, share, rng)
    ]
    # The seeds take turns, since one seed alone would hide every attack that fails on it.
    turns = cycle([*seeds, *ledger.fresh_seeds(_EXPLORING_SEEDS - len(seeds))])
    errors: dict[Candidate, float] = {}
    with suppress(OutOfFits):
        for candidate in distinct([*starts, *drawn]):
            errors[candidate] = ledger.error(candidate, seeds[0] if candidate in starts else next(turns))
    field = _varied(space, sorted(filter(ledger.is_open, errors), key=lambda each: -errors[each]))
    leaders = _varied(space, ledger.ranked(field[: max(1, ledger.left // len(seeds))], seeds))
    return leaders, field[:2] if ledger.quantile > 0.5 else []


def _varied(space: SearchSpace, ranked: list[Candidate]) -> list[Candidate]:
    """Move each further candidate of an attack down the ranking, the more so if it is near a better one."""
    places: dict[str, float] = {}
    earlier: dict[str, list[list[float]]] = {}
    for rank, candidate in enumerate(ranked[:200], 1):
        own = space.attacks.get(candidate.attack)
        point = [own.position(candidate, name) for name in own.ranges] if own else []
        others = earlier.setdefault(candidate.attack, [])
        is_near = any(math.dist(point, other) < 0.15 for other in others)
        places[candidate.key] = rank * (1 + len(others) / 2) * (4 if is_near else 1)
        if others and not (own and own.size):  # only its budget varies, and its best is enough
            del places[candidate.key]
        others.append(point)
    return sorted(ranked, key=lambda candidate: places.get(candidate.key, math.inf))


def _always_fails(ledger: Ledger, leaders: list[Candidate], seeds: list[int]) -> bool:
    """Return whether the leader makes every fit fail. Nothing beats that, and failures can be slow."""
    return bool(leaders) and len(seeds) > 2 and ledger.score(leaders[0], seeds) == (math.inf, 1.0)


def _climb(space: SearchSpace, ledger: Ledger, leaders: list[Candidate], rng: Generator) -> list[Candidate]:
    """Run CMA-ES from each of the leaders. After each round, the worse half of the runs stops."""
    end = ledger.limit
    movable = [each for each in leaders if each.attack in space.attacks and space.attacks[each.attack].size]
    count = min(ledger.left // (10 * POPULATION), _MOST_CLIMBERS)
    chosen = distinct([*movable[: count // 2], *_of_widest(space, movable)[: count // 4], *movable])
    climbers = [Climber(space.attacks[each.attack], each, rng) for each in chosen[:count]]
    best: list[Candidate] = []
    for rounds_left in range(len(climbers).bit_length(), 0, -1):
        each_run = (end - ledger.used) // rounds_left // len(climbers)
        seeds = ledger.fresh_seeds(_clamp(each_run // 16, 2, 6))
        bests = []
        for climber in climbers:
            stop = ledger.used + each_run
            ledger.limit = stop - 3 * len(seeds)
            climber.climb(ledger)
            ledger.limit = stop
            bests.append(ledger.ranked(climber.winners[:-4:-1], seeds)[:1])
        ledger.limit = end
        order = ledger.ranked([each for found in bests for each in found], seeds)
        best = distinct([*order, *best])
        survivors = [climbers[bests.index([each])] for each in order]
        climbers = survivors[: max(1, len(climbers) // 2)]
        widest = _of_widest(space, order)[:1]
        if len(climbers) > 1 and widest and order.index(widest[0]) >= len(climbers):
            climbers[-1] = survivors[order.index(widest[0])]
        if not climbers:
            break
    return distinct([*best[:3], *leaders[:2], *_of_widest(space, best)[:2]])


def _of_widest(space: SearchSpace, candidates: list[Candidate]) -> list[Candidate]:
    """Return the candidates of the attack with the most options, which early comparisons undervalue."""
    widest = max(space.attacks.values(), key=lambda each: each.size)
    return [each for each in candidates if each.attack == widest.attack]


def _walk(space: SearchSpace, ledger: Ledger, leaders: list[Candidate]) -> list[Candidate]:
    """Walk from the best leader, and from the next while fits remain. Return the finalists, best first."""
    seeds = ledger.fresh_seeds(_clamp(ledger.left // 50, 2, 8))
    if ledger.left > 50:
        leaders = ledger.ranked(leaders, seeds)
    walkers = [each for each in leaders if each.attack in space.attacks]
    walkers.sort(key=lambda each: not space.attacks[each.attack].size)
    walkers = distinct([*walkers[:1], *_of_widest(space, walkers)[:1], *walkers])
    walks = [Walk(space.attacks[each.attack], each, ledger, seeds).run() for each in walkers]
    ends = ledger.ranked([walk[0] for walk in walks], seeds)
    walks.sort(key=lambda walk: ends.index(walk[0]) if walk[0] in ends else len(ends))
    # A walk's later points take turns with the ends of later walks.
    turns = [(2 * order + place, each) for order, walk in enumerate(walks) for place, each in enumerate(walk)]
    walked = [each for _, each in sorted(turns, key=lambda turn: turn[0])]
    return distinct([*walked[:2], *leaders[:1], *walked, *leaders])


def _run_off(ledger: Ledger, finalists: Sequence[Candidate], starts: Sequence[Candidate]) -> Winner:
    """Choose by successive halving on fresh seeds. The best start stays to the end, and wins a tie."""
    size = _clamp(ledger.left // 12, 1, 24)
    open_starts, open_finalists = (list(filter(ledger.is_open, each)) for each in (starts, finalists))
    field = distinct([*open_starts[: max(size, ledger.left // 4)], *open_finalists[: min(size + 1, 12)]])
    seeds: list[int] = []
    for rounds_left in range(max(1, (len(field) - 1).bit_length() - 1), 0, -1):
        count = min(ledger.left // rounds_left // max(len(field), 1), _MOST_SEEDS_A_ROUND)
        seeds += ledger.fresh_seeds(count if seeds else max(count, 1))
        field = ledger.ranked(field, seeds)
        best_start = [each for each in field if each in starts][:1]
        if rounds_left > 1:
            # Few seeds may miss an upper quantile, so the candidate with the largest error yet stays too.
            boldest = sorted(field, key=lambda each: -max(ledger.seen(each).values(), default=-math.inf))
            field = distinct([*best_start, *field[: len(field) // 2], *boldest[:1]])
    if not field:  # the fresh seeds ruled out all who entered, so the next in line steps in
        field = [each for each in [*finalists, *starts] if ledger.is_open(each) and ledger.seen(each)][:1]
    if not field:
        raise NoWinner(
            f"the search has no winner: {len(ledger.ruled_out)} candidates were refused by their attack or "
            "broke a hypothesis, and no other was left. Narrow the ranges to valid values."
        )

    def result(candidate: Candidate) -> tuple[float, int]:
        seen = ledger.seen(candidate)
        errors = [seen[seed] for seed in seeds if seed in seen] or list(seen.values())
        return quantile_of(errors, ledger.quantile), errors.count(math.inf)

    # The cautious score ranks the searched attacks, but must not put the result below a fixed one.
    winner = max([*best_start, field[0]], key=result)
    return Winner(
        winner,
        result(winner)[0],
        best_start[0] if best_start else None,
        result(best_start[0])[0] if best_start else math.nan,
        ledger.used,
        len(ledger.ruled_out),
    )


def _clamp(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)
