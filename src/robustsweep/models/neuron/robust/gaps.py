"""Tells values that a gap separates from the rest of a sample from a long but unbroken tail.

Take the distances from the median. A gap is a range (u, v] that holds under a fifth as many of them as lie
beyond it, or under a tenth if those are few. Here u is at least 4 times the root mean square of the nearer
distances, and v is at least 2u and 2.5 times the last of them. Neither a tail as heavy as Cauchy's nor a
series of doubling doses has a gap, except by chance.
"""

import numpy as np

from robustsweep.core.annotations import Array

NORMAL_MAD = 0.6745
_LEAST_EDGE = 4.0  # in spreads
_SPARSE, _SPARSE_IF_MANY, _MANY = 0.1, 0.2, 20
_MOST_BEYOND = 0.4
_LEAST_NEAR = 10  # this many distances, or half of them, must be left to show the spread


def gap_edges(distances: Array) -> list[float]:
    """Return the near edge u of each gap, the farthest first.

    Distances of 0 show no spread, so they are ignored. A 0/1 column therefore has no gap.
    """
    ordered = np.sort(distances[distances > 0])
    fewest = max(len(ordered) - int(_MOST_BEYOND * len(distances)), min(_LEAST_NEAR, len(ordered) // 2), 1)
    spreads = np.hypot.accumulate(ordered) / np.sqrt(np.arange(1, len(ordered) + 1))
    found: list[float] = []
    edges = np.maximum(ordered, _LEAST_EDGE * spreads)  # if each distance were the last near one
    ends = np.maximum(2 * edges, 2.5 * ordered)
    count = len(ordered)
    while count > fewest:
        is_possible = (edges[: count - 1] < ordered[1:count]) & (ends[: count - 1] < ordered[count - 1])
        last = fewest - 1 + np.flatnonzero(is_possible[fewest - 1 :])[::-1]
        nearer = np.searchsorted(ordered, ends[last], side="right")
        far = count - nearer
        fill = (nearer - last - 1) / far / np.where(far < _MANY, _SPARSE, _SPARSE_IF_MANY)
        if not (fill < 1).any():
            break
        count = last[np.argmin(fill)] + 1
        found.append(float(edges[count - 1]))
    return found
