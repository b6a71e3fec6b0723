"""Algorithm 2: filter the batch moments once, then descend along the closed-form gradient."""

from collections.abc import Iterator
from itertools import count, islice
from typing import Literal

import numpy as np

from robustsweep.core.annotations import Array, Count, Positive
from robustsweep.core.fit import Fit
from robustsweep.models.relu_network.estimators.algorithm_1 import (
    FIRST_STEP,
    Columns,
    Radius,
    StepRule,
    Trace,
)
from robustsweep.models.relu_network.estimators.curvature import constants, newton_steps
from robustsweep.models.relu_network.estimators.filters import Delta, FilterName, Trim, Zeta, choose_filter
from robustsweep.models.relu_network.estimators.truncated_normal import h

_CAPS = {"diminishing": 200_000, "fixed": 200_000, "newton": 100}
_NEWTON_TOLERANCE = 1e-7


@np.errstate(over="ignore", invalid="ignore")
def gd(
    X: Array,
    *,
    clean_fraction: float = 1.0,
    trace: bool = False,
    filter: FilterName = "median",
    standardise: bool = True,
    step: Literal[StepRule, "newton"] = "diminishing",
    step_size: Positive | None = None,
    r: Radius = 3.0,
    K: Count | None = None,
    tolerance: Positive | None = None,
    batch_size: Count | None = None,
    trim: Trim | None = None,
    delta: Delta = 0.05,
    zeta: Zeta = 0.4,
) -> Fit:
    """The paper's projected gradient descent on filtered batch moments (Algorithms 1 and 2).

    Args:
        standardise: Centre and scale each column's positive samples. False is the printed form.
        step: `diminishing` is γ(k) = step_size/k, with 10 by default (§5). `fixed` is γ = step_size, with
            1/L by default (§4). `newton` gives the limit of either, run to convergence, in about ten steps.
        r: The size of D_r in (7).
        K: Iterations; by default a hundredth of each column's positive samples. With a tolerance it is
            a cap, 200,000 by default.
        tolerance: Stop once every column has ‖v(k) − v(k − 1)‖ ≤ γ·tolerance.
        batch_size: N_B; by default the largest that Proposition 2 allows at `delta` and `zeta`, at least 1.
        trim: The share cut from each tail; by default the chance that a batch holds an outlier.

    The details are the `batch_size` and `trim` used; for one batch, its size in the sparsest column. The
    printed form and the fixed step add Proposition 1's `L` and `eta` on D_r, at the worst column. The fixed
    step adds `optimisation_error`, the largest distance of a column's v(K) from its limit.
    """
    robust_mean = choose_filter(filter, clean_fraction, batch_size, trim, delta, zeta)
    columns = Columns(X, standardise=standardise, r=r)
    g = np.column_stack([robust_mean(samples) for samples in columns.samples])
    details = robust_mean.details(int(columns.counts.min()))
    if step == "fixed" or not standardise:
        L, eta = np.transpose([constants(r, cut, standardise) for cut in columns.cut.tolist()])
        details |= {"L": float(L.max()), "eta": float(eta.min())}

    if step == "newton":
        tolerance = tolerance or _NEWTON_TOLERANCE
    last = np.maximum(1, columns.counts // 100)
    if K or tolerance:
        last[:] = K or _CAPS[step]
    if step == "newton":
        steps = newton_steps(columns.start, g, columns.cut, columns.low, columns.high)
    else:
        gamma = step_size or (1 / L if step == "fixed" else FIRST_STEP)
        steps = _gradient_steps(columns, g, gamma, last, step == "diminishing", report_moves=bool(tolerance))

    path = [columns.start]
    v, iterations, converged = _run(islice(steps, last.max()), tolerance, path if trace else None)
    if step == "fixed":
        limit_steps = newton_steps(v, g, columns.cut, columns.low, columns.high)
        limit, _, _ = _run(islice(limit_steps, _CAPS["newton"]), _NEWTON_TOLERANCE, None)
        details["optimisation_error"] = float(np.hypot(*(v - limit)).max())
    return Fit(
        columns.estimate(v),
        iterations=iterations,
        converged=converged,
        trace=Trace(path, columns.estimate) if trace else None,
        details=details,
    )


def _gradient_steps(
    columns: Columns, g: Array, gamma: Array | float, last: Array, diminishing: bool, *, report_moves: bool
) -> Iterator[tuple[Array, float]]:
    """Take the steps of equation (6), with the size of each move over γ if `report_moves`.

    Column i stops after step last[i].
    """
    v, all_moving = columns.start, int(last.min())
    for k in count(1):
        gamma_k = gamma / k if diminishing else gamma
        if k > all_moving:
            gamma_k = np.where(k <= last, gamma_k, 0.0)
        before, v = v, columns.project(v - gamma_k * (g - h(v, columns.cut)))
        yield v, float((np.hypot(*(v - before)) / gamma_k).max()) if report_moves else np.inf


def _run(
    steps: Iterator[tuple[Array, float]], tolerance: float | None, path: list[Array] | None
) -> tuple[Array, int, bool]:
    """Return the last iterate, its number, and whether it met the tolerance if there is one."""
    for k, (v, move) in enumerate(steps, 1):
        if path is not None:
            path.append(v)
        if tolerance and move <= tolerance:
            return v, k, True
    return v, k, not tolerance
