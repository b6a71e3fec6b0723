"""The errors that a search has seen, and the fits that it has left."""

import math
from collections.abc import Callable, Iterable, Sequence

from robustsweep.search.space import Candidate

# The scheme's error under a candidate on one seed: inf if it failed, and NaN to rule the candidate out.
Evaluate = Callable[[Candidate, int], float]

# A winner must also show on a study's seeds, which may be few, so its margin stops shrinking here.
_FEW_SEEDS = 20


class OutOfFits(Exception):
    """A stage has used its share of the budget."""


def quantile_of(errors: Iterable[float], level: float) -> float:
    """Return a quantile that is interpolated between finite errors. Next to a failure, take the nearer value.

    >>> quantile_of([1, 2, 3], 0.75), quantile_of([1, 2, math.inf], 0.6), quantile_of([1, 2, math.inf], 0.9)
    (2.5, 2, inf)
    """
    ordered = sorted(errors)
    place = level * (len(ordered) - 1)
    below, above = ordered[math.floor(place)], ordered[math.ceil(place)]
    return ordered[round(place)] if math.isinf(above) else below + (place % 1) * (above - below)


class Ledger:
    """Evaluates each candidate at most once on a seed, and never beyond `limit` fits."""

    def __init__(self, evaluate: Evaluate, quantile: float, first_seed: int) -> None:
        self._evaluate, self._next_seed = evaluate, first_seed
        self._errors: dict[tuple[str, int], float] = {}
        self.quantile = quantile
        self.ruled_out: set[str] = set()
        self.limit = 0

    @property
    def used(self) -> int:
        return len(self._errors)

    @property
    def left(self) -> int:
        return self.limit - self.used

    def fresh_seeds(self, count: int) -> list[int]:
        self._next_seed += count
        return list(range(self._next_seed - count, self._next_seed))

    def is_open(self, candidate: Candidate) -> bool:
        """Return whether the candidate may still win."""
        return candidate.key not in self.ruled_out

    def error(self, candidate: Candidate, seed: int) -> float:
        """Return a candidate's error on one seed, or −inf if this seed or any other has ruled it out."""
        if not self.is_open(candidate):
            return -math.inf
        key = candidate.key, seed
        if key not in self._errors:
            if self.left <= 0:
                raise OutOfFits
            self._errors[key] = float(self._evaluate(candidate, seed))
        if math.isnan(self._errors[key]):
            self.ruled_out.add(candidate.key)
            return -math.inf
        return self._errors[key]

    def seen(self, candidate: Candidate) -> dict[int, float]:
        """Return the candidate's errors so far, by seed."""
        return {seed: error for (key, seed), error in self._errors.items() if key == candidate.key}

    def cautious_score(self, errors: Sequence[float]) -> tuple[float, float]:
        """Return the quantile at a level one standard error lower, so that a lucky seed does not decide.

        Ties, as between attacks that make the scheme fail, go to the one that does so more often.
        """
        if -math.inf in errors:
            return -math.inf, 0.0
        level = self.quantile - math.sqrt(self.quantile * (1 - self.quantile) / min(len(errors), _FEW_SEEDS))
        return quantile_of(errors, max(level, 0.0)), errors.count(math.inf) / len(errors)

    def ranked(self, candidates: Iterable[Candidate], seeds: Sequence[int]) -> list[Candidate]:
        """Sort the open candidates, best first. An earlier one wins a tie, and unscored ones come last."""
        scored, unscored = [], []
        for candidate in distinct(candidates):
            try:
                scored.append(
                    (self.cautious_score([self.error(candidate, seed) for seed in seeds]), candidate)
                )
            except OutOfFits:
                unscored.append(candidate)
        scored.sort(key=lambda pair: pair[0], reverse=True)
        return list(filter(self.is_open, [*(candidate for _, candidate in scored), *unscored]))


def distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    return list({candidate.key: candidate for candidate in candidates}.values())
