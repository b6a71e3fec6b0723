"""Tells the user's files from installed software, and from paths that no result depends on."""

import importlib.util
import os
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

import robustsweep
from robustsweep.core.origins import is_installed

# These describe the machine, and differ from one node of a cluster to the next.
_OF_THE_MACHINE = ("/proc", "/sys", "/dev", "/run", "/etc", "/var/run", "/var/cache", "/var/log")
_HOLD_DATA = ("/dev/shm/", "/run/media/")
_OF_THE_SYSTEM = ("/usr", "/lib", "/lib64", "/bin", "/sbin", "/nix", "/System", "/Library")


class Place(NamedTuple):
    kind: Literal["data", "software"]
    name: str  # from the study folder if it lies inside, and otherwise from the root


class Places:
    def __init__(self, store: Path) -> None:
        self._study = str(Path.cwd())
        # The libraries on the search path are noted when they are imported.
        libraries = [folder for folder in sys.path if is_installed(Path(folder))]
        own = [robustsweep.__path__[0], os.path.dirname(os.__file__), *libraries]  # noqa: PTH120
        self._of_machine = self._prefixes([*_OF_THE_MACHINE])
        self._ignored = self._prefixes([*own, store.absolute(), store.resolve(), ".snakemake"])
        programs = [Path(folder) for folder in os.get_exec_path() if Path(folder).name == "bin"]
        installations = [folder.parent for folder in programs if folder.parent != Path.home()]
        self._software = self._prefixes([*_OF_THE_SYSTEM, sys.prefix, sys.base_prefix, *installations])
        self.of = lru_cache(maxsize=4096)(self._of)

    def _prefixes(self, folders: list[str | Path]) -> tuple[str, ...]:
        """Return the folders as prefixes, except one that holds the study, as /usr holds /usr/src."""
        prefixes = (f"{Path(folder).absolute()}/" for folder in folders)
        return tuple(prefix for prefix in prefixes if not f"{self._study}/".startswith(prefix))

    def _of(self, absolute: str) -> Place | None:
        """Place a path, or return None if it does not count. A link counts under its own name."""
        if self._is_ignored(absolute) and "/../" not in absolute:  # by far the most
            return None
        path = Path(absolute)
        if path.suffix == ".pyc":
            with suppress(ValueError):
                path = Path(importlib.util.source_from_cache(path))
        if ".." in path.parts or (not path.is_relative_to(self._study) and self._is_alias(path)):
            path = Path(os.path.normpath(Path(os.path.realpath(path.parent), path.name)))
        if self._is_ignored(str(path)) or "__pycache__" in path.parts:
            return None
        is_inside = path.is_relative_to(self._study)
        # Outside the study, hidden folders hold programs' settings and caches.
        route = Path(os.path.relpath(path, self._study)).parts
        is_hidden = not is_inside and any(part.startswith(".") and part != ".." for part in route)
        is_software = f"{path}/".startswith(self._software) or is_installed(path) or is_hidden
        name = path.relative_to(self._study).as_posix() if is_inside else str(path)
        return Place("software" if is_software else "data", name)

    def _is_ignored(self, path: str) -> bool:
        is_of_machine = f"{path}/".startswith(self._of_machine) and not path.startswith(_HOLD_DATA)
        return is_of_machine or f"{path}/".startswith(self._ignored)

    def _is_alias(self, path: Path) -> bool:
        """Say whether the path reaches the study folder through a link."""
        return Path(os.path.realpath(path.parent)).is_relative_to(self._study)
