"""Keeps the process-wide settings that one scheme changes from reaching the next, and the caller.

A sweep gives each scheme its own process. `simulate` calls functions as they are in the caller's.
"""

import decimal
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from types import ModuleType

import numpy as np
import scipy.linalg
import scipy.special
from threadpoolctl import threadpool_limits

from robustsweep.core.global_generators import restoring_global_generators

# A function that is replaced in one of these is put back.
_NUMERICAL_PACKAGES = ("math", "numpy", "scipy")


@contextmanager
def isolated() -> Iterator[None]:
    """Start from the settings of a fresh job, as far as they can change a result, and restore them all."""
    with ExitStack() as stack:
        stack.callback(sys.setrecursionlimit, sys.getrecursionlimit())
        stack.callback(_restore_variables, dict(os.environ))
        stack.callback(_restore_search_path, [*sys.path], sys.dont_write_bytecode)
        stack.callback(_restore_functions, {module: dict(vars(module)) for module in _numerical_modules()})
        for context in (
            restoring_global_generators(),
            chdir(Path.cwd()),
            threadpool_limits(1),  # It reaches only the libraries that are loaded, as scipy.linalg is.
            np.errstate(all="warn", under="ignore"),
            np.printoptions(),
            scipy.special.errstate(all="ignore"),
            decimal.localcontext(),
            warnings.catch_warnings(),
        ):
            stack.enter_context(context)
        warnings.filters[:] = [each for each in warnings.filters if each[0] != "error"]  # type: ignore[index]
        config = sys.modules["sklearn"].get_config() if "sklearn" in sys.modules else None
        try:
            yield
        finally:
            if sklearn := sys.modules.get("sklearn"):
                sklearn.set_config(**config or sklearn._config._global_config)


def _numerical_modules() -> list[ModuleType]:
    named = ((name.partition(".")[0], module) for name, module in [*sys.modules.items()] if "._" not in name)
    return [module for top, module in named if top in _NUMERICAL_PACKAGES and isinstance(module, ModuleType)]


def _restore_functions(namespaces: dict[ModuleType, dict[str, object]]) -> None:
    for module, members in namespaces.items():
        now = vars(module)
        now.update(
            {name: each for name, each in members.items() if now.get(name) is not each and callable(each)}
        )


def _restore_variables(variables: dict[str, str]) -> None:
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)


def _restore_search_path(search_path: list[str], no_bytecode: bool) -> None:
    sys.path[:], sys.dont_write_bytecode = search_path, no_bytecode
