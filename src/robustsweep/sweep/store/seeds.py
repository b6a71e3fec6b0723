"""Sets of seeds, held as runs of consecutive ones, since a study can have millions."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

Trial = tuple[str, int]  # a cell and a seed


class Piece(NamedTuple):
    """A run of seeds in one cell."""

    cell: str
    start: int
    stop: int

    @property
    def seeds(self) -> range:
        return range(self.start, self.stop)


def trials_of(pieces: Iterable[Piece]) -> list[Trial]:
    return [(piece.cell, seed) for piece in pieces for seed in piece.seeds]


def count_trials(pieces: Iterable[Piece]) -> int:
    return sum(len(piece.seeds) for piece in pieces)


class Seeds:
    """A set of seeds.

    >>> (Seeds([(0, 10)]) - Seeds([(3, 5), (8, 20)])).runs
    ((0, 3), (5, 8))
    """

    __slots__ = ("runs",)

    def __init__(self, runs: Iterable[tuple[int, int]] = ()) -> None:
        merged: list[tuple[int, int]] = []
        for start, stop in sorted(runs):
            if merged and start <= merged[-1][1]:
                merged[-1] = (merged[-1][0], max(stop, merged[-1][1]))
            elif start < stop:
                merged.append((start, stop))
        self.runs = tuple(merged)

    def __len__(self) -> int:
        return sum(stop - start for start, stop in self.runs)

    def __contains__(self, seed: int) -> bool:
        return any(start <= seed < stop for start, stop in self.runs)

    def __or__(self, other: "Seeds") -> "Seeds":
        return Seeds(self.runs + other.runs) if self.runs else other

    def __sub__(self, other: "Seeds") -> "Seeds":
        return Seeds(self._outside(other.runs)) if other.runs else self

    def __and__(self, other: "Seeds") -> "Seeds":
        return self - (self - other)

    def _outside(self, holes: tuple[tuple[int, int], ...]) -> Iterator[tuple[int, int]]:
        for start, stop in self.runs:
            for low, high in holes:
                if low < stop and start < high:
                    yield start, low
                    start = high
            yield start, stop


NO_SEEDS = Seeds()
