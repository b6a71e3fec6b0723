"""The activation functions σ of §3.2 to §3.5."""

from typing import Literal, Self, get_args

import numpy as np
from scipy.special import expit

from robustsweep.core.annotations import Array
from robustsweep.core.errors import UserError, unknown_name_error

ActivationName = Literal["linear", "sigmoid", "tanh", "leaky_relu", "smooth_leaky_relu", "relu"]


class Activation(str):
    """A function σ that is also its own name, so `activation == "relu"` and `activation(z)` both work.

    `slope` is γ in leaky_relu(z) = max(γz, z) and smooth_leaky_relu(z) = γz + (1 − γ) log(1 + eᶻ).
    """

    slope: float

    def __new__(cls, name: str, slope: float = 0.5) -> Self:
        if name not in get_args(ActivationName):
            raise unknown_name_error("activation", name, get_args(ActivationName))
        if not 0 <= slope <= 1:
            raise UserError(f"slope is {slope!r}, but should be between 0 and 1.")
        activation = super().__new__(cls, name)
        activation.slope = float(slope)
        return activation

    @property
    def lipschitz(self) -> float:
        """The largest σ′."""
        return 0.25 if self == "sigmoid" else 1.0

    def __call__(self, z: Array) -> Array:
        """σ(z). For `linear` that is `z` itself, not a copy."""
        match self:
            case "sigmoid":
                return expit(z)
            case "tanh":
                return np.tanh(z)
            case "leaky_relu":
                return np.maximum(self.slope * z, z)
            case "smooth_leaky_relu":
                softplus = np.maximum(z, 0.0) + np.log1p(np.exp(-np.abs(z)))
                return self.slope * z + (1 - self.slope) * softplus
            case "relu":
                return np.maximum(z, 0.0)
        return z

    def derivative(self, z: Array) -> Array:
        """σ′(z), with σ′(0) = 1 at a kink so that a fit can leave w = 0."""
        match self:
            case "sigmoid":
                decay = np.exp(-np.abs(z))
                return decay / (1 + decay) ** 2
            case "tanh":
                decay = np.exp(-2 * np.abs(z))
                return 4 * decay / (1 + decay) ** 2
            case "leaky_relu":
                return self.slope + (1 - self.slope) * (z >= 0)
            case "smooth_leaky_relu":
                return self.slope + (1 - self.slope) * expit(z)
            case "relu":
                return np.greater_equal(z, 0).astype(float)
        return np.ones_like(z, dtype=float)


LINEAR = Activation("linear")
