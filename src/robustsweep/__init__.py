"""Tells whether a robust estimator does what its theorem says."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from robustsweep.fit import Fit
    from robustsweep.neuron.regressor import NeuronRegressor
    from robustsweep.relu_network.network import ReluNetwork
    from robustsweep.theory.claim import claim

__all__ = ["Fit", "NeuronRegressor", "ReluNetwork", "claim"]

# Imported on first use, so that trial jobs never load scikit-learn.
_HOMES = {
    "Fit": "robustsweep.fit",
    "NeuronRegressor": "robustsweep.neuron.regressor",
    "ReluNetwork": "robustsweep.relu_network.network",
    "claim": "robustsweep.theory.claim",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'robustsweep' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
