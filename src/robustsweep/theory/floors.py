"""The sampling floor: at a fixed N, the error cannot follow ε to 0."""

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.cube.cells import Cell
from robustsweep.theory.curve import Curve
from robustsweep.theory.exponents import Estimate, slopes
from robustsweep.theory.trend import RatioTrend

# An error below this many sampling floors says more about the floor than about the attack.
CLEAR_OF_FLOOR = 3.0


def floor_cell(curve: Curve) -> Cell | None:
    """Return the cell that measures the floor at the limit: this scheme's at ε = 0, or the best oracle's."""
    line, design = curve.line, curve.measurements.design
    if line.powers.keys() - {*line.free}:  # A formula then gives each point a floor of its own.
        return None
    last = curve.points[-1].cells[0]
    beside = design.beside_in_share(last)
    clean = [cell for cell in beside if cell.settings["p"] == 1 and cell.scheme == last.scheme]
    oracles = [cell for cell in beside if cell.scheme.oracle and cell.settings["p"] == last.settings["p"]]
    floors = {
        cell: curve.measurements.summary(cell, curve.deltas[-1], "claimed")[0] for cell in clean or oracles
    }
    return min((cell for cell in floors if np.isfinite(floors[cell])), key=floors.__getitem__, default=None)


def without_floor(error: Array, floor: Array) -> list[Array]:
    """Return two readings of the error above the floor: the two may add in squares or, at most, linearly."""
    share = np.minimum(np.divide(floor, error, out=np.zeros_like(error), where=np.isfinite(error)), 1)
    with np.errstate(invalid="ignore"):
        return [error * np.sqrt(1 - share**2), error * (1 - share)]


def is_too_slow_for_any_floor(trend: RatioTrend) -> bool:
    """Test the differences from the last point, which cancel an unknown floor, against the rate's."""
    error = trend.readings[0]
    above, claimed = error[:-1] - error[-1], trend.rate[:-1] - trend.rate[-1]
    if above[:, 0].min() < error[-1, 0] / 4 or claimed.min() <= 0:
        return False
    # A slight bend has about twice the effect on differences.
    return (
        Estimate.of(slopes(trend.x[:-1], above / claimed[:, None]), trend.freedom).low > 2 * trend.tolerance
    )
