"""The sandwich covariance of M-estimates, which does not assume that every row has the same noise."""

from itertools import combinations_with_replacement

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.models.neuron.estimators import bisquare
from robustsweep.models.neuron.robust.design import blocks
from robustsweep.models.neuron.robust.m_estimate import Fitted, Solution
from robustsweep.models.neuron.robust.noisy_levels import level_errors
from robustsweep.models.neuron.robust.problem import Problem, approximate_gram

_SMALL_LEVERAGE = 0.005


def covariance_of(fitted: Fitted) -> Array:
    """Return the covariance of the user's weights, with the K targets of each weight adjacent."""
    design, problems, K = fitted.design, fitted.problems, len(fitted.problems)
    maps = [problem.unit * design.to_user() for problem in problems]
    size, bases = len(maps[0]), [each.rival or each for each in fitted.solutions]
    breads, scores = zip(*map(_bread_and_scores, problems, bases), strict=True)
    covariance = np.empty((size, K, size, K))
    for j, k in combinations_with_replacement(range(K), 2):
        products = scores[j] * scores[k]  # all 0 for an exact fit
        meat = approximate_gram(design.Z, products) if products.any() else np.zeros_like(breads[j])
        block = (maps[j] @ breads[j]) @ meat @ (maps[k] @ breads[k]).T
        covariance[:, j, :, k], covariance[:, k, :, j] = block, block.T
    for k, (problem, solution, base) in enumerate(zip(problems, fitted.solutions, bases, strict=True)):
        # The data leave it open whether a correction for bias was right, so the intervals reach back past it.
        moves = [solution.w + solution.correction - base.w]
        if design.has_ties:
            moves += level_errors(problem, base)
        errors = maps[k] @ np.transpose(moves)
        covariance[:, k, :, k] += errors @ errors.T
    unknown = np.repeat(design.undetermined(), K)
    return np.where(unknown | unknown[:, None], np.nan, covariance.reshape(size * K, size * K))


def _bread_and_scores(problem: Problem, solution: Solution) -> tuple[Array, Array]:
    """Return A⁻¹ and a, such that row i moves the estimate by about A⁻¹zᵢaᵢ."""
    Z, residuals, slopes = problem.Z, problem.residuals(solution.index), problem.slopes(solution.index)
    u = solution.standardised(problem)
    curvatures = bisquare.psi_derivative(u) / 6 * slopes**2
    eigenvalues, axes = np.linalg.eigh(approximate_gram(Z, curvatures))
    if not eigenvalues[0] > 2e-14 * eigenvalues.sum():
        return np.full((len(Z), len(Z)), np.nan), residuals
    root = axes / np.sqrt(eigenvalues)
    # A fit shrinks each residual by 1 − h. Undoing that gives the jackknife, HC3 of MacKinnon and White.
    left = 1 - _leverages(Z, root, np.maximum(curvatures, 0))
    scores = bisquare.weight(u) * residuals * slopes / np.maximum(left, 0.05)
    # A row that alone sets a weight has no residual to show its noise, so it is given the typical one.
    scores = np.where(left < 0.05, slopes * solution.scale, scores)
    return root @ root.T, scores if solution.scale > 10 * problem.min_scale else np.zeros(len(u))


def _leverages(Z: Array, root: Array, weights: Array) -> Array:
    """Return weightᵢ ‖rootᵀzᵢ‖². Where a bound shows it to be tiny, the mean over directions will do."""
    lengths, stretches = weights * np.einsum("ij,ij->j", Z, Z), np.square(root).sum(axis=0)
    leverages = lengths * stretches.mean()
    large = np.flatnonzero(lengths * stretches.max() > _SMALL_LEVERAGE)
    for part in blocks(len(large), len(Z)):
        rows = large[part]
        leverages[rows] = weights[rows] * np.square(root.T @ Z[:, rows]).sum(axis=0)
    return leverages
