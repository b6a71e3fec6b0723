"""Three checks of a settled fit, each for a way in which a cutoff on residuals goes wrong."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri, fdtri

from robustsweep.annotations import Array, Mask
from robustsweep.neuron.robust_steps.descent import curvature, rough_curvature
from robustsweep.neuron.robust_steps.design import Design, blocks, middle
from robustsweep.neuron.robust_steps.mixture import (
    TAIL,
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
_PILOT_ROWS, _PILOT_ROWS_PER_WEIGHT = 4000, 150
# Mean squared differences of predictions, in noise variances.
_LEAST_RIVAL_GAP = 1.5  # a nearer rival cannot be told from skewed noise
_LEAST_GAP = 0.25  # between the core and the suspects
_THIN_TAIL = 1e-6


def mend_rare_directions(problem: Problem, main: Part, X: Array, design: Design) -> Part:
    """Where a few rows alone determine a weight, let their majority set it. They count little in the search."""
    Z, sample = problem.Z.take(design.sample, axis=1), design.sample
    for column in np.flatnonzero(design.discrete):
        level = (X[:, column] - middle(X[sample, column])) / design.unit[column]
        main = _follow_majority(problem, main, Z @ level[sample] / len(sample), (level != 0) & design.tame)
    # Other such directions show when the trusted rows no longer span them, as with a rare reference level.
    for _ in range(len(Z)):
        trusted = Z.compress(_within_cutoff(main, main.residuals[:, sample]), axis=1)
        sizes, axes = np.linalg.eigh(trusted @ trusted.T)
        lost = axes[:, sizes < 1e-14 * len(sample)]
        if not lost.size:
            break
        parts = lost.T @ Z
        direction = lost @ parts[:, np.argmax(np.sum(parts**2, axis=0))]
        before, main = main, _follow_majority(problem, main, direction, np.abs(direction @ problem.Z) > 1e-4)
        if main is before:
            break
    return main


def _follow_majority(problem: Problem, main: Part, direction: Array, concerned: Mask) -> Part:
    """Move along `direction` to fit the median concerned row, if most are rejected and more rows then agree."""
    rows = np.flatnonzero(concerned)
    for _ in range(3):
        if 2 * np.count_nonzero(_within_cutoff(main, main.residuals[:, rows])) >= len(rows):
            break
        slopes = problem.activation.derivative(main.index[:, rows]) * (direction @ problem.Z[:, rows])
        length = np.nan_to_num(middle(main.residuals[:, rows] / slopes))
        moved = replace(main, W=main.W + length[:, None] * direction).on(problem)
        if _within_cutoff(main, moved.residuals).sum() <= _within_cutoff(main, main.residuals).sum():
            break
        main = moved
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

    # Many rows get a head start from a few.
    stride = len(usable) // max(_PILOT_ROWS, _PILOT_ROWS_PER_WEIGHT * p)
    if stride > 1:
        pilot = replace(problem, Z=problem.Z[:, ::stride].copy(), Y=problem.Y[:, ::stride].copy())
        both = _grow_rival(pilot, main.on(pilot), tail[::stride], usable[::stride])
        if both and both.rival:
            both = Mixture(both.main.on(problem), both.rival.on(problem), both.steps)
    else:
        both = _grow_rival(problem, main, tail, usable)
    return replace(both, steps=mixture.steps + both.steps) if both else mixture


def _grow_rival(problem: Problem, main: Part, seed: Array, usable: Mask) -> Mixture | None:
    rival = improve_rival(problem, replace(main, hessian=None, hessian_weights=0.0), seed, main)
    both = Mixture(replace(main, rows=usable.sum()), replace(rival, noise=main.noise, rows=3 * rival.rows))
    for most_steps, least_gap in ((5, _LEAST_RIVAL_GAP / 2), (60, _LEAST_RIVAL_GAP)):
        both = settle(problem, both, usable, most_steps=most_steps)
        assert both.rival
        gaps = replace(both.main, residuals=both.main.residuals - both.rival.residuals).distances()
        gap = np.sum(gaps * both.memberships(problem.tail)[1], where=usable) / (both.rival.rows + 1)
        if gap < least_gap or both.rival.rows > _LARGEST_RIVAL * both.main.rows:
            return None
    return both


def _lopsided(problem: Problem, main: Part, tail: Array) -> bool:
    """A score test. Noise that is symmetric given x, however heavy or uneven, has E[tail · r · (z, 1)] = 0."""
    rows = np.flatnonzero(tail)
    slopes = problem.activation.derivative(main.index[0, rows])
    features = np.vstack([problem.Z.take(rows, axis=1) * slopes, np.ones(len(rows))])
    pulls = main.standardised()[:, rows] * tail[rows]
    scores = pulls @ features.T
    statistic = np.sum(scores * np.linalg.solve(curvature(features, pulls**2), scores[..., None])[..., 0])
    return bool(statistic > chdtri(scores.size, _LEVEL))


def take_back(problem: Problem, mixture: Mixture, used: Mask, suspects: Mask) -> tuple[Mixture, Mask]:
    """Take back the suspects that the used rows predict, unless together they contradict them.

    A row outside the fit is predicted with variance σ²(1 + zᵀH⁻¹z). So a good leverage point returns, and
    a bad one only if it can move the fit by no more than a few standard errors.
    """
    if not suspects.any():
        return mixture, used
    main, Z = mixture.main, problem.Z
    slopes = problem.activation.derivative(main.index[0])
    hessian = main.hessian
    if hessian is None:
        weights = mixture.memberships(problem.tail)[0] * used * slopes**2
        hessian = curvature(Z, weights[None]) if problem.exact_steps else rough_curvature(Z, weights)
    whitening = np.linalg.inv(np.linalg.cholesky(hessian[0]))

    rows, inflation = np.flatnonzero(suspects), np.ones(len(used))
    for block in blocks(len(rows), len(Z)):
        white = whitening @ Z.take(rows[block], axis=1)
        inflation[rows[block]] += np.einsum("ij,ij->j", white, white) * slopes[rows[block]] ** 2
    weights = mixture.memberships(problem.tail, inflation)[0]
    rows = rows[weights[rows] > 0.01]
    if not len(rows):
        return mixture, used
    white = Z.take(rows, axis=1)
    white *= slopes[rows]
    added = curvature(white, weights[None, rows])
    residuals = main.standardised()[:, rows]
    pull = residuals * weights[rows] @ white.T @ whitening.T
    if _contradict(pull, whitening @ added[0] @ whitening.T, residuals, weights[rows], main.rows - len(Z)):
        return mixture, used

    used = used | suspects
    weights *= used
    main = replace(main, hessian=hessian + added, hessian_weights=weights)
    if inflation[rows].max() > 1.1:
        # Only after this step are the far rows predicted well enough to pass the plain cutoff.
        main = improve_main(problem, main, weights)
    return replace(mixture, main=main), used


def _contradict(pull: Array, added: Array, residuals: Array, weights: Array, freedom: float) -> bool:
    """Hausman's test, in units where the fit's curvature and the noise are 1.

    Rows with curvature G that follow the same neuron have a gradient, `pull`, of covariance G + G².
    """
    sizes, axes = np.linalg.eigh(added)
    spanned = sizes > 1e-10 * sizes[-1]
    explained = (pull @ axes)[:, spanned] ** 2 / sizes[spanned]
    variance = max(1.0, (np.sum(residuals**2 @ weights) - explained.sum()) / (len(pull) * weights.sum()))
    limit = variance * fdtri(explained.size, max(freedom, 1), 1 - _LEVEL)
    significant = np.mean(explained / (1 + sizes[spanned])) > limit
    return bool(significant and explained.sum() > _LEAST_GAP * weights.sum())


def widen_cutoff(problem: Problem, mixture: Mixture, usable: Mask) -> Problem:
    """If no more rows lie just past the cutoff than normal noise puts there, it only costs accuracy."""
    distances, edge = mixture.main.distances(), cutoff(len(problem.Y))
    expected = TAIL * mixture.main.rows
    found = np.count_nonzero(usable & (distances > edge) & (distances < 4 * edge))
    normal = expected >= 2 and found <= expected + 3 * np.sqrt(expected)
    return replace(problem, tail=_THIN_TAIL) if normal else problem
