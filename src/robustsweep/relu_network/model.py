"""x = ReLU(Wz + b) with z ~ N(0, I), each row clean with probability p (§2, and the set-up of §5)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from annotated_types import Ge
from numpy.random import Generator

from robustsweep.annotations import Array, Count
from robustsweep.errors import UserError
from robustsweep.handover import read_only, read_only_truth, replacement
from robustsweep.model import Cell, DataSet


@dataclass(frozen=True, kw_only=True)
class Settings(Cell):
    """One cell of a `relu_network` study. Below, σᵢ = ‖Wᵢ‖ is the latent deviation of column i.

    Attributes:
        m: The number of latent variables; None means d.
        condition: κ. The m non-zero eigenvalues of WWᵀ run geometrically over that ratio, with mean 1.
        bias: The law of bᵢ: the paper's max(0, N(0, 1)), N(0, 1), uniform on ±1.5σᵢ, or 0.
        bias_shift: Added to every bᵢ, in units of σᵢ.
    """

    m: Count | None = None
    condition: Annotated[float, Ge(1)] = 1.0
    bias: Literal["rectified", "normal", "uniform", "zero"] = "rectified"
    bias_shift: float = 0.0

    def __post_init__(self) -> None:
        if self.m is not None and self.m > self.d:
            raise UserError(f"m is {self.m}, but cannot exceed d = {self.d}. Lower m, or leave it out.")
        if (self.m or self.d) == 1 and self.condition > 1:
            raise UserError(
                f"condition is {self.condition:g}, but one latent variable allows only 1. Raise m or d."
            )


class Truth(NamedTuple):
    W: Array  # (d, m)
    b: Array  # (d,)


def draw_truth(settings: Settings, rng: Generator) -> Truth:
    d, m = settings.d, settings.m or settings.d
    # The bias has its own streams, so that curves along d and m share it.
    normal, uniform = rng.spawn(2)
    directions = np.linalg.svd(rng.standard_normal((d, m)), full_matrices=False).U
    eigenvalues = settings.condition ** np.linspace(1, 0, m)
    W = directions * np.sqrt(eigenvalues / eigenvalues.mean())
    sigma = np.linalg.norm(W, axis=1)
    gaussian = normal.standard_normal(d)
    laws = {
        "rectified": np.maximum(gaussian, 0),
        "normal": gaussian,
        "uniform": sigma * uniform.uniform(-1.5, 1.5, d),
        "zero": np.zeros(d),
    }
    return Truth(W, laws[settings.bias] + settings.bias_shift * sigma)


def draw_rows(W: Array, b: Array, count: int, rng: Generator) -> Array:
    """`count` rows of ReLU(Wz + b)."""
    X = rng.standard_normal((count, W.shape[1])) @ W.T
    X += b
    return np.maximum(X, 0, out=X)


def draw_clean(settings: Settings, truth: Truth, rng: Generator) -> tuple[Array]:
    return (draw_rows(truth.W, truth.b, settings.N, rng),)


def contaminate(
    settings: Cell, truth: Any, arrays: tuple[Array, ...], attack: Callable[..., Any], rng: Generator
) -> DataSet:
    """Huber's model: the attack replaces each row with probability 1 − p."""
    (X,) = arrays
    clean = rng.random(len(X)) < settings.p
    rows = np.flatnonzero(~clean)
    if len(rows):
        outliers = attack(
            read_only(X[rows]), rng=rng, truth=read_only_truth(truth), settings=settings, count=len(rows)
        )
        X = X.copy()
        X[rows] = replacement(outliers, (len(rows), X.shape[1]), "rows")
    return DataSet(truth, (X,), clean)


def told(settings: Cell) -> dict[str, Any]:
    return {"clean_fraction": settings.p}
