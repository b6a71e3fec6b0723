"""Makes a job run exactly the code that its output is named after.

The job reads each module once, checks it against the plan, and imports it from those bytes. So neither
an edit during the run, even one that is then reverted, nor a stale .pyc can reach a result.
"""

import importlib.util
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType

from robustsweep.errors import UserError
from robustsweep.sweep.fingerprint import Code, is_installed, package_version, source_digest, source_file


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: Path, source: bytes) -> None:
        super().__init__(name, str(path))
        self.source = source

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.source, self.path, "exec", dont_inherit=True)


class _Finder:
    def __init__(self, loaders: dict[str, _Loader]) -> None:
        self.loaders = loaders

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.loaders:
            return None
        return importlib.util.spec_from_file_location(
            name, self.loaders[name].path, loader=self.loaders[name]
        )


def changed_during_run(what: object) -> UserError:
    return UserError(
        f"{what} changed after this run began, so this job wrote nothing. Run the command again."
    )


def freeze(code: Code) -> None:
    loaders = {}
    for module, planned in code["modules"].items():
        path = source_file(module)
        if path is None or source_digest(source := path.read_bytes(), path) != planned:
            raise changed_during_run(path or module)
        if path.suffix == ".py":
            loaders[module] = _Loader(module, path, source)
    for package, version in code["packages"].items():
        if package_version(package) != version:
            raise changed_during_run(f"the version of {package}")
    sys.meta_path.insert(0, _Finder(loaders))


class ImportWatch:
    """Refuses a local module that no import statement leads to, since edits to it would go unseen."""

    def __init__(self, code: Code) -> None:
        self.allowed = set(code["modules"])
        self.checked = set(sys.modules)

    def check(self) -> None:
        if len(sys.modules) == len(self.checked):
            return
        for name in sys.modules.keys() - self.checked - self.allowed:
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
            top = name.partition(".")[0]
            if not file or top == "robustsweep" or top in sys.stdlib_module_names:
                continue
            if not is_installed(Path(file)) and not Path(file).is_relative_to(sys.base_prefix):
                raise UserError(
                    f"{file} was imported in a way that hides it from the fingerprint. Name it in a plain "
                    "import statement, and keep it in the working folder or on PYTHONPATH."
                )
        self.checked = set(sys.modules)
