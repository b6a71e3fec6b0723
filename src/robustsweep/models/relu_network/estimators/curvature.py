"""The Hessian of ℓ: Proposition 1's constants, and Newton's method for the limit of gradient descent."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy.special import erfcx, log_ndtr

from robustsweep.core.annotations import Array
from robustsweep.models.relu_network.estimators.truncated_normal import h, projection_box


def loss(v: Array, g: Array, cut: Array | float) -> Array:
    """ℓ(v) = g·v + log ∫_cut^∞ exp(−v₁y²/2 + v₂y) dy, less a constant."""
    root = np.sqrt(v[0])
    centre = v[1] / root
    return g[0] * v[0] + g[1] * v[1] + centre**2 / 2 - np.log(root) + log_ndtr(centre - cut * root)


def hessian(v: Array, cut: Array | float) -> tuple[Array, Array, Array]:
    """Return the entries 11, 12 and 22 of ∇²ℓ(v), which is the covariance of (y²/2, −y) under v."""
    sigma, mu = v[0] ** -0.5, v[1] / v[0]
    alpha = (cut - mu) / sigma
    # y = origin + σt. Far in the tail, moments about μ would cancel, so there the origin is the cut.
    origin, moments = mu, _moments_about_zero(alpha)
    if (far := alpha > 5).any():
        origin = np.where(far, cut, mu)
        moments[:, far] = _moments_about_cut(alpha[far])
    m1, m2, m3, m4 = moments
    linear, mixed, square = m2 - m1**2, (m3 - m1 * m2) / 2, (m4 - m2**2) / 4
    return (
        (origin**2 * linear + 2 * origin * sigma * mixed + sigma**2 * square) / v[0],
        -(origin * linear + sigma * mixed) / v[0],
        linear / v[0],
    )


def _moments_about_zero(alpha: Array) -> Array:
    """Return E[t] to E[t⁴] for a standard normal t > α, from mₖ = (k − 1)mₖ₋₂ + αᵏ⁻¹m₁."""
    m1 = np.sqrt(2 / np.pi) / erfcx(alpha / np.sqrt(2))
    m2 = 1 + alpha * m1
    return np.array([m1, m2, (2 + alpha**2) * m1, 3 * m2 + alpha**3 * m1])


def _moments_about_cut(alpha: Array) -> Array:
    """Return the first four moments of t − α, from the continued fraction mₖ/mₖ₋₁ = k/(α + mₖ₊₁/mₖ)."""
    ratios = [np.zeros_like(alpha)]
    for k in range(30, 0, -1):
        ratios.append(k / (alpha + ratios[-1]))
    return np.array(ratios[:-5:-1]).cumprod(axis=0)


@cache
def constants(r: float, cut: float = 0.0, signed: bool = False) -> tuple[float, float]:
    """Return L and η, the extreme eigenvalues of ∇²ℓ on a grid over D_r that includes its corners."""
    low, high = projection_box(r, signed=signed)
    v = np.array(np.meshgrid(np.geomspace(low[0, 0], high[0, 0], 17), np.linspace(low[1, 0], high[1, 0], 17)))
    a, b, c = hessian(v, cut)
    largest = (a + c) / 2 + np.hypot((a - c) / 2, b)
    return float(largest.max()), float(((a * c - b**2) / largest).min())


def newton_steps(v: Array, g: Array, cut: Array, low: Array, high: Array) -> Iterator[tuple[Array, float]]:
    """Damped Newton steps within D_r, each with the size of its full move.

    ℓ is strongly convex, so they reach the point that (6) converges to, in about ten steps.
    """
    while True:
        move = _newton_move(g - h(v, cut), hessian(v, cut), low - v, high - v)
        size = float(np.hypot(*move).max())
        before = loss(v, g, cut)
        for _ in range(30):
            worse = loss(v + move, g, cut) > before + 1e-12 * (1 + np.abs(before))
            if not worse.any():
                break
            move[:, worse] /= 2
        v = np.clip(v + move, low, high)
        yield v, size


def _newton_move(gradient: Array, curvature: tuple[Array, Array, Array], low: Array, high: Array) -> Array:
    """The minimum of the quadratic model over a box: the free one, or the best on one of four edges."""
    (g1, g2), (a, b, c) = gradient, curvature
    candidates = [np.array([b * g2 - c * g1, b * g1 - a * g2]) / (a * c - b**2)]
    for edge in (low, high):
        candidates.append(np.array([edge[0], -(g2 + b * edge[0]) / c]))
        candidates.append(np.array([-(g1 + b * edge[1]) / a, edge[1]]))
    moves = np.clip(candidates, low, high)
    m1, m2 = moves[:, 0], moves[:, 1]
    model = g1 * m1 + g2 * m2 + (a * m1**2 + c * m2**2) / 2 + b * m1 * m2
    return moves[model.argmin(axis=0), :, np.arange(len(g1))].T
