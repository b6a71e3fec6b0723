"""Fits one target: an S-estimate, then an M-estimate that is corrected for bias."""

from dataclasses import replace

import numpy as np

from robustsweep.core.annotations import Array, Indices, Mask
from robustsweep.models.neuron.estimators import bisquare
from robustsweep.models.neuron.robust.bias import bias_correction
from robustsweep.models.neuron.robust.design import (
    Design,
    lower_median,
)
from robustsweep.models.neuron.robust.m_estimate import (
    OUTLIER_WEIGHT,
    Solution,
    m_estimate,
    s_scale,
    starting_scale,
)
from robustsweep.models.neuron.robust.problem import Problem
from robustsweep.models.neuron.robust.rare import refit_rare_directions
from robustsweep.models.neuron.robust.search import s_estimate

_CLEARLY_SMALLER = 0.7
_MAX_REFITS = 8
_TESTED_ROWS, _TESTED_ROWS_PER_WEIGHT = 5000, 100


def solve(problem: Problem, X: Array, design: Design, anchors: Mask) -> Solution:
    """Fit one target. The start is made to pass near the `anchors`, which are known to be good rows."""
    noisy = design.sample[problem.is_noisy()[design.sample]]
    sample = noisy if len(noisy) > 2 * len(problem.Z) else design.sample
    fit = _corrected_m_estimate(problem, *_start(problem, sample, X, design, anchors))
    if problem.activation == "linear":
        return fit
    # Where σ is flat any weights fit, so a far cluster can give a false fit the least scale. A fit from the
    # rows with central predictions replaces it, if it is clearly better on the rows central between the two.
    central = _central_rows(problem, fit.w, sample)
    if len(central) <= 2 * len(problem.Z):
        return fit
    second = _corrected_m_estimate(problem, *_start(problem, central, X, design, anchors))
    between = problem.rows(_central_rows(problem, second.w - fit.w, sample))
    first_scale, second_scale = (s_scale(between, each.w @ between.Z) for each in (fit, second))
    return second if second_scale < _CLEARLY_SMALLER * first_scale else fit


def _central_rows(problem: Problem, direction: Array, sample: Indices) -> Indices:
    along = direction @ problem.Z[:, sample]
    distances = np.abs(along - lower_median(along))
    return sample[distances <= lower_median(distances)]


def _start(problem: Problem, rows: Indices, X: Array, design: Design, anchors: Mask) -> tuple[Array, float]:
    """Return an S-estimate from these rows, mended where few rows decide a weight, and the noise's scale."""
    w = s_estimate(problem.rows(rows))
    scale = starting_scale(problem, w @ problem.Z)
    w = refit_rare_directions(problem, w, 3 * scale, X, design)
    if anchors.any():
        index = w @ problem.Z
        weights = bisquare.weight(problem.residuals(index) / (bisquare.EFFICIENT_TUNING * scale))
        w = w + problem.step(w[None], index[None], np.maximum(weights, anchors)[None])[0][0]
    return w, scale


def _corrected_m_estimate(problem: Problem, start: Array, scale: float) -> Solution:
    """Find the M-estimate and its correction. Repeat without any rows that only the corrected fit flags.

    A repeat counts only if it needs no correction. Otherwise the fault lies with the model, not with those
    rows, and each repeat would discard more of them.
    """
    part, kept, fits = problem, np.ones(len(problem.y), dtype=bool), []
    for _ in range(_MAX_REFITS):
        fit = m_estimate(part, start, scale)
        if scale < 100 * problem.min_scale:  # an exact fit
            return fit
        trusted = fit.weights(part) >= OUTLIER_WEIGHT
        rows = np.flatnonzero(trusted)[: max(_TESTED_ROWS, _TESTED_ROWS_PER_WEIGHT * len(start))]
        tested, index = part.rows(rows), fit.index[rows]
        move = bias_correction(
            tested.Z * tested.slopes(index), tested.residuals(index) / scale, start - fit.w
        )
        index = fit.index if part is problem else fit.w @ problem.Z
        fit = replace(fit, index=index, correction=scale * move, kept=kept)
        if not move.any():
            return fit
        fits.append(fit)
        start = fit.w + fit.correction
        still_trusted = replace(fit, index=start @ problem.Z).weights(problem) >= OUTLIER_WEIGHT
        if still_trusted[kept][trusted].all():
            break
        part, kept = problem.rows(np.flatnonzero(still_trusted)), still_trusted
    return fits[0]
