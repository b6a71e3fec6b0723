"""Finds the rows whose covariates stand apart, without looking at the labels.

A cluster of such rows can bend a fit through itself and so hide its own residuals. They are only
suspects: the fit starts without them, and takes back those that agree with it.
"""

from dataclasses import dataclass, replace

import numpy as np

from robustsweep.annotations import Array, Mask
from robustsweep.neuron.robust_steps.design import Design, blocks, middle

CUTOFF = 3.3  # robust deviations along any one view
_ROUNDS = 4
_ROWS_PER_COLUMN = 5  # with fewer, every row stands apart in some direction
_STARTS, _PRINCIPAL_AXES, _PURSUIT_STEPS = 10, 3, 6
_NOTABLE_SHARE, _LEAST_CORE = 0.015, 0.55


@dataclass(frozen=True)
class Views:
    """Numbers that describe a row: its Mahalanobis distance, and its projections on some directions."""

    whitening: Array  # (rank, p)
    mean: Array  # (rank, 1), after whitening
    directions: Array  # (count, rank)

    def __call__(self, Z: Array) -> Array:
        white = self.whitening @ Z
        white -= self.mean
        # The cube root of a χ² variable is nearly normal (Wilson and Hilferty).
        return np.vstack([np.cbrt(np.einsum("ij,ij->j", white, white)), self.directions @ white])


def find_suspects(design: Design) -> Mask:
    """Peel off outlying rows in rounds, since one far cluster can mask a nearer one."""
    Z, core, rank = design.Z, design.sample, 0
    # A rare level of a discrete column is no anomaly, and nothing else could tell its weight.
    columns = design.columns()[~design.discrete]
    outlyingness = np.zeros(Z.shape[1])
    for _ in range(_ROUNDS):
        if not len(columns) or len(core) < _ROWS_PER_COLUMN * (len(columns) + 1):
            break
        rows = Z.take(core, axis=1)
        views = _telling_views(rows, columns)
        if len(views.whitening) < max(rank, 1):
            return np.zeros(Z.shape[1], dtype=bool)  # the suspects alone span some direction
        values = views(rows)
        centre, spread = _bulk(values)
        notable = np.mean(np.abs(values - centre) > CUTOFF * spread, axis=1) > _NOTABLE_SHARE
        if rank and not notable.any():
            break
        rank, last = len(views.whitening), not notable.any()
        notable[0] = True
        views = replace(views, directions=views.directions[notable[1:]])
        for block in blocks(Z.shape[1], len(Z)):
            farthest = np.max(np.abs(views(Z[:, block]) - centre[notable]) / spread[notable], axis=0)
            np.fmax(outlyingness[block], farthest, out=outlyingness[block])
        core = core[outlyingness[core] <= CUTOFF]
        if last or len(core) < _LEAST_CORE * len(design.sample):
            break
    cutoff = max(CUTOFF, np.sort(outlyingness[design.sample])[int(_LEAST_CORE * len(design.sample))])
    return (outlyingness > cutoff) & design.tame


def _telling_views(rows: Array, columns: Array) -> Views:
    """The top principal axes, and directions of locally greatest skewness, by v ← E[z (v·z)²]."""
    n, mean = rows.shape[1], rows.mean(axis=1, keepdims=True)
    standard = columns @ (rows - mean)
    variances, axes = np.linalg.eigh(standard @ standard.T / n)
    kept = variances > 1e-13 * variances[-1]
    whitening = (axes[:, kept] / np.sqrt(variances[kept])).T
    white = whitening @ standard
    principal = np.eye(len(white))[-_PRINCIPAL_AXES:]
    # A cluster's own rows point at it, and they share a distance: so start from rows at every distance.
    # Single precision keeps rounding from breaking ties.
    by_distance = np.argsort(np.einsum("ij,ij->j", white, white).astype(np.float32), kind="stable")
    directions = np.vstack([principal, white.T[by_distance[np.linspace(0, n - 1, _STARTS).astype(int)]]])
    for _ in range(_PURSUIT_STEPS):
        directions = (directions @ white) ** 2 @ white.T
        directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-6 * n
    whitening = whitening @ columns
    return Views(whitening, whitening @ mean, np.vstack([principal, directions]))


def _bulk(values: Array) -> tuple[Array, Array]:
    """Each view's centre and deviation, from the values within 2.5 deviations, starting at median and MAD."""
    centre = middle(values)[:, None]
    spread = 1.4826 * middle(np.abs(values - centre))[:, None]
    for _ in range(3):
        offsets = values - centre
        near = np.abs(offsets) <= 2.5 * spread
        offsets *= near
        count = np.maximum(np.count_nonzero(near, axis=1, keepdims=True), 1)
        shift = offsets.sum(axis=1, keepdims=True) / count
        variance = np.einsum("ij,ij->i", offsets, offsets)[:, None] / count - shift**2
        centre, spread = centre + shift, np.sqrt(np.maximum(variance, 0)) / 0.9546  # a normal cut at 2.5
    # A view in which most rows are tied is discrete, and says nothing.
    return centre, np.where(spread > 1e-7, spread, np.inf)
