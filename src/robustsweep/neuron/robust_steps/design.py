"""Coordinates in which units, offsets, collinear columns and absurd values no longer matter."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from robustsweep.annotations import Array, Indices, Mask
from robustsweep.errors import UserError

WILD = 1e6  # spreads from a column's median; a row beyond that would drown the others in rounding
RANK_TOLERANCE = 1e-11
SAMPLE_ROWS, SAMPLE_ROWS_PER_COLUMN = 2000, 40
_ROWS_PER_RARE_COLUMN = 30
_BLOCK_ENTRIES = 2**16


@dataclass(frozen=True)
class Design:
    """Z = basisᵀ [(x − centre) / unit, 1] for each row x. On the sample, ZZᵀ / n is the identity."""

    Z: Array  # (rank, N), zero in wild rows
    centre: Array
    unit: Array
    basis: Array  # (d + intercept, rank)
    tame: Mask  # the rows that are not wild
    sample: Indices  # tame rows in a fixed random order, those added for rare columns first
    discrete: Mask  # the columns in which one value holds at least half of the rows

    def in_users_units(self, W: Array) -> tuple[Array, Array]:
        """The weights (d, K) and intercepts (K,) of coefficients W (K, rank)."""
        standard, d = self.basis @ W.T, len(self.unit)
        weights = standard[:d] / self.unit[:, None]
        return weights, standard[d:].sum(axis=0) - self.centre @ weights


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Runs of rows small enough to stay in the processor's cache."""
    size = max(_BLOCK_ENTRIES // max(width, 1), 512)
    return (slice(start, start + size) for start in range(0, rows, size))


def middle(values: Array) -> Array:
    """The lower median along the last axis. It is one of the values, so ties with it are exact."""
    return np.sort(values)[..., (values.shape[-1] - 1) // 2]


def typical_size(values: Array) -> float:
    """The median of the sizes that are not zero, or 1 if all are."""
    sizes = np.abs(values[values != 0])
    return float(middle(sizes)) if len(sizes) else 1.0


def make_design(X: Array, *, intercept: bool) -> Design:
    N, d = X.shape
    size = min(N, max(SAMPLE_ROWS, SAMPLE_ROWS_PER_COLUMN * d))
    sample = np.random.default_rng(0).choice(N, size, replace=False)
    columns = X[sample].T.copy()
    median = middle(columns)
    spread = middle(np.abs(columns - median[:, None]))
    discrete = spread == 0
    for column in np.flatnonzero(discrete):
        deviation = X[:, column] - median[column]
        spread[column] = typical_size(deviation)
        if not deviation.any():
            spread[column] = abs(median[column]) or 1.0
        if np.count_nonzero(deviation[sample]) < _ROWS_PER_RARE_COLUMN:
            sample = _with_rows(sample, np.flatnonzero(deviation))

    centre = median * intercept
    unit = np.maximum(spread, np.abs(median - centre))

    def standard(rows: Indices | slice) -> tuple[Array, Mask]:
        block = (X[rows] - centre) / unit
        tame = np.ones(len(block), dtype=bool)
        if max(block.max(), -block.min()) > WILD:
            tame = np.abs(block).max(axis=1) <= WILD
        if intercept:
            block = np.column_stack([block, np.ones(len(block))])
        block[~tame] = 0
        return block, tame

    Z, tame = np.empty((d + intercept, N)), np.empty(N, dtype=bool)
    # A direction that the sample lacks may live in a few other rows. Each round finds at least one more.
    for _ in range(d + 1):
        basis, null = _whitening(standard(sample)[0])
        outside = np.zeros(N, dtype=bool)
        for rows in blocks(N, d):
            block, tame[rows] = standard(rows)
            Z[: basis.shape[1], rows] = basis.T @ block.T
            if null.size:
                outside[rows] = np.abs(block @ null).max(axis=1) > 1e-6 * (1 + np.abs(block).max(axis=1))
        outside[sample] = False
        if not outside.any():
            break
        sample = _with_rows(sample, np.flatnonzero(outside))

    rank = basis.shape[1]
    if tame.sum() <= max(rank, N / 2):
        raise UserError(
            f"only {tame.sum()} of {N} rows lie within {WILD:g} spreads of every column's median, too few to "
            "fit. Remove the columns with absurd values, or take their logarithms."
            if not tame.all()
            else f"{N} sample(s) fit {rank} weights exactly, which leaves no way to tell noise from "
            "outliers. Give more rows, or fewer columns."
        )
    return Design(Z[:rank], centre, unit, basis, tame, sample[tame[sample]], discrete)


def _with_rows(sample: Indices, rows: Indices) -> Indices:
    added = rows[:: max(1, len(rows) // _ROWS_PER_RARE_COLUMN)]
    return np.concatenate([added, sample[~np.isin(sample, added)]])


def _whitening(rows: Array) -> tuple[Array, Array]:
    """A whitening basis of the rows' span, and an orthonormal one of its complement.

    By QR, since a Gram matrix would lose half of the digits that tell two timestamps apart.
    """
    _, singular, axes = np.linalg.svd(np.linalg.qr(rows, mode="r"))
    rank = np.count_nonzero(singular > RANK_TOLERANCE * singular[0])
    return axes[:rank].T * (np.sqrt(len(rows)) / singular[:rank]), axes[rank:].T
