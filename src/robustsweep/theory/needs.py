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
    """The line leaves the hypotheses before its limit. The points move a second setting to stay inside."""


class SamplingFloor(MoreCells):
    """The sampling floor is unknown, or hides the rate. The points have no outliers, or a larger N."""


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
