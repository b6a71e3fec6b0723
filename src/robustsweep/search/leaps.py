"""Large changes to an attack that stands at a cliff.

Such a change moves the cliff, so by itself it looks useless or ruinous, and a climb in small steps never
keeps it. Here each is judged together with a step along the option that leads to the cliff.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from robustsweep.search.ledger import OutOfFits
from robustsweep.search.polish import FALL, STEP, Adaptation, Error, gain, polished
from robustsweep.search.space import AttackSpace, Candidate

_LEAPS = (0.25, -0.25, 0.12, -0.12)  # in positions, which run from 0 to 1 over an option's range
_LEAST_GAIN = 0.015  # One sample decides, and would favour some change by chance.
_FITS_TO_SETTLE = 6
_AROUND, _RETREATS = (0.5, -0.6), (0, -1, -2.5)  # in steps of the polish


def leapt(space: AttackSpace, start: Candidate, adaptation: Adaptation, error: Error) -> Candidate:
    """Try each large change in turn, and keep those that raise the error."""
    best = start
    edge = next((name for name in adaptation.options if name in space.ranges), None)
    if edge is None:
        return best

    def moved(candidate: Candidate, step: float) -> Candidate:
        return space.changed(candidate, {edge: space.stepped(candidate, edge, step)})

    with suppress(OutOfFits):
        outward = min((STEP, -STEP), key=lambda step: error(moved(start, step)))
        is_cliff = gain(error(moved(start, outward)), error(start)) < -FALL
        for change, steps in _changes(space, start, edge if is_cliff else None):
            # Take the first place that is not beyond the cliff.
            for step in steps if is_cliff else (0,):
                candidate = moved(space.changed(best, change), step * outward)
                if (gained := gain(error(candidate), error(best))) > -FALL:
                    break
            if is_cliff and step <= 0 and gained > -FALL / 3:
                candidate = max([candidate, moved(candidate, outward / 3)], key=error)
            if gain(error(candidate), error(best)) > _LEAST_GAIN:
                best = polished(space, candidate, Adaptation([edge]), error, _FITS_TO_SETTLE)[0]
    return best


def _changes(
    space: AttackSpace, start: Candidate, edge: str | None
) -> Iterator[tuple[dict[str, Any], tuple[float, ...]]]:
    """Yield each change, and the steps toward the cliff with which to try it."""
    extras = [name for name in start.options if name in space.defaults and space.habits[name].chance < 0.5]
    if extras:
        yield {name: space.defaults[name] for name in extras}, _RETREATS
    for name in sorted(space.active(start), key=lambda name: -space.habits[name].weight):
        if name in space.choices and not space.habits[name].is_symmetry:
            others = [each for each in space.choices[name].values if each != space.value(start, name)]
            yield from (({name: each}, _AROUND) for each in others)
        elif name in space.ranges and name != edge and space.is_main(name):
            leaps = _LEAPS[: 2 if edge else None]
            yield from (({name: space.stepped(start, name, leap)}, _RETREATS) for leap in leaps)
