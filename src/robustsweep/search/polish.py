"""Adapts an attack to one sample.

The worst attack is often the strongest that a scheme still follows, and just beyond it the error is small.
That cliff lies a little elsewhere in each sample, and the worse side of a symmetric attack varies too.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from robustsweep.search.ledger import OutOfFits
from robustsweep.search.space import AttackSpace, Candidate

Error = Callable[[Candidate], float]  # on one sample; −inf or NaN for a candidate that is ruled out

STEP, _LEAST_STEP = 0.016, 1e-4  # in positions, which run from 0 to 1 over an option's range
_MOST_RANGES = 2
_LEAST_EFFECT, FALL = 0.002, 0.15  # as shares of the error


@dataclass(frozen=True)
class Adaptation:
    """How to adapt an attack: by which options, the most telling first, and from what usual error."""

    options: Sequence[str] = ()
    usual_error: float = 0.0


def adaptation_of(space: AttackSpace, candidate: Candidate, error: Error | None = None) -> Adaptation:
    """Choose the ranges in which a small step matters most, or else the main ones, and the symmetries."""
    active = space.active(candidate)
    ranges = [name for name in active if name in space.ranges and not space.is_off(candidate, name)]
    effects = {name: _LEAST_EFFECT * space.habits[name].weight / 6 for name in ranges}
    here = 0.0
    with suppress(OutOfFits):
        for name in sorted(ranges, key=lambda name: -effects[name]) if error else ():
            assert error is not None
            here = error(candidate)
            near = (
                space.changed(candidate, {name: space.stepped(candidate, name, step)})
                for step in (STEP, -STEP)
            )
            # Beside a cliff, the smaller loss is the slope that leads up to it, and so what a step can gain.
            least, most = sorted(abs(gain(error(each), here)) for each in near)
            effects[name] += least + min(most, FALL) / 30
    chosen = sorted(ranges, key=lambda name: -effects[name])[:_MOST_RANGES]
    symmetries = [name for name in active if space.habits[name].is_symmetry]
    return Adaptation((*chosen, *symmetries), here if math.isfinite(here) else 0.0)


@dataclass
class _Line:
    """The state of the search along one range. `promise` is about what its next step may gain."""

    step: float = STEP
    promise: float = math.inf
    beyond: Candidate | None = None  # known to be over the cliff, which then lies ahead of each step


class _Polish:
    def __init__(self, space: AttackSpace, start: Candidate, error: Error, fits: int) -> None:
        self._space, self._error, self._fits = space, error, fits
        self.errors: dict[Candidate, float] = {}
        self.best = start

    def _attempt(self, candidate: Candidate) -> float:
        """Try a candidate, keep it if it is the best, and return its gain."""
        if candidate not in self.errors:
            if len(self.errors) >= self._fits or self.errors.get(self.best) == math.inf:
                raise OutOfFits
            error = self._error(candidate)
            self.errors[candidate] = -math.inf if math.isnan(error) else error
        gained = gain(self.errors[candidate], self.errors[self.best])
        if gained > 0:
            self.best = candidate
        return gained

    def _moved(self, candidate: Candidate, name: str, step: float) -> Candidate:
        return self._space.changed(candidate, {name: self._space.stepped(candidate, name, step)})

    def run(self, adaptation: Adaptation) -> None:
        lines = {name: _Line() for name in adaptation.options if name in self._space.ranges}
        self._attempt(self.best)
        beyond = None
        for name, line in list(lines.items())[:1]:
            self._recover(name, line, adaptation.usual_error)
            while not line.beyond and line.promise > _LEAST_EFFECT and abs(line.step) >= STEP:
                self._advance(name, line)
            beyond = line.beyond and self._space.value(line.beyond, name)
        for name in (name for name in adaptation.options if name not in lines):
            # The other side is worth taking if its cliff lies further out.
            further = {} if beyond is None else {next(iter(lines)): beyond}
            flipped = self._space.changed(
                self.best, {name: not self._space.value(self.best, name), **further}
            )
            if self._attempt(flipped) > 0 and further:
                first = next(iter(lines))
                lines[first] = _Line(math.copysign(STEP, lines[first].step))
                beyond = None
        while lines:
            name = max(lines, key=lambda name: lines[name].promise)
            self._advance(name, lines[name])
            if abs(lines[name].step) < _LEAST_STEP:
                del lines[name]

    def _recover(self, name: str, line: _Line, usual_error: float) -> None:
        """Find the way back from beyond the cliff, where the error is low and tells nothing."""
        start = self.best
        for steps in (-1, 1, -3, 3, -10, 10):
            if self.errors[self.best] >= (1 - FALL if abs(steps) < 2 else 0.6) * usual_error:
                return
            if self._attempt(self._moved(start, name, steps * STEP)) > FALL:
                line.step, line.promise, line.beyond = -steps * STEP / 2, abs(steps) / 30, start

    def _advance(self, name: str, line: _Line) -> None:
        start = self.best
        ahead = self._moved(start, name, line.step)
        forward = self._attempt(ahead)
        if line.beyond:  # bisection
            line.step, line.promise = line.step / 2, (forward if forward > 0 else line.promise) / 2
            line.beyond = line.beyond if forward > 0 else ahead
        elif forward > 0:
            line.step, line.promise = 1.3 * line.step, forward
        elif forward < -FALL and line.promise < math.inf and line.promise < -forward:
            line.step, line.promise, line.beyond = line.step / 2, line.promise / 2, ahead
        else:
            behind = self._moved(start, name, -line.step)
            backward = self._attempt(behind)
            if backward > 2 * FALL:
                line.step, line.promise, line.beyond = line.step / 2, FALL / 5, start
            elif backward > 0:
                line.step, line.promise = -line.step, backward
            else:
                least, most = sorted([-forward, -backward])
                if most > FALL + least:
                    line.beyond = ahead if forward < backward else behind
                line.step, line.promise = (
                    line.step / (2 if forward < backward or not line.beyond else -2),
                    least / 2,
                )


def polished(
    space: AttackSpace, start: Candidate, adaptation: Adaptation, error: Error, fits: int
) -> list[Candidate]:
    """Try at most `fits` variants of an attack, and return them, the most harmful first."""
    polish = _Polish(space, start, error, fits)
    with suppress(OutOfFits):
        if adaptation.options:
            polish.run(adaptation)
    return sorted(polish.errors, key=lambda each: -polish.errors[each]) or [start]


def adapted(
    space: AttackSpace, winner: Candidate, adaptation: Adaptation, rehearse: Callable[..., float], fits: int
) -> Candidate:
    """Polish a winner on a sample that is to be scored.

    `rehearse(candidate, number)` fits with the random streams of that number, never with those that count.
    """
    if fits < 2 or not adaptation.options:
        return winner
    best, *others = polished(space, winner, adaptation, rehearse, fits - 1)
    if not gain(rehearse(best, 2), rehearse(best)) < -FALL:
        return best
    # The scheme is random, and the best was lucky. Its rivals get a second chance as well.
    rivals = [
        each for each in (best, *others[:2], winner) if not math.isnan(rehearse(each) + rehearse(each, 2))
    ]
    return max(rivals, key=lambda each: rehearse(each) + rehearse(each, 2), default=winner)


def gain(new: float, old: float) -> float:
    """Return the relative change, between −2 and 2."""
    if new == old:
        return 0.0
    if math.isinf(new) or math.isinf(old):
        return 1.0 if new > old else -1.0
    return (new - old) / max(abs(new), abs(old))
