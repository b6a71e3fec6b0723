"""Versions of the installed packages that a user's code names, and of all that those require."""

import importlib.metadata
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from robustsweep.sweep.fingerprint.digests import digest

# Upgrading these reruns nothing. Trial files record their versions, and a cube that mixes them warns.
RECORDED_LIBRARIES = ("numpy", "scipy")
# What a package uses of robustsweep is followed function by function, if at all.
_NOT_FOLLOWED = {*RECORDED_LIBRARIES, "robustsweep"}


class Packages:
    def __init__(self) -> None:
        self._versions: dict[str, dict[str, str]] = {}

    @cached_property
    def _distributions(self) -> Mapping[str, list[str]]:
        return importlib.metadata.packages_distributions()

    def versions(self, module: str) -> dict[str, str]:
        """Of the distributions that provide a top-level module, and of their requirements."""
        if module not in self._versions:
            names = () if module in RECORDED_LIBRARIES else self._distributions.get(module, ())
            self._versions[module] = {
                name: package_version(name) for name in required_distributions(names, _NOT_FOLLOWED)
            }
        return self._versions[module]


def required_distributions(names: Iterable[str], without: Collection[str] = ()) -> list[str]:
    """Those of these distributions that are installed, and all that they require."""
    found: dict[str, None] = {}
    seen = set()
    waiting = [(name, "") for name in names]  # each with an extra or none
    while waiting:
        given, extra = waiting.pop()
        name = canonicalize_name(given)
        if (name, extra) not in seen and name not in without:
            seen.add((name, extra))
            with suppress(importlib.metadata.PackageNotFoundError):
                waiting += _requirements(name, extra)
                found[str(name)] = None
    return list(found)


def _requirements(name: str, extra: str) -> Iterator[tuple[str, str]]:
    for line in importlib.metadata.requires(name) or ():
        with suppress(InvalidRequirement):
            required = Requirement(line)
            if required.marker is None or required.marker.evaluate({"extra": extra}):
                yield from ((required.name, each) for each in ("", *required.extras))


def package_version(name: str) -> str:
    """With a digest of its files if it came from a folder or a URL, where edits seldom change the version."""
    package = importlib.metadata.distribution(name)
    if package.read_text("direct_url.json") is None:
        return package.version
    code = [file for file in package.files or () if file.suffix in (".py", ".so")]
    return f"{package.version}+{digest(sorted(file.hash.value for file in code if file.hash))}"
