"""Reasons to doubt a fitted neuron. The command prints them as notes, and the class warns of them."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from robustsweep.core.annotations import Array, Mask
from robustsweep.core.fit import Fit
from robustsweep.fitting.neuron.fit import NeuronFit
from robustsweep.fitting.neuron.units import Data

_OUTPUTS = {"sigmoid": (0, 1), "tanh": (-1, 1), "relu": (0, np.inf)}
_FEW_ROWS_PER_WEIGHT = 5  # a censored fit needs this many uncensored rows
# A pile has this many rows, this share of all rows, and this many times the rows of each value next to it.
_PILE_ROWS, _PILE_SHARE, _PILE_RATIO = 4, 0.02, 3
_FILLED_RATIO = 8  # a filled-in value has this many times the rows of any other


def doubts_of(neuron: NeuronFit, data: Data, scheme: str, names: Sequence[str]) -> Iterator[str]:
    fit, y, activation = neuron.fit, data.y, data.activation
    if hasattr(fit.estimate, "predict"):
        yield f"{scheme} is no {activation} neuron. These are the weights nearest its predictions."
    if fit.inliers is not None and not fit.inliers.all() and len(tied := np.unique(y[fit.inliers])) == 1:
        yield (
            f"{fit.inliers.sum():,} of {len(y):,} targets equal {tied[0]:g}, so the fit is flat through them "
            "and flags every other row. If that value means missing, leave those rows out. If it is real, "
            "use the scheme least_squares."
        )
    else:
        yield from _filled_in(y)
    if np.ptp(y) == 0:
        yield f"Every target equals {y[0]:g}, so there is nothing to explain."
    if shift := fit.details.get("bias_correction"):
        yield (
            "Rows with extreme covariates follow another line than the rest. Either they are outliers, or "
            "the model is wrong, as when a curve is fitted by a line. The fit was moved toward the other "
            f"rows by {shift:.2g} times the noise's scale, and its intervals allow for that. Plot the "
            "residuals, and compare with the scheme mm."
        )
    if "censored_rows" in fit.details:
        yield from censoring_doubts(fit, len(y), data.unknowns)
    elif activation in ("linear", "relu"):
        yield from _piles(neuron, data)
    if neuron.undetermined.any():
        yield (
            f"Column(s) {_listed(names, neuron.undetermined)} are constant or collinear in the unflagged "
            "rows, so other weights for them fit equally well. Leave some of them out."
        )
    unknown = np.isnan(neuron.inference.stderr[: len(names)]) & ~neuron.undetermined
    if neuron.has_covariance and unknown.any():
        yield f"The rows do not determine a standard error for column(s) {_listed(names, unknown)}."
    low, high = _OUTPUTS.get(activation, (-np.inf, np.inf))
    if not low <= np.median(y) <= high:
        yield f"The target's median is {np.median(y):.4g}, which no {activation} neuron can output."


def _listed(names: Sequence[str], chosen: Mask) -> str:
    return ", ".join(map(repr, compress(names, chosen)))


def _filled_in(y: Array) -> Iterator[str]:
    """Name one value in the middle of a continuous target that many rows share, as imputation leaves."""
    values, counts = np.unique(y, return_counts=True)
    mode = np.argmax(counts)
    least = max(_PILE_SHARE * len(y), _FILLED_RATIO * np.delete(counts, mode).max(initial=0))
    if 0 < mode < len(values) - 1 and len(values) > _FILLED_RATIO and counts[mode] >= least:
        yield (
            f"{counts[mode]:,} of {len(y):,} targets ({counts[mode] / len(y):.0%}) equal {values[mode]:g}, "
            "and no other value is nearly as common. If it was filled in for missing values, this fit is too "
            f"flat. Leave those rows out, as --missing={values[mode]:.15g} does."
        )


def _piles(neuron: NeuronFit, data: Data) -> Iterator[str]:
    """Name ties at the least or greatest target, such as a detection limit or a top code leaves."""
    values, counts = np.unique(data.y, return_counts=True)
    if len(values) < 5:  # a yes or no, or a short rating scale
        return
    for step, end, option in ((1, "least", "limit"), (-1, "greatest", "upper_limit")):
        (limit, nearest, farthest), (count, *beside) = values[::step][[0, 1, -1]], counts[::step][:4]
        if count < max(_PILE_ROWS, _PILE_SHARE * len(data.y), _PILE_RATIO * max(beside)):
            continue
        if abs(nearest - limit) > abs(farthest - nearest):  # a code such as -999, not a limit
            continue
        others = len(data.y) - count
        if others < _FEW_ROWS_PER_WEIGHT * data.unknowns:
            yield (
                f"{count:,} of {len(data.y):,} targets are piled at {limit:g}. If they are censored, there "
                f"are too few uncensored rows to trust any fit: {others} for {data.unknowns} weight(s)."
            )
        elif not np.allclose(neuron.fitted, data.y, rtol=0, atol=1e-6 * abs(farthest - limit)):
            yield (
                f"{count:,} of {len(data.y):,} targets are piled at {limit:g}, their {end} value. If they "
                "are censored there, as by a detection limit, this fit is biased. To allow for censoring, "
                f"use --scheme censored --option {option}={limit:.15g}."
            )


def remarks_on(fit: Fit, rows: int) -> Iterator[str]:
    """Say how the scheme treated the data, where a reader might not expect it. These are no doubts."""
    if "censored_rows" in fit.details:
        yield (
            f"{int(fit.details['censored_rows']):,} of {rows:,} targets are at or beyond a limit, and were "
            "treated as censored. The options limit and upper_limit set the limits, and so do "
            "cells such as <0.5. With none of these, the limit is 0."
        )
    if count := int(fit.details.get("far_covariate_rows", 0)):
        yield (
            f"{count:,} row(s) were flagged for a covariate that lies far from the rest of its column, with "
            "no matching change in the target. Look for a wrong unit, a typo or a code for missing. If the "
            "values are right, the fit does not describe those rows: try the column's logarithm, or the "
            "scheme mm."
        )
    if fit.details.get("discrete_response"):
        yield (
            "The target is discrete, like a 0/1 outcome, a rating or a count. So the fit is least squares on "
            "the unflagged rows, and only gross outliers are flagged."
        )


def censoring_doubts(fit: Fit, rows: int, unknowns: int) -> Iterator[str]:
    if below := int(fit.details["below_limit"]):
        yield (
            f"{below:,} targets lie below the limit, and were treated as censored at it. Check the option "
            "limit, which is 0 by default, and None for no lower limit."
        )
    seen = rows - int(fit.details["censored_rows"])
    if seen < min(rows, _FEW_ROWS_PER_WEIGHT * unknowns):
        yield (
            f"There are too few uncensored rows to trust this fit: {seen} for {unknowns} weight(s). "
            "Expect the scale of the noise to be too low."
        )
