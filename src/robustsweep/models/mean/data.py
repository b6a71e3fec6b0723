"""Rows with mean μ and covariance σ²I. The keywords here are the settings of a `mean` study."""

import math
from typing import Any, Literal

from numpy.random import Generator

from robustsweep.core.revisions import with_new_settings
from robustsweep.models.mean.annotations import Array, Positive, TailIndex

# In units of σ. Far enough that neither starting at the origin nor shrinking toward it helps an estimator.
SPREAD_OF_TRUTH = 100.0


def truth(d: int, rng: Generator, sigma: Positive = 1.0) -> dict[str, Array]:
    """The `mean` μ.

    Args:
        sigma: σ, the deviation of each coordinate of a clean row.
    """
    return {"mean": SPREAD_OF_TRUTH * sigma * rng.standard_normal(d)}


@with_new_settings("law", "tail")
def sample(
    truth: Any,
    N: int,
    d: int,
    rng: Generator,
    sigma: Positive = 1.0,
    law: Literal["normal", "student_t", "pareto"] = "normal",
    tail: TailIndex = 2.2,
) -> dict[str, Array]:
    """N clean rows, with independent coordinates.

    Args:
        law: Of each coordinate, scaled to variance σ². `student_t` is symmetric, and `pareto` is skewed.
        tail: The tail index of those two laws. Only the moments below it are finite.
    """
    if law == "student_t":
        standard = rng.standard_t(tail, (N, d)) * math.sqrt(1 - 2 / tail)
    elif law == "pareto":
        standard = ((tail - 1) * rng.pareto(tail, (N, d)) - 1) * math.sqrt(1 - 2 / tail)
    else:
        standard = rng.standard_normal((N, d))
    return {"X": truth.mean + sigma * standard}
