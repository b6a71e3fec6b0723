"""Where a study that extends itself starts a line that its grid lacks, and how far it takes it."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

from robustsweep.core.claim import Rate
from robustsweep.cube.cells import Cell, Trials
from robustsweep.cube.schema import option_of
from robustsweep.theory.cell_view import Changes, meets, with_formulas, would_miss
from robustsweep.theory.conclusions import Conclusion
from robustsweep.theory.curve import limits_of
from robustsweep.theory.line_needs import a_decade_further
from robustsweep.theory.lines import is_positive
from robustsweep.theory.needs import FurtherPoint, MoreCells, PathInside
from robustsweep.theory.terms import Terms
from robustsweep.theory.verdict import Decision, undecided
from robustsweep.theory.wording import symbol

_STEPS_INWARD = [10 ** (step / 4) for step in range(1, 25)]
_OWN_SPAN = 90  # two decades, less rounding


def first_lines(claim: Rate, cells: Sequence[Cell]) -> Iterator[tuple[str, Decision]]:
    """Yield an axis and an open decision for each line that could start from one of these cells."""
    inside = [cell for cell in cells if meets(claim, cell)]
    if not inside and (need := _way_inside(claim, cells)):
        yield need.axis, undecided("no cell meets the hypotheses", "", "untested", need)
    for cell in inside:
        for axis in claim.axes:
            if _can_move(cell, axis) and 0 < Terms(claim).at([cell]).sum() < math.inf:
                need = a_decade_further(claim, axis, cell, cell.settings[axis])
                yield axis, undecided(f"the study does not vary {symbol(axis)}", "", "untested", need)


def _can_move(cell: Cell, axis: str) -> bool:
    return not option_of(axis) and is_positive(cell.settings.get(axis))


def _way_inside(claim: Rate, cells: Sequence[Cell]) -> MoreCells | None:
    """Move settings toward their limits, in the least steps that meet a hypothesis, until all are met."""

    def missed(cell: Cell, changes: Changes) -> int:
        return len(would_miss(claim, cell, with_formulas(cell, changes)))

    for cell in sorted(cells, key=lambda cell: (missed(cell, {}), cell.size)):
        changes: Changes | None = {}
        while changes is not None and (count := missed(cell, changes)):
            changes = next(
                (each for each in _moves(claim, cell, changes) if missed(cell, each) < count), None
            )
        if changes:
            return PathInside(next(iter(changes)), cell, (changes,))
    return None


def _moves(claim: Rate, cell: Cell, changes: Changes) -> Iterator[Changes]:
    """Yield the changes with one setting further toward its limit, the shortest moves first."""
    for factor, (axis, limit) in product(_STEPS_INWARD, limits_of(claim).items()):
        if _can_move(cell, axis) and not isinstance(cell.place.get(axis), str):
            value = changes.get(axis, cell.settings[axis]) * factor ** (1 if limit else -1)
            yield {**changes, axis: float(f"{value:.2g}")}


def wider_tests(claim: Rate, passed: Conclusion, grid: Trials) -> Iterator[tuple[MoreCells, bool]]:
    """Yield what would test a passed claim over two decades of each axis that the grid holds fixed.

    Each need comes with whether it continues a line.
    """
    evidence = sorted((cell for line in passed.lines for cell in line.evidence), key=lambda cell: cell.size)
    for axis in claim.axes:
        if len({cell.settings[axis] for cell in grid.cells if _can_move(cell, axis)}) != 1:
            continue
        lines = [line for line in passed.lines if axis in (line.axis, *line.moves) and line.decision.passes]
        values = [cell.settings[axis] for line in lines for cell in line.evidence]
        if values and max(values) / min(values) >= _OWN_SPAN:
            continue
        ends = [line.witness for line in lines if line.moves == (axis,) and line.witness]
        for cell in sorted(ends, key=lambda cell: cell.size) if lines else evidence:
            if _can_move(cell, axis):
                need = a_decade_further(claim, axis, cell, cell.settings[axis])
                last = with_formulas(cell, need.points[0 if lines else -1])
                if isinstance(need, FurtherPoint) and not would_miss(claim, cell, last):
                    yield need, bool(lines)
                    break
