"""y = σ(w*·x) + noise, with ⌊εN⌋ rows replaced by an adversary who sees everything (Definition 1)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from annotated_types import Ge, Gt
from numpy.random import Generator

from robustsweep.annotations import Array, Count, Indices, NonNegative, Positive, Share
from robustsweep.errors import UserError
from robustsweep.handover import read_only, read_only_truth, replacement
from robustsweep.model import Cell, DataSet
from robustsweep.neuron.activations import Activation, ActivationName
from robustsweep.neuron.budget import budget


@dataclass(frozen=True, kw_only=True)
class Settings(Cell):
    """One cell of a `neuron` study, with ε = 1 − p.

    Attributes:
        activation: σ.
        slope: γ of the two leaky activations.
        targets: K, the number of labels in a row.
        noise: ν, the deviation of each label's Gaussian noise.
        condition: κ. The eigenvalues of Σ = E[xxᵀ] run geometrically from 1 to κ, along random axes.
        weight_norm: ‖W*‖_F.
        covariates: The law of Σ^−½ x: standard normal, uniform on the sphere of radius √d, or a
            multivariate t scaled to unit variance.
        degrees_of_freedom: Of `student_t`.
    """

    activation: ActivationName = "linear"
    slope: Share = 0.5
    targets: Count = 1
    noise: NonNegative = 0.5
    condition: Annotated[float, Ge(1)] = 1.0
    weight_norm: Positive = 1.0
    covariates: Literal["gaussian", "bounded", "student_t"] = "gaussian"
    degrees_of_freedom: Annotated[float, Gt(2)] = 5.0

    def __post_init__(self) -> None:
        if self.targets > 1 and self.activation != "linear":
            raise UserError(
                f"targets is {self.targets}, but a {self.activation} neuron has one. Use activation: linear."
            )
        if self.d == 1 and self.condition > 1:
            raise UserError(f"condition is {self.condition:g}, but with d = 1 it can only be 1. Raise d.")


class Truth(NamedTuple):
    weights: Array  # (d,), or (d, K) for K > 1 targets
    noise: Array  # ν, with no dimensions


def draw_truth(settings: Settings, rng: Generator) -> Truth:
    weights = rng.standard_normal(settings.d if settings.targets == 1 else (settings.d, settings.targets))
    return Truth(weights * (settings.weight_norm / np.linalg.norm(weights)), np.array(float(settings.noise)))


def draw_clean(settings: Settings, truth: Truth, rng: Generator) -> tuple[Array, Array]:
    # A stream for each part, so that a larger N extends a smaller one, under every law and κ.
    for_rows, for_radii, for_axes, for_noise = rng.spawn(4)
    N, d = settings.N, settings.d
    X = for_rows.standard_normal((N, d))
    if settings.covariates == "bounded":
        X *= np.sqrt(d / np.einsum("ij,ij->i", X, X))[:, None]
    elif settings.covariates == "student_t":
        freedom = settings.degrees_of_freedom
        X *= np.sqrt((freedom - 2) / for_radii.chisquare(freedom, N))[:, None]
    if settings.condition > 1:
        axes = np.linalg.qr(for_axes.standard_normal((d, d))).Q
        X = X @ ((axes * np.sqrt(np.geomspace(1, settings.condition, d))) @ axes.T)
    signal = activation_of(settings)(X @ truth.weights)
    return X, signal + truth.noise * for_noise.standard_normal(signal.shape)


def contaminate(
    settings: Cell, truth: Any, arrays: tuple[Array, ...], attack: Callable[..., Any], rng: Generator
) -> DataSet:
    """Let the attack replace up to ⌊εN⌋ rows, then shuffle so that position gives nothing away."""
    X, y = arrays
    clean = np.ones(len(X), dtype=bool)
    count = budget(1 - settings.p, len(X))
    if count == 0:
        return DataSet(truth, (X, y), clean)

    answer = attack(
        read_only(X),
        read_only(y),
        rng=rng,
        truth=read_only_truth(truth),
        settings=settings,
        count=count,
        activation=activation_of(settings),
    )
    if not isinstance(answer, tuple | list) or len(answer) != 3:
        raise UserError("the attack should return (rows, X_rows, y_rows): row numbers, and their new values.")
    rows = _within_budget(answer[0], count, len(X))
    X_rows = replacement(answer[1], (len(rows), *X.shape[1:]), "X_rows")
    y_rows = replacement(answer[2], (len(rows), *y.shape[1:]), "y_rows")

    order = rng.permutation(len(X))
    position = np.empty_like(order)
    position[order] = np.arange(len(X))
    X, y, moved = X.take(order, axis=0), y.take(order, axis=0), position[rows]
    X[moved], y[moved], clean[moved] = X_rows, y_rows, False
    return DataSet(truth, (X, y), clean)


def _within_budget(chosen: Any, count: int, N: int) -> Indices:
    rows = np.asarray(chosen)
    if rows.dtype == bool and rows.shape == (N,):
        rows = np.flatnonzero(rows)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise UserError(f"the attack's rows should be a list of row numbers, or a mask of shape ({N},).")
    if len(rows) > count:
        raise UserError(
            f"the attack replaced {len(rows)} rows, but its budget ⌊εN⌋ is {count}. "
            "Give it a parameter named count, and replace at most that many."
        )
    if ((rows < 0) | (rows >= N)).any() or not np.diff(np.sort(rows)).all():
        raise UserError(f"the attack's rows should be distinct numbers from 0 to {N - 1}.")
    return rows.astype(np.intp)


def activation_of(settings: Cell) -> Activation:
    """Linear for a source whose settings name no activation."""
    return Activation(getattr(settings, "activation", "linear"), getattr(settings, "slope", Settings.slope))


def told(settings: Cell) -> dict[str, Any]:
    return {"activation": activation_of(settings), "clean_fraction": settings.p}
