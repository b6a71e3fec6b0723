"""The paper's stochastic baseline, after Wu, Dimakis and Sanghavi (2019), with a filter in each step."""

import numpy as np
from numpy.random import Generator
from scipy.special import log_ndtr, ndtri_exp

from robustsweep.core.annotations import Array, Count, Positive
from robustsweep.core.fit import Fit
from robustsweep.models.relu_network.estimators.algorithm_1 import (
    FIRST_STEP,
    Columns,
    Radius,
    StepRule,
    Trace,
)
from robustsweep.models.relu_network.estimators.curvature import constants
from robustsweep.models.relu_network.estimators.filters import Delta, FilterName, Trim, Zeta, choose_filter

# With fewer batches in a step, a trimmed mean is either their mean or their median.
_MIN_BATCHES = 5


@np.errstate(over="ignore", invalid="ignore")
def sgd(
    X: Array,
    *,
    rng: Generator,
    clean_fraction: float = 1.0,
    trace: bool = False,
    filter: FilterName = "median",
    standardise: bool = True,
    step: StepRule = "diminishing",
    step_size: Positive | None = None,
    r: Radius = 3.0,
    K: Count | None = None,
    tolerance: Positive | None = None,
    samples_per_step: Count = 10,
    batch_size: Count | None = None,
    trim: Trim | None = None,
    delta: Delta = 0.05,
    zeta: Zeta = 0.4,
) -> Fit:
    """One pass of projected stochastic gradient descent, with averaged iterates.

    Each step filters its own `samples_per_step` positives in batches of `batch_size`, and estimates h(v)
    from as many draws. The default batch size is that of `gd`, but for p < 1 leaves a step at least five
    batches. The pass ends early after `K` steps, or once a step moves every column's average by at most
    `tolerance`. The other options and the details are those of `gd`.
    """
    robust_mean = choose_filter(
        filter, clean_fraction, batch_size, trim, delta, zeta, samples_per_step / _MIN_BATCHES
    )
    columns = Columns(X, standardise=standardise, r=r)
    last = np.clip(columns.counts // samples_per_step, 1, K)
    g = np.zeros((last.max(), *columns.start.shape))
    for i, samples in enumerate(columns.samples):
        # Shuffled, since a user's table may be sorted.
        used = rng.permutation(samples)[: last[i] * samples_per_step]
        g[: last[i], :, i] = robust_mean(used.reshape(last[i], -1)).T

    k = np.arange(1, len(g) + 1)[:, None]
    gamma: Array | float
    if step == "diminishing":
        gamma = (step_size or FIRST_STEP) / k
    else:
        gamma = step_size or 1 / np.array([constants(r, cut, standardise)[0] for cut in columns.cut.tolist()])
    moving = k <= last

    v, averages = columns.start, [columns.start]
    converged = not tolerance
    for g_k, gamma_k, weight in zip(g, gamma * moving, moving / k, strict=True):
        v = columns.project(v - gamma_k * (g_k - sampled_h(v, columns.cut, samples_per_step, rng)))
        move = weight * (v - averages[-1])
        averages.append(averages[-1] + move)
        if tolerance and np.hypot(*move).max() <= tolerance:
            converged = True
            break
    return Fit(
        columns.estimate(averages[-1]),
        iterations=len(averages) - 1,
        converged=converged,
        trace=Trace(averages, columns.estimate) if trace else None,
        details=robust_mean.details(min(samples_per_step, int(columns.counts.min()))),
    )


def sampled_h(v: Array, cut: Array, draws: int, rng: Generator) -> Array:
    """Return the mean of (y²/2, −y) over draws from the truncated law, by inverting its survival function."""
    root = np.sqrt(v[0])
    centre = v[1] / root
    log_survival = log_ndtr(centre - cut * root) - rng.standard_exponential((draws, len(cut)))
    y = (centre - ndtri_exp(log_survival)) / root
    return np.array((np.vecdot(y.T, y.T) / (2 * draws), np.add.reduce(y) / -draws))
