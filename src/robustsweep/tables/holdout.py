"""What the table studies of all models share: a split of the rows, and subsamples of its training part."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
from annotated_types import Gt, Lt
from numpy.random import Generator

from robustsweep.annotations import Array, Mask
from robustsweep.errors import UserError
from robustsweep.model import Cell


@dataclass(frozen=True, kw_only=True)
class TableCell(Cell):
    """One cell of a study of a user's table.

    Attributes:
        table: Its numbers, with the target last. The sweep fills this in.
        holdout: The share of its rows that no scheme sees, and that score the estimates.
        units: What the schemes see: columns standardised by the clean training rows, or the table's own
            units. Attacks and errors are in standard units either way.
    """

    table: Array = field(repr=False, compare=False)
    holdout: Annotated[float, Gt(0), Lt(1)] = 0.25
    units: Literal["standard", "original"] = "standard"

    @property
    def heldout_rows(self) -> int:
        return round(self.holdout * len(self.table))

    def __post_init__(self) -> None:
        rows, training = len(self.table), len(self.table) - self.heldout_rows
        split = f"holdout {self.holdout:g} of the table's {rows:,} rows"
        if self.heldout_rows < 2:
            raise UserError(f"{split} is {self.heldout_rows}, too few to score on. Raise holdout.")
        if training < self.N:
            raise UserError(
                f"N is {self.N:,}, but {split} leaves {training:,} to train on. Lower N or holdout."
            )
        if training <= self.d + 1:
            raise UserError(f"{split} leaves {training}, too few for {self.d} columns. Choose fewer columns.")


def draw_heldout(settings: TableCell, rng: Generator) -> Mask:
    return rng.permutation(len(settings.table)) < settings.heldout_rows


def subsample(settings: TableCell, heldout: Mask, rng: Generator) -> Array:
    """N training rows without replacement. A larger N extends a smaller one."""
    return settings.table[rng.permutation(np.flatnonzero(~heldout))[: settings.N]]


def or_one(scale: Array) -> Array:
    """A constant column keeps its unit."""
    return np.where(scale > 0, scale, 1.0)
