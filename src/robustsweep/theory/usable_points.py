"""Which points of a line can be tested, and what a line lacks if it allows no test."""

from functools import cached_property

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.cube.cells import Cell
from robustsweep.cube.statistics import seeds_for_upper_limit, seeds_needed, share_interval
from robustsweep.theory.curve import Curve
from robustsweep.theory.exponents import FEWEST_POINTS, SHORTEST_SPAN, is_long_enough, span
from robustsweep.theory.floors import CLEAR_OF_FLOOR, floor_cell
from robustsweep.theory.line_needs import at_larger_N, further, more_seeds, shares_on, with_enough_outliers
from robustsweep.theory.needs import MoreCells, MoreSeeds, StrongerAttack
from robustsweep.theory.verdict import Decision, ErrorRates, undecided
from robustsweep.theory.wording import setting_text

# Errors this small are rounding, and have no exponent.
NEGLIGIBLE = 1e-12
_CLEAR_OF_NOISE = 3.0  # the Monte Carlo errors that a mean must lie from zero


class UsablePoints:
    """A curve's points that are in use. Each check drops some, or returns why no slope can be tested."""

    def __init__(self, curve: Curve, error_rates: ErrorRates, *, floored: bool) -> None:
        self.curve, self.claim, self.line, self.error_rates = curve, curve.claim, curve.line, error_rates
        self.used = np.flatnonzero(curve.inside)
        self.notes: list[str] = []
        self.exceeds_tolerance = False  # whether it is shown that the slope is wrong, settled or not
        self.floor = floor_cell(curve) if floored and len(self.used) else None

    @cached_property
    def last_cell(self) -> Cell:
        """The cell nearest the limit that meets the hypotheses."""
        return self.curve.last_inside.cells[0]

    @property
    def _cells(self) -> tuple[Cell, ...]:
        return self.curve.cells_at(self.used)

    @property
    def _seeds(self) -> int:
        return min(len(cell.seeds) for cell in self._cells)

    def _more_seeds(self, factor: float = 4, least: int = 0) -> MoreSeeds:
        return more_seeds(self.curve, self.used, self.floor, factor, least)

    def further(self) -> MoreCells:
        if self.floor and self.last_cell not in self._cells:  # The floor would hide the next point too.
            return at_larger_N(self.curve)
        need = further(self.curve)
        return (
            with_enough_outliers(need, shares_on(self.curve))
            if self.line.powers.keys() == {"epsilon"}
            else need
        )

    def _at(self, place: int) -> str:
        return f"at {self.line.symbol} = {setting_text(self.curve.x[place])}"

    def _hidden_by_the_floor(self) -> Decision | None:
        """Drop the points that are too near the sampling floor, and say so if too few remain."""
        if self.floor is None:
            return None
        curve, cell = self.curve, self.last_cell
        floor = curve.measurements.summary(self.floor, curve.deltas[-1], "claimed")[0]
        is_clear = (curve.error[:, 0] - curve.allowance)[self.used] >= CLEAR_OF_FLOOR * floor
        if is_clear.all():
            return None
        hidden = f"the sampling floor of {floor:.2g} hides {np.sum(~is_clear)} of {len(is_clear)} values"
        self.used = self.used[is_clear]
        if is_long_enough(curve.x[self.used]):
            self.notes.append(hidden)
            return None
        finding = f"{hidden} of {self.line.symbol}"
        is_weak = not is_clear.any() and cell.attack.base_name != "worst" and self.claim.bound == "lower"
        return undecided(finding, "", "untested", StrongerAttack(cell) if is_weak else at_larger_N(curve))

    def _too_short(self) -> Decision:
        x = self.curve.x[self.used]
        finding = (
            f"an exponent needs {FEWEST_POINTS} usable values of {self.line.symbol} over a factor of "
            f"{SHORTEST_SPAN:g}"
        )
        have = (
            f"there are {len(x)} over a factor of {float(f'{span(x):.3g}'):,g}"
            if len(x) > 1
            else "there is one"
        )
        return undecided(finding, f"and {have}", "untested", self.further())

    def _too_few_seeds(self) -> Decision | None:
        curve = self.curve
        for place in sorted(self.used, key=lambda place: -seeds_needed(curve.deltas[place])):
            needed, cells = seeds_needed(curve.deltas[place]), curve.points[place].cells
            if (count := min(len(cell.seeds) for cell in cells)) < needed:
                finding = f"the {1 - curve.deltas[place]:g} quantile needs {needed:,} seeds"
                return undecided(
                    finding, f"and there are {count:,}", "noisy", self._more_seeds(0, 2 * needed)
                )
        return None

    def _mean_is_lost_in_noise(self) -> Decision | None:
        """Leave the line open if a mean is within its Monte Carlo error, whose exponent would be measured."""
        if self.curve.measurements.statistic != "mean":
            return None
        for place in self.used[::-1]:
            means = self.curve.error[place]
            if means[0] <= _CLEAR_OF_NOISE * means[1:].std():
                finding = f"{self._at(place)} the mean cannot be told from zero"
                return undecided(finding, "", "noisy", self._more_seeds())
        return None

    def _without_a_logarithm(self) -> Decision | None:
        """Deal with errors that are zero, infinite or undefined. Far from the limit they refute nothing."""
        curve = self.curve
        excess = curve.error[self.used, 0] - curve.allowance[self.used]
        unfit = np.flatnonzero(~np.isfinite(excess) | (excess <= NEGLIGIBLE))
        if not len(unfit):
            return None
        place = self.used[unfit[-1]]
        if place != self.used[-1]:
            self.used = self.used[unfit[-1] + 1 :]
            self.notes.append(f"the error has no logarithm {self._at(place)}, so the fit starts after it")
            return None
        at = self._at(place)
        if np.isnan(excess[-1]):
            return undecided(f"{at} the metric is undefined in some trials", "", "noisy", self.further())
        if lacking := self._too_few_seeds():
            return lacking
        if np.isinf(excess[-1]):
            return self._failures(place)
        allowance = curve.allowance[place]
        small = f"within the bound's explicit term, {allowance:g}" if allowance else "zero"
        finding = f"{at} {curve.measurements.subject} is {small}"
        if curve.measurements.statistic == "mean" or curve.band(place)[1] - allowance > NEGLIGIBLE:
            need = self._more_seeds(2, seeds_for_upper_limit(curve.deltas[place]))
            return undecided(finding, "but that could be chance", "noisy", need)
        return Decision("holds" if self.claim.bound == "upper" else "violated", finding)

    def _failures(self, place: int) -> Decision:
        curve, delta = self.curve, self.curve.deltas[place]
        values = max((cell.values(curve.metric) for cell in curve.points[place].cells), key=_failed_share)
        failures = int(np.isinf(values).sum())
        finding = f"{self._at(place)}, {failures} of {len(values)} trials fail or break down"
        if self.claim.bound == "lower":
            return undecided(finding, "so no rate can be measured", "untested")
        low, high = share_interval(failures, len(values), 2 * self.error_rates.accusing_each)
        if low <= delta:
            return undecided(finding, f"which may be within δ = {delta:g}", "adverse", self._more_seeds())
        self.exceeds_tolerance = True
        if _failed_share(curve.points[self.used[0]].cells[0].values(curve.metric)) > high:
            return undecided(finding, "but failures are growing rarer", "adverse", self.further())
        return Decision("violated", finding, f"more than δ = {delta:g} allows")


def _failed_share(values: Array) -> float:
    return float(np.isinf(values).mean())
