"""Cuts a module into its top-level statements, each with the names that it defines and uses."""

import ast
import importlib.util
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from robustsweep.core.errors import UserError
from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.fingerprint.syntax import (
    Dotted,
    assigned_names,
    canonical,
    dotted,
    in_same_scope,
    outer_uses,
    without_docstring,
)


class Statement:
    """A top-level statement. An import of several names is one statement for each."""

    def __init__(self, node: ast.stmt, package: str) -> None:
        self.node, self._package = node, package
        self.is_import = isinstance(node, ast.Import | ast.ImportFrom)
        # What runs when the module is imported, as opposed to when a function is called.
        self.top_imports = self._imports(in_same_scope([node]))
        self.defines = assigned_names([node]) | {name for name, _, _ in self.top_imports}

    @cached_property
    def digest(self) -> str:
        return digest(canonical(self.node))

    @cached_property
    def uses(self) -> set[Dotted]:
        return set(outer_uses(self.node))

    @cached_property
    def imports(self) -> list[tuple[str, Dotted, Dotted]]:
        """Find each import at any depth: the name that it binds, what that stands for, and what it loads."""
        return self._imports(self._nodes)

    @cached_property
    def texts(self) -> set[str]:
        docstrings = {node.value for node in self._nodes if isinstance(node, ast.Expr)}
        constants = {node for node in self._nodes if isinstance(node, ast.Constant)} - docstrings
        return {os.fsdecode(node.value) for node in constants if isinstance(node.value, str | bytes)}

    @cached_property
    def attributes(self) -> set[str]:
        return {node.attr for node in self._nodes if isinstance(node, ast.Attribute)}

    @cached_property
    def _nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.node))

    def _imports(self, nodes: Iterable[ast.AST]) -> list[tuple[str, Dotted, Dotted]]:
        found = []
        for node in nodes:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    path = tuple(alias.name.split("."))
                    found.append((alias.asname or path[0], path if alias.asname else path[:1], path))
            elif isinstance(node, ast.ImportFrom) and (base := self._base(node)):
                for alias in node.names:
                    path = base if alias.name == "*" else (*base, alias.name)
                    found.append((alias.asname or alias.name, path, path))
        return found

    def _base(self, node: ast.ImportFrom) -> Dotted:
        try:
            name = importlib.util.resolve_name("." * node.level + (node.module or ""), self._package)
        except ImportError:  # it will fail when it runs, too
            return ()
        return tuple(name.split("."))


class ParsedModule:
    def __init__(self, name: str, path: Path, source: bytes) -> None:
        self.name = name
        try:
            tree = ast.parse(source, path)
        except SyntaxError as error:
            raise UserError(f"{path}, line {error.lineno}: {error.msg}") from None
        package = name if path.name == "__init__.py" else name.rpartition(".")[0]
        self.statements = [Statement(node, package) for node in _run_on_import(tree.body)]
        self.definitions: dict[str, list[Statement]] = defaultdict(list)
        for statement in self.statements:
            for defined in statement.defines:
                self.definitions[defined].append(statement)

    def absolute(self, node: ast.AST) -> str | None:
        """Return an import's or a built-in's full name: `numpy.linalg.norm` for `np.linalg.norm`."""
        path = dotted(node)
        if path is None:
            return None
        match self.definitions.get(path[0], []):
            case []:
                return ".".join(("builtins", *path))
            case [first, *others] if first.is_import and all(each.is_import for each in others):
                targets = {each.top_imports[0][1] for each in (first, *others)}
                return ".".join((*targets.pop(), *path[1:])) if len(targets) == 1 else None
        return None


def _run_on_import(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for node in without_docstring(body):
        match node:
            case ast.If(test=test, orelse=otherwise) if _is_false_on_import(test):
                yield from _run_on_import(otherwise)
            case ast.Import(names=names):
                yield from (ast.Import([alias]) for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                yield from (ast.ImportFrom(module, [alias], level) for alias in names)
            case ast.Expr(value=ast.Constant()):
                pass
            case _:
                yield node


def _is_false_on_import(test: ast.expr) -> bool:
    match test:
        case ast.Name(id="TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING"):
            return True
        case ast.Compare(ast.Name(id="__name__"), [ast.Eq()], [ast.Constant(value="__main__")]):
            return True
    return False
