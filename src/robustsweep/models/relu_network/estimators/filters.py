"""The robust estimate of g: batch moments (4), combined by a filter (5)."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Gt, Lt

from robustsweep.core.annotations import Array
from robustsweep.core.errors import UserError

FilterName = Literal["mean", "median", "trimmed"]
Trim = Annotated[float, Ge(0), Lt(0.5)]
Delta = Annotated[float, Gt(0), Lt(0.5)]
Zeta = Annotated[float, Gt(0), Lt(1)]


def largest_batch(p: float, delta: float, zeta: float) -> float:
    """The upper bound on N_B in (10) at p₊ = p/(2 − p), which (11) misprints. Below 1, no size meets it."""
    return math.log(2 * (1 - delta) / (1 + zeta)) / math.log(2 / p - 1) if 2 / p - 1 > 1 else math.inf


def median(values: Array) -> Array:
    """Return the median along the last axis, reordering `values`.

    One selection is several times faster than `np.median`.
    """
    half, odd = divmod(values.shape[-1], 2)
    values.partition(half)
    return values[..., half] if odd else (values[..., :half].max(axis=-1) + values[..., half]) / 2


@dataclass(frozen=True)
class Filter:
    name: FilterName
    batch_size: int | None  # None puts all samples in one batch
    trim: float

    def __call__(self, samples: Array) -> Array:
        """Return g̃, with shape (2, ...), from the samples along the last axis.

        A last, incomplete batch is left out.
        """
        size = min(self.batch_size or samples.shape[-1], samples.shape[-1])
        count = samples.shape[-1] // size
        batches = samples[..., : count * size].reshape(*samples.shape[:-1], count, size)
        ones = np.ones(size)
        moments = np.array([(batches * batches) @ ones / (2 * size), batches @ ones / -size])
        if self.name == "median":
            return median(moments)
        dropped = min(math.ceil(round(self.trim * count, 6)), (count - 1) // 2)
        moments.sort()
        return moments[..., dropped : count - dropped].mean(axis=-1)

    def details(self, samples: int) -> dict[str, float]:
        """Return the settings that the filter uses on that many samples."""
        return {"batch_size": min(self.batch_size or samples, samples), "trim": self.trim}


def choose_filter(
    name: FilterName,
    p: float,
    batch_size: int | None,
    trim: float | None,
    delta: float,
    zeta: float,
    cap: float = math.inf,
) -> Filter:
    """Choose the filter's settings. The default is the largest batch that Proposition 2 allows, up to `cap`.

    The default `trim` is the chance that a batch holds an outlier.
    """
    if zeta >= 1 - 2 * delta:
        raise UserError(f"zeta is {zeta:g}, but must be below 1 − 2·delta = {1 - 2 * delta:g}.")
    if name == "mean":
        return Filter(name, None, 0.0)
    bound = largest_batch(p, delta, zeta)
    if batch_size is None and bound < math.inf:
        batch_size = max(1, math.floor(min(bound, cap)))
    if name == "median":
        return Filter(name, batch_size, 0.0)
    if trim is None:
        trim = min(0.49, 1 - (p / (2 - p)) ** (batch_size or 1))
    return Filter(name, batch_size, trim)
