"""The censored fit for truncated data: regions are set aside, and imputed by simulation."""

from copy import copy
from dataclasses import dataclass
from functools import reduce

import numpy as np

from robustsweep.core.annotations import Array, Mask
from robustsweep.models.relu_network.estimators.rectified import Latent, Moments
from robustsweep.models.relu_network.robust.regions import LEVELS, Candidate, Levels, evidence, tail_counts

# A region is kept only if, with this log-likelihood ratio, it holds this many times the expected rows.
_MIN_EVIDENCE = 10.0
_MIN_EXCESS = 1.5
# Ratios of the real density to the model's. The first is low, since setting rows aside adds no bias.
_SET_ASIDE_RATIO = 1.25
_FLAG_RATIO = 2.0
# The regions may hold at most this share of the model's mass, so that the rest still identifies it.
_MAX_TRUNCATED_MASS = 0.2
_MAX_REFITS = 6
_NOISE_SEED = 0x5EED_7012


@dataclass(eq=False)
class Region:
    """A region whose rows are set aside from level `cut` on, and also flagged from level `flag_cut` on."""

    candidate: Candidate
    permanent: bool
    levels: Levels
    cut: int
    flag_cut: int
    confirmed: bool = True
    simulated_levels: Levels | None = None


class TruncatedFit:
    """Monte Carlo EM for truncated data. Every step uses the same random numbers, so that it converges.

    Its fixed point uses only the rows outside the regions, so it is consistent whatever lies inside.
    `kept_moments` are those rows' alone; `moments` include the imputed rows, and give `latent`.
    """

    moments: Moments
    latent: Latent
    _simulated: Array

    def __init__(self, columns: Array, min_kept: int) -> None:
        d, N = columns.shape
        self.min_kept = min_kept
        # With few real rows it is cheap to simulate more, which gives every test more power.
        self.noise = np.random.default_rng(_NOISE_SEED).standard_normal((d, max(N, min(8 * N, 8192), 1024)))
        self.regions: list[Region] = []
        self.refits = 0
        self._columns = self.kept = columns
        self._kept_rows = np.ones(N, dtype=bool)
        self.kept_moments = Moments.of(columns)

    def set_aside(self, candidate: Candidate, *, permanent: bool = False) -> Region | None:
        """Adds a region, unless too few rows would be left. A permanent one is never moved or removed."""
        levels = candidate.shape.levels(self._columns)
        if np.count_nonzero(self._kept_rows & (levels < candidate.cut)) < self.min_kept:
            return None
        self.regions.append(Region(candidate, permanent, levels, candidate.cut, candidate.cut))
        self._update_kept()
        return self.regions[-1]

    def start(self) -> None:
        """Starts from a fit to the kept rows that ignores the truncation, then runs EM."""
        self._fit(self.kept_moments)
        self._simulate()
        if self.regions:
            self.run_em()

    def refit_half_imputed(self, region: Region) -> None:
        """Refits with only half of a new region's imputed rows, which skips EM's slow first steps."""
        imputed = ~self._simulated_outside(self.regions)
        imputed[::2] &= self._simulated_levels(region)[::2] < region.cut
        self._refit_with(imputed)
        self._simulate()

    def run_em(self) -> None:
        """Refits and moves the cuts until both converge, then removes the regions with no excess left."""
        self._iterate()
        # One at a time, since two regions that share an excess each look redundant given the other.
        while redundant := [region for region in self.regions if not region.confirmed]:
            self.regions.remove(redundant[-1])
            self._iterate()

    def snapshot(self) -> "TruncatedFit":
        """Return a copy that later steps leave alone. Arrays are shared, since none is changed in place."""
        other = copy(self)
        other.regions = [copy(region) for region in self.regions]
        return other

    def positives(self) -> Array:
        """Count the kept rows' positive entries in each column."""
        return self.kept_moments.active * self.kept_moments.count

    def is_mostly_outliers(self, region: Region) -> bool:
        """Return whether the model accounts for less than a fifth of the rows in a region."""
        return bool(
            5 * np.mean(self._simulated_levels(region) >= region.cut) < np.mean(region.levels >= region.cut)
        )

    def fits_kept_rows(self) -> bool:
        """A Kolmogorov–Smirnov test of each kept column. It allows for ties, and for a misfit of 0.01."""
        real, simulated = np.sort(self.kept, axis=1), np.sort(self.kept_simulated(), axis=1)
        N, M = real.shape[1], simulated.shape[1]
        distance = 0.0
        for column, model in zip(real, simulated, strict=True):
            points = column[:: 1 + N // 200]
            share = model.searchsorted(points, "right") / M
            step = np.clip(share, column.searchsorted(points) / N, column.searchsorted(points, "right") / N)
            distance = max(distance, np.abs(share - step).max())
        return distance < 0.01 + 1.5 * np.sqrt(1 / N + 1 / M)

    def kept_simulated(self) -> Array:
        if not self.regions:
            return self._simulated
        return self._simulated.compress(self._simulated_outside(self.regions), axis=1)

    def unflagged(self) -> Mask:
        return _all([region.levels < region.flag_cut for region in self.regions], self._columns)

    def _iterate(self) -> None:
        imputed_before = 0
        for _ in range(_MAX_REFITS):
            for region in self.regions:
                if not region.permanent:
                    self._update_cuts(region)
            self._update_kept()
            before, imputed = self.moments, ~self._simulated_outside(self.regions)
            self._refit_with(imputed)
            count = int(np.count_nonzero(imputed))
            if abs(count - imputed_before) <= 3 + 2 * np.sqrt(count) and _within_sampling_error(
                before, self.moments
            ):
                break
            imputed_before = count
            self._simulate()

    def _update_cuts(self, region: Region) -> None:
        """Updates both cuts of a region and tests its excess, on the rows that no other region holds."""
        others = [other for other in self.regions if other is not region]
        levels, simulated_levels = region.levels, self._simulated_levels(region)
        if others:
            levels = levels[self._real_outside(others)]
            simulated_levels = simulated_levels[self._simulated_outside(others)]
        observed, simulated = tail_counts(levels), tail_counts(simulated_levels)
        left, left_simulated = observed[0] - observed, simulated[0] - simulated
        weight = left[region.cut] / max(left_simulated[region.cut], 1)
        allowed = (left >= self.min_kept) & (
            left_simulated >= (1 - _MAX_TRUNCATED_MASS) * self.noise.shape[1]
        )
        # Enlarge the region slowly: until the fit has adjusted, clean rows can look like an excess too.
        allowed &= np.arange(LEVELS) >= region.cut - 3
        allowed[region.cut] = True
        region.cut = cut = _better_cut(region.cut, observed, simulated, _SET_ASIDE_RATIO * weight, allowed)
        region.flag_cut = _better_cut(
            cut, observed, simulated, _FLAG_RATIO * weight, np.arange(LEVELS) >= cut
        )
        strength = evidence(observed, simulated, weight, region.candidate.margin, _MIN_EXCESS)[cut:].max()
        # Truncation lets the fit shrink away from the region, which inflates the evidence up to threefold.
        region.confirmed = strength >= _MIN_EVIDENCE * min(1 + 100 * simulated[cut] / simulated[0], 3)

    def _update_kept(self) -> None:
        rows = self._real_outside(self.regions)
        if not np.array_equal(rows, self._kept_rows):
            self._kept_rows, self.kept = rows, self._columns.compress(rows, axis=1)
            self.kept_moments = Moments.of(self.kept)

    def _refit_with(self, imputed: Mask) -> None:
        """Refits on the kept rows together with these simulated rows."""
        moments = self.kept_moments
        if imputed.any():
            moments = moments.pooled(Moments.of(self._simulated.compress(imputed, axis=1)), imputed.mean())
        if moments is not self.moments:
            self._fit(moments)

    def _fit(self, moments: Moments) -> None:
        self.moments, self.latent = moments, Latent.matching(moments)
        self.refits += 1

    def _simulate(self) -> None:
        self._simulated = self.latent.rectify(self.noise)
        for region in self.regions:
            region.simulated_levels = None

    def _simulated_levels(self, region: Region) -> Levels:
        if region.simulated_levels is None:
            region.simulated_levels = region.candidate.shape.levels(self._simulated)
        return region.simulated_levels

    def _real_outside(self, regions: list[Region]) -> Mask:
        return _all([region.levels < region.cut for region in regions], self._columns)

    def _simulated_outside(self, regions: list[Region]) -> Mask:
        # The model has almost no mass in a permanent region, so nothing is imputed there.
        masks = [self._simulated_levels(region) < region.cut for region in regions if not region.permanent]
        return _all(masks, self.noise)


def _all(masks: list[Mask], columns: Array) -> Mask:
    return reduce(np.logical_and, masks, np.ones(columns.shape[1], dtype=bool))


def _better_cut(cut: int, observed: Array, simulated: Array, weight: float, allowed: Mask) -> int:
    """The cut that maximises real − `weight` × simulated rows, if it gains more than 1.5 standard errors."""
    noise = np.sqrt(np.abs(observed - observed[cut]) + weight**2 * np.abs(simulated - simulated[cut]))
    gain = np.where(allowed, observed - weight * simulated - 1.5 * noise, -np.inf)
    return cut if gain[cut] >= gain.max() else int(gain.argmax())


def _within_sampling_error(before: Moments, after: Moments) -> bool:
    """Return whether the standardised covariance moved by less than its sampling error."""
    deviation = np.sqrt(np.maximum(np.diag(before.covariance), np.diag(after.covariance))) + 1e-100
    change = (after.covariance - before.covariance) / np.outer(deviation, deviation)
    return bool(np.mean(change**2) * after.count < 1)
