"""Proposes attacks: at random, and near a given one."""

from collections.abc import Iterator
from typing import Any

from numpy.random import Generator

from robustsweep.search.space import AttackSpace, Candidate

# A step in an option's position, which runs from 0 to 1 over its range, lies between these powers of ten.
_FINE_STEPS, _COARSE_STEPS = (-2.3, -0.6), (-1.5, -0.4)
_CHANCE_OF_ONE_MORE, _MOST_CHANGES = 0.4, 4
_CHANCE_OF_DEFAULT = 0.2


def random_candidates(space: AttackSpace, count: int, rng: Generator) -> Iterator[Candidate]:
    """Draw a Latin hypercube. Of many options, most stay at their defaults, since few matter at once."""
    columns = {name: (rng.permutation(count) + rng.random(count)) / count for name in space.habits}
    for row in range(count):
        values = {
            name: space.value_at(name, column[row])
            for name, column in columns.items()
            if rng.random() < space.habits[name].chance or name not in space.defaults
        }
        yield space.changed(space.fixed, values)


def mutated(space: AttackSpace, candidate: Candidate, rng: Generator) -> Candidate:
    """Change one option, or a few."""
    names = space.active(candidate)
    weights = [space.habits[name].weight for name in names]
    count = min(rng.geometric(1 - _CHANCE_OF_ONE_MORE), _MOST_CHANGES, len(names))
    chosen = rng.choice(names, count, replace=False, p=[weight / sum(weights) for weight in weights]).tolist()
    values = {name: _new_value(space, candidate, name, rng) for name in chosen}
    # An option that this switches on starts anywhere, as in a random candidate.
    changed = space.changed(candidate, values)
    for name in space.active(changed):
        if name not in names and rng.random() < space.habits[name].chance:
            values[name] = space.value_at(name, rng.random())
    return space.changed(candidate, values)


def _new_value(space: AttackSpace, candidate: Candidate, name: str, rng: Generator) -> Any:
    present = space.value(candidate, name)
    if name in space.choices:
        others = [value for value in space.choices[name].values if value != present] or [present]
        return others[rng.integers(len(others))]
    if space.is_off(candidate, name) and rng.random() < 0.5:
        return space.value_at(name, rng.random())
    is_main = space.is_main(name)
    if (
        name in candidate.options
        and name in space.defaults
        and not is_main
        and rng.random() < _CHANCE_OF_DEFAULT
    ):
        return space.defaults[name]
    step = 10 ** rng.uniform(*(_FINE_STEPS if is_main else _COARSE_STEPS)) * rng.standard_normal()
    return space.stepped(candidate, name, step)
