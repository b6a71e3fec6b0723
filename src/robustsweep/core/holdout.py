"""Splits a user's table into held-out and training rows, for the table studies of all models."""

from typing import Annotated, Literal

import numpy as np
from annotated_types import Gt, Lt
from numpy.random import Generator

from robustsweep.core.annotations import Array, Mask
from robustsweep.core.errors import UserError

# The share of a table's rows that no scheme sees, and that score the estimates.
Holdout = Annotated[float, Gt(0), Lt(1)]
# What schemes see: columns standardised by the clean training rows, or the table's own units.
# Attacks and errors are in standard units either way.
Units = Literal["standard", "original"]


def check_split(table: Array, holdout: float, N: int, d: int) -> None:
    heldout = round(holdout * len(table))
    training = len(table) - heldout
    split = f"holdout {holdout:g} of the table's {len(table):,} rows"
    if heldout < 2:
        raise UserError(f"{split} is {heldout}, too few to score on. Raise holdout.")
    if training < N:
        raise UserError(f"N is {N:,}, but {split} leaves {training:,} to train on. Lower N or holdout.")
    if training <= d + 1:
        raise UserError(f"{split} leaves {training}, too few for {d} columns. Choose fewer columns.")


def draw_heldout(table: Array, holdout: float, rng: Generator) -> Mask:
    return rng.permutation(len(table)) < round(holdout * len(table))


def subsample(table: Array, heldout: Mask, N: int, rng: Generator) -> Array:
    """Choose N training rows without replacement. A larger N extends a smaller one."""
    return table[rng.permutation(np.flatnonzero(~heldout))[:N]]


def or_one(scale: Array) -> Array:
    """Return the scale with each 0 replaced by 1, so that a constant column can be divided by it."""
    return np.where(scale > 0, scale, 1.0)
