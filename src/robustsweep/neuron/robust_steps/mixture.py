"""From a resistant start to an efficient fit, by EM on a mixture of up to three kinds of row.

- The main neuron, with normal noise.
- A flat background, as dense as the main part is at its cutoff. It takes the rows beyond.
- A rival neuron with its own weights, offset and noise, if the residuals show one. No cutoff could remove
  its rows, since many lie among the clean ones.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import chdtri, expit, gammaincinv

from robustsweep.annotations import Array, Mask
from robustsweep.neuron.activations import Activation
from robustsweep.neuron.robust_steps.descent import curvature, descend

TAIL = 1e-3  # the share of normal noise beyond the cutoff: 3.29 deviations for one target
_MOST_STEPS = 100
_TOLERANCE = 0.1  # of the sampling error


@dataclass(frozen=True)
class Problem:
    Z: Array  # (p, N)
    Y: Array  # (K, N)
    activation: Activation
    floor: Array  # (K,), the noise that rounding alone explains
    ceiling: Array  # (K,), the most noise that the resistant start allows
    rare_directions: bool  # whether a few rows alone may determine some weight


@dataclass(frozen=True)
class Part:
    """One neuron of the mixture."""

    W: Array  # (K, p)
    index: Array  # WZ
    residuals: Array
    noise: Array  # (K, K), a covariance
    rows: float = 1.0  # how many it explains
    offset: Array | float = 0.0
    hessian: Array | None = None
    hessian_weights: Array | float = 0.0

    def standardised(self) -> Array:
        if len(self.noise) == 1:
            return self.residuals / np.sqrt(self.noise)
        return np.linalg.inv(np.linalg.cholesky(self.noise)) @ self.residuals

    def distances(self) -> Array:
        """rᵀ noise⁻¹ r for each row."""
        standard = self.standardised()
        return np.einsum("ki,ki->i", standard, standard)

    def log_height(self) -> float:
        return float(np.log(self.rows + 1e-9) - np.linalg.slogdet(self.noise)[1] / 2)


@dataclass(frozen=True)
class Mixture:
    main: Part
    rival: Part | None = None
    steps: int = 0
    converged: bool = True

    def memberships(self, inflation: Array | float = 1.0) -> tuple[Array, Array | float]:
        """Each row's chance of belonging to the main neuron, and to the rival."""
        edge = cutoff(len(self.main.W))
        main = _odds((edge - self.main.distances() / inflation) / 2)
        rival: Array | float = 0.0
        if self.rival:
            height = self.rival.log_height() - self.main.log_height()
            rival = _odds((edge - self.rival.distances()) / 2 + height)
        total = 1 + main + rival
        return main / total, rival / total if self.rival else 0.0


def _odds(log_odds: Array) -> Array:
    """exp, but exactly zero for a far row, whose residual may be large enough to outweigh any weight."""
    return np.exp(np.clip(log_odds, -30, 600)) * (log_odds > -30)


@cache
def cutoff(K: int) -> float:
    return float(chdtri(K, TAIL))


@cache
def _kept_variance(K: int) -> float:
    """The share of normal noise's variance that the soft cutoff leaves."""
    distances = 2 * gammaincinv(K / 2, (np.arange(5000) + 0.5) / 5000)
    return float(np.average(distances, weights=expit((cutoff(K) - distances) / 2)) / K)


def noise_covariance(problem: Problem, part: Part, weights: Array) -> Array:
    """The weighted residuals' covariance, corrected for the fitted weights and for the cutoff."""
    K, p = part.W.shape
    if problem.activation != "linear":
        # A dead ReLU matches a label of zero whatever the noise is.
        weights = weights * ((part.residuals[0] != 0) | (problem.activation.derivative(part.index[0]) != 0))
    freedom = max(float(weights.sum()) - p, 0.5)
    noise = (part.residuals * weights) @ part.residuals.T / (freedom * _kept_variance(K))
    variances = np.maximum(np.diag(noise), problem.floor**2)
    # Shrinking the correlations keeps it invertible when rows are few or targets repeat.
    noise *= freedom / (freedom + K)
    np.fill_diagonal(noise, variances)
    return noise


def improve(problem: Problem, part: Part, weights: Array) -> Part:
    """The M step for one neuron's weights and noise."""
    Z, Y, activation = problem.Z, problem.Y - part.offset, problem.activation
    rows = float(weights.sum())
    if activation == "linear" and (
        problem.rare_directions or np.abs(weights - part.hessian_weights).sum() >= 0.15 * rows
    ):
        part = replace(part, hessian=curvature(Z, weights[None]), hessian_weights=weights)
    W, index = descend(Z, Y, part.W, part.index, weights[None], activation, part.hessian)
    part = replace(part, W=W, index=index, residuals=Y - activation(index), rows=rows)
    return replace(part, noise=noise_covariance(problem, part, weights))


def improve_main(problem: Problem, main: Part, weights: Array) -> Part:
    main = improve(problem, main, weights)
    # Left alone, the noise could grow to take in one outlier after another.
    shrink = np.minimum(problem.ceiling / np.sqrt(np.diag(main.noise)), 1)
    return replace(main, noise=main.noise * shrink * shrink[:, None])


def improve_rival(problem: Problem, rival: Part, weights: Array, main: Part) -> Part:
    shift = (rival.residuals @ weights / (weights.sum() + 1e-9))[:, None]
    rival = improve(problem, replace(rival, offset=rival.offset + shift), weights)
    # Made-up labels may have no noise at all.
    return replace(rival, noise=rival.noise + 1e-6 * main.noise)


def settle(problem: Problem, mixture: Mixture, usable: Mask, most_steps: int = _MOST_STEPS) -> Mixture:
    """EM steps on the usable rows, until the main neuron moves by far less than its sampling error."""
    for _ in range(most_steps):
        before, rival = mixture.main, mixture.rival
        weights, rival_weights = mixture.memberships()
        weights *= usable
        main = improve_main(problem, before, weights)
        if rival:
            rival = improve_rival(problem, rival, rival_weights * usable, main)
        variances = np.diag(main.noise)
        moved = np.sum((main.residuals - before.residuals) ** 2 @ weights / variances)
        rescaled = np.abs(np.diag(before.noise) / variances - 1).max()
        converged = bool(moved <= _TOLERANCE**2 * main.W.size and rescaled < 0.02)
        mixture = Mixture(main, rival, mixture.steps + 1, converged)
        if converged:
            break
    return mixture
