"""What a winning attack shows: whether the scheme breaks down, and which of the attack's options matter."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress

from robustsweep.search.ledger import Ledger, OutOfFits
from robustsweep.search.polish import Error
from robustsweep.search.space import AttackSpace, Candidate

STRETCHES = ("stretch", "stretch_response")  # the options of `general` that move its outliers away
_FURTHER = 30.0
_FAR, _FARTHER = 1e8, 1e10
_LEAST_GAIN, _STEADY = 0.1, 0.95  # shares of the first error, and of the last gain
_KEPT_SHARE = 0.95


def grows_without_limit(candidate: Candidate, stretch: str, error: Error) -> bool:
    """Say whether the error grows as the outliers move away, and has not stopped very far out.

    A wide limit on the rows, or one in the estimator, shows only there.
    """

    def at(factor: float) -> float:
        return error(
            candidate if factor == 1 else Candidate(candidate.attack, {**candidate.options, stretch: factor})
        )

    return _grows_steadily(at) and not at(_FARTHER) < (1 + _LEAST_GAIN / 2) * at(_FAR) < math.inf


def _grows_steadily(at: Callable[[float], float]) -> bool:
    """Say whether the error keeps growing each time that the outliers move 30 times as far off.

    It must double twice, or three times in a row gain as much as before, as a logarithm does.
    """
    errors = [at(1)]
    gain = _LEAST_GAIN * errors[0]
    for step in (1, 2, 3):
        if not 0 < errors[-1] < math.inf:
            return False
        errors.append(at(_FURTHER**step))
        if step == 2 and errors[2] >= 2 * errors[1] >= 4 * errors[0]:
            return True
        if not errors[-1] - errors[-2] >= gain:
            return False
        gain = _STEADY * (errors[-1] - errors[-2])
    return True


def breaks_down(ledger: Ledger, candidate: Candidate, stretch: str, seeds: Sequence[int]) -> bool:
    return all(
        grows_without_limit(candidate, stretch, lambda each: ledger.error(each, seed))  # noqa: B023
        for seed in seeds
    )


def keeps_error(ledger: Ledger, winner: Candidate, seeds: Sequence[int]) -> Callable[[Candidate], bool]:
    """Return the test of whether a candidate keeps 95% of the winner's error, on average over the seeds."""

    def keeps(candidate: Candidate) -> bool:
        shares: list[float] = []
        for seed in seeds:
            error, whole = ledger.error(candidate, seed), ledger.error(winner, seed)
            shares.append(1.0 if error >= whole else error / whole if error > 0 else 0.0)
            if sum(shares) + len(seeds) - len(shares) < _KEPT_SHARE * len(seeds):
                return False
        return True

    return keeps


def simplest(space: AttackSpace, winner: Candidate, is_as_bad: Callable[[Candidate], bool]) -> Candidate:
    """Reset each option that can be to its default, and then move the others toward theirs."""
    best = winner
    with suppress(OutOfFits):
        names = sorted(
            space.defaults, key=lambda name: (bool(space.habits[name].needs), space.habits[name].weight)
        )
        for name in names:
            candidate = space.changed(best, {name: space.defaults[name]})
            if candidate != best and is_as_bad(candidate):
                best = candidate
        ranges = [name for name in names if name in space.ranges and name in best.options]
        for name in sorted(ranges, key=lambda name: not space.ranges[name].is_integer):
            near, far = space.position(space.fixed, name), space.position(best, name)
            for _ in range(4 if space.ranges[name].is_integer else 2):
                middle = (near + far) / 2
                candidate = space.changed(best, {name: space.ranges[name].value(middle)})
                if is_as_bad(candidate):
                    best, far = candidate, middle
                else:
                    near = middle
    return best
