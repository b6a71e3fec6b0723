"""The likelihood ℓ(v) of a normal law truncated below at `cut`, with v = (1/σ², μ/σ²).

Arrays hold one problem a column: v and g have shape (2, d). The paper's cut is 0.
"""

import math

import numpy as np
from scipy.special import erfcx

from robustsweep.core.annotations import Array

_ROOT_PI = math.sqrt(math.pi)


def h(v: Array, cut: Array | float = 0.0) -> Array:
    """Return E[y²/2, −y] under v, so that ∇ℓ(v) = g − h(v), as in equation (3)."""
    variance = np.reciprocal(v[0])
    mu = v[1] * variance
    width = np.sqrt(variance + variance)
    # σφ(α)/(1 − Φ(α)) at α = (cut − μ)/σ, through erfcx because the ratio is 0/0 in the tail.
    mean_shift = width / (_ROOT_PI * erfcx((cut - mu) / width))
    mean = mu + mean_shift
    return np.array(((variance + mu * mean + cut * mean_shift) * 0.5, -mean))


def projection_box(r: float, *, signed: bool) -> tuple[Array, Array]:
    """Return the corners of D_r in (7). `signed` lets v₂ range over [−r, r], for centred samples."""
    return np.array([[1 / r], [-r if signed else 0.0]]), np.full((2, 1), float(r))
