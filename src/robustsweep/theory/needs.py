"""What an undecided verdict is missing, as records from which a study can be extended."""

from dataclasses import dataclass
from typing import TypeAlias

from robustsweep.cube.cells import Cell
from robustsweep.theory.cell_view import Changes


@dataclass(frozen=True)
class MoreSeeds:
    """An interval is too wide. About `count` seeds in each of these cells would settle it.

    So would `counts`, one for each cell, with less work.
    """

    cells: tuple[Cell, ...]
    count: int
    counts: tuple[int, ...] = ()


@dataclass(frozen=True)
class MoreCells:
    """Each of `points` is a cell to add: `cell` with these settings changed, and its formulas kept.

    There are no points where the judge knows of no cell that would help.
    """

    axis: str
    cell: Cell
    points: tuple[Changes, ...]


class FurtherPoint(MoreCells):
    """The line is too short, or its slope has not settled. The points continue it toward the limit."""


@dataclass(frozen=True)
class HiddenTerm(MoreCells):
    """Another term of the rate hides one along this axis. The points keep the two terms in balance.

    Along `nearer` points, the hidden term stays as small as it is now. They can refute it, but not pass it.
    """

    nearer: tuple[Changes, ...] = ()


class PathInside(MoreCells):
    """The line is outside the hypotheses, or leaves them before its limit. The points are inside."""


class AlongRidge(MoreCells):
    """The ratio to the rate peaks higher on each line. The points continue the path through those peaks."""


class SamplingFloor(MoreCells):
    """The sampling floor is unknown. The point has no outliers."""


@dataclass(frozen=True)
class LargerSample(MoreCells):
    """At this N, the sampling floor hides the rate along ε, or a smaller ε leaves hardly an outlier.

    The points have a larger N. At that N, the line must be run again at each of the `shares` of outliers.
    """

    shares: tuple[float, ...] = ()


@dataclass(frozen=True)
class StrongerAttack:
    """The cell's attack, or its lack of one, is too weak to decide the claim."""

    cell: Cell


@dataclass(frozen=True)
class Repetition:
    """How to show a violation again: `count` fresh seeds at each of these points, and at a further one."""

    points: tuple[tuple[Cell, Changes], ...]
    count: int
    further: FurtherPoint | None = None

    @classmethod
    def of(cls, *cells: Cell) -> "Repetition":
        """Repeat these cells. The first look picked their worst luck, so the second gets twice the seeds."""
        return cls(tuple((cell, {}) for cell in cells), 2 * min(len(cell.seeds) for cell in cells))


Need: TypeAlias = MoreSeeds | MoreCells | StrongerAttack
