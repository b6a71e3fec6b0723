"""Finds a small, separated cluster by a 2-means split. It needs no fit, so outliers cannot mask it."""

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.models.relu_network.estimators.rectified import Latent, Moments
from robustsweep.models.relu_network.robust.regions import Candidate, HalfSpace, Scores, levels_of, radii
from robustsweep.models.relu_network.robust.whitening import (
    SUBSAMPLE_ROWS,
    Whitening,
    starting_rows,
    subsample_by_radius,
    unit_length,
)

# A cluster that is large and far enough to bias the fit shows in the leading principal axes.
_MAX_AXES = 10
# With fewer rows than this for each axis, some direction would separate two groups by chance.
_ROWS_PER_AXIS = 25
_STEPS = 5
# Limits on `_valley_ratios`, which is 0.4 for uniform data and 0.55 for normal data.
_MAX_REAL_VALLEY = 0.25
_MIN_SIMULATED_VALLEY = 0.45


def separated_cluster(columns: Array, moments: Moments, noise: Array) -> Candidate | None:
    """Return the half-space that holds the best separated cluster, from 2-means with several starts.

    Separation is measured by the "valley" of low density between the two means. In whitened coordinates the
    line between the means is Fisher's discriminant, so each step also turns toward the direction that
    separates the groups best.
    """
    d, N = columns.shape
    whitening = Whitening(columns, moments)
    axes = int(np.clip(N // _ROWS_PER_AXIS, 1, min(d, _MAX_AXES)))
    whitened = whitening.whiten(columns, axes)
    subsample = subsample_by_radius(whitened, radii(whitened))
    count = subsample.shape[1]
    widest = np.eye(axes, dtype=subsample.dtype)[:3]
    directions = unit_length(
        np.vstack([widest, -widest, subsample @ radii(subsample) ** 2, starting_rows(subsample)])
    )
    border = np.ones(len(directions), subsample.dtype)
    total = subsample.sum(axis=1)
    for _ in range(_STEPS):
        upper = (directions @ subsample > border[:, None]).astype(subsample.dtype)
        size, summed = upper.sum(axis=1, keepdims=True), upper @ subsample.T
        means = summed / np.maximum(size, 1), (total - summed) / np.maximum(count - size, 1)
        far, near = np.where(size <= count / 2, means, means[::-1])
        directions = unit_length(far - near)
        start, length = (directions * near).sum(axis=1), np.linalg.norm(far - near, axis=1)
        border = start + length / 2

    # Try two valleys, each a third of the distance between the means: one central, and one nearer to the
    # small cluster.
    edges = start + length * np.array([[2], [3], [4], [5]], subsample.dtype) / 6
    depth = _valley_ratios(directions @ subsample, edges)
    window, best = np.unravel_index(depth.argmin(), depth.shape)
    if depth[window, best] >= _MAX_REAL_VALLEY:
        return None
    # With few latent variables clean rows lie on a bent curve, whose projections can have valleys too. So the
    # same valley must be absent from rows simulated from the model.
    simulated = whitening.whiten(Latent.matching(moments).rectify(noise[:, :SUBSAMPLE_ROWS]), axes)
    if _valley_ratios(directions @ simulated, edges)[window, best] < _MIN_SIMULATED_VALLEY:
        return None
    cut = int(levels_of(edges[window + 1])[best]) + 1
    return Candidate(HalfSpace(directions[best] @ whitening.whitener[:axes], whitening.mean), cut)


def _valley_ratios(scores: Scores, edges: Scores) -> Array:
    """For k = 0 and 1, the count between edges k and k + 2 over the count beyond edge k + 2."""
    beyond = np.array([(scores > edge[:, None]).sum(axis=1) for edge in edges])
    within = beyond[:2] - beyond[2:]
    # An upper confidence bound, so that a small count is not taken for a valley.
    return (within + 1 + 2 * np.sqrt(within)) / np.maximum(beyond[2:], 1)
