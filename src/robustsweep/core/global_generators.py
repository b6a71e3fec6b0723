"""Seeds the generators that a user's function may draw from without being given them.

Those are `np.random`, `random`, and any that its module keeps at the top level. With
`RNG = np.random.default_rng(0)`, a trial's numbers would otherwise depend on the trials before it.
"""

import inspect
import random
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from robustsweep.core.calling import Function, unwrapped
from robustsweep.core.origins import is_users_file

Generator = np.random.Generator | np.random.RandomState | random.Random
_first_states: ContextVar[dict[Generator, Any]] = ContextVar("first_states")


class GlobalGenerators:
    """The random generators in a function's module, and in the user's other modules that it names."""

    def __init__(self, function: Function) -> None:
        self._found: dict[Generator, str] = {}
        self._visited: set[int] = set()
        self._visit(function)

    def _visit(self, value: Any) -> None:
        namespace = _namespace_of(value)
        if namespace is None or id(namespace) in self._visited:
            return
        self._visited.add(id(namespace))
        file = namespace.get("__file__")
        if namespace.get("__name__") == "__main__" or (file and is_users_file(Path(file))):
            for name, member in sorted(namespace.items(), key=lambda item: str(item[0])):
                if isinstance(member, Generator) and not isinstance(member, random.SystemRandom):
                    self._found.setdefault(member, name)
                else:
                    self._visit(member)

    def seed(self, seed: int, purpose: int) -> None:
        """Give each generator a stream of its own. That of a module's generator is decided by its name."""
        high, low = divmod(seed, 2**32)  # NumPy's global generator takes 32-bit words.
        np.random.seed([low, purpose, high] if high else [low, purpose])
        random.seed(f"{seed}/{purpose}")
        first_states = _first_states.get(None)
        names: list[str] = []
        for generator, name in self._found.items():
            if first_states is not None and generator not in first_states:
                first_states[generator] = _state(generator)
            key = (purpose, zlib.crc32(name.encode()), names.count(name))
            names.append(name)
            sequence = np.random.SeedSequence(seed, spawn_key=key)
            if isinstance(generator, np.random.Generator):
                generator.bit_generator.state = type(generator.bit_generator)(sequence).state
            else:
                generator.seed(int(sequence.generate_state(1)[0]))


@contextmanager
def restoring_global_generators() -> Iterator[None]:
    """Undo the seeding that is done inside, since the generators belong to the program that called us."""
    numpy_state, python_state = np.random.get_state(legacy=False), random.getstate()
    first_states: dict[Generator, Any] = {}
    token = _first_states.set(first_states)
    try:
        yield
    finally:
        _first_states.reset(token)
        np.random.set_state(numpy_state)
        random.setstate(python_state)
        for generator, state in first_states.items():
            if isinstance(generator, np.random.Generator):
                generator.bit_generator.state = state
            elif isinstance(generator, np.random.RandomState):
                generator.set_state(state)
            else:
                generator.setstate(state)


def _state(generator: Generator) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.get_state() if isinstance(generator, np.random.RandomState) else generator.getstate()


def _namespace_of(value: Any) -> dict[str, Any] | None:
    value = unwrapped(value)
    if isinstance(value, ModuleType):
        return vars(value)
    if inspect.isfunction(value):
        return inspect.unwrap(value).__globals__ if inspect.isfunction(inspect.unwrap(value)) else None
    module = sys.modules.get((value if isinstance(value, type) else type(value)).__module__)
    return getattr(module, "__dict__", None)
