"""Imports what a config names as `module:name`."""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from robustsweep.core.errors import UserError, describe_with_line, unknown_name_error


def allow_local_imports() -> None:
    """Let `module:name` name a module of the working folder, as `python -m` does."""
    sys.dont_write_bytecode = True  # a dry run changes nothing
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))


def load_module(name: str) -> ModuleType:
    if not name.startswith("robustsweep."):
        allow_local_imports()
    try:
        return import_module(name)
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:
        absent = isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}.")
        hint = " Write module:name, with the module in the working folder or installed." if absent else ""
        raise UserError(f"cannot import {name!r}: {describe_with_line(error).rstrip('.')}.{hint}") from error


def load(path: str, kind: str = "function", wanted: type | None = None) -> Any:
    """Return the object at `module:name`, which must be an instance of `wanted`, or else callable."""

    def suits(value: Any) -> bool:
        return isinstance(value, wanted) if wanted else callable(value)

    module_name, _, name = path.partition(":")
    module = load_module(module_name)
    if suits(found := getattr(module, name, None)):
        return found
    if wanted and found is not None:
        raise UserError(f"{path} is not a {kind}. Make it one with robustsweep.{wanted.__name__}(...).")
    others = [key for key, value in vars(module).items() if suits(value) and key[0] != "_"]
    raise UserError(f"{path}: {unknown_name_error(kind, name, others)}")
