"""The whitened design matrix. Units, offsets, collinearity and the order of the rows do not affect it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from robustsweep.core.annotations import Array, Indices, Mask
from robustsweep.core.errors import UserError

RANGE_LIMIT = 1e6  # in MADs from a column's median; a row beyond it would cause large rounding errors
_RANK_TOLERANCE = 1e-11
_OUTSIDE = 1e-4  # a row with a larger coordinate in the null space lies outside the span
_SAMPLE_ROWS, _SAMPLE_ROWS_PER_COLUMN = 1000, 30
_ROWS_PER_RARE_COLUMN = 30
_BLOCK_ENTRIES = 2**17


@dataclass(frozen=True)
class Design:
    """Z = basisᵀ [(x − centre) / unit, 1] for each row x. On the sample, ZZᵀ / n is the identity."""

    Z: Array  # (rank, rows), in a random order that depends only on the rows' values
    rows: Indices  # the user's number of each; rows beyond RANGE_LIMIT are left out
    sample: Indices  # places in Z: the first ones, and further ones for rare columns
    centre: Array
    unit: Array
    basis: Array  # (d + intercept, rank)
    null_space: Array  # (d + intercept, d + intercept − rank)
    discrete: Mask  # the columns in which one value holds at least half of the rows
    has_ties: bool  # whether any column repeats a value, as those of a factor do

    def whiten(self, X: Array) -> Array:
        """Return Z for other rows."""
        return self.basis.T @ self._standardised(X)

    def outside_span(self, X: Array) -> Array:
        """Return the coordinates of other rows along the axes on which the design's rows do not vary."""
        coordinates = self.null_space.T @ self._standardised(X)
        return np.where(np.abs(coordinates) > _OUTSIDE, coordinates, 0)

    def _standardised(self, X: Array) -> Array:
        ones = np.ones((len(self.basis) - len(self.unit), len(X)))
        return np.vstack([((X - self.centre) / self.unit).T, ones])

    def to_user(self) -> Array:
        """Return the matrix that takes coefficients of Z to the weights of X, followed by any intercept."""
        d = len(self.unit)
        weights = self.basis[:d] / self.unit[:, None]
        return np.vstack([weights, self.basis[d:] - self.centre @ weights])

    def undetermined(self) -> Mask:
        """Find the user's weights that can change without changing any fitted value."""
        axes = self.basis / np.linalg.norm(self.basis, axis=0)
        free, d = np.eye(len(axes)) - axes @ axes.T, len(self.unit)
        offsets = self.centre / self.unit
        free[d:] = (free[d:] - offsets @ free[:d]) / (1 + np.abs(offsets).max())
        return np.asarray(np.linalg.norm(free, axis=1) > 1e-6)


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Slices of rows, each small enough to stay in the processor's cache."""
    size = max(_BLOCK_ENTRIES // max(width, 1), 512)
    return (slice(start, start + size) for start in range(0, rows, size))


def lower_median(values: Array) -> Array:
    """Return the lower median along the last axis. It is one of the values, so ties with it are exact."""
    middle = (values.shape[-1] - 1) // 2
    return np.partition(values, middle)[..., middle]


def median_nonzero_size(values: Array) -> float:
    """Return the median absolute value of the non-zero entries, or 1 if there are none."""
    sizes = np.abs(values[values != 0])
    return float(lower_median(sizes)) if len(sizes) else 1.0


def canonical_shuffle(keys: list[Array]) -> Indices:
    """Sort the rows by the first key, and ties by the later ones. Then shuffle them with a fixed seed."""
    order = np.argsort(keys[0])
    tied = keys[0][order[1:]] == keys[0][order[:-1]]
    for key in keys[1:]:
        if not tied.any():
            break
        places = np.flatnonzero(np.append(tied, False) | np.append(False, tied))
        group = np.cumsum(np.append(True, ~tied))[places]
        order[places] = order[places][np.lexsort((key[order[places]], group))]
        tied &= key[order[1:]] == key[order[:-1]]
    return np.random.default_rng(0).permutation(order)


def column_sample(X: Array, order: Indices) -> Array:
    """Return the first rows of X[order], transposed. They are enough to standardise and whiten X."""
    return X[order[: max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_COLUMN * X.shape[1])]].T.copy()


def column_extremes(X: Array) -> Array:
    """Return each column's least and greatest value, with shape (2, d). NaN shows in both."""
    # NumPy reduces along long rows several times faster, so rows are joined 64 at a time.
    whole, d = len(X) // 64 * 64, X.shape[1]
    joined = X[:whole].reshape(-1, 64 * d)
    parts = [reduce(joined, axis=0).reshape(64, d) for reduce in (np.min, np.max)] if whole else []
    candidates = np.vstack([*parts, X[whole:]])
    return np.array([candidates.min(axis=0), candidates.max(axis=0)], dtype=float)


def make_design(X: Array, order: Indices, extremes: Array, *, intercept: bool) -> Design:
    """Standardise each column of X[order] by its median and MAD, then whiten. Both come from a sample."""
    N, d = len(order), X.shape[1]
    columns = column_sample(X, order)
    sample = np.arange(columns.shape[1])
    median = lower_median(columns)
    spread = lower_median(np.abs(columns - median[:, None]))
    discrete, has_ties = spread == 0, not np.diff(np.sort(columns)).all()
    for column in np.flatnonzero(discrete):
        deviation = X[order, column] - median[column]
        spread[column] = median_nonzero_size(deviation) if deviation.any() else abs(median[column]) or 1.0
        sample = np.union1d(sample, np.flatnonzero(deviation)[:_ROWS_PER_RARE_COLUMN])
    centre = median if intercept else np.zeros(d)
    unit = np.maximum(spread, np.abs(median - centre))

    Z, in_range = np.empty((d + intercept, N)), np.ones(N, dtype=bool)
    all_in_range = _rows_in_range(extremes - centre, unit).all()
    # A few rows may lie outside the sample's span. Each round adds some, which raises the rank.
    for _ in range(d + 1):
        standard = np.column_stack(
            [(X[order[sample]] - centre) / unit, np.ones((len(sample), int(intercept)))]
        )
        axes, rank = _whitening(np.where(_rows_in_range(standard, np.ones(1))[:, None], standard, 0))
        transform = axes[:d].T / unit
        for rows in blocks(N, d):
            block = X.take(order[rows], axis=0)
            if intercept:
                block = block - centre
            if not all_in_range:
                in_range[rows] = _rows_in_range(block, unit)
            np.matmul(transform, block.T, out=Z[:, rows])
            if intercept:
                Z[:, rows] += axes[d, :, None]
        outside = in_range & (np.abs(Z[rank:]) > _OUTSIDE).any(axis=0)
        outside[sample] = False
        if not outside.any():
            break
        sample = np.union1d(sample, np.flatnonzero(outside)[:_ROWS_PER_RARE_COLUMN])

    if in_range.sum() <= max(rank, N / 2):
        raise UserError(
            f"only {in_range.sum()} of {N} rows lie within {RANGE_LIMIT:g} spreads of every column's "
            "median, too few to fit. Remove the columns with absurd values, or take their logarithms."
            if not in_range.all()
            else f"{N} sample(s) fit {rank} weights exactly, which leaves no way to tell noise from "
            "outliers. Give more rows, or fewer columns."
        )
    if not in_range.all():
        Z, order = Z.compress(in_range, axis=1), order[in_range]
        sample = np.cumsum(in_range)[sample[in_range[sample]]] - 1
    return Design(Z[:rank], order, sample, centre, unit, axes[:, :rank], axes[:, rank:], discrete, has_ties)


def _rows_in_range(block: Array, unit: Array) -> Mask:
    return np.asarray((np.abs(block) <= RANGE_LIMIT * unit).all(axis=1))


def _whitening(rows: Array) -> tuple[Array, int]:
    """Orthogonal axes, and the rank. The first `rank` axes whiten the rows; the others have length 1.

    It uses QR, since forming a Gram matrix would lose half of the significant digits, and a column such as
    a timestamp needs them all.
    """
    _, singular, axes = np.linalg.svd(np.linalg.qr(rows, mode="r"))
    rank = int(np.count_nonzero(singular > _RANK_TOLERANCE * singular[0]))
    axes[:rank] *= np.sqrt(len(rows)) / singular[:rank, None]
    return axes.T, rank
