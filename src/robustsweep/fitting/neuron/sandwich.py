"""The covariance of least squares on the rows that a fit trusts, for schemes that give none of their own.

Such a fit solves Σᵢ ψ(rᵢ) zᵢ = 0, where ψ(r) = r for |r| ≤ c and 0 beyond. Its covariance is B⁻¹ M B⁻¹, with

    M = Σᵢ ψ(rᵢ)² zᵢzᵢᵀ / (1 − hᵢ)²    and    B = Σᵢ ψ′(rᵢ) zᵢzᵢᵀ,

where hᵢ is the leverage. With no cutoff this is HC3 (MacKinnon and White 1985). With one, ψ′ has a spike
of mass −c at ±c: rows cross the cutoff as the fit moves, and intervals that ignore them are too short.
"""

import numpy as np

from robustsweep.core.annotations import Array, Mask
from robustsweep.fitting.neuron.span import Span

_USUAL_CUTOFF = 3.29  # in scales; one normal residual in a thousand is beyond it
_BANDWIDTH = 0.3  # in scales, of the kernel that stands for the spike
_LEAST_CURVATURE = 0.25  # a few rows at the cutoff could otherwise make B singular


@np.errstate(over="ignore", invalid="ignore")
def sandwich(span: Span, residuals: Array, scale: float, inliers: Mask | None) -> Array:
    """Return the covariance B⁻¹ M B⁻¹. `inliers` is None for a fit that has no cutoff."""
    kept = slice(None) if inliers is None else inliers
    Z, basis = span.coordinates[kept], span.basis
    slack = 1 - np.vecdot(Z, Z)
    # A row that alone determines a weight has no residual, so it is given the usual noise.
    errors = np.where(slack > 1e-8, residuals[kept] / np.maximum(slack, 1e-8), scale)
    if inliers is not None and scale > 0:
        basis = basis @ _inverse_curvature(span.coordinates, np.abs(residuals) / scale, inliers)
    influences = (Z * errors[:, None]) @ basis.T
    return influences.T @ influences


def _inverse_curvature(Z: Array, sizes: Array, inliers: Mask) -> Array:
    """B⁻¹, in coordinates where the trusted rows have ZᵀZ = I."""
    largest = sizes[inliers].max(initial=0)
    beyond = sizes > largest
    cutoff = np.clip(_USUAL_CUTOFF, largest, sizes[beyond].min(initial=np.inf))
    # A flagged row with a smaller residual was flagged for its covariates, so it cannot cross the cutoff.
    near = (inliers | beyond) & (np.abs(sizes - cutoff) < 4 * _BANDWIDTH)
    density = np.exp(-(((sizes[near] - cutoff) / _BANDWIDTH) ** 2) / 2) / (_BANDWIDTH * np.sqrt(2 * np.pi))
    losses, axes = np.linalg.eigh((Z[near].T * (cutoff * density)) @ Z[near])
    return (axes / np.maximum(1 - losses, _LEAST_CURVATURE)) @ axes.T
