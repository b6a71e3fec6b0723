"""Proposes attacks at random, and by CMA-ES."""

import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from robustsweep.core.contamination import BUDGET_SHARE
from robustsweep.search.ledger import Ledger
from robustsweep.search.space import AttackSpace, Candidate

POPULATION = 8
_FIRST_STEP = 0.1  # in positions, which run from 0 to 1 over an option's range
_CHANCE_OF_DEFAULT = 0.3
_CHANCE_OF_OTHER_CHOICE = 0.15


def random_candidates(space: AttackSpace, count: int, rng: Generator) -> Iterator[Candidate]:
    """Draw a Latin hypercube. Of many options, some stay at their defaults, since few matter at once."""
    names = [*space.ranges, *space.choices]
    columns = {name: (rng.permutation(count) + rng.random(count)) / count for name in names}
    for row in range(count):
        values = {}
        for name, column in columns.items():
            stays = _CHANCE_OF_DEFAULT if space.size > 2 else 0.0
            if name == BUDGET_SHARE and space.size:
                stays = 0.85  # more outliers nearly always do more harm
            if rng.random() < stays and name in space.defaults:
                continue
            if name in space.ranges:
                values[name] = space.ranges[name].value(1.1 * column[row] - 0.05)
            else:
                options = space.choices[name].values
                values[name] = options[int(column[row] * len(options))]
        yield space.changed(space.fixed, values)


class Climber:
    """One run of CMA-ES over an attack's ranges. Its choices change at random, and follow the best candidate.

    Each generation has a fresh seed, so that the run cannot settle on a weakness of one data set.
    """

    def __init__(self, space: AttackSpace, start: Candidate, rng: Generator) -> None:
        self.space, self.rng, self.leader = space, rng, start
        self.names = [
            name
            for name in space.ranges
            if space.value(start, name) is not None and (name != BUDGET_SHARE or name in start.options)
        ]
        self.winners = [start]  # of each generation
        # CMA-ES needs two dimensions. Those beyond the ranges are ignored.
        centre = [space.position(start, name) for name in self.names] + [0.5] * (2 - len(self.names))
        self.strategy = _strategy(centre, rng)

    def climb(self, ledger: Ledger) -> None:
        """Run generations until the ledger's limit, or until they propose little that is new."""
        while ledger.left >= POPULATION:
            used, seed = ledger.used, ledger.fresh_seeds(1)[0]
            points = self.strategy.ask()
            candidates = [self._candidate(point) for point in points]
            errors = [ledger.error(candidate, seed) for candidate in candidates]
            # Ranks, since errors may be infinite. Of equal ones, the point less far outside the ranges wins.
            outside = [float(np.abs(point - point.clip(0, 1)).sum()) for point in points]
            order = sorted(range(len(points)), key=lambda index: (-errors[index], outside[index]))
            self.strategy.tell(points, np.argsort(order).astype(float).tolist())
            if errors[order[0]] > -math.inf:
                self.leader = candidates[order[0]]
                self.winners.append(self.leader)
            if ledger.used - used < POPULATION // 2:
                return

    def _candidate(self, point: Sequence[float]) -> Candidate:
        values: dict[str, Any] = {
            name: self.space.ranges[name].value(position)
            for name, position in zip(self.names, point, strict=False)
        }
        for name, choice in self.space.choices.items():
            if self.rng.random() < _CHANCE_OF_OTHER_CHOICE:
                values[name] = choice.values[self.rng.integers(len(choice.values))]
        return self.space.changed(self.leader, values)


def _strategy(centre: list[float], rng: Generator) -> Any:
    with warnings.catch_warnings(action="ignore"):  # about its plots
        import cma  # slow, and planning does not need it

    options = {
        "popsize": POPULATION,
        "maxstd": 0.3,
        "CMA_mirrors": 0,
        # With these two, it leaves NumPy's global generator alone. Users' functions reseed that.
        "seed": math.nan,
        "randn": lambda *shape: rng.standard_normal(shape),
        "verbose": -9,
    }
    return cma.CMAEvolutionStrategy(centre, _FIRST_STEP, options)
