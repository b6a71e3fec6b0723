"""Algorithm 1: one truncated normal problem a column, then the angles between the rows of W.

The covariance from (9) is kept as printed, though it is not robust and not always positive semi-definite.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge

from robustsweep.core.annotations import Array
from robustsweep.core.errors import UserError
from robustsweep.models.relu_network.estimators.filters import median
from robustsweep.models.relu_network.estimators.truncated_normal import projection_box

Radius = Annotated[float, Ge(1)]
StepRule = Literal["diminishing", "fixed"]
Estimate = tuple[Array, Array]

FIRST_STEP = 10.0  # §5's γ(k) = 1/(0.1k)
_MAD_TO_DEVIATION = 1.4826


class Columns:
    """Each column's positive samples X⁺, and the map from their parameters v to (Σ̂, b̂).

    Standardised samples are (x − centre)/scale, which moves the truncation point `cut` from 0 to
    −centre/scale.
    """

    def __init__(self, X: Array, *, standardise: bool, r: float) -> None:
        d = X.shape[1]
        self._X = X
        self.samples = [column.compress(column > 0) for column in map(np.ascontiguousarray, X.T)]
        self.counts = np.array([len(samples) for samples in self.samples])
        self.centre, self.scale = np.zeros(d), np.ones(d)
        for i, samples in enumerate(self.samples):
            if not len(samples):
                raise UserError(f"column {i + 1} has no positive value to fit. Use more rows, or drop it.")
            if standardise:
                self.centre[i], self.scale[i] = _centre_and_scale(samples, i)
                samples -= self.centre[i]
                samples /= self.scale[i]
        self.cut = -self.centre / self.scale
        self.low, self.high = (corner.repeat(d, axis=1) for corner in projection_box(r, signed=standardise))
        # The paper starts at v = 0, where σ² = 1/v₁ is undefined.
        self.start = np.array([np.ones(d), np.zeros(d)])

    def project(self, v: Array) -> Array:
        """Project v on the set D_r, as in equation (8)."""
        return np.minimum(np.maximum(v, self.low), self.high)

    def estimate(self, v: Array) -> Estimate:
        """Turn the columns' parameters into (Σ̂, b̂), as in lines 4 to 9 of Algorithm 1."""
        sigma = self.scale / np.sqrt(v[0])
        bias = np.maximum(0, self.centre + self.scale * v[1] / v[0])
        if not (np.isfinite(sigma**2).all() and np.isfinite(bias).all()):
            raise FloatingPointError("the fit diverged: the samples' moments overflow.")
        N = len(self._X)
        # Counts up to 2²⁴ are exact in single precision.
        above = (bias < self._X).astype(np.float32 if N < 2**24 else np.float64)
        theta = np.pi - 2 * np.pi * (above.T @ above).astype(float) / N  # (9)
        np.fill_diagonal(theta, 0)
        return np.outer(sigma, sigma) * np.cos(theta), bias


class Trace(Sequence[Estimate]):
    """The estimates along a path of v, made on demand because each costs a pass over the data."""

    def __init__(self, path: Sequence[Array], estimate: Callable[[Array], Estimate]) -> None:
        self._path, self._estimate = path, estimate

    def __len__(self) -> int:
        return len(self._path)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Trace(self._path[index], self._estimate)
        return self._estimate(self._path[index])


def _centre_and_scale(samples: Array, column: int) -> tuple[float, float]:
    """Return the mean and deviation of the samples within 10 scaled MADs of their median."""
    distance = np.abs(samples - median(samples.copy()))
    reach = 10 * _MAD_TO_DEVIATION * median(distance.copy())
    # If over half of the samples are tied the MAD is 0, and then all of them are used.
    near = samples.compress(distance <= reach) if 0 < reach < distance.max() else samples
    if distance.max() == 0:
        raise UserError(
            f"column {column + 1} has only one distinct positive value, so it has no scale. "
            "Use more rows, or drop it."
        )
    centre = near.sum() / len(near)
    deviations = near - centre
    return centre, np.sqrt(deviations @ deviations / len(near))
