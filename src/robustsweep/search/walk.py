"""Walks an attack up to its cliff.

The worst attack is often the strongest that a scheme still follows, and just beyond it the error is small.
CMA-ES keeps a safe distance from such an edge. Bisection closes in on it.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from robustsweep.search.ledger import Ledger, OutOfFits
from robustsweep.search.space import AttackSpace, Candidate

_FIRST_STEP, _LEAST_STEP = 0.03, 0.0005  # in positions, which run from 0 to 1 over an option's range
_PUSH, _ASIDE = 0.01, 0.15  # over a cliff, and in the option that may move it
_RETREATS = (0.008, 0.003, 0.02)
_LEAST_GAIN, _FALL = 0.004, 0.4  # as shares of the error


class Walk:
    """Changes one option at a time, and compares on the same seeds. `path` holds each improvement."""

    def __init__(self, space: AttackSpace, start: Candidate, ledger: Ledger, seeds: Sequence[int]) -> None:
        self.space, self.ledger, self.seeds = space, ledger, seeds
        self.path = [start]
        self._cliff: tuple[str, float] | None = None  # the latest option that fell off one, and which way

    def run(self) -> list[Candidate]:
        """Walk until the ledger's limit, or until a pass over all options gains nothing.

        Returns the end of the walk, then safer points, since other seeds may place the cliff a little nearer.
        """
        length = 0
        with suppress(OutOfFits):
            while length < len(self.path) and self.ledger.is_open(self.path[-1]):
                length = len(self.path)
                self._bisect()
                for name, choice in self.space.choices.items():
                    for value in choice.values:
                        self._attempt({name: value})
                self._push()
        found = [self.path[-back] for back in (1, 2, 4) if back <= len(self.path)]
        if self._cliff:
            name, way = self._cliff
            retreats = [self._stepped(name, -math.copysign(step, way)) for step in _RETREATS]
            found[1:1] = [self.space.changed(found[0], {name: value}) for value in retreats]
        return found

    def _bisect(self) -> None:
        """Step the option with the most left to gain, over and over, so that idle options cost few fits."""
        steps = dict.fromkeys(self.space.ranges, _FIRST_STEP)
        promise = dict.fromkeys(self.space.ranges, math.inf)
        while promise and max(promise.values()) > _LEAST_GAIN:
            name = max(promise, key=promise.__getitem__)
            step = steps[name]
            losses: list[float] = []
            while len(losses) < 2:
                if (gain := self._step(name, step)) > _LEAST_GAIN:
                    while self._step(name, 2 * step) > _LEAST_GAIN:
                        step *= 2
                    break
                losses.append(abs(gain))
                step = -step
            # Short of a cliff, what a step back loses is about what a step forward could still gain.
            promise[name] = min(gain if len(losses) < 2 else min(losses), 1) / 2
            steps[name] = step / 2
            if abs(steps[name]) < _LEAST_STEP:
                del promise[name]

    def _push(self) -> None:
        """Step over the cliff while changing one other option, which may gain nothing but move the cliff."""
        if not self._cliff:
            return
        name, way = self._cliff
        changes = [(other, value) for other, choice in self.space.choices.items() for value in choice.values]
        changes += [
            (other, self._stepped(other, step))
            for other in self.space.ranges
            for step in (_ASIDE, -_ASIDE)
            if other != name
        ]
        for other, value in changes:
            self._attempt({other: value, name: self._stepped(name, math.copysign(_PUSH, way))})

    def _step(self, name: str, step: float) -> float:
        gain = self._attempt({name: self._stepped(name, step)})
        if gain < -_FALL:
            self._cliff = name, step
        return gain

    def _stepped(self, name: str, step: float) -> float:
        return self.space.ranges[name].value(self.space.position(self.path[-1], name) + step)

    def _attempt(self, values: Mapping[str, Any]) -> float:
        """Try a change, keep it if it gains enough, and return its relative gain."""
        ledger, incumbent = self.ledger, self.path[-1]
        candidate = self.space.changed(incumbent, values)
        # The incumbent's best seeds come first, since those say most about a quantile.
        seeds = sorted(self.seeds, key=lambda seed: -ledger.error(incumbent, seed))
        gains = []
        for seed in seeds:
            gains.append(_gain(ledger.error(candidate, seed), ledger.error(incumbent, seed)))
            if sum(1 if gain > _LEAST_GAIN else -1 for gain in gains) <= -2:  # most changes lose early
                return min(max(gains), 0)
        gain = _gain(ledger.score(candidate, seeds)[0], ledger.score(incumbent, seeds)[0])
        if gain > _LEAST_GAIN:
            self.path.append(candidate)
        return gain


def _gain(new: float, old: float) -> float:
    """Return the relative change, between −2 and 2."""
    if new == old:
        return 0.0
    if math.isinf(new) or math.isinf(old):
        return 1.0 if new > old else -1.0
    return (new - old) / max(abs(new), abs(old))
