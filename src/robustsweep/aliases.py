"""Lets stored pickles open, by importing the former module paths that they name."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    # Release 0.1
    "robustsweep.fit": "robustsweep.core.fit",
    "robustsweep.neuron.activations": "robustsweep.models.neuron.activations",
    "robustsweep.neuron.regressor": "robustsweep.fitting.neuron.regressor",
    "robustsweep.relu_network.network": "robustsweep.fitting.relu_network.network",
    # Release 0.2, whose pickles also name core.fit and models.neuron.activations
    "robustsweep.models.neuron.fitting.inference": "robustsweep.fitting.neuron.inference",
    "robustsweep.models.neuron.fitting.regressor": "robustsweep.fitting.neuron.regressor",
    "robustsweep.models.relu_network.fitting.network": "robustsweep.fitting.relu_network.network",
}
_FORMER_PACKAGES = {name.rpartition(".")[0] for name in MOVED} - {"robustsweep"}


class _Finder:
    """Imports each former path as an empty package that hands out the names of its successor."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in MOVED or name in _FORMER_PACKAGES:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if successor := MOVED.get(module.__name__):
            vars(module)["__getattr__"] = import_module(successor).__getattribute__


def install() -> None:
    sys.meta_path.append(_Finder())
