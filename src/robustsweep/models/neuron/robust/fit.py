"""A robust fit of one neuron that is not told the share of outliers: an MM-estimate with a test for bias.

1. `search`, `rare`: an S-estimate, as a start with a high breakdown point.
2. `m_estimate`: the scale of its residuals, and from there a bisquare M-estimate with 95% efficiency.
3. `bias`: if a fit that bounds each row's leverage disagrees with that estimate, a move toward that fit.
   A second MM-estimate, started away from the cause, replaces it if that one passes the test.

Outliers that overlap the clean rows keep their weight. Rules that remove them also remove good rows of real
tables, whose models are never exact.

Awkward data:

- No noise, or a constant response, gives the exact fit with scale 0. So does a tie in over half of the
  responses, with an intercept, and every other row is then flagged. A ReLU's zeros do not count as ties.
- A constant column gets the weight 0, or serves as the intercept if there is none. Collinear columns get the
  least weights in standardised units, and no standard errors.
- With p weights, at most (N − p)/2 outliers can be found. N ≤ p, NaN, infinity and labels mostly outside σ's
  range are refused. Labels that only infinite weights fit are reported as not converged.
"""

from dataclasses import replace

import numpy as np

from robustsweep.core.annotations import Array, Indices
from robustsweep.core.errors import UserError
from robustsweep.core.fit import Fit
from robustsweep.models.neuron.activations import LINEAR, Activation
from robustsweep.models.neuron.estimators import bisquare
from robustsweep.models.neuron.robust.bias import bias_correction
from robustsweep.models.neuron.robust.covariance import sandwich
from robustsweep.models.neuron.robust.design import Design, canonical_shuffle, lower_median, make_design
from robustsweep.models.neuron.robust.m_estimate import (
    Solution,
    m_estimate,
    reweighted_scale,
    s_scale,
    starting_scale,
)
from robustsweep.models.neuron.robust.problem import Problem, make_problem
from robustsweep.models.neuron.robust.rare import refit_rare_directions
from robustsweep.models.neuron.robust.search import s_estimate

_OUTLIER_WEIGHT = 0.1
_CLEARLY_SMALLER = 0.7
_TESTED_ROWS, _TESTED_ROWS_PER_WEIGHT = 5000, 100


# Extreme values may overflow before their rows are set aside.
@np.errstate(over="ignore", invalid="ignore", divide="ignore", under="ignore")
def robust(
    X: Array,
    y: Array,
    *,
    activation: Activation = LINEAR,
    intercept: bool = False,
    sample_weight: Array | None = None,
) -> Fit:
    """An MM-estimate, corrected if a test shows that leverage points bias it. Not told p.

    X is (N, d), and y is (N,), or (N, K) for a linear neuron. `details` has `scale`, the noise's deviation
    (its root mean square over targets), `intercept` if asked for (`intercept_1`, … for K > 1), and
    `bias_correction`, the median change that the correction made to the predictions, in scales.

    Args:
        sample_weight: Shape (N,). A row's noise has the variance scale² / weight, as in R's `lm` and
            `lmrob`. A row of weight 0 is left out.
    """
    _check(X, y, activation, intercept)
    Y, precisions = y.reshape(len(y), -1), _checked_precisions(sample_weight, len(X), X.shape[1] + intercept)
    used = np.flatnonzero(precisions) if not precisions.all() else slice(None)
    order = canonical_shuffle([*Y[used].T, *X[used].T, precisions[used]])
    design = make_design(X, np.arange(len(X))[used][order], intercept=intercept)
    root_unit = np.sqrt(lower_median(precisions[used]))
    roots = np.sqrt(precisions) / root_unit
    problems = [
        make_problem(design.Z, labels[design.rows], roots[design.rows], activation, intercept=intercept)
        for labels in Y.T
    ]
    solutions = [_solve(problem, X, design) for problem in problems]
    fit = _result(X, Y, roots, design, problems, solutions)
    details = {**fit.details, "scale": float(fit.details["scale"] * root_unit)}
    return replace(fit, estimate=fit.estimate.reshape(-1, *y.shape[1:]), details=details)


def _solve(problem: Problem, X: Array, design: Design) -> Solution:
    noisy = design.sample[problem.is_noisy()[design.sample]]
    sample = noisy if len(noisy) > 2 * len(problem.Z) else design.sample
    first = _tested_mm(problem, sample, X, design)
    if problem.activation != "linear":
        first = _without_extreme_predictions(problem, first, sample, X, design)
    return _second_start(problem, first, sample, X, design) if first.correction.any() else first


def _without_extreme_predictions(
    problem: Problem, first: Solution, sample: Indices, X: Array, design: Design
) -> Solution:
    """Where σ is flat any weights fit, so a far cluster can give a false fit the least scale.

    A fit from the rows with central predictions replaces it, if it is clearly better on the rows that are
    central between the two.
    """
    central = _central_rows(problem, first.w, sample)
    if len(central) <= 2 * len(problem.Z):
        return first
    second = _tested_mm(problem, central, X, design)
    between = problem.rows(_central_rows(problem, second.w - first.w, sample))
    first_scale, second_scale = (s_scale(between, each.w @ between.Z) for each in (first, second))
    return second if second_scale < _CLEARLY_SMALLER * first_scale else first


def _central_rows(problem: Problem, direction: Array, sample: Indices) -> Indices:
    along = direction @ problem.Z[:, sample]
    distances = np.abs(along - lower_median(along))
    return sample[distances <= lower_median(distances)]


def _second_start(problem: Problem, first: Solution, sample: Indices, X: Array, design: Design) -> Solution:
    """Starting from the rows that are central along the bias may escape a cluster that held the first fit."""
    central = _central_rows(problem, first.correction, sample)
    if len(central) <= 2 * len(problem.Z):
        return first
    second = _tested_mm(problem, central, X, design)
    return second if second.width < first.width and not second.correction.any() else first


def _tested_mm(problem: Problem, starting_rows: Indices, X: Array, design: Design) -> Solution:
    w = s_estimate(problem.rows(starting_rows))
    scale = starting_scale(problem, w @ problem.Z)
    w = refit_rare_directions(problem, w, 3 * scale, X, design)
    mm = m_estimate(problem, w, bisquare.EFFICIENT_TUNING * scale)
    if scale < 100 * problem.min_scale:  # an exact fit
        return mm
    residuals = problem.residuals(mm.index)
    kept = np.flatnonzero(bisquare.weight(residuals / mm.width) >= _OUTLIER_WEIGHT)
    kept = kept[: max(_TESTED_ROWS, _TESTED_ROWS_PER_WEIGHT * len(w))]
    part = problem.rows(kept)
    move = bias_correction(part.Z * part.slopes(mm.index[kept]), residuals[kept] / scale, w - mm.w)
    return replace(mm, correction=scale * move)


def _result(
    X: Array, Y: Array, roots: Array, design: Design, problems: list[Problem], solutions: list[Solution]
) -> Fit:
    """Return the fit in the user's rows and units."""
    (N, d), K, to_user = X.shape, len(problems), design.to_user()
    coefficients, scales = np.empty((len(to_user), K)), np.empty(K)
    weights, inliers, converged = np.ones(N), np.ones(N, dtype=bool), True
    left_out, correction = np.ones(N, dtype=bool), 0.0
    left_out[design.rows] = False
    for k, (problem, solution) in enumerate(zip(problems, solutions, strict=True)):
        coefficients[:, k] = to_user @ (solution.w + solution.correction) * problem.unit
        coefficients[d:, k] += problem.centre
        shift = solution.correction @ problem.Z
        solution = replace(solution, index=solution.index + shift)
        scale = reweighted_scale(problem, solution.index, solution.width / bisquare.EFFICIENT_TUNING)
        if solution.correction.any():
            correction = max(
                correction, float(lower_median(np.abs(shift * problem.slopes(solution.index)))) / scale
            )
        scales[k] = problem.unit * scale if scale > 1.001 * problem.min_scale else 0.0

        own = np.empty(N)
        own[design.rows] = bisquare.weight(problem.residuals(solution.index) / solution.width)
        # Rows out of range are not fitted, but they count as inliers if the fit predicts them.
        labels, index = Y[left_out, k], X[left_out] @ coefficients[:d, k] + coefficients[d:, k].sum()
        residuals = roots[left_out] * (labels - problem.activation(index))
        own[left_out] = bisquare.weight(residuals / (solution.width * problem.unit + 1e-9 * np.abs(labels)))
        inliers &= (own >= _OUTLIER_WEIGHT) | (roots == 0)
        own[left_out] = 0
        weights = np.minimum(weights, own)
        # If σ is flat at nearly every row, the weights have diverged and are not identified.
        steep = problem.activation.derivative(solution.index[inliers[design.rows]]) > 1e-8
        converged &= solution.converged and (K > 1 or bool(steep.sum() >= len(solution.w)))
    if not np.isfinite(coefficients).all():
        raise UserError("the weights overflow: y is too large for the size of some column. Rescale them.")

    details = {"scale": float(np.hypot.reduce(scales) / np.sqrt(K))}
    for offsets in coefficients[d:]:
        names = ["intercept"] if K == 1 else [f"intercept_{k + 1}" for k in range(K)]
        details |= dict(zip(names, offsets.tolist(), strict=True))
    details["bias_correction"] = correction
    covariance, unknown = sandwich(problems, solutions, to_user), np.repeat(design.undetermined(), K)
    covariance[unknown] = covariance[:, unknown] = np.nan
    return Fit(
        coefficients[:d],
        iterations=max(solution.steps for solution in solutions),
        converged=converged,
        inliers=inliers,
        details=details,
        covariance=covariance,
        weights=weights,
    )


def _checked_precisions(sample_weight: Array | None, N: int, unknowns: int) -> Array:
    if sample_weight is None:
        return np.ones(N)
    precisions = np.asarray(sample_weight, dtype=float)
    if precisions.shape != (N,):
        raise UserError(f"sample_weight should have one number for each of {N} rows, not {precisions.shape}.")
    if not (valid := np.isfinite(precisions) & (precisions >= 0)).all():
        row = np.argmin(valid)
        raise UserError(f"the weight of row {row + 1} is {precisions[row]:g}. It should be 0 or positive.")
    if (count := np.count_nonzero(precisions)) < max(unknowns, 2):
        raise UserError(
            f"only {count} sample(s) have a weight above zero, too few to determine {unknowns} weight(s) "
            "and the noise."
        )
    return precisions


def _check(X: Array, y: Array, activation: Activation, intercept: bool) -> None:
    if X.ndim != 2 or y.ndim not in (1, 2) or len(X) != len(y) or 0 in (*X.shape[1:], *y.shape[1:]):
        raise UserError(f"X should be (N, d) and y (N,) or (N, K), but they are {X.shape} and {y.shape}.")
    if y.size > len(y) and activation != "linear":
        raise UserError(f"y has {y.shape[1]} targets, but a {activation} neuron has one. Fit each in turn.")
    if len(X) < max(X.shape[1] + intercept, 2):
        raise UserError(
            f"{len(X)} sample(s) cannot determine {X.shape[1] + intercept} weight(s) and the noise. "
            "Give more rows, or fewer columns."
        )
    for name, values in (("X", X), ("y", y)):
        if not np.isfinite(values.sum()) and not np.isfinite(values).all():
            place = np.argwhere(~np.isfinite(values))[0] + 1
            column = f", column {place[1]}" if len(place) > 1 else ""
            raise UserError(f"{name} has NaN or infinity in row {place[0]}{column}. Remove or fill that row.")
    if not intercept and not X[0].any() and not X.any():
        raise UserError("every column of X is all zero, so there is nothing to fit. Check the columns.")
