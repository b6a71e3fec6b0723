"""Algorithms 1 and 2: gradient descent on the (1 − ε)N rows with the smallest loss.

The paper gives five steps, from 0.1κ in Algorithm 1, which diverges once κλ_max > 10, to λ_min/λ_max² in
Theorem 15. With λ_min = 1, `step: paper` is that of Algorithm 2 and of Theorems 7, 13 and 15. Its number of
steps and its start's radius α‖w*‖ need the truth, so a tolerance and a scale of y replace them. The default
α is half of the largest allowed, at which Lemma 14 promises nothing. A fit that diverges fails its trial.
"""

import math
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge
from numpy.random import Generator

from robustsweep.core.annotations import Array, Count, Mask, NonNegative, Positive
from robustsweep.core.errors import UserError
from robustsweep.core.fit import Fit
from robustsweep.models.neuron.activations import LINEAR, Activation
from robustsweep.models.neuron.estimators.hard_threshold import Epsilon, rows_to_drop, trimmed_risk
from robustsweep.models.neuron.estimators.second_moments import default_step, spectrum

# Where σ has a kink the iterates oscillate and never meet the tolerance, so a fit also ends after this
# many steps without a lower loss.
_PATIENCE = {"relu": 10, "leaky_relu": 10}

Step = Positive | Literal["paper"] | None


@np.errstate(over="ignore", invalid="ignore")
def thresholding(
    X: Array,
    y: Array,
    *,
    rng: Generator,
    activation: Activation = LINEAR,
    clean_fraction: float = 1.0,
    trace: bool = False,
    population_lambda_max: float | None = None,
    epsilon: Epsilon | None = None,
    start: Literal["zero", "random"] | None = None,
    radius: Positive | None = None,
    restarts: Count = 1,
    step: Step = None,
    tolerance: NonNegative = 1e-6,
    max_iterations: Annotated[int, Ge(0)] = 10_000,
) -> Fit:
    """The paper's iterative thresholding with gradient steps (Algorithms 1 and 2).

    Args:
        epsilon: The assumed share of corrupted rows (§3.3.1); by default the true one.
        start: By default zero for `linear` (Algorithm 1), otherwise uniform in a ball (Algorithm 2).
        radius: Of that ball; by default ½(2πd)^−½ times a robust scale of y.
        restarts: Runs in all. Those after the first start at random, and the least trimmed loss wins.
        step: η; by default 0.1/(λ_max ‖σ‖²_lip), with λ_max from the kept rows. `paper` is the theorems'
            0.1/λ_max², for which a study tells it the λ_max of the clean covariates' law.
        tolerance: Stop once a step moves w by at most this share of ‖w‖.
        max_iterations: The cap on each run. With 0 the start itself is returned.

    `iterations` counts all runs, and the trace is the winner's. The details are its `trimmed_loss`, its
    last `step`, and `start_radius` (0 for a zero start). Lemma 14's α is start_radius/‖w*‖, and with no
    steps a start is good when weight_error ≤ √(1 − α²)‖w*‖.
    """
    if step == "paper":
        if population_lambda_max is None:
            raise UserError("the paper's step needs the covariates' law, which a table lacks. Give a number.")
        step = 0.1 / population_lambda_max**2
    k = len(X) - rows_to_drop(len(X), epsilon, clean_fraction)
    shape = (X.shape[1], *y.shape[1:])
    from_zero = start == "zero" or (start is None and activation == "linear")
    runs = []
    for run in range(restarts):
        if from_zero and run == 0:
            ball, w = 0.0, np.zeros(shape)
        else:
            ball = radius or _default_radius(y, math.prod(shape))
            w = ball * _in_unit_ball(shape, rng)
        fit = _descend(X, y, w, k, activation, step, tolerance, max_iterations)
        runs.append(replace(fit, details={**fit.details, "start_radius": ball}))
    best = min(runs, key=lambda fit: fit.details["trimmed_loss"])
    return replace(best, iterations=sum(fit.iterations for fit in runs), trace=best.trace if trace else None)


def _descend(
    X: Array,
    y: Array,
    w: Array,
    k: int,
    activation: Activation,
    step: float | None,
    tolerance: float,
    cap: int,
) -> Fit:
    def step_for(keep: Mask) -> float:
        return step or default_step(float(spectrum(X, keep)[-1]), activation.lipschitz)

    path = [w]
    risk = trimmed_risk(X, y, w, k, activation)
    eta = step_for(risk.keep)
    first = least = risk.loss
    stalled, converged = 0, cap == 0
    while not converged and len(path) <= cap:
        after = trimmed_risk(X, y, w - eta * risk.gradient, k, activation)
        if step is None and not after.loss <= 1.001 * risk.loss:
            # Rows with a larger λ_max have joined the kept set since it was last measured.
            eta = step_for(risk.keep)
            after = trimmed_risk(X, y, w - eta * risk.gradient, k, activation)
        move = eta * risk.gradient
        w, risk = w - move, after
        path.append(w)
        if not risk.loss <= 1e6 * first or math.isinf(risk.loss):
            break
        stalled = 0 if risk.loss < least else stalled + 1
        least = min(least, risk.loss)
        settled = np.vdot(move, move) <= tolerance**2 * np.vdot(w, w)
        converged = bool(settled) or stalled == _PATIENCE.get(activation)
    # With a bounded σ the loss cannot overflow, so too long a step shows as oscillation instead.
    oscillating = step and stalled and eta * np.linalg.norm(risk.gradient) > 0.1 * np.linalg.norm(w)
    if oscillating or not risk.loss - least <= 0.01 * first:
        raise FloatingPointError(
            "the fit diverged: its trimmed loss rose or overflowed. Use a smaller step or a larger epsilon."
        )
    return Fit(
        w,
        iterations=len(path) - 1,
        converged=converged,
        inliers=risk.keep,
        trace=path,
        details={"trimmed_loss": risk.loss, "step": eta},
    )


def _default_radius(y: Array, size: int) -> float:
    """Return half of Lemma 14's largest α, with 1.4826 times the median |y| standing in for ‖w*‖."""
    return 0.5 / math.sqrt(2 * math.pi * size) * 1.4826 * float(np.median(np.abs(y)))


def _in_unit_ball(shape: tuple[int, ...], rng: Generator) -> Array:
    direction = rng.standard_normal(shape)
    return direction * (rng.random() ** (1 / direction.size) / np.linalg.norm(direction))
