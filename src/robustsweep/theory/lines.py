"""Cuts a cube into the lines of cells along which a claim is judged."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from robustsweep.core.claim import Claim, Tie
from robustsweep.cube.cells import CellView, attack_of, cells_of, scheme_of, swept_values
from robustsweep.cube.reader import Cube
from robustsweep.cube.records import SchemeRecord
from robustsweep.cube.schema import option_of
from robustsweep.theory.verdict import Measure, Slice, Verdict


@dataclass(frozen=True)
class Line:
    """The cells at each value of an axis, ascending. Pooled attacks give a value several cells."""

    scheme: str
    axis: str
    dim: str  # of the cube
    fixed: Slice
    points: dict[float, list[CellView]]
    tied: tuple[str, ...]  # the settings that the study's formulas move along it

    @property
    def cells(self) -> list[CellView]:
        return [cell for cells in self.points.values() for cell in cells]

    @property
    def symbol(self) -> str:
        return "ε" if self.axis == "epsilon" else self.cells[0].cube.long_name(self.axis)

    @property
    def x_label(self) -> str:
        return "ε = 1 − p" if self.axis == "epsilon" else self.symbol

    def verdict(self, metric: str, measure: Measure) -> Verdict:
        return Verdict(scheme=self.scheme, metric=metric, axis=self.axis, fixed=self.fixed, measure=measure)


def is_named(cell: CellView, name: str) -> bool:
    return scheme_of(cell).is_named(name, cell.cube.model_schemes)


def cells_in_scope(claim: Claim, cube: Cube) -> list[CellView]:
    """Return the cells of the claim's schemes, within its scope."""
    return [
        cell
        for cell in cells_of(cube)
        if (not claim.schemes or any(is_named(cell, name) for name in claim.schemes))
        and all(getattr(cell, setting) in values for setting, values in claim.scope.items())
    ]


def lines(
    cells: list[CellView], axis: str, *, pool_attacks: bool = False, tie: Tie | None = None
) -> Iterator[Line]:
    """Yield the lines with at least two positive values of `axis`, or three along a tie."""
    cube = cells[0].cube
    for dim in cube.varies_along(axis) if axis in cube.settings else ():
        yield from _lines_along(cells, axis, dim, pool_attacks, tie)


def _lines_along(
    cells: list[CellView], axis: str, dim: str, pool_attacks: bool, tie: Tie | None
) -> Iterator[Line]:
    cube = cells[0].cube
    carried = tuple(name for name in cube.tied if dim in cube.varies_along(name))
    # A formula is named in the slice, unless it is there already as one of several.
    formulas = [name for name in carried if name != "epsilon" and cube.sizes.get(name, 1) == 1]
    moving = {"scheme", dim, "attack" if pool_attacks else "", tie.setting if tie else ""}
    _, option = option_of(axis) or ("", axis)
    groups: dict[tuple[str, str, Slice], dict[float, list[CellView]]] = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        x = getattr(cell, axis)
        if isinstance(x, str) or not 0 < x < math.inf:
            continue
        fixed = swept_values(cell, moving) + list(zip(formulas, map(str, cell.key(formulas)), strict=True))
        if tie:
            fixed.append((tie.label, f"{float(f'{tie.value(cell):.2g}'):g}"))
        if dim == "attack":
            fixed.append(("attack", attack_of(cell).label_without(option)))
        scheme, shared = _family(scheme_of(cell), option) if dim == "scheme" else (cell.scheme, "")
        groups[scheme, shared, Slice(tuple(fixed))][x].append(cell)
    for (scheme, _, fixed_values), points in sorted(groups.items(), key=lambda group: group[0][:2]):
        if len(points) >= (3 if tie else 2):
            yield Line(scheme, axis, dim, fixed_values, dict(sorted(points.items())), carried)


def _family(scheme: SchemeRecord, option: str) -> tuple[str, str]:
    """Return the label of the schemes that differ in this option alone, and all else that they share."""
    others = {name: value for name, value in scheme.options.items() if name != option}
    shared = json.dumps([scheme.estimator, scheme.oracle, others], sort_keys=True)
    return scheme.label_without(option), shared
