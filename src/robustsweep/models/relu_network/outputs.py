"""Describes a fitted network's outputs max(0, u), where u ~ N(b, Σ), by their weights and exact moments."""

import numpy as np
from scipy.special import ndtr

from robustsweep.core.annotations import Array
from robustsweep.models.relu_network.estimators.rectified import rectified_covariance


def weights_of(covariance: Array) -> Array:
    """Return a W with WWᵀ = Σ. If Σ is not positive semi-definite, only its correlations are adjusted."""
    sigma = np.sqrt(np.maximum(np.diag(covariance), 0))
    unit = np.where(sigma > 0, sigma, 1)
    correlation = (covariance + covariance.T) / 2 / np.outer(unit, unit)
    np.fill_diagonal(correlation, 1)
    values, vectors = np.linalg.eigh(correlation)
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    return root * (sigma / np.linalg.norm(root, axis=1))[:, None]


def output_moments(covariance: Array, bias: Array) -> tuple[Array, Array]:
    """Return the mean bΦ(b/σ) + σφ(b/σ) of the outputs, and their covariance."""
    W = weights_of(covariance)
    sigma = np.linalg.norm(W, axis=1)
    unit = np.where(sigma > 0, sigma, 1)
    # Beyond 8 deviations a column is always, or never, cut off.
    alpha = np.clip(bias, -8 * unit, 8 * unit) / unit
    active = ndtr(alpha)
    level = alpha * active + np.exp(-(alpha**2) / 2) / np.sqrt(2 * np.pi)
    mean = np.where((alpha < 8) & (sigma > 0), sigma * level, np.maximum(bias, 0))
    standard = np.diag(active + level * (alpha - level))
    i, j = np.triu_indices(len(bias), 1)
    rho = np.clip(W @ W.T / np.outer(unit, unit), -1, 1)[i, j]
    standard[i, j] = standard[j, i] = rectified_covariance(rho, alpha[i], alpha[j])[0]
    return mean, standard * np.outer(sigma, sigma)
