"""Groups a list of cells into the lines along which a claim is judged."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from robustsweep.core.claim import Claim, Tie
from robustsweep.cube.cells import Cell, Trials
from robustsweep.cube.records import format_label
from robustsweep.cube.schema import option_of
from robustsweep.theory.cell_view import OTHER_SHARE, CellView, Changes
from robustsweep.theory.verdict import Measure, Slice, Verdict
from robustsweep.theory.wording import setting_text, symbol


class Point(NamedTuple):
    """A value of an axis. It stands for the worst of its cells, or with `weights` lies between them."""

    x: float
    cells: tuple[Cell, ...]
    weights: tuple[float, ...] = ()


@dataclass(frozen=True)
class Line:
    """Points in ascending order of an axis.

    Attributes:
        powers: Each setting that moves along the line, as a power of the axis.
        free: Those of them that no formula gives.
    """

    scheme: str
    axis: str
    fixed: Slice
    points: list[Point]
    powers: dict[str, float] = field(default_factory=dict)
    free: tuple[str, ...] = ()

    @property
    def cells(self) -> list[Cell]:
        return [cell for point in self.points for cell in point.cells]

    @property
    def symbol(self) -> str:
        return symbol(self.axis)

    def stepped(self, cell: Cell, factor: float, names: Collection[str] | None = None) -> Changes:
        """Return the settings that move along the line, where its axis is that many times this cell's."""
        return {
            name: cell.settings[name] * factor**power
            for name, power in self.powers.items()
            if names is None or name in names
        }

    def settings_at(self, point: Point) -> Changes:
        """Return the freely moving settings at a point, which may lie between its cells."""
        weighted = list(zip(point.cells, point.weights or (1,), strict=False))
        return {
            name: math.prod(cell.settings[name] ** share for cell, share in weighted) for name in self.free
        }

    def verdict(self, metric: str, measure: Measure) -> Verdict:
        return Verdict(
            scheme=self.scheme,
            metric=metric,
            axis=self.axis,
            moves=self.free,
            fixed=self.fixed,
            measure=measure,
        )


def is_positive(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 < value < math.inf


def _apart_from_share(cell: Cell) -> str:
    return repr(
        [cell.attack.label, *(value for name, value in cell.place.items() if name not in OTHER_SHARE)]
    )


class Design:
    """The cells that a claim speaks of, with the coordinates in which they differ.

    An option that is one of the claim's axes becomes a coordinate, so its variants count as one scheme.
    With `scheme`, the other schemes' cells are left out.
    """

    def __init__(self, claim: Claim, trials: Trials, scheme: str | None = None) -> None:
        self.claim, self.trials = claim, trials
        self.cells = [
            cell
            for cell in trials.cells
            if (not claim.schemes or any(self.is_named(cell, name) for name in claim.schemes))
            and all(getattr(CellView(cell), name) in values for name, values in claim.scope.items())
        ]
        self._options = [axis for axis in getattr(claim, "axes", ()) if self._is_swept_option(axis)]
        self.coordinates = {cell: self._coordinates(cell) for cell in self.cells}
        if scheme is not None:
            self.cells = [cell for cell in self.cells if self.scheme_of(cell) == scheme]
            self.coordinates = {cell: self.coordinates[cell] for cell in self.cells}

    def is_named(self, cell: Cell, name: str) -> bool:
        return cell.scheme.is_named(name, self.trials.model_schemes)

    def _is_swept_option(self, axis: str) -> bool:
        owner, option = option_of(axis) or ("", "")
        return (
            bool(owner) and len({repr(getattr(cell, owner).options.get(option)) for cell in self.cells}) > 1
        )

    def _coordinates(self, cell: Cell) -> dict[str, Hashable]:
        coordinates = {name: "default" if value != value else value for name, value in cell.place.items()}
        for owner, record in (("scheme", cell.scheme), ("attack", cell.attack)):
            shown = dict(record.shown)
            for axis in self._options:
                axis_owner, option = option_of(axis) or ("", "")
                if axis_owner == owner and is_positive(record.options.get(option)):
                    coordinates[axis] = record.options[option]
                    shown.pop(option, None)
            coordinates[owner] = format_label(record.base_name, shown)
        return coordinates

    @cached_property
    def swept(self) -> list[str]:
        """The coordinates that have several values, apart from the scheme."""
        values = defaultdict(set)
        for coordinates in self.coordinates.values():
            for name, value in coordinates.items():
                values[name].add(value)
        return [name for name in values if name != "scheme" and len(values[name]) > 1]

    def scheme_of(self, cell: Cell) -> str:
        return str(self.coordinates[cell]["scheme"])

    def coordinate_of(self, axis: str) -> str:
        """Return the coordinate that holds an axis. That of ε is p, if the config gave p."""
        other = OTHER_SHARE.get(axis, axis)
        return other if other in self.cells[0].place else axis

    def value(self, cell: Cell, axis: str) -> Any:
        """Return a cell's number on an axis, or None if it has no such setting or option."""
        if not axis:
            return 1
        return self.coordinates[cell].get(axis) if option_of(axis) else cell.settings.get(axis)

    def axis_to_show(self, candidates: Sequence[str]) -> str:
        """Return the setting to draw a claim against if it has no axis, or nothing if there is none.

        That is the first of the `candidates` that is swept, or else N. Trials from outside may lack N.
        """
        swept = [name for name in candidates if name in self.swept]
        if swept or "N" in self.cells[0].settings:
            return [*swept, "N"][0]
        numeric = (
            name for name in self.swept if all(is_positive(self.value(cell, name)) for cell in self.cells)
        )
        return next(numeric, "")

    def is_tied(self, cell: Cell, setting: str) -> bool:
        return isinstance(cell.place.get(self.coordinate_of(setting)), str)

    def groups(self, moving: Collection[str]) -> list[list[Cell]]:
        """Group the cells that differ only in these coordinates."""
        groups = defaultdict(list)
        for cell, coordinates in self.coordinates.items():
            groups[tuple(item for item in coordinates.items() if item[0] not in moving)].append(cell)
        return sorted(groups.values(), key=lambda cells: self.scheme_of(cells[0]))

    @cached_property
    def _by_other_settings(self) -> dict[str, list[Cell]]:
        groups = defaultdict(list)
        for cell in self.trials.cells:
            groups[_apart_from_share(cell)].append(cell)
        return groups

    def beside_in_share(self, cell: Cell) -> list[Cell]:
        """Return the study's cells, of any scheme, that differ from this one in no setting but ε."""
        return self._by_other_settings[_apart_from_share(cell)]

    def x_label(self, axis: str) -> str:
        if axis == "epsilon" and self.coordinate_of(axis) == "p":
            return "ε = 1 − p"
        return symbol(axis) if axis in ("epsilon", "delta") else self.trials.long_name(axis)

    def named_values(self, cell: Cell, names: Collection[str]) -> tuple[tuple[str, str], ...]:
        """Return these coordinates of a cell as text."""
        coordinates = self.coordinates[cell].items()
        return tuple((symbol(name), setting_text(value)) for name, value in coordinates if name in names)

    def describe(self, cell: Cell, without: Collection[str] = ()) -> str:
        """Return a cell's swept coordinates, such as `ε = 0.1, N = 2,000`."""
        return Slice(self.named_values(cell, {*self.swept} - {*without})).text

    def lines(self, axis: str, *, pool_attacks: bool = False, tie: Tie | None = None) -> Iterator[Line]:
        """Yield the lines with at least two positive values of `axis`, or three along a tie."""
        own = self.coordinate_of(axis)
        is_tied = any(self.is_tied(cell, axis) for cell in self.cells)
        for dim in self.swept:
            if dim != own and not (is_tied and dim in self.cells[0].place):
                continue
            moving = [dim, self.coordinate_of(tie.setting)] if tie else [dim]
            pooled = ["attack"] if pool_attacks else []
            for cells in self.groups([*moving, *pooled]):
                by_tie: dict[str, dict[float, list[Cell]]] = defaultdict(lambda: defaultdict(list))
                for cell in cells:
                    if is_positive(x := self.value(cell, axis)):
                        by_tie[f"{float(f'{tie.value(CellView(cell)):.2g}'):g}" if tie else ""][x].append(
                            cell
                        )
                for value, by_x in by_tie.items():
                    if len(by_x) >= (3 if tie else 2):
                        points = [Point(x, tuple(by_x[x])) for x in sorted(by_x)]
                        along_tie = ((tie.label, value),) if tie else ()
                        yield self.line(axis, points, moving, pooled, along_tie)

    def line(
        self,
        axis: str,
        points: list[Point],
        moving: Sequence[str],
        pooled: Collection[str] = (),
        path: tuple[tuple[str, str], ...] = (),
    ) -> Line:
        """Return the line through these points, along which the coordinates `moving` vary."""
        ends = points[0].cells[0], points[-1].cells[0]
        powers, free = {}, []
        for name in self.coordinates[ends[0]].keys() - {"scheme", "attack"}:
            setting = (
                "epsilon"
                if name == "p" and axis != "p"
                else "p"
                if (name, axis) == ("epsilon", "p")
                else name
            )
            first, last = (self.value(cell, setting) for cell in ends)
            if is_positive(first) and is_positive(last) and first != last:
                # Rounding undoes that of whole numbers, and reads N = d + 2 as N ∝ d.
                powers[setting] = (
                    round(10 * math.log(last / first) / math.log(points[-1].x / points[0].x)) / 10
                )
                if name in moving and not self.is_tied(ends[0], setting):
                    free.append(setting)
        formulas = {self.coordinate_of(name) for name in powers.keys() - {*free}}
        fixed = self.named_values(ends[0], {*self.swept, *formulas} - {*moving, *pooled})
        return Line(self.scheme_of(ends[0]), axis, Slice(fixed + path), points, powers, tuple(sorted(free)))
