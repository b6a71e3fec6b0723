"""The measured statistic and the claimed terms along one line of cells."""

import math

import numpy as np

from robustsweep.core.annotations import Array, Indices
from robustsweep.core.claim import Rate
from robustsweep.cube.cells import CellView, exact_band, worst
from robustsweep.cube.reader import BoundedStatistic, Cube
from robustsweep.cube.statistics import interval
from robustsweep.theory.exponents import slopes
from robustsweep.theory.lines import Line
from robustsweep.theory.terms import Terms
from robustsweep.theory.verdict import CurvePoint, meets


class Curve:
    """A line's points, ordered toward the limit. `error` has each point's estimate, then its resamples."""

    def __init__(self, claim: Rate, terms: Terms, line: Line, metric: str) -> None:
        self.claim, self.all_terms, self.line, self.metric = claim, terms, line, metric
        self.cube = line.cells[0].cube
        self.delta = claim.delta or self.cube.delta
        self.statistic = claim.statistic or _natural_statistic(self.cube, metric)
        toward = 1 if claim.axes[line.axis] else -1
        # The sign of a change in the exponent that speaks against the claim.
        self.against = toward if claim.bound == "upper" else -toward

        points = list(line.points.items())[::toward]
        met = [[cell for cell in cells if meets(claim, cell)] for _, cells in points]
        self.x = np.array([x for x, _ in points], dtype=float)
        self.cells = [inside or cells for inside, (_, cells) in zip(met, points, strict=True)]
        self.error = np.array([self.measured(cells) for cells in self.cells])
        self.allowance = np.array([self.allowed(cells[0]) for cells in self.cells])
        values = terms.at([cells[0] for cells in self.cells])
        defined = np.isfinite(values).all(axis=1) & (values.sum(axis=1) > 0)
        # Where every trial fails there are no measures for a rate to use, and the failures must still count.
        self.inside = np.array([bool(cells) for cells in met]) & (defined | np.isinf(self.error[:, 0]))
        known = self.inside & defined if np.sum(self.inside & defined) > 1 else defined

        self.total = values.sum(axis=1)
        positive = values[:, (values[known] > 0).all(axis=0)]
        if known.sum() < 2 or not positive.size:
            self.terms, self.lenience = self.total[:, None], np.zeros(1)
        else:
            lenience = (self.against * slopes(self.x[known], positive[known])).round(6)
            order = np.lexsort([positive[known].sum(axis=0), lenience])[::-1]
            # The most lenient term toward the limit comes first. One that does not fall has lenience ≥ 0.
            self.terms, self.lenience = positive[:, order], lenience[order]

    def measured(self, cells: list[CellView]) -> Array:
        return worst(cells, self.metric, self.delta, self.statistic)

    def allowed(self, cell: CellView) -> float:
        return self.claim.allowance.get(self.metric, lambda cell: 0.0)(cell)

    def band(self, place: int) -> tuple[float, float]:
        """Return the 95% interval of one point."""
        if self.statistic == "mean":
            return interval(self.error[place, 1:])
        return exact_band(self.cells[place], self.metric, self.delta)

    def at(self, place: int) -> str:
        return f"{self.line.symbol} = {self.x[place]:.12g}"

    def ratio_to(self, rate: Array) -> Array:
        with np.errstate(all="ignore"):
            return (self.error[:, 0] - self.allowance) / rate

    def points(self, rate: Array, used: Indices) -> list[CurvePoint]:
        """Return the curve's rows. The theorem meets the first fitted point, so that any drift shows."""
        ratio = self.ratio_to(rate)
        known = [place for place in (*used, *range(len(ratio))) if 0 < ratio[place] < math.inf]
        theorem = self.allowance + rate * (ratio[known[0]] if known else 1)
        y_label = self.cube.long_name(self.metric)
        if self.statistic == "mean":
            y_label += ", size of the mean"
        return [
            CurvePoint(
                self.x[place],
                self.line.x_label,
                y_label,
                self.error[place, 0],
                *self.band(place),
                theorem[place],
                bool(self.inside[place]),
                True,
            )
            for place in np.argsort(self.x)
        ]


def _natural_statistic(cube: Cube, metric: str) -> BoundedStatistic:
    """Return the mean for a metric of zeros and ones, whose quantile says nothing of a rate."""
    if metric not in cube.further_metrics:
        return "quantile"
    values = cube.values(metric)
    return "mean" if np.isin(values[np.isfinite(values)], (0, 1)).all() else "quantile"
