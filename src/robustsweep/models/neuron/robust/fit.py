"""A robust fit of one neuron that is not told the share of outliers: an MM-estimate with a test for bias.

1. `far_rows`: set aside the rows with a far covariate. After step 4, those that the fit supports return, and
   steps 2 to 4 run once more.
2. `search`, `rare`: an S-estimate, as a start with a high breakdown point.
3. `m_estimate`, `bias`: a bisquare M-estimate with 95% efficiency. If a fit that bounds each row's leverage
   disagrees with it, a move toward that fit, and the same again without the rows that the move exposes.
4. `discrete`: least squares without the outliers, if the response is discrete.

Outliers that overlap the clean rows keep their weight. Rules that remove them also remove good rows of real
tables, whose models are never exact.

Awkward data:

- No noise, or a constant response, gives the exact fit with scale 0. So does one value in over half of an
  otherwise continuous response, with an intercept, and every other row is then flagged. A ReLU's zeros do
  not count as ties.
- A constant column gets the weight 0, or serves as the intercept if there is none. Collinear columns get the
  least weights in standardised units, and no standard errors.
- With p weights, at most (N − p)/2 outliers can be found. N ≤ p, NaN, infinity and labels mostly outside σ's
  range are refused. Labels that only infinite weights fit are reported as not converged.
"""

from dataclasses import replace

import numpy as np

from robustsweep.core.annotations import Array, Indices, Mask
from robustsweep.core.errors import UserError
from robustsweep.core.fit import Fit
from robustsweep.core.revisions import revised
from robustsweep.models.neuron.activations import LINEAR, Activation
from robustsweep.models.neuron.estimators import bisquare
from robustsweep.models.neuron.robust.covariance import covariance_of
from robustsweep.models.neuron.robust.design import (
    canonical_shuffle,
    column_extremes,
    lower_median,
    make_design,
)
from robustsweep.models.neuron.robust.discrete import allowing_for_ties
from robustsweep.models.neuron.robust.far_rows import far_values, returning_rows
from robustsweep.models.neuron.robust.m_estimate import (
    OUTLIER_WEIGHT,
    Fitted,
    reweighted_scale,
)
from robustsweep.models.neuron.robust.problem import make_problem
from robustsweep.models.neuron.robust.solve import solve

_FLAT = 0.0025  # a hundredth of the sigmoid's largest slope


@revised(1)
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
    Where they apply, it also has the count `far_covariate_rows`, and `discrete_response` = 1.

    Args:
        sample_weight: Shape (N,). A row's noise has the variance scale² / weight, as in R's `lm` and
            `lmrob`. A row of weight 0 is left out.
    """
    _check_shapes(X, y, activation, intercept)
    extremes = column_extremes(X)
    _check_values(X, y, extremes, intercept)
    Y, precisions = y.reshape(len(y), -1), _checked_precisions(sample_weight, len(X), X.shape[1] + intercept)
    used = np.flatnonzero(precisions) if not precisions.all() else slice(None)
    order = canonical_shuffle([*Y[used].T, *X[used].T, precisions[used]])
    rows, root_unit = np.arange(len(X))[used][order], np.sqrt(lower_median(precisions[used]))
    roots = np.sqrt(precisions) / root_unit

    def fit_rows(rows: Indices, good_leverage: Indices) -> Fitted:
        design = make_design(X, rows, extremes, intercept=intercept)
        problems = [
            make_problem(design.Z, labels[design.rows], roots[design.rows], activation, intercept=intercept)
            for labels in Y.T
        ]
        anchors = np.isin(design.rows, good_leverage)
        solutions = [allowing_for_ties(each, solve(each, X, design, anchors)) for each in problems]
        return Fitted(design, problems, solutions)

    groups, trusted = far_values(X, rows, extremes), precisions > 0
    for group in groups:
        trusted[group.rows] = False
    if trusted.sum() <= 2 * (X.shape[1] + intercept):  # too few rows are left to judge the others
        groups, trusted = [], precisions > 0
    fitted = fit_rows(rows[trusted[rows]], rows[:0])
    if groups:
        returning, good_leverage = returning_rows(groups, X, Y, roots, fitted)
        if len(returning):
            trusted[returning] = True
            del fitted  # it is as large as X
            fitted = fit_rows(rows[trusted[rows]], good_leverage)
    fit = _result(X, Y, roots, trusted, fitted)
    details = {**fit.details, "scale": float(fit.details["scale"] * root_unit)}
    return replace(fit, estimate=fit.estimate.reshape(-1, *y.shape[1:]), details=details)


def _result(X: Array, Y: Array, roots: Array, trusted: Mask, fitted: Fitted) -> Fit:
    """Return the fit in the user's rows and units."""
    design, problems, solutions = fitted.design, fitted.problems, fitted.solutions
    (N, d), K, to_user = X.shape, len(problems), design.to_user()
    coefficients, scales = np.empty((len(to_user), K)), np.empty(K)
    weights, inliers, converged = np.ones(N), np.ones(N, dtype=bool), True
    left_out, correction = np.ones(N, dtype=bool), 0.0
    left_out[design.rows] = False
    for k, (problem, solution) in enumerate(zip(problems, solutions, strict=True)):
        coefficients[:, k] = to_user @ (solution.w + solution.correction) * problem.unit
        coefficients[d:, k] += problem.centre
        shift = solution.correction @ problem.Z if solution.correction.any() else 0.0
        solution = replace(solution, index=solution.index + shift)
        scale = solution.scale
        if np.isfinite(solution.tuning):
            scale = reweighted_scale(problem, solution.index, scale)
        if solution.correction.any():
            correction = max(
                correction, float(lower_median(np.abs(shift * problem.slopes(solution.index)))) / scale
            )
        scales[k] = problem.unit * scale if scale > 1.001 * problem.min_scale else 0.0

        own = np.empty(N)
        own[design.rows] = solution.weights(problem)
        # Rows out of range are not fitted, but they count as inliers if the fit predicts them.
        labels, index = Y[left_out, k], X[left_out] @ coefficients[:d, k] + coefficients[d:, k].sum()
        residuals = roots[left_out] * (labels - problem.activation(index))
        own[left_out] = bisquare.weight(
            residuals / (bisquare.EFFICIENT_TUNING * solution.scale * problem.unit + 1e-9 * np.abs(labels))
        )
        inliers &= (trusted & (own >= OUTLIER_WEIGHT)) | (roots == 0)
        own[left_out] = 0
        weights = np.minimum(weights, own)
        # If σ is flat at nearly every row, the weights have diverged and are not identified.
        steep = problem.activation.derivative(solution.index[inliers[design.rows]]) > _FLAT
        converged &= solution.converged and (K > 1 or bool(steep.sum() >= len(solution.w)))
    if not np.isfinite(coefficients).all():
        raise UserError("the weights overflow: y is too large for the size of some column. Rescale them.")

    details = {"scale": float(np.hypot.reduce(scales) / np.sqrt(K))}
    for offsets in coefficients[d:]:
        names = ["intercept"] if K == 1 else [f"intercept_{k + 1}" for k in range(K)]
        details |= dict(zip(names, offsets.tolist(), strict=True))
    details["bias_correction"] = correction
    if far := np.count_nonzero(~trusted & (roots > 0)):
        details["far_covariate_rows"] = float(far)
    if any(np.isinf(solution.tuning) for solution in solutions):
        details["discrete_response"] = 1.0
    return Fit(
        coefficients[:d],
        iterations=max(solution.steps for solution in solutions),
        converged=converged,
        inliers=inliers,
        details=details,
        covariance=covariance_of(fitted),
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


def _check_shapes(X: Array, y: Array, activation: Activation, intercept: bool) -> None:
    if X.ndim != 2 or y.ndim not in (1, 2) or len(X) != len(y) or 0 in (*X.shape[1:], *y.shape[1:]):
        raise UserError(f"X should be (N, d) and y (N,) or (N, K), but they are {X.shape} and {y.shape}.")
    if y.size > len(y) and activation != "linear":
        raise UserError(f"y has {y.shape[1]} targets, but a {activation} neuron has one. Fit each in turn.")
    if len(X) < max(X.shape[1] + intercept, 2):
        raise UserError(
            f"{len(X)} sample(s) cannot determine {X.shape[1] + intercept} weight(s) and the noise. "
            "Give more rows, or fewer columns."
        )


def _check_values(X: Array, y: Array, extremes: Array, intercept: bool) -> None:
    for name, values, telling in (("X", X, extremes), ("y", y, y)):
        if not np.isfinite(telling).all():
            place = np.argwhere(~np.isfinite(values))[0] + 1
            column = f", column {place[1]}" if len(place) > 1 else ""
            raise UserError(f"{name} has NaN or infinity in row {place[0]}{column}. Remove or fill that row.")
    if not intercept and not extremes.any():
        raise UserError("every column of X is all zero, so there is nothing to fit. Check the columns.")
