"""Estimates the latent Gaussian u ~ N(b, Σ) from the first two moments of x = max(0, u)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import erfcx, ndtr, ndtri

from robustsweep.core.annotations import Array

_ROOT_TWO_PI = np.sqrt(2 * np.pi)
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
_NEWTON_STEPS = 60
_FEW_ROWS = 10
_COMPLETION_STEPS = 12


@dataclass(frozen=True)
class Moments:
    """The statistics of `count` rows that the fit uses. `active` is each column's share of positives."""

    count: float
    active: Array
    mean: Array
    covariance: Array

    @classmethod
    def of(cls, columns: Array) -> "Moments":
        """Return the moments of a (d, N) array."""
        count = columns.shape[1]
        mean = columns.mean(axis=1)
        centred = columns - mean[:, None]
        active = np.array([np.count_nonzero(column) for column in columns > 0]) / count
        return cls(count, active, mean, centred @ centred.T / count)

    def pooled(self, other: "Moments", share: float) -> "Moments":
        """Return the moments of a mixture in which `other` has this share."""
        gap = other.mean - self.mean
        within = self.covariance + share * (other.covariance - self.covariance)
        return Moments(
            self.count / (1 - share),
            self.active + share * (other.active - self.active),
            self.mean + share * gap,
            within + share * (1 - share) * np.outer(gap, gap),
        )


@dataclass(frozen=True)
class Latent:
    """N(bias, Σ), with Σ = diag(scale) · root · rootᵀ · diag(scale)."""

    bias: Array
    scale: Array
    root: Array

    @classmethod
    def matching(cls, moments: Moments) -> "Latent":
        """The fit to these moments: Tobit for each column, and moment matching for each correlation."""
        bias, scale = tobit(moments.active, moments.mean, np.diag(moments.covariance))
        return cls(bias, scale, completed_root(*latent_correlation(moments, bias, scale)))

    def rectify(self, noise: Array) -> Array:
        """Return the (d, N) samples that standard normal `noise` of that shape gives."""
        columns = (self.scale[:, None] * self.root) @ noise
        columns += self.bias[:, None]
        return np.maximum(columns, 0, out=columns)


def tobit(active: Array, mean: Array, variance: Array) -> tuple[Array, Array]:
    """Return each column's maximum likelihood (b, σ), given its share q of positives, mean and variance.

    With m and v the mean and variance of the positives, α = b/σ and h = m/σ, the log-likelihood is

        (1 − q) log Φ(−α) + q [log h − (h − α)²/2 − h² v / (2m²)].

    It is concave. The best h for a given α solves a quadratic, which leaves Newton's method on α.
    """
    bias, scale = mean.copy(), np.sqrt(variance)
    cut = (active > 0) & (active < 1)
    q = active[cut]
    m = mean[cut] / q
    odds = (1 - q) / q
    second_moment_ratio = 1 + np.maximum(variance[cut] / (q * m * m) - (1 - q), 0)
    alpha = ndtri(q)
    for _ in range(_NEWTON_STEPS):
        radical = np.sqrt(alpha * alpha + 4 * second_moment_ratio)
        h = (alpha + radical) / (2 * second_moment_ratio)
        hazard = 2 / (_ROOT_TWO_PI * erfcx(alpha / np.sqrt(2)))
        step = (h - alpha - odds * hazard) / (1 - h / radical + odds * hazard * (hazard - alpha))
        if not (np.abs(step) > 1e-9).any():
            break
        alpha = alpha + step
    scale[cut] = m / h
    bias[cut] = alpha * m / h
    return bias, scale


def latent_correlation(moments: Moments, bias: Array, scale: Array) -> tuple[Array, Array]:
    """Find, for each pair of columns, the ρ at which two rectified Gaussians have the observed correlation.

    Also returns how many rows should then have both columns positive, which is N·C′(ρ).
    """
    varies = scale > 0
    deviation = np.where(varies, np.sqrt(np.diag(moments.covariance)), 1)
    # With a bias of 8 standard deviations, censoring is negligible.
    alpha = np.minimum(bias, 8 * scale) / np.where(varies, scale, 1)
    # Match the observed mean/deviation exactly, so that E[xy] = 0 in the data gives 0 in the model too.
    observed = np.where(varies, moments.mean / deviation, 1)
    for _ in range(3):
        active, mean, variance = _rectified_moments(alpha)
        log_ratio = np.log(mean / np.sqrt(variance) / observed)
        alpha = np.clip(alpha - log_ratio / (active / mean - mean * (1 - active) / variance), -8, 8)
    active, mean, variance = _rectified_moments(alpha)
    rescale = np.sqrt(variance) / deviation * varies

    i, j = np.triu_indices(len(bias), 1)
    target = moments.covariance[i, j] * rescale[i] * rescale[j]
    # Columns that are never positive together give only an upper bound on ρ. As a continuity correction,
    # count a tenth of a row in which both are positive, rather than answer −1.
    product = mean[i] * mean[j]
    min_product = np.minimum(0.1 * product / (active[i] * active[j] * moments.count), product / 2)
    target = np.maximum(target, min_product - product)

    # The covariance is convex in ρ, so Newton's method descends from its tangent at 0 to the root.
    rho = np.clip(target / (active[i] * active[j]), -1, 1)
    moving, both_positive = np.arange(len(rho)), np.empty(len(rho))
    for _ in range(_NEWTON_STEPS):
        before = rho[moving]
        value, slope = rectified_covariance(before, alpha[i[moving]], alpha[j[moving]])
        rho[moving] = np.clip(before - (value - target[moving]) / np.maximum(slope, 1e-12), -1, before)
        both_positive[moving] = slope * moments.count
        moving = moving[before - rho[moving] > 1e-4]
        if not moving.size:
            break
    correlation, joint_rows = np.eye(len(bias)), np.full((len(bias), len(bias)), moments.count)
    correlation[i, j] = correlation[j, i] = rho
    joint_rows[i, j] = joint_rows[j, i] = both_positive
    return correlation, joint_rows


def _rectified_moments(alpha: Array) -> tuple[Array, Array, Array]:
    """Return the chance of being positive, the mean and the variance of max(0, N(α, 1))."""
    active = ndtr(alpha)
    mean = alpha * active + np.exp(-alpha * alpha / 2) / _ROOT_TWO_PI
    return active, mean, active + mean * (alpha - mean)


def rectified_covariance(rho: Array, alpha: Array, beta: Array) -> tuple[Array, Array]:
    """C(ρ) = Cov(max(0, u + α), max(0, v + β)) for standard normals of correlation ρ, and C′(ρ).

    By Price's theorem C″ is the bivariate normal density φ₂, so

        C(ρ) = ρ Φ(α) Φ(β) + ∫₀^ρ (ρ − t) φ₂(α, β; t) dt.

    Putting t = 2s / (1 + s²) removes the pole of φ₂ at |t| = 1.
    """
    end = rho / (1 + np.sqrt(1 - rho * rho))
    s = np.outer((_NODES + 1) / 2, end)
    jacobian = 1 / (1 + s * s)
    t = 2 * s * jacobian
    density = np.exp((alpha * beta * t - (alpha * alpha + beta * beta) / 2) / (1 - t * t)) * jacobian
    width = end / (2 * np.pi)
    slope = ndtr(alpha) * ndtr(beta) + width * (_WEIGHTS @ density)
    return rho * slope - width * (_WEIGHTS @ (t * density)), slope


def completed_root(correlation: Array, joint_rows: Array) -> Array:
    """Return `correlation_root`, with the pairs that are rarely positive together inferred from the rest."""
    imputation_weight = 1 / (1 + (joint_rows / _FEW_ROWS) ** 2)
    guess = correlation
    for _ in range(_COMPLETION_STEPS):
        root = correlation_root(guess)
        # Over-relaxation, since plain alternation converges slowly when the solution is singular.
        step = 1.9 * (correlation + imputation_weight * (root @ root.T - correlation) - guess)
        if np.linalg.norm(step) < 1e-3 * len(step):
            break
        guess = guess + step
    return root


def correlation_root(correlation: Array) -> Array:
    """Return a square root, with rows of length 1, of a positive semi-definite matrix near `correlation`.

    Eigenvalues are lowered by one amount and cut at 0 so as to keep the trace. Merely cutting them
    would swell the diagonal, and rescaling would then shrink every correlation of a low-rank matrix.
    """
    values, vectors = np.linalg.eigh(correlation)
    lowered_by = np.max((np.cumsum(values[::-1]) - len(values)) / np.arange(1, len(values) + 1))
    # The symmetric root varies smoothly with the matrix, whichever eigenvectors come out.
    root = (vectors * np.sqrt(np.maximum(values - lowered_by, 0))) @ vectors.T
    return root / np.linalg.norm(root, axis=1, keepdims=True)
