"""Cells that lie on no line, as in a grid with holes. They have no slope, but can still deny a pass."""

import math
from collections.abc import Iterator, Sequence

from robustsweep.cube.statistics import interval
from robustsweep.theory.cell_view import meets
from robustsweep.theory.curve import Measurements
from robustsweep.theory.lines import Line, is_positive
from robustsweep.theory.needs import FurtherPoint
from robustsweep.theory.verdict import Slice, Verdict, undecided

_FAR_ABOVE = 3.0  # times the largest ratio of error to rate on a line that passed


def stray_cells(
    measurements: Measurements, lines: Sequence[Line], verdicts: Sequence[Verdict]
) -> Iterator[Verdict]:
    """Yield an open verdict for each such cell whose error is far above the bound that the lines suggest."""
    claim, design, scheme = measurements.claim, measurements.design, lines[0].scheme
    constant = max((each.constant for each in verdicts if each.decision.passes), default=math.nan)
    if claim.bound == "lower" or claim.allowance or claim.tie or not constant > 0:
        return
    on_lines = {cell for line in lines for cell in line.cells}
    for cell in design.cells:
        if cell in on_lines or design.scheme_of(cell) != scheme or not meets(claim, cell):
            continue
        axis = next((axis for axis in claim.axes if is_positive(design.value(cell, axis))), None)
        rate = measurements.terms.at([cell]).sum()
        errors = measurements.summary(cell, claim.delta or cell.settings["delta"], "claimed")
        if axis and rate > 0 and interval(errors[1:])[0] > _FAR_ABOVE * constant * rate:
            times = errors[0] / (constant * rate)
            size = (
                "infinite" if math.isinf(times) else f"{times:.3g} times the bound that fits the other cells"
            )
            # Cells further from the limit are the cheaper way to a line.
            away = (
                design.value(cell, axis) * 10 ** (step if not claim.axes[axis] else -step)
                for step in (0.5, 1)
            )
            need = FurtherPoint(axis, cell, tuple({axis: value} for value in away))
            yield Verdict(
                scheme=scheme,
                metric=measurements.metric,
                axis=axis,
                fixed=Slice(design.named_values(cell, design.swept)),
                decision=undecided(
                    f"{measurements.subject} is {size}", "but that cell lies on no line", "adverse", need
                ),
            )
