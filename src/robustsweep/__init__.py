"""Tells whether a robust estimator does what its theorem says."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from robustsweep import aliases

if TYPE_CHECKING:
    from robustsweep.api.in_memory import simulate
    from robustsweep.api.stored import run
    from robustsweep.core.claim import Tie, beats, claim, with_probability
    from robustsweep.core.fit import Fit
    from robustsweep.core.model import Model
    from robustsweep.core.model_parts import Estimator
    from robustsweep.fitting.neuron.regressor import NeuronRegressor
    from robustsweep.fitting.relu_network.network import ReluNetwork

__all__ = [
    "Estimator",
    "Fit",
    "Model",
    "NeuronRegressor",
    "ReluNetwork",
    "Tie",
    "beats",
    "claim",
    "run",
    "simulate",
    "with_probability",
]

# Imported on first use, so that trial jobs never load scikit-learn.
_HOMES = {
    "Estimator": "robustsweep.core.model_parts",
    "Fit": "robustsweep.core.fit",
    "Model": "robustsweep.core.model",
    "NeuronRegressor": "robustsweep.fitting.neuron.regressor",
    "ReluNetwork": "robustsweep.fitting.relu_network.network",
    "Tie": "robustsweep.core.claim",
    "beats": "robustsweep.core.claim",
    "claim": "robustsweep.core.claim",
    "run": "robustsweep.api.stored",
    "simulate": "robustsweep.api.in_memory",
    "with_probability": "robustsweep.core.claim",
}

aliases.install()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'robustsweep' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
