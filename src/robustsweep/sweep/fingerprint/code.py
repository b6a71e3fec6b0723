"""The fingerprint of the user's code behind a result."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from robustsweep.sweep.fingerprint.digests import digest


@dataclass(frozen=True)
class Code:
    """A fingerprint of the user's own code. Libraries, robustsweep among them, are checked by replay."""

    roots: tuple[str, ...] = ()
    reached: tuple[tuple[str, str], ...] = ()  # each module, with a digest of its statements that count
    modules: tuple[str, ...] = ()  # the user's modules that running it may import
    libraries: tuple[str, ...] = ()  # the installed top-level modules that it names
    may_keep_state: bool = False
    calls_builtin_methods: bool = False  # as through `NeuronRegressor`

    @cached_property
    def digest(self) -> str:
        return digest(self.reached)

    @property
    def is_builtin(self) -> bool:
        """Say whether all the code is ours, which reads no file or variable and so needs no watching."""
        return not (self.modules or self.libraries)


def fingerprints(codes: Iterable[Code]) -> dict[str, str]:
    """Combine several codes into one digest for each module."""
    found = defaultdict(set)
    for code in codes:
        for name, value in code.reached:
            found[name].add(value)
    return {
        name: min(values) if len(values) == 1 else digest(sorted(values)) for name, values in found.items()
    }
