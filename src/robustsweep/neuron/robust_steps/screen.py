"""Finds the rows whose covariates stand apart, without looking at the labels.

A cluster of such rows can bend a fit through itself and so hide its own residuals. They are only
suspects: the fit starts without them, and takes back those that agree with it.
"""

from dataclasses import dataclass

import numpy as np

from robustsweep.annotations import Array, Mask
from robustsweep.neuron.robust_steps.design import Design, blocks, middle

CUTOFF = 3.3  # robust deviations along any one view
_ROUNDS = 4
_ROWS_PER_COLUMN = 5  # with fewer, every row stands apart in some direction
_STARTS, _PRINCIPAL_AXES, _PURSUIT_STEPS = 10, 3, 6
_NOTABLE_SHARE, _LEAST_CORE = 0.01, 0.55


@dataclass(frozen=True)
class Views:
    """Numbers that describe a row: its Mahalanobis distance, and its projections on some directions."""

    mean: Array
    whitening: Array  # (rank, d)
    directions: Array  # (count, rank)

    def __call__(self, rows: Array) -> Array:
        white = self.whitening @ (rows - self.mean).T
        # The cube root of a χ² variable is nearly normal (Wilson and Hilferty).
        return np.vstack([np.cbrt(np.einsum("ij,ij->j", white, white)), self.directions @ white])


def find_suspects(X: Array, design: Design) -> Mask:
    """Peel off outlying rows in rounds, since one far cluster can mask a nearer one."""
    # A rare level of a discrete column is no anomaly, and nothing else could tell its weight.
    columns = np.flatnonzero(~design.discrete)
    unit = design.unit[columns]
    outlyingness = np.zeros(len(X))
    core, rank = design.sample, 0
    for _ in range(_ROUNDS):
        if not len(columns) or len(core) < _ROWS_PER_COLUMN * (len(columns) + 1):
            break
        rows = X[core][:, columns]
        views = _telling_views(rows, unit)
        if len(views.whitening) < max(rank, 1):
            return np.zeros(len(X), dtype=bool)  # the suspects alone span some direction
        values = views(rows)
        centre, spread = _bulk(values)
        shares = np.mean(np.abs(values - centre) > CUTOFF * spread, axis=1)
        notable = shares > _NOTABLE_SHARE
        if rank and not notable.any():
            break
        rank = len(views.whitening)
        notable[0] = True
        views = Views(views.mean, views.whitening, views.directions[notable[1:]])
        for block in blocks(len(X), len(columns)):
            values = views(X[block][:, columns] if design.discrete.any() else X[block])
            farthest = np.max(np.abs(values - centre[notable]) / spread[notable], axis=0)
            np.fmax(outlyingness[block], farthest, out=outlyingness[block])
        core = core[outlyingness[core] <= CUTOFF]
        if shares.max() <= _NOTABLE_SHARE or len(core) < _LEAST_CORE * len(design.sample):
            break
    cutoff = max(CUTOFF, np.sort(outlyingness[design.sample])[int(_LEAST_CORE * len(design.sample))])
    return outlyingness > cutoff


def _telling_views(rows: Array, unit: Array) -> Views:
    """The top principal axes, and directions of locally greatest skewness, by v ← E[z (v·z)²]."""
    mean = rows.mean(axis=0)
    standard = (rows - mean) / unit
    variances, axes = np.linalg.eigh(standard.T @ standard / len(rows))
    kept = variances > 1e-13 * variances[-1]
    whitening = (axes[:, kept] / np.sqrt(variances[kept])).T
    white = whitening @ standard.T
    principal = np.eye(len(white))[-_PRINCIPAL_AXES:]
    # A cluster's own rows point at it, and they share a distance: so start from rows at every distance.
    by_distance = np.argsort(np.einsum("ij,ij->j", white, white).astype(np.float32), kind="stable")
    starts = by_distance[np.linspace(0, len(rows) - 1, _STARTS).astype(int)]
    directions = np.vstack([principal, white.T[starts]])
    for _ in range(_PURSUIT_STEPS):
        directions = (directions @ white) ** 2 @ white.T
        directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-6 * len(rows)
    return Views(mean, whitening / unit, np.vstack([principal, directions]))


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
