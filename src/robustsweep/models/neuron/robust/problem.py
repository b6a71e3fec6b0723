"""One target's standardised regression, and weighted Gauss–Newton steps on it.

Rows of data run along the last axis, so several fits can take a step at once.
"""

from dataclasses import dataclass, replace

import numpy as np

from robustsweep.core.annotations import Array, Indices, Mask
from robustsweep.core.errors import UserError
from robustsweep.models.neuron.activations import Activation
from robustsweep.models.neuron.robust.design import blocks, lower_median, median_nonzero_size

_MAX_LABEL = 1e60  # standardised labels are clipped here, so that their squares stay finite
_MAX_BACKTRACKS = 12
_LARGE = 200_000  # entries of Z


@dataclass(frozen=True)
class Problem:
    """y = σ(w·z) + noise / root. The user's labels are `centre + unit * y`."""

    Z: Array  # (p, N)
    y: Array
    roots: Array  # the square roots of the rows' precisions
    activation: Activation
    centre: float
    unit: float
    min_scale: float  # the scale that rounding error alone would give

    def rows(self, rows: Indices | slice) -> "Problem":
        return replace(self, Z=np.ascontiguousarray(self.Z[:, rows]), y=self.y[rows], roots=self.roots[rows])

    def of_other_rows(self, Z: Array, labels: Array, roots: Array) -> "Problem":
        """Return the same regression on other rows, whose `labels` are in the user's units."""
        return replace(self, Z=Z, y=(labels - self.centre) / self.unit, roots=roots)

    def residuals(self, index: Array) -> Array:
        """Return the weighted residuals, given `index` = w·z for each row."""
        return self.roots * (self.y - self.activation(index))

    def slopes(self, index: Array) -> Array:
        """Return the rate at which each residual falls as its index grows."""
        return self.roots if self.activation == "linear" else self.roots * self.activation.derivative(index)

    def is_noisy(self) -> Mask:
        """Find the labels that show noise: all but a ReLU's zeros, which an inactive neuron fits exactly."""
        return (self.y != 0) | self.activation(np.array([-1.0, 0.0])).any()

    def step(self, W: Array, index: Array, weights: Array) -> tuple[Array, Array]:
        """Step on Σᵢ weightᵢ rᵢ² for each row of W, and return the changes in W and in `index` = WZ."""
        residuals, slopes = self.residuals(index), self.slopes(index)
        gradient = (weights * residuals * slopes) @ self.Z.T
        move = np.linalg.solve(weighted_gram(self.Z, weights * slopes**2), gradient[..., None])[..., 0]
        shift = move @ self.Z
        if self.activation == "linear":
            return np.asarray(move, dtype=float), shift
        loss, length, worse = (
            np.vecdot(weights * residuals, residuals),
            np.ones((len(W), 1)),
            np.arange(len(W)),
        )
        for _ in range(_MAX_BACKTRACKS):
            residuals = self.residuals(index[worse] + length[worse] * shift[worse])
            worse = worse[~(np.vecdot(weights[worse] * residuals, residuals) <= loss[worse])]
            if not len(worse):
                break
            length[worse] /= 3
        length[worse] = 0
        return length * move, length * shift


def make_problem(Z: Array, y: Array, roots: Array, activation: Activation, *, intercept: bool) -> Problem:
    """Standardise y, by a shift or a factor only where the activation allows it."""
    median = float(lower_median(y))
    low, high = activation(np.array([-np.finfo(float).max, np.finfo(float).max]))
    if not low <= median <= high and max(low - median, median - high) > 3 * lower_median(np.abs(y - median)):
        raise UserError(
            f"y is typically {median:g}, which a {activation} neuron cannot reach. "
            "Rescale y, or choose another activation."
        )
    centre, unit = median if activation == "linear" and intercept else 0.0, 1.0
    if activation in ("linear", "relu", "leaky_relu"):
        unit = max(median_nonzero_size(y - centre), 1e-15 * abs(centre))
    y = np.clip((y - centre) / unit, -_MAX_LABEL, _MAX_LABEL)
    # Rounding error is about 1e-10 of the labels' spread in the fit, and 1e-15 of their size in y.
    min_scale = 1e-10 * float(lower_median(np.abs(y))) + 1e-15 * abs(centre / unit) + 1e-13
    return Problem(Z, y, roots, activation, centre, unit, min_scale)


def approximate_gram(Z: Array, weights: Array) -> Array:
    """Return Σᵢ weightᵢ zᵢzᵢᵀ, with an inverse good to four digits, which is enough for standard errors.

    Single precision halves the time on a large table, and does if the matrix is well conditioned.
    """
    if Z.size > _LARGE:
        gram = weighted_gram(Z, weights[None], np.float32)[0]
        if np.isfinite(gram).all() and np.linalg.cond(gram) < 100 and np.trace(gram) > 1e-20:
            return gram
    return weighted_gram(Z, weights[None])[0]


def weighted_gram(Z: Array, weights: Array, precision: type = np.float64) -> Array:
    """Σᵢ weightᵢ zᵢzᵢᵀ for each row of `weights`. A tiny ridge keeps unidentified directions fixed."""
    total = np.zeros((len(weights), len(Z), len(Z)))
    if len(weights) > 2:
        for rows in blocks(Z.shape[1], len(Z)):
            total += (Z[:, rows] * weights[:, None, rows]) @ Z[:, rows].T
    else:  # NumPy computes AAᵀ in half the time, and few weights are negative
        for each, signed in zip(total, weights, strict=True):
            roots, negative = np.sqrt(np.maximum(signed, 0)).astype(precision), signed < 0
            for rows in blocks(Z.shape[1], len(Z)):
                A: Array = Z[:, rows].astype(precision)
                A *= roots[rows]
                each += A @ A.T
            if negative.any():
                A = Z.compress(negative, axis=1)
                each += (A * signed[negative]) @ A.T
    diagonal = np.einsum("sii->si", total)
    diagonal += 1e-14 * np.abs(diagonal).sum(axis=1, keepdims=True) + 1e-100
    return total
