"""Packs runs of seeds into jobs of about equal cost."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass

from robustsweep.sweep.store.job_specs import MOST_SHARING
from robustsweep.sweep.store.seeds import Piece, Seeds


@dataclass(frozen=True)
class JobSizing:
    workers: int = 8  # jobs that run at once
    shortest: float = 20.0  # seconds; it repays a job's start

    def job_seconds(self, total_seconds: float) -> float:
        """Choose a length that is short enough to share out and to lose, but makes at most 2,000 jobs."""
        shared_out = total_seconds / (3 * self.workers)
        return max(min(max(shared_out, self.shortest), 60), total_seconds / 1000)


def pack(seeds: Mapping[str, Seeds], share: Callable[[str], float]) -> list[list[Piece]]:
    """Pack trials into jobs, where `share(cell)` is how much of one job a seed of that cell fills."""
    shares = {cell: min(share(cell), 1.0) for cell in seeds}
    total = sum(shares[cell] * len(wanted) for cell, wanted in seeds.items())
    capacity = total / max(math.ceil(total - 1e-9), 1)
    blocks: list[list[Piece]] = []
    room = 0.0
    for cell in sorted(seeds):
        for start, stop in seeds[cell].runs:
            while start < stop:
                if room <= 1e-9 * capacity or not blocks:
                    blocks.append([])
                    room = capacity
                count = min(stop - start, max(math.ceil(room / shares[cell] - 1e-9), 1))
                blocks[-1].append(Piece(cell, start, start + count))
                room -= count * shares[cell]
                start += count
    return blocks


def sharing_groups(seeds: Mapping[str, Seeds], kind: Callable[[str], Hashable]) -> dict[str, list[str]]:
    """Group the cells that are of one kind and want the same seeds, each group under its first cell."""
    alike = defaultdict(list)
    for cell in sorted(seeds):
        alike[kind(cell), seeds[cell].runs].append(cell)
    return {
        cells[start]: cells[start : start + MOST_SHARING]
        for cells in alike.values()
        for start in range(0, len(cells), MOST_SHARING)
    }


def pack_groups(
    seeds: Mapping[str, Seeds], share: Callable[[str], float], groups: Mapping[str, list[str]]
) -> list[list[Piece]]:
    """Pack as `pack` does, with a group's trials on one seed in one job."""
    blocks = pack({first: seeds[first] for first in groups}, lambda first: sum(map(share, groups[first])))
    return [
        [Piece(cell, start, stop) for first, start, stop in block for cell in groups[first]]
        for block in blocks
    ]
