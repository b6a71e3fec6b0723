"""Fits jobs onto workers by their threads and memory."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

Name = TypeVar("Name")


@dataclass(frozen=True)
class Size:
    """What a job needs, or what a worker has."""

    threads: int
    megabytes: float

    def holds(self, need: "Size") -> bool:
        return need.threads <= self.threads and need.megabytes <= self.megabytes

    def __sub__(self, need: "Size") -> "Size":
        return Size(self.threads - need.threads, self.megabytes - need.megabytes)

    def __str__(self) -> str:
        return f"{self.threads} {'thread' if self.threads == 1 else 'threads'} and {self.megabytes:.0f} MB"


def tightest_fit(need: Size, room: Mapping[Name, Size]) -> Name | None:
    """Return the fullest worker that holds the job, so that others fall idle and can be released."""
    fitting = (name for name, free in room.items() if free.holds(need))
    return min(fitting, key=lambda name: room[name].threads, default=None)


def workers_needed(needs: Iterable[Size], worker: Size) -> int:
    """Count the empty workers that it takes to run these jobs at once."""
    room: dict[int, Size] = {}
    for need in needs:
        index = tightest_fit(need, room)
        if index is None:
            index = len(room)
        room[index] = room.get(index, worker) - need
    return len(room)
