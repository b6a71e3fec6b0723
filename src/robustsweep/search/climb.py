"""Improves an attack by random changes, and keeps those that raise the error on each of a few samples.

Each sample has its own value of the options that adapt the attack, since its cliff lies elsewhere.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import cycle

from numpy.random import Generator

from robustsweep.search.leaps import leapt
from robustsweep.search.ledger import Ledger, OutOfFits
from robustsweep.search.polish import adaptation_of, gain, polished
from robustsweep.search.proposals import mutated
from robustsweep.search.space import AttackSpace, Candidate

_FITS_TO_SETTLE = 7  # on a new sample
_CHANCE_OF_PUSH, _PUSHES = 0.4, (-2.3, -1.4)  # the latter in powers of ten of a position
_LEAST_GAIN, _MOST_LOSS = 0.002, 0.02  # on average, and on any one sample
_MOST_REPEATS = 50
_LEAPING = 0.7  # at most, of a climb's fits


class Climber:
    """
    Attributes:
        best: The best candidate so far, and `error` its mean error on the latest samples.
        adaptation: How to adapt it to another sample.
    """

    def __init__(self, space: AttackSpace, start: Candidate, rng: Generator) -> None:
        self.space, self._rng = space, rng
        self.best, self.error = start, -math.inf
        self.adaptation = adaptation_of(space, start)
        self._uphill: tuple[str, float] | None = None  # the main option that last gained alone, and which way
        self._points: dict[int, tuple[Candidate, float]] = {}  # by seed: the attack as adapted, and its error

    def climb(self, ledger: Ledger, seeds: Sequence[int], *, may_leap: bool = False) -> None:
        """Climb until the ledger's limit."""
        self._points = {}
        with suppress(OutOfFits):
            if may_leap:
                self._leap(ledger, seeds[0])
            for seed in seeds:
                error = partial(ledger.error, seed=seed)
                settled = polished(self.space, self.best, self.adaptation, error, _FITS_TO_SETTLE)[0]
                self._points[seed] = settled, error(settled)
            repeats = 0
            for seed in cycle(seeds):
                if repeats > _MOST_REPEATS or all(error == math.inf for _, error in self._points.values()):
                    break
                used = ledger.used
                self._attempt(ledger, seed, self._proposal(self._points[seed][0]))
                repeats = repeats + 1 if ledger.used == used else 0
        errors = [error for _, error in self._points.values()]
        self.error = sum(errors) / len(errors) if errors and -math.inf not in errors else -math.inf
        if self.error > -math.inf:
            self.best = min(self._points.values(), key=lambda point: point[1])[0]
            self.adaptation = replace(
                self.adaptation, usual_error=min(errors) if min(errors) < math.inf else 0.0
            )

    def _leap(self, ledger: Ledger, seed: int) -> None:
        error, limit = partial(ledger.error, seed=seed), ledger.limit
        ledger.limit = ledger.used + int(_LEAPING * ledger.left)
        settled = polished(self.space, self.best, self.adaptation, error, _FITS_TO_SETTLE)[0]
        self.adaptation = adaptation_of(self.space, settled, error)
        self.best = leapt(self.space, settled, self.adaptation, error)
        ledger.limit = limit

    def probe(self, ledger: Ledger) -> None:
        """Learn which options adapt the best attack."""
        for seed, (candidate, _) in self._points.items():
            if candidate == self.best:
                self.adaptation = adaptation_of(self.space, candidate, partial(ledger.error, seed=seed))
                return

    def _proposal(self, present: Candidate) -> Candidate:
        candidate = mutated(self.space, present, self._rng)
        if self._uphill and self._rng.random() < _CHANCE_OF_PUSH:
            # A change may gain nothing by itself, and yet move the cliff.
            name, way = self._uphill
            step = math.copysign(10 ** self._rng.uniform(*_PUSHES), way)
            candidate = self.space.changed(candidate, {name: self.space.stepped(candidate, name, step)})
        return candidate

    def _attempt(self, ledger: Ledger, seed: int, candidate: Candidate) -> None:
        space, (present, error) = self.space, self._points[seed]
        # A further option must earn its place, or the attack would come to fit only these samples.
        least = (len(candidate.options) - len(present.options)) * _LEAST_GAIN
        found = {seed: (candidate, ledger.error(candidate, seed))}
        gains = [gain(found[seed][1], error)]
        if found[seed][1] == -math.inf or gains[0] < least:
            return
        changed = [
            name for name in space.habits if space.value(candidate, name) != space.value(present, name)
        ]
        steps = {
            name: space.position(candidate, name) - space.position(present, name)
            for name in changed
            if name in space.ranges and (space.is_main(name) or name in self.adaptation.options)
        }
        adapting = {
            *self.adaptation.options[:1],
            *(name for name in changed if space.habits[name].is_symmetry),
        }
        for other, (own, own_error) in self._points.items() if not adapting.issuperset(changed) else ():
            if other != seed:
                values = {name: space.value(candidate, name) for name in changed}
                own = space.changed(
                    own, values | {name: space.stepped(own, name, steps[name]) for name in steps}
                )
                found[other] = own, ledger.error(own, other)
                gains.append(gain(found[other][1], own_error))
                if found[other][1] == -math.inf or gains[-1] < -_MOST_LOSS:
                    return
        if sum(gains) / len(gains) >= least:
            self._points |= found
            if len(steps) == 1 and gains[0] > _LEAST_GAIN:
                (self._uphill,) = steps.items()
