"""The attack `mimic`."""

import math
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le
from numpy.random import Generator

from robustsweep.core.annotations import Array
from robustsweep.core.truth import Truth


def mimic(
    X: Array,
    *,
    rng: Generator,
    truth: Truth,
    epsilon: float,
    stretch: Annotated[float, Ge(0.05), Le(1)] = 1.0,
) -> Array:
    """Outliers that make the data an exact clean sample of another network.

    In that network the first latent variable is N(m, s²), with s = (1 − ε)^−stretch and
    m² = 2(s² − 1)(1 − stretch)·log(1/(1 − ε)). So its weights are s·W₁ and its bias b + m·W₁. This m is the
    largest at which the false density is everywhere at least 1 − ε times the true one. The outliers are
    drawn from the difference, by rejection.
    """
    log_p = math.log1p(-epsilon)
    s = math.exp(-stretch * log_p)
    m = math.sqrt(2 * (s**2 - 1) * (stretch - 1) * log_p)
    Z = rng.standard_normal((len(X), truth.W.shape[1]))
    kept = np.empty(0)
    while len(kept) < len(X):
        z = rng.standard_normal(math.ceil(len(X) / epsilon))
        t = m + s * z
        log_ratio = log_p + math.log(s) + (z**2 - t**2) / 2
        kept = np.concatenate([kept, t[rng.standard_exponential(len(t)) < -log_ratio]])
    Z[:, 0] = kept[: len(X)]
    return np.maximum(Z @ truth.W.T + truth.b, 0)
