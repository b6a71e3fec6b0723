"""Cuts a cube into the lines of cells along which a claim is judged."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from robustsweep.registry import find_model
from robustsweep.theory.claim import Claim, Tie
from robustsweep.theory.cube import CellView, Cube
from robustsweep.theory.verdict import Verdict


@dataclass(frozen=True)
class Line:
    """The cells at each value of an axis, ascending: one cell, or one an attack."""

    scheme: str
    axis: str
    slice: str
    points: dict[float, list[CellView]]

    @property
    def cells(self) -> list[CellView]:
        return [cell for cells in self.points.values() for cell in cells]

    @property
    def symbol(self) -> str:
        return "ε" if self.axis == "epsilon" else self.cells[0].cube.label(self.axis)

    @property
    def x_label(self) -> str:
        return "ε = 1 − p" if self.axis == "epsilon" else self.symbol

    def verdict(self, metric: str) -> Verdict:
        return Verdict(scheme=self.scheme, metric=metric, axis=self.axis, slice=self.slice)


def spoken_of(claim: Claim, cube: Cube) -> list[CellView]:
    """The cells of the claim's schemes, within its scope."""
    # A built-in name means that estimator, and not another that the config happens to call so.
    labels = {*claim.schemes} - find_model(cube.model).estimators.keys()

    def named(cell: CellView) -> bool:
        return cell.estimator in claim.schemes or bool({cell.scheme, cell.scheme.split("[")[0]} & labels)

    return [
        cell
        for cell in cube.cells()
        if (not claim.schemes or named(cell))
        and all(getattr(cell, setting) in values for setting, values in claim.scope.items())
    ]


def lines(
    cells: list[CellView], axis: str, *, pool_attacks: bool = False, tie: Tie | None = None
) -> Iterator[Line]:
    """The lines with at least two positive values of `axis`, or three along a tie."""
    dim, _ = cells[0].cube.coordinates.get(axis, (None, []))
    if dim is None:
        return
    moving = {"scheme", dim, "attack" if pool_attacks else "", tie.setting if tie else ""}
    groups: dict[tuple[str, str, str], dict[float, list[CellView]]] = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        x = getattr(cell, axis)
        if isinstance(x, str) or not 0 < x < math.inf:
            continue
        fixed = [cell.describe(moving)]
        if tie:
            fixed.append(f"{tie.label} = {float(f'{tie.value(cell):.2g}'):g}")
        if dim == "attack":
            fixed.append(f"attack = {_without_option(cell.attack, axis.removeprefix('attack_'))}")
        scheme, twin = _family(cell, axis.removeprefix("scheme_")) if dim == "scheme" else (cell.scheme, "")
        groups[scheme, twin, ", ".join(filter(None, fixed))][x].append(cell)
    for (scheme, _, fixed_text), points in sorted(groups.items(), key=lambda group: group[0][:2]):
        if len(points) >= (3 if tie else 2):
            yield Line(scheme, axis, fixed_text, dict(sorted(points.items())))


def _family(cell: CellView, option: str) -> tuple[str, str]:
    """The name shared by the schemes that differ in this option alone, and all else that they share."""
    others = {name: value for name, value in cell.options.items() if name != option}
    return _without_option(cell.scheme, option), json.dumps(
        [cell.estimator, cell.oracle, others], sort_keys=True
    )


def _without_option(label: str, option: str) -> str:
    name, _, options = label.removesuffix("]").partition("[")
    kept = [part for part in re.split(r",\s*", options) if part and not part.startswith(f"{option}=")]
    return f"{name}[{','.join(kept)}]" if kept else name
