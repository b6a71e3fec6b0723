"""A robust fit of one neuron that is not told the share of outliers. docs/robust-neuron.md explains it."""

import numpy as np

from robustsweep.annotations import Array, Indices, Mask
from robustsweep.errors import UserError
from robustsweep.fit import Fit
from robustsweep.neuron.activations import LINEAR, Activation
from robustsweep.neuron.robust_steps.design import Design, make_design, middle, typical_size
from robustsweep.neuron.robust_steps.mixture import (
    Mixture,
    Part,
    Problem,
    cutoff,
    noise_covariance,
    settle,
    tail_for,
)
from robustsweep.neuron.robust_steps.screen import find_suspects
from robustsweep.neuron.robust_steps.search import search
from robustsweep.neuron.robust_steps.second_looks import (
    add_rival,
    mend_rare_directions,
    take_back,
    widen_cutoff,
)

_SEARCH_ROWS, _SEARCH_ROWS_PER_WEIGHT = 1000, 30
_LARGEST_LABEL = 1e60  # in spreads; keeps squares finite
_OPTIMISM = 0.75
_SURELY_RIVAL = 0.9


# Absurd values overflow on their way to being set aside.
@np.errstate(over="ignore", invalid="ignore", divide="ignore", under="ignore")
def robust(X: Array, y: Array, *, activation: Activation = LINEAR, intercept: bool = False) -> Fit:
    """Screen the covariates, search for a resistant fit, then refine it by a mixture. Not told p.

    X is (N, d), and y is (N,), or (N, K) for a linear neuron. `details` has `scale`, the noise's deviation
    (its root mean square over targets), and `intercept` if asked for (`intercept_1`, … for K > 1).
    """
    _check(X, y, activation, intercept)
    design = make_design(X, intercept=intercept)
    labels = y.reshape(len(y), -1).T
    Y, y_centre, y_unit = _standard_labels(labels, design.sample, activation, intercept)

    filled = np.any([_filled_in(row, design, activation) for row in Y], axis=0) & design.tame
    suspects = find_suspects(design) & ~filled
    core = design.tame & ~suspects & ~filled
    if np.count_nonzero(core[design.sample]) <= 2 * len(design.Z):
        core, suspects, filled = design.tame, np.zeros_like(core), np.zeros_like(core)

    labels_offset = np.abs(y_centre / y_unit)
    problem, mixture, used = _fit(X, design, Y, labels_offset, activation, core, [suspects, filled])
    if len(X) <= _SEARCH_ROWS and (suspects & used).any():
        # Few rows cannot spare the innocent suspects: search again with them.
        core = core | (suspects & used & (mixture.memberships(problem.tail)[0] > 0.5))
        groups = [suspects & ~core, filled]
        problem, mixture, used = _fit(X, design, Y, labels_offset, activation, core, groups)

    main, edge = mixture.main, cutoff(len(Y), tail_for(len(X)))
    chances, rival_chances = mixture.memberships(problem.tail)
    inliers = used & (main.distances() <= edge) & (rival_chances < _SURELY_RIVAL)
    deviations = np.sqrt(np.diag(noise_covariance(problem, main, chances * used)))
    scales = y_unit * deviations * (deviations > 1.001 * problem.floor)
    weights, offsets = design.in_users_units(main.W)
    weights, offsets = weights * y_unit, offsets * y_unit + y_centre
    if not (np.isfinite(weights).all() and np.isfinite(offsets).all()):
        raise UserError("the weights overflow: y is too large for the size of some column. Rescale them.")
    wild = ~design.tame
    misses = np.abs(labels[:, wild].T - activation(X[wild] @ weights + offsets))
    inliers[wild] = (misses <= np.sqrt(edge) * scales + 1e-9 * np.abs(labels[:, wild].T)).all(axis=1)

    # Weights that have run off to where σ is flat are determined by nothing.
    saturated = np.count_nonzero(activation.derivative(main.index[0, used]) > 1e-8) < len(design.Z)
    details = {"scale": float(np.hypot.reduce(scales) / np.sqrt(len(scales)))}
    if intercept:
        names = ["intercept"] if len(Y) == 1 else [f"intercept_{k + 1}" for k in range(len(Y))]
        details |= dict(zip(names, offsets.tolist(), strict=True))
    return Fit(
        weights.reshape(-1, *y.shape[1:]),
        iterations=mixture.steps,
        converged=mixture.converged and not saturated,
        inliers=inliers,
        details=details,
    )


def _fit(
    X: Array,
    design: Design,
    Y: Array,
    y_offset: Array,
    activation: Activation,
    core: Mask,
    groups: list[Mask],
) -> tuple[Problem, Mixture, Mask]:
    """Fit the core, then offer each group of suspects its way back. The mask is the rows in use."""
    problem, start = _resistant_start(design, Y, core, activation, y_offset)
    mixture = settle(problem, Mixture(mend_rare_directions(problem, start, X, design)), core, tolerance=1)
    mixture = add_rival(problem, mixture, core)
    used = core
    for suspects in groups:
        mixture, used = take_back(problem, mixture, used, suspects)
    problem = widen_cutoff(problem, mixture, used)
    return problem, settle(problem, mixture, used), used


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


def _standard_labels(
    labels: Array, sample: Indices, activation: Activation, intercept: bool
) -> tuple[Array, Array, Array]:
    """The labels (K, N) less a centre and over a unit, where the activation allows either."""
    centre, unit = np.zeros(len(labels)), np.ones(len(labels))
    median = middle(labels[:, sample])
    if activation == "linear" and intercept:
        centre = median
    if activation in ("linear", "relu", "leaky_relu"):
        unit = np.array([typical_size(row) for row in labels[:, sample] - centre[:, None]])
        unit = np.maximum(unit, 1e-15 * np.abs(centre))
    low, high = activation(np.array([-1e300, 1e300]))
    beyond = np.abs(median - np.clip(median, low, high))
    if activation != "linear" and beyond > 3 * middle(np.abs(labels[:, sample] - median)):
        raise UserError(
            f"y is typically {median[0]:g}, which a {activation} neuron cannot reach. "
            "Rescale y, or choose another activation."
        )
    standard = np.clip((labels - centre[:, None]) / unit[:, None], -_LARGEST_LABEL, _LARGEST_LABEL)
    return np.ascontiguousarray(standard), centre, unit


def _resistant_start(
    design: Design, Y: Array, core: Mask, activation: Activation, y_offset: Array
) -> tuple[Problem, Part]:
    """Search each target on a sample of the core."""
    Z, p = design.Z, len(design.Z)
    sample = design.sample[core[design.sample]][: max(_SEARCH_ROWS, _SEARCH_ROWS_PER_WEIGHT * p)]
    # Arithmetic is exact to about 1e-10 of the labels' spread, and the labels to a few bits of their size.
    floor = 1e-10 * middle(np.abs(Y[:, sample])) + 1e-15 * y_offset + 1e-13
    W, scales = np.empty((len(Y), p)), np.empty(len(Y))
    for k, y in enumerate(Y):
        W[k], scales[k] = search(Z.take(sample, axis=1), y[sample], activation, floor[k])
    # A minimum over p weights is too low. On normal noise this makes its median the true deviation.
    ceiling = scales * (1 + _OPTIMISM * p / len(sample))
    problem = Problem(
        Z, Y, activation, floor, ceiling, design.discrete.any() or Z.shape[1] < 100 * p, tail_for(Z.shape[1])
    )
    index = W @ Z
    return problem, Part(W, index, Y - activation(index), np.diag(ceiling**2))


def _filled_in(y: Array, design: Design, activation: Activation) -> Mask:
    """The rows that share one label far more often than noise would allow, such as a 0 for "missing".

    A flat fit matches them perfectly, which would sway the search. If they are the majority, the flat fit is
    the answer, unless the label is just what a dead ReLU gives.
    """
    values, counts = np.unique(y[design.sample], return_counts=True)
    runner_up, most = np.sort(np.append(counts, 0))[-2:]
    value = values[counts.argmax()]
    dead = value == 0 and not activation(np.array([-1.0, 0.0])).any()
    stands_out = max(10 * runner_up, 0.01 * counts.sum()) <= most < counts.sum() / 2
    return (y == value) & (dead or stands_out)
