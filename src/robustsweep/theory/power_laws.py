"""Fits a sum of up to three power laws to an error that was measured over a grid.

The law is (Σₖ tₖˢ)^(1/s), where each term tₖ is a constant times powers of the settings. Terms may add as
they are (s = 1) or in squares (s = 2), as a bias and a deviation do. Both are the same rate, so s is fitted.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.optimize import least_squares
from scipy.special import logsumexp, softmax

from robustsweep.core.annotations import Array, Mask

MOST_TERMS = 3
_STARTS = 12
# Misfits, as the root mean square of the log residuals that noise does not explain.
_ALWAYS_THERE = 0.02  # No real error is an exact power law.
_GOOD_ENOUGH = 0.04  # A further term is tried only above this.
_LEAST_EXPONENT = 0.1  # A smaller one counts as 0.
_LARGEST_EXPONENT = 6.0
_RIVAL_GAP = 4.0  # in χ²
# Even without noise, corrections of higher order move an exponent by about this much over a usual grid.
_LEAST_REACH = 0.03


@dataclass(frozen=True)
class Measured:
    """A row for each cell, of its settings, which may be 0, and of its log error and that one's resamples."""

    settings: Array
    logs: Array

    @cached_property
    def centre(self) -> Array:
        return np.array([np.log(column[column > 0]).mean() for column in self.settings.T])

    @cached_property
    def design(self) -> Array:
        """A column of ones, and each setting's centred logarithm, with 0 where the setting is 0."""
        logs = np.log(np.where(self.settings > 0, self.settings, np.exp(self.centre))) - self.centre
        return np.column_stack([np.ones(len(logs)), logs])

    @cached_property
    def noise(self) -> Array:
        return self.logs[:, 1:].std(axis=1)

    @cached_property
    def scale(self) -> Array:
        return np.hypot(self.noise, _ALWAYS_THERE)


@dataclass(frozen=True)
class Law:
    """A sum of power laws on some measurements.

    Attributes:
        terms: A row for each term: its logarithm at the grid's centre, and then its exponents.
        uses: Which of those are fitted. The others are 0.
        power: The s in which the terms add.
    """

    measured: Measured
    terms: Array
    uses: Mask
    power: float = 1.5

    @cached_property
    def _term_logs(self) -> Array:
        vanishes = (self.measured.settings == 0) @ self.uses[:, 1:].T
        return np.where(vanishes, -1e3, self.measured.design @ self.terms.T)

    @cached_property
    def logs(self) -> Array:
        """The law's logarithm in each cell."""
        return logsumexp(self.power * self._term_logs, axis=1) / self.power

    @cached_property
    def shares(self) -> Array:
        """Each term's part of the error, with shape (cells, terms)."""
        return softmax(self.power * self._term_logs, axis=1)

    @property
    def constants(self) -> Array:
        return np.exp(self.terms[:, 0] - self.terms[:, 1:] @ self.measured.centre)

    @property
    def residuals(self) -> Array:
        return self.measured.logs[:, 0] - self.logs

    @property
    def chi_square(self) -> float:
        return float(np.sum((self.residuals / self.measured.scale) ** 2))

    @property
    def freedom(self) -> int:
        return len(self.logs) - int(self.uses.sum()) - (len(self.terms) > 1)

    @property
    def misfit(self) -> float:
        """The root mean square of the residuals, less what two standard errors of the noise can explain."""
        freedom = max(self.freedom, 1)
        weights = self.measured.scale**-2 / np.mean(self.measured.scale**-2)
        noise = np.mean(weights * self.measured.noise**2) * (1 + 2 * math.sqrt(2 / freedom))
        return math.sqrt(max(np.sum(weights * self.residuals**2) / freedom - noise, 0))

    @property
    def _jacobian(self) -> Array:
        """The derivatives of `logs` in the fitted numbers, with `power` last."""
        in_terms = (self.shares[:, :, None] * self.measured.design[:, None, :])[:, self.uses]
        in_power = (np.sum(self.shares * self._term_logs, axis=1) - self.logs) / self.power
        return np.column_stack([in_terms, in_power])

    def _with(self, numbers: Array) -> "Law":
        terms = np.zeros_like(self.terms)
        terms[self.uses] = numbers[:-1]
        return replace(self, terms=terms, power=numbers[-1])

    def fitted(self, least_power: float = 1) -> "Law":
        """Return the nearest law of this form, by weighted least squares from this one."""
        measured = self.measured
        # A term must vanish with a setting that can be 0.
        least = np.append(
            -1e3, np.where((measured.settings == 0).any(axis=0), _LEAST_EXPONENT, -_LARGEST_EXPONENT)
        )
        most = np.append(1e3, np.full(len(least) - 1, _LARGEST_EXPONENT))
        low, high = (
            np.append(np.broadcast_to(ends, self.uses.shape)[self.uses], end)
            for ends, end in ((least, least_power), (most, 2))
        )
        found = least_squares(
            lambda numbers: -self._with(numbers).residuals / measured.scale,
            np.clip(np.append(self.terms[self.uses], self.power), low, high),
            lambda numbers: self._with(numbers)._jacobian / measured.scale[:, None],
            (low, high),
            ftol=1e-5,
            max_nfev=60,
        )
        return self._with(found.x)

    def _influence(self, cells: Mask | slice = slice(None)) -> Array:
        """Return how the fitted numbers move with the log errors of these cells."""
        scale = self.measured.scale[cells]
        weighted = self._jacobian[cells] / scale[:, None]
        # Weak priors keep a number that the grid leaves open finite, and its interval wide.
        prior = np.append(np.full(weighted.shape[1] - 1, 0.01), 4)
        return np.asarray(
            np.linalg.solve(weighted.T @ weighted + np.diag(prior), weighted.T / scale), dtype=float
        )

    @cached_property
    def reach(self) -> Array:
        """Half of the 95% interval of each of `terms`.

        It adds in squares the linearised bootstrap over seeds, the scatter that the law leaves unexplained,
        and the largest shift when a setting's first or last value is left out, which shows a bend.
        """
        influence, logs = self._influence(), self.measured.logs
        bootstrap = (influence @ (logs[:, 1:] - logs[:, :1])).var(axis=1)
        scatter = np.sum(influence**2, axis=1) * max(self.misfit, _ALWAYS_THERE) ** 2
        shifts = [np.zeros(len(influence))]
        for column in self.measured.settings.T:
            if len(values := np.unique(column[column > 0])) > 2:
                shifts += [
                    self._influence(column != end) @ self.residuals[column != end] for end in values[[0, -1]]
                ]
        squares = 1.96**2 * (bootstrap + scatter) + np.abs(shifts).max(axis=0) ** 2 + _LEAST_REACH**2
        reach = np.zeros_like(self.terms)
        reach[self.uses] = np.sqrt(squares)[:-1]
        return reach

    @property
    def each_term_shows(self) -> bool:
        """Whether each term is half of the error in some cells. A smaller one only corrects the others."""
        return bool(((self.shares ** (1 / self.power) >= 0.5).sum(axis=0) >= 2).all())

    @property
    def has_distinct_terms(self) -> bool:
        """Whether no two terms are the same power, which would only bend the way that they add."""
        pairs = combinations(self.terms[:, 1:], 2)
        return all(np.abs(first - second).max() > _LEAST_EXPONENT for first, second in pairs)

    def simplified(self) -> "Law":
        """Set to 0, one at a time, the exponents that are near 0."""
        can_be_zero = np.append(False, (self.measured.settings > 0).all(axis=0))
        limit = np.where(
            self.reach < 3 * _LEAST_EXPONENT, np.maximum(self.reach, _LEAST_EXPONENT), _LEAST_EXPONENT
        )
        nearness = np.where(self.uses & can_be_zero, np.abs(self.terms) / limit, np.inf)
        if nearness.min() >= 1:
            return self
        uses = self.uses & (nearness > nearness.min())
        simpler = replace(self, terms=self.terms * uses, uses=uses).fitted()
        return simpler.simplified() if simpler.misfit <= max(_GOOD_ENOUGH, 1.2 * self.misfit) else self

    def differs_from(self, other: "Law") -> bool:
        """Return whether the other law has a term whose exponents are clearly those of none of this one's."""
        gaps = np.abs(other.terms[:, None, 1:] - self.terms[None, :, 1:])
        is_apart = gaps > np.maximum(self.reach[:, 1:], 2 * _LEAST_EXPONENT)
        return any(all(map(np.any, from_each)) for from_each in is_apart)


def fit_laws(measured: Measured) -> list[Law]:
    """Return the law with the fewest terms that fits, followed by any different one that fits as well."""
    best: list[Law] = []
    for count in range(1, MOST_TERMS + 1):
        laws = [start.fitted() for start in _starts(measured, count) if start.freedom >= min(count, 2)]
        # Terms that add in squares can pass for a term and its correction, which add as they are.
        laws += [law.fitted(least_power=1.99) for law in laws if not law.each_term_shows]
        laws = [law for law in laws if law.each_term_shows and law.has_distinct_terms]
        laws.sort(key=lambda law: law.chi_square)
        if laws and (not best or laws[0].misfit < 0.7 * best[0].misfit):
            best = laws
        if best and best[0].misfit <= _GOOD_ENOUGH:
            break
    if not best:
        return []
    first, gap = best[0], _RIVAL_GAP * max(best[0].chi_square / best[0].freedom, 1)
    rivals = [law for law in best if law.chi_square < first.chi_square + gap and first.differs_from(law)]
    return [law.simplified() for law in (first, *rivals[:1])]


def _starts(measured: Measured, count: int) -> Iterator[Law]:
    """Yield laws that each fit one power to each part of a random split of the grid."""
    rng, design, has_zero = np.random.default_rng(count), measured.design, measured.settings == 0
    spread = design[:, 1:] / design[:, 1:].std(axis=0)
    places = np.where(has_zero, spread.min(axis=0) - 1, spread)
    for _ in range(_STARTS * (count - 1) or 1):
        parts = np.argmax(places @ rng.standard_normal((places.shape[1], count)), axis=1)
        terms, uses = np.zeros((count, design.shape[1])), np.ones((count, design.shape[1]), dtype=bool)
        for term in range(count):
            cells = parts == term if np.sum(parts == term) > 1 else rng.random(len(parts)) < 0.7
            uses[term, 1:] = ~has_zero[cells].any(axis=0)
            terms[term, uses[term]] = np.linalg.lstsq(design[cells][:, uses[term]], measured.logs[cells, 0])[
                0
            ]
        yield Law(measured, terms, uses)
