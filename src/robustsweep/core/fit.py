"""What an estimator returns when it has more to say than its estimate."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from robustsweep.core.annotations import Array, Mask


@dataclass(frozen=True)
class Fit:
    """An estimate, and how it was reached.

    Attributes:
        estimate: What the model's metrics are given.
        iterations: Steps taken.
        converged: False if the estimator stopped at its cap.
        inliers: Shape (N,), True for the rows that it trusts.
        trace: The estimate before the first step and after each one.
        details: Further numbers, such as a fitted scale. Each becomes a variable of the cube.
        covariance: The estimated covariance matrix of the estimate. An intercept that is reported in
            `details` has the last row and column. NaN where the data do not determine it.
        weights: Shape (N,), each row's robustness weight, from 0 (ignored) to 1.
    """

    __module__ = "robustsweep"  # so that pickles name no private module

    estimate: Any
    _: KW_ONLY
    iterations: int = 0
    converged: bool = True
    inliers: Mask | None = None
    trace: Sequence[Any] | None = None
    details: Mapping[str, float] = field(default_factory=dict)
    # Plain defaults are class attributes, so fits that were pickled without these fields still have them.
    covariance: Array | None = None
    weights: Array | None = None
