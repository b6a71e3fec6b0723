"""Finds and reads modules, once each, and imports them from the very bytes that were read."""

import importlib.util
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType

from robustsweep.core.errors import UserError
from robustsweep.core.origins import is_installed, is_users_file


@dataclass(frozen=True)
class Source:
    path: Path
    content: bytes


class _Loader(SourceFileLoader):
    """Never reads bytecode, which misses an edit that keeps the file's size within the same second."""

    def __init__(self, name: str, source: Source) -> None:
        super().__init__(name, str(source.path))
        self.content = source.content

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.content, self.path, "exec", dont_inherit=True)


class Importer:
    """A finder for `sys.meta_path` that serves the given sources."""

    def __init__(self, sources: dict[str, Source]) -> None:
        self._sources = sources

    def source(self, name: str) -> Source | None:
        return self._sources.get(name)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        source = self.source(name)
        if source is None or source.path.suffix != ".py":
            return None
        return importlib.util.spec_from_file_location(name, source.path, loader=_Loader(name, source))


class Sources:
    """One plan's view of the modules. The user's are those outside robustsweep and site-packages."""

    def __init__(self, folder: Path | None = None) -> None:
        """Look for modules in `folder` first, which by default is the working folder."""
        importlib.invalidate_caches()
        self._folder = [str((folder or Path()).absolute())]
        self._specs: dict[str, ModuleSpec | None] = {}
        self.read: dict[str, Source] = {}

    def spec(self, module: str) -> ModuleSpec | None:
        """Find where a module would be imported from now, without running it or asking `sys.modules`."""
        if module not in self._specs:
            self._specs[module] = self._find(module)
        return self._specs[module]

    def installed_spec(self, name: str) -> ModuleSpec | None:
        """Find a top-level module by a name that a results folder gives, and which may be anything."""
        return self.spec(name) if name.isidentifier() and name not in sys.stdlib_module_names else None

    def _find(self, module: str) -> ModuleSpec | None:
        parent, _, name = module.rpartition(".")
        if parent:
            above = self.spec(parent)
            folders = list(above.submodule_search_locations or ()) if above else []
            return _find_in(folders, name) if folders else None
        local = PathFinder.find_spec(module, self._folder)
        if module in sys.stdlib_module_names:
            if local and local.origin:
                raise UserError(f"{local.origin} hides Python's own module {module}. Rename it.")
            return None
        if local and self._folder[0] not in sys.path:
            return local if local.origin else _find_in(self._folder, module)
        finders = (finder for finder in sys.meta_path if not isinstance(finder, Importer))
        return next(filter(None, (finder.find_spec(module, None) for finder in finders)), None)

    def is_users(self, module: str) -> bool:
        top = module.partition(".")[0]
        spec = None if top == "robustsweep" else self.spec(top)
        return spec is not None and any(not is_installed(Path(place)) for place in locations(spec))

    def source(self, module: str) -> Source | None:
        """Read one of the user's modules. Returns None for any other module, and for one without a file."""
        if module not in self.read:
            spec = self.spec(module) if self.is_users(module) else None
            if spec is None or not spec.has_location or spec.origin is None:
                return None
            self.read[module] = Source(Path(spec.origin), Path(spec.origin).read_bytes())
        return self.read[module]

    @contextmanager
    def importing_afresh(self) -> Iterator[None]:
        """Import the user's modules as this plan read them, whatever the process imported before.

        Variables that they set in the environment are removed again, since every job would inherit them.
        """
        variables = dict(os.environ)
        earlier = {name: sys.modules.pop(name) for name in _users_modules()}
        importer = _UsersImporter(self)
        sys.meta_path.insert(0, importer)
        try:
            yield
        finally:
            sys.meta_path.remove(importer)
            for name in _users_modules():
                del sys.modules[name]
            sys.modules.update(earlier)
            for name in os.environ.keys() - variables.keys():
                del os.environ[name]
            os.environ.update(variables)


class _UsersImporter(Importer):
    def __init__(self, sources: Sources) -> None:
        self._all = sources

    def source(self, name: str) -> Source | None:
        top = name.partition(".")[0]
        return None if top in sys.stdlib_module_names else self._all.source(name)


def locations(spec: ModuleSpec) -> list[str]:
    """Return a package's folders, or a module's file."""
    return list(spec.submodule_search_locations or filter(None, [spec.origin]))


def _find_in(folders: list[str], name: str) -> ModuleSpec | None:
    """Find a module by its last name, since a namespace package would ask `sys.modules` for its parent."""
    spec = PathFinder.find_spec(name, folders)
    if spec and not spec.has_location:
        spec.submodule_search_locations = [str(Path(folder, name)) for folder in folders]
    return spec


@cache
def _is_users(file: str, _working_folder: Path) -> bool:
    return is_users_file(Path(file))


def _users_modules() -> list[str]:
    """List the user's loaded modules, without compiled ones, which cannot be imported twice."""
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in [*sys.modules.items()]}
    here = Path.cwd()
    return [
        name
        for name, file in files.items()
        if isinstance(file, str) and file.endswith(".py") and _is_users(file, here)
        if name not in ("__main__", "__mp_main__")
    ]
