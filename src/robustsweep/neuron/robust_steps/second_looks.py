"""Three checks of a settled fit, each for a way in which a cutoff on residuals goes wrong."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from robustsweep.annotations import Array, Mask
from robustsweep.neuron.robust_steps.descent import curvature
from robustsweep.neuron.robust_steps.design import Design, blocks, middle
from robustsweep.neuron.robust_steps.mixture import (
    Mixture,
    Part,
    Problem,
    cutoff,
    improve_main,
    improve_rival,
    settle,
)

_LEVEL = 1e-3  # of both tests
_ROWS_PER_RIVAL_WEIGHT = 30
_LARGEST_RIVAL = 0.75  # of the main neuron's rows; two near equals are one neuron with flat-topped noise
_LEAST_GAP = 0.25  # a mean squared shift of the predictions that is worth acting on, in noise variances


def mend_rare_levels(problem: Problem, main: Part, X: Array, design: Design) -> Part:
    """Let the majority of a discrete column's rarer rows set its weight. They count little in the search."""
    activation, sample = problem.activation, design.sample
    for column in np.flatnonzero(design.discrete):
        level = X[:, column] - middle(X[sample, column])
        rows = np.flatnonzero((level != 0) & design.tame)
        for _ in range(3):
            agreeing = np.count_nonzero(_within_cutoff(main, main.residuals[:, rows]))
            if 2 * agreeing >= len(rows):
                break
            direction = problem.Z[:, sample] @ (level[sample] / design.unit[column]) / len(sample)
            slopes = activation.derivative(main.index[:, rows]) * (direction @ problem.Z[:, rows])
            W = main.W + np.nan_to_num(middle(main.residuals[:, rows] / slopes))[:, None] * direction
            index = W @ problem.Z
            residuals = problem.Y - activation(index)
            if _within_cutoff(main, residuals).sum() <= _within_cutoff(main, main.residuals).sum():
                break
            main = replace(main, W=W, index=index, residuals=residuals)
    return main


def _within_cutoff(main: Part, residuals: Array) -> Mask:
    return replace(main, residuals=residuals).distances() <= cutoff(len(residuals))


def add_rival(problem: Problem, mixture: Mixture, usable: Mask) -> Mixture:
    """Fit a second neuron if the larger residuals are lopsided, and keep it if it is a distinct minority."""
    main = mixture.main
    K, p = main.W.shape
    if usable.sum() < _ROWS_PER_RIVAL_WEIGHT * (p + 2):
        return mixture
    distances = main.distances()
    # Rows in the tails, fading out where the cutoff needs no help.
    tail = usable * (distances > chdtri(K, 0.05)) * np.maximum(1 - distances / (4 * cutoff(K)), 0) ** 2
    if not _lopsided(problem, main, tail):
        return mixture

    rival = replace(main, hessian=None, hessian_weights=0.0)
    rival = improve_rival(problem, rival, tail, main)
    rival = replace(rival, noise=main.noise, rows=2 * rival.rows)
    both = settle(problem, replace(mixture, rival=rival), usable)
    assert both.rival
    gap = replace(both.main, residuals=both.main.residuals - both.rival.residuals).distances()
    distinct = np.sum(gap * both.memberships()[1], where=usable) > _LEAST_GAP * both.rival.rows
    return both if distinct and both.rival.rows < _LARGEST_RIVAL * both.main.rows else mixture


def _lopsided(problem: Problem, main: Part, tail: Array) -> bool:
    """A score test. Noise that is symmetric given x, however heavy or uneven, has E[tail · r · (z, 1)] = 0."""
    rows = np.flatnonzero(tail)
    slopes = problem.activation.derivative(main.index[0, rows])
    features = np.vstack([problem.Z[:, rows] * slopes, np.ones(len(rows))])
    pulls = main.standardised()[:, rows] * tail[rows]
    scores = pulls @ features.T
    statistic = np.sum(scores * np.linalg.solve(curvature(features, pulls**2), scores[..., None])[..., 0])
    return bool(statistic > chdtri(scores.size, _LEVEL))


def take_back(problem: Problem, mixture: Mixture, core: Mask, suspects: Mask) -> tuple[Mixture, Mask]:
    """Take back the suspects that the core predicts, unless together they contradict it.

    A row outside the fit is predicted with variance σ²(1 + zᵀH⁻¹z). So a good leverage point returns, and
    a bad one only if it can move the fit by no more than a few standard errors.
    """
    main, Z = mixture.main, problem.Z
    rows = np.flatnonzero(suspects)
    slopes = problem.activation.derivative(main.index[0])
    weights = mixture.memberships()[0]
    hessian = main.hessian if main.hessian is not None else curvature(Z, (weights * core * slopes**2)[None])
    whitening = np.linalg.inv(np.linalg.cholesky(hessian[0]))
    inflation = np.ones(len(suspects))
    for block in blocks(len(rows), len(Z)):
        white = whitening @ Z[:, rows[block]] * slopes[rows[block]]
        inflation[rows[block]] += np.einsum("ij,ij->j", white, white)
    weights = mixture.memberships(inflation)[0] * (core | suspects)

    rows = np.flatnonzero(suspects & (weights > 0.01))
    if not len(rows):
        return mixture, core
    # Hausman's test: the pull g of the suspects has covariance G + GH⁻¹G, where G is their own curvature.
    white = whitening @ Z[:, rows] * slopes[rows]
    sizes, axes = np.linalg.eigh(curvature(white, weights[None, rows])[0])
    spanned = sizes > 1e-10 * sizes[-1]
    standard = main.standardised()[:, rows]
    pulls = ((standard * weights[rows]) @ white.T @ axes)[:, spanned] ** 2 / sizes[spanned]
    variance = max(
        1.0, np.average(standard**2, axis=1, weights=weights[rows]).mean() - pulls.sum() / len(rows)
    )
    significant = np.sum(pulls / (1 + sizes[spanned])) > variance * chdtri(pulls.size, _LEVEL)
    if significant and pulls.sum() > _LEAST_GAP * weights[rows].sum():
        return mixture, core
    # A far row can dominate its direction, so the old curvature will not do.
    main = improve_main(problem, replace(main, hessian_weights=0.0), weights)
    return settle(problem, replace(mixture, main=main), core | suspects), core | suspects
