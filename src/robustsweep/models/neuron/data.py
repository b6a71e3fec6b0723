"""y = σ(w*·x) + noise (Definition 1). The keywords here are the settings of a `neuron` study."""

from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge, Gt
from numpy.random import Generator

from robustsweep.core.annotations import Array, Count, Mask, NonNegative, Positive, Share
from robustsweep.core.errors import UserError
from robustsweep.core.truth import Truth
from robustsweep.models.neuron.activations import Activation, ActivationName

NoiseLaw = Literal["normal", "student_t", "cauchy", "skewed", "uneven"]


def truth(
    d: int,
    rng: Generator,
    targets: Count = 1,
    noise: NonNegative = 0.5,
    weight_norm: Positive = 1.0,
    intercept: bool | float = False,
) -> dict[str, Any]:
    """Draw the `weights`, of shape (d,), or (d, K) for K > 1 targets, and give the `noise` ν.

    Args:
        targets: K, the number of labels in a row.
        noise: ν, the deviation of each label's noise, or its scale if that is Cauchy.
        weight_norm: ‖W*‖_F, without the intercept.
        intercept: A number, or True for 1. It becomes the last weight, and X gets a last column of ones.
    """
    weights = rng.standard_normal(d if targets == 1 else (d, targets))
    weights = weights * (weight_norm / np.linalg.norm(weights))
    if intercept is not False:
        weights = np.insert(weights, d, float(intercept), axis=0)
    return {"weights": weights, "noise": float(noise)}


def sample(
    truth: Truth,
    N: int,
    d: int,
    rng: Generator,
    activation: ActivationName = "linear",
    slope: Share = 0.5,
    condition: Annotated[float, Ge(1)] = 1.0,
    covariates: Literal["gaussian", "bounded", "student_t"] = "gaussian",
    noise_law: NoiseLaw = "normal",
    degrees_of_freedom: Annotated[float, Gt(2)] = 5.0,
) -> dict[str, Array]:
    """Draw N clean rows.

    Args:
        activation: σ.
        slope: γ of the two leaky activations.
        condition: κ. The eigenvalues of Σ = E[xxᵀ] run geometrically from 1 to κ, along random axes.
        covariates: The law of Σ^−½ x: standard normal, uniform on the sphere of radius √d, or a
            multivariate t scaled to unit variance.
        noise_law: See `_standard_noise`.
        degrees_of_freedom: Of `student_t`, for the covariates and the noise alike.
    """
    # A stream for each part, so that a larger N extends a smaller one, under every law and κ.
    for_rows, for_radii, for_axes, for_noise = rng.spawn(4)
    X = for_rows.standard_normal((N, d))
    if covariates == "bounded":
        X *= np.sqrt(d / np.einsum("ij,ij->i", X, X))[:, None]
    elif covariates == "student_t":
        X *= np.sqrt((degrees_of_freedom - 2) / for_radii.chisquare(degrees_of_freedom, N))[:, None]
    noise = _standard_noise(noise_law, (N, *truth.weights.shape[1:]), X[:, 0], degrees_of_freedom, for_noise)
    if condition > 1:
        axes = np.linalg.qr(for_axes.standard_normal((d, d))).Q
        X = X @ ((axes * np.sqrt(np.geomspace(1, condition, d))) @ axes.T)
    if len(truth.weights) > d:
        X = np.column_stack([X, np.ones(N)])
    return {"X": X, "y": Activation(activation, slope)(X @ truth.weights) + truth.noise * noise}


def _standard_noise(law: NoiseLaw, shape: tuple[int, ...], z: Array, freedom: float, rng: Generator) -> Array:
    """Draw noise with mean 0 and variance 1, unless it is Cauchy noise, which has neither.

    `skewed` is exponential. `uneven` is normal with the variance (1 + 3z²)/4, where z is the first
    whitened covariate.
    """
    match law:
        case "student_t":
            return rng.standard_t(freedom, shape) * np.sqrt((freedom - 2) / freedom)
        case "cauchy":
            return rng.standard_cauchy(shape)
        case "skewed":
            return rng.standard_exponential(shape) - 1
        case "uneven":
            return (rng.standard_normal(shape).T * np.sqrt((1 + 3 * z**2) / 4)).T
    return rng.standard_normal(shape)


def activation_of(activation: str, slope: float) -> Activation:
    return Activation(activation, slope)


def restore_ones(
    X: Array, y: Array, *, d: int, clean: Mask, truth: Truth, activation: Activation
) -> tuple[Array, Array]:
    """Undo an attack's changes to the intercept's column of ones, which is no covariate."""
    if X.shape[1] == d:
        return X, y
    # Move each label with its row, so that it stays as far from the truth as the attack meant.
    residuals = y - activation(X @ truth.weights)
    X = X.copy()
    X[:, -1] = 1
    return X, np.where(clean, y.T, (residuals + activation(X @ truth.weights)).T).T


def check(d: int, targets: int, activation: str, condition: float) -> None:
    if targets > 1 and activation != "linear":
        raise UserError(f"targets is {targets}, but a {activation} neuron has one. Use activation: linear.")
    if d == 1 and condition > 1:
        raise UserError(f"condition is {condition:g}, but with d = 1 it can only be 1. Raise d.")
