"""The distance of an estimate from the true mean, and its minimax floor."""

import math
from typing import Any

import numpy as np
from scipy.special import ndtri

from robustsweep.models.mean.annotations import Array


def parts(estimate: Any, d: int) -> dict[str, Array]:
    """Return the estimated mean, of shape (d,). For d = 1 an estimator may give a number."""
    mean = np.asarray(estimate)
    if mean.dtype.kind not in "iuf":
        raise ValueError(
            f"the estimate should be an array of real numbers, not this {type(estimate).__name__}"
        )
    if mean.shape != (d,) and (mean.shape, d) != ((), 1):
        raise ValueError(f"the estimate has shape {mean.shape}, but the mean has shape ({d},)")
    return {"mean": mean.astype(float).reshape(d)}


def mean_error(estimate: Any, truth: Any, d: int) -> float:
    """‖μ̂ − μ‖₂."""
    return math.hypot(*(parts(estimate, d)["mean"] - truth.mean))


def floor(epsilon: float, sigma: float, contamination: str, law: str = "normal") -> float | None:
    """Return half the largest distance between two means that an adversary can make look alike."""
    if law != "normal":
        return None
    if epsilon >= 0.5:
        return math.inf
    total_variation = epsilon / (1 - epsilon) if contamination == "huber" else 2 * epsilon
    return sigma * float(ndtri((1 + total_variation) / 2))
