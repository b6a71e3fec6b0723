"""Follows names from a function to every statement that can affect what it returns.

Where names cannot be followed, as after `eval` or `getattr(module, name)`, all the user's code counts.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable

from robustsweep.sweep.fingerprint.effects import only_defines
from robustsweep.sweep.fingerprint.sources import Sources
from robustsweep.sweep.fingerprint.statements import ParsedModule, Statement
from robustsweep.sweep.fingerprint.syntax import Dotted

_PATH = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")
_REFLECTIVE_BUILTINS = {"eval", "exec", "globals", "locals", "vars", "__import__"}
_REFLECTIVE_MODULES = {"importlib", "inspect", "runpy", "pkgutil", "pydoc", "gc", "builtins", "__main__"}
_UNPICKLERS = {"pickle", "cloudpickle", "dill", "joblib", "torch"}  # their `load` finds functions by name
_REFLECTIVE_ATTRIBUTES = {"__globals__", "__subclasses__", "f_globals"}
# The names of robustsweep that only describe something, and run no method.
_DESCRIPTIONS = {"Fit", "Estimator", "Tie", "claim", "beats", "with_probability"}


class Reach:
    """The user's statements, and the libraries, behind some roots.

    A root is a `module:name`, or a `module` for importing it.
    """

    def __init__(
        self, sources: Sources, parsed: Callable[[str], ParsedModule | None], roots: Iterable[str]
    ) -> None:
        self._sources, self._parsed = sources, parsed
        self.statements: dict[str, set[Statement]] = defaultdict(set)
        self.imported: set[str] = set()  # the user's modules, whether or not any of their statements count
        self.libraries: set[str] = set()
        self.in_doubt = self._builds_a_path = False
        self._builtin_names: set[str] = set()
        self._followed: set[Dotted] = set()
        self._waiting: list[tuple[ParsedModule, Statement]] = []
        for root in roots:
            if not root.startswith("robustsweep."):
                self._follow_root(root)
        self._settle()
        # As in NeuronRegressor(scheme=f"{__name__}:mine").
        self.in_doubt |= self._builds_a_path and bool(self._builtin_names - _DESCRIPTIONS)
        while self.in_doubt and self._take_all_imported():
            self._settle()

    @property
    def calls_builtin_methods(self) -> bool:
        return bool(self._builtin_names - _DESCRIPTIONS - {"Model"})

    def _take_all_imported(self) -> bool:
        for module in filter(None, map(self._parsed, sorted(self.imported))):
            for statement in module.statements:
                self._take(module, statement)
                for _, target, _ in statement.imports:
                    self._follow(target)
        return bool(self._waiting)

    def _follow_root(self, root: str) -> None:
        module, _, name = root.partition(":")
        path = tuple(module.split("."))
        self._import(path)
        if name:
            self._follow((*path, name))

    def _take(self, module: ParsedModule, statement: Statement) -> None:
        if statement not in self.statements[module.name]:
            self.statements[module.name].add(statement)
            self._waiting.append((module, statement))

    def _settle(self) -> None:
        while self._waiting:
            module, statement = self._waiting.pop()
            for _, _, loaded in statement.imports:
                self._import(loaded)
                self._note_library(loaded[0])
            for path in statement.uses:
                self._follow_name(module, path)
                for name, target, _ in statement.imports:
                    if name == path[0]:
                        self._follow(target + path[1:])
            for text in statement.texts:
                named = text.partition(":")[0]
                if _PATH.fullmatch(text) and (
                    self._sources.is_users(named) or named.startswith("robustsweep")
                ):
                    self._follow_root(text)
                else:
                    self._builds_a_path |= ":" in text
            self.in_doubt |= not _REFLECTIVE_ATTRIBUTES.isdisjoint(statement.attributes)
            self.in_doubt |= any(path[0] in _REFLECTIVE_BUILTINS for path in statement.uses)

    def _import(self, path: Dotted) -> None:
        """Take what importing a user's module does beyond defining names."""
        for name in (".".join(path[:depth]) for depth in range(1, len(path) + 1)):
            if name in self.imported or self._sources.source(name) is None:
                continue
            self.imported.add(name)
            if module := self._parsed(name):
                for statement in module.statements:
                    for _, _, loaded in statement.top_imports:
                        self._import(loaded)
                    if self._has_effect(module, statement):
                        self._take(module, statement)

    def _has_effect(self, module: ParsedModule, statement: Statement) -> bool:
        if not statement.is_import:
            return not only_defines(statement.node, module)
        return any(self._import_has_effect(module, name, loaded) for name, _, loaded in statement.top_imports)

    def _import_has_effect(self, module: ParsedModule, name: str, loaded: Dotted) -> bool:
        top = loaded[0]
        if name == "*" or top == "__future__":
            return True
        if top in sys.stdlib_module_names or top in ("robustsweep", "numpy", "scipy"):
            return False
        if not self._sources.is_users(top):  # an unused import can only be there for its effect
            return not any(path[0] == name for each in module.statements for path in each.uses)
        # The order of such imports matters.
        others = (self._parsed(".".join(loaded[: depth + 1])) for depth in range(len(loaded)))
        return any(
            not (each.is_import or only_defines(each.node, other))
            for other in filter(None, others)
            for each in other.statements
        )

    def _follow_name(self, module: ParsedModule, path: Dotted) -> bool:
        """Follow a name in a module's own namespace. False if nothing there can define it."""
        for statement in module.definitions.get(path[0], ()):
            self._take(module, statement)
            for name, target, _ in statement.top_imports:
                if name == path[0]:
                    self._follow(target + path[1:])
        for statement in module.definitions.get("*", ()):
            for _, target, _ in statement.top_imports:
                self._follow(target + path, may_be_absent=True)
        return path[0] in module.definitions or "*" in module.definitions

    def _follow(self, path: Dotted, *, may_be_absent: bool = False) -> None:
        """Follow an absolute name, such as ("package", "module", "function")."""
        if path[0] == "robustsweep":
            self._builtin_names.add(path[1] if path[1:] else "*")
        self._note_library(path[0])
        self.in_doubt |= _is_reflective(path)
        if path in self._followed or not self._sources.is_users(path[0]):
            return
        self._followed.add(path)
        for depth in range(1, len(path) + 1):
            name, rest = ".".join(path[:depth]), path[depth:]
            self._import(path[:depth])
            module = self._parsed(name)
            if not rest:  # The module itself is passed around.
                self.in_doubt = True
                return
            defined = module is not None and self._follow_name(module, rest)
            if self._sources.spec(f"{name}.{rest[0]}") is None:
                is_metadata = rest[0] in ("__file__", "__name__", "__version__")
                if module and not (defined or may_be_absent or is_metadata):  # It makes names as it runs.
                    self.in_doubt = True
                return

    def _note_library(self, top: str) -> None:
        if top != "robustsweep" and top not in sys.stdlib_module_names and not self._sources.is_users(top):
            self.libraries.add(top)


def _is_reflective(path: Dotted) -> bool:
    unpickles = path[0] in _UNPICKLERS and path[-1] in ("load", "loads", "Unpickler")
    return path[0] in _REFLECTIVE_MODULES or path[:2] == ("sys", "modules") or unpickles
