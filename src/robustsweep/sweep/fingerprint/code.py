"""The fingerprint of the code behind a result."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from robustsweep.sweep.fingerprint.digests import digest


@dataclass(frozen=True)
class Code:
    roots: tuple[str, ...]
    folders: tuple[str, ...]  # of robustsweep, which count whole
    reached: dict[str, str]  # module or file → digest of its statements that count
    packages: dict[str, str]  # installed distribution → version
    modules: tuple[str, ...]  # the first-party modules that running it may import
    named_files: tuple[str, ...] = ()  # by its string literals
    may_keep_state: bool = False

    @cached_property
    def digest(self) -> str:
        return digest([self.reached, self.packages])


def fingerprints(codes: Iterable[Code]) -> dict[str, str]:
    """A digest for each module and a version for each package, over all of `codes`."""
    found = defaultdict(set)
    for code in codes:
        for name, value in (code.reached | code.packages).items():
            found[name].add(value)
    return {
        name: min(values) if len(values) == 1 else digest(sorted(values)) for name, values in found.items()
    }
