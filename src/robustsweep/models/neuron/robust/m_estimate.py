"""The noise's scale, and the bisquare M-estimate that solves Σᵢ ψ(rᵢ / cs) ∇rᵢ = 0."""

from dataclasses import dataclass

import numpy as np

from robustsweep.core.annotations import Array, Mask
from robustsweep.models.neuron.estimators import bisquare
from robustsweep.models.neuron.robust.design import Design
from robustsweep.models.neuron.robust.problem import Problem, approximate_gram

OUTLIER_WEIGHT = 0.1  # a row with a smaller robustness weight is flagged
# Normal noise cut off at 3 deviations has this share of its deviation left.
_CUTOFF, _CUT_DEVIATION = 3.0, 0.98658
# The reweighted scale is too low and unsteady with few rows, so it then gets more room.
_MOST_INFLATION, _FEW_ROWS = 1.2, 10
_SCALE_BIAS = 0.75  # on normal noise, the S-scale is too low by a factor of about 1 + 0.75 p / N
_TOLERANCE = 0.02  # on a step, in standard errors
_MAX_STEPS, _STEPS_A_GRAM = 200, 4


@dataclass(frozen=True)
class Solution:
    w: Array
    index: Array  # w·z for each row
    scale: float
    tuning: float  # a row whose residual exceeds this many scales has no weight
    steps: int
    converged: bool
    correction: Array  # for bias, to be added to w
    kept: Mask | bool = True  # False for the rows that were left out beforehand
    rival: "Solution | None" = None  # another fit, whose intervals this one's must contain

    def standardised(self, problem: Problem) -> Array:
        """Return each residual over cs, which is the bisquare's argument. Left-out rows have infinity."""
        return np.where(self.kept, problem.residuals(self.index) / (self.tuning * self.scale), np.inf)

    def weights(self, problem: Problem) -> Array:
        return bisquare.weight(self.standardised(problem))


@dataclass(frozen=True)
class Fitted:
    """A fit to some of the user's rows, with a problem and its solution for each target."""

    design: Design
    problems: list[Problem]
    solutions: list[Solution]


def starting_scale(problem: Problem, index: Array) -> float:
    """Return the S-scale, capped so that many far outliers cannot let nearer ones keep their weight."""
    p, N = problem.Z.shape
    scale = s_scale(problem, index) * (1 + _SCALE_BIAS * p / N)
    return min(scale, (_MOST_INFLATION + _FEW_ROWS * p / N) * reweighted_scale(problem, index, scale))


def s_scale(problem: Problem, index: Array) -> float:
    residuals = _noisy_residuals(problem, index)
    # In these units `m_scale`'s own least value is the problem's.
    unit = problem.min_scale / bisquare.EXACT_SCALE
    return float(bisquare.m_scale(residuals / unit, len(problem.Z))) * unit


def reweighted_scale(problem: Problem, index: Array, scale: float) -> float:
    """Return the deviation of the residuals within 3 scales, which far outliers do not inflate."""
    residuals = _noisy_residuals(problem, index)
    near = residuals[np.abs(residuals) <= _CUTOFF * scale]
    deviation = np.sqrt(near @ near / max(len(near) - len(problem.Z), 1)) / _CUT_DEVIATION
    return max(float(deviation), problem.min_scale)


def m_estimate(
    problem: Problem, w: Array, scale: float, tuning: float = bisquare.EFFICIENT_TUNING
) -> Solution:
    """Find the M-estimate by reweighted least squares, starting from w."""
    index, width, steps, converged = w @ problem.Z, tuning * scale, 0, False
    while not converged and steps < _MAX_STEPS:
        residuals, slopes = problem.residuals(index), problem.slopes(index)
        weights = bisquare.weight(residuals / width)
        if problem.activation == "linear":
            if steps % _STEPS_A_GRAM == 0:
                gram = approximate_gram(problem.Z, weights * slopes**2)
            gradient = problem.Z @ (weights * residuals * slopes)
            move = np.linalg.solve(gram, gradient)
            shift, size = move @ problem.Z, float(gradient @ move)
            squares = (shift * slopes) ** 2
            curvature = bisquare.psi_derivative(residuals / width) @ squares / 6
            # Newton's step length. Under twice the length that is best for the weighted squares, which
            # majorise the loss, it is sure to lower the loss.
            length = size / max(float(curvature), float(weights @ squares) / 1.9, 1e-300)
        else:
            (move,), (shift,) = problem.step(w[None], index[None], weights[None])
            size, length = float(weights @ (shift * slopes) ** 2), 1.0
        w, index, steps = w + length * move, index + length * shift, steps + 1
        converged = size <= len(w) * (_TOLERANCE * scale) ** 2
    return Solution(w, index, scale, tuning, steps, converged, np.zeros(len(w)))


def _noisy_residuals(problem: Problem, index: Array) -> Array:
    residuals, noisy = problem.residuals(index), problem.is_noisy()
    return residuals[noisy] if np.count_nonzero(noisy) > 2 * len(problem.Z) else residuals
