"""x = ReLU(Wz + b) with z ~ N(0, I) (§2, and the set-up of §5). The keywords here are a study's settings."""

from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge
from numpy.random import Generator

from robustsweep.core.annotations import Array, Count
from robustsweep.core.errors import UserError
from robustsweep.core.truth import Truth


def truth(
    d: int,
    rng: Generator,
    m: Count | None = None,
    condition: Annotated[float, Ge(1)] = 1.0,
    bias: Literal["rectified", "normal", "uniform", "zero"] = "rectified",
    bias_shift: float = 0.0,
) -> dict[str, Array]:
    """Draw `W`, of shape (d, m), and `b`, of shape (d,). Below, σᵢ = ‖Wᵢ‖ is column i's latent deviation.

    Args:
        m: The number of latent variables; None means d.
        condition: κ. The m non-zero eigenvalues of WWᵀ run geometrically over that ratio, with mean 1.
        bias: The law of bᵢ: the paper's max(0, N(0, 1)), N(0, 1), uniform on ±1.5σᵢ, or 0.
        bias_shift: Added to every bᵢ, in units of σᵢ.
    """
    m = m or d
    # The bias has its own streams, so that curves along d and m share it.
    normal, uniform = rng.spawn(2)
    directions = np.linalg.svd(rng.standard_normal((d, m)), full_matrices=False).U
    eigenvalues = condition ** np.linspace(1, 0, m)
    W = directions * np.sqrt(eigenvalues / eigenvalues.mean())
    sigma = np.linalg.norm(W, axis=1)
    gaussian = normal.standard_normal(d)
    laws = {
        "rectified": np.maximum(gaussian, 0),
        "normal": gaussian,
        "uniform": sigma * uniform.uniform(-1.5, 1.5, d),
        "zero": np.zeros(d),
    }
    return {"W": W, "b": laws[bias] + bias_shift * sigma}


def draw_rows(W: Array, b: Array, count: int, rng: Generator) -> Array:
    """Draw `count` rows of ReLU(Wz + b)."""
    X = rng.standard_normal((count, W.shape[1])) @ W.T
    X += b
    return np.maximum(X, 0, out=X)


def sample(truth: Truth, N: int, rng: Generator) -> dict[str, Array]:
    return {"X": draw_rows(truth.W, truth.b, N, rng)}


def check(d: int, m: int | None, condition: float) -> None:
    if m is not None and m > d:
        raise UserError(f"m is {m}, but cannot exceed d = {d}. Lower m, or leave it out.")
    if (m or d) == 1 and condition > 1:
        raise UserError(f"condition is {condition:g}, but one latent variable allows only 1. Raise m or d.")
