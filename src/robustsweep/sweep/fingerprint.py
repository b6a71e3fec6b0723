"""Fingerprints of the code behind a result: what it does, not how it is commented or laid out."""

import ast
import hashlib
import importlib.metadata
import importlib.util
import json
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, TypedDict

import robustsweep
from robustsweep.errors import UserError

# Upgrading these reruns nothing. Trial files record their versions, and a cube that mixes them warns.
RECORDED_LIBRARIES = ("numpy", "scipy")


class Code(TypedDict):
    modules: dict[str, str]  # name → digest
    packages: dict[str, str]  # installed distribution → version


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def merged(codes: Iterable[Code]) -> Code:
    whole = Code(modules={}, packages={})
    for code in codes:
        whole["modules"] |= code["modules"]
        whole["packages"] |= code["packages"]
    return whole


def is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


@cache
def source_file(module: str) -> Path | None:
    """Where `module` would be imported from, found without running it or its parents."""
    top, *inner = module.split(".")
    if top in sys.stdlib_module_names:
        local = PathFinder.find_spec(top, [str(Path.cwd())])
        if local and local.origin:
            raise UserError(f"{local.origin} hides Python's own module {top}. Rename it.")
        return None
    spec = importlib.util.find_spec(top)
    if spec is None:
        return None
    if not inner:
        return Path(spec.origin) if spec.origin else None
    for folder in spec.submodule_search_locations or ():
        stem = Path(folder, *inner)
        for candidate in (stem / "__init__.py", stem.with_suffix(".py")):
            if candidate.is_file():
                return candidate
    return None


def parse(source: bytes, path: Path) -> ast.Module:
    try:
        return ast.parse(source, path)
    except SyntaxError as error:
        raise UserError(f"{path}, line {error.lineno}: {error.msg}") from None


def source_digest(source: bytes, path: Path) -> str:
    """Of `ast.unparse` less docstrings. `ast.dump` would differ between Python versions."""
    if path.suffix != ".py":
        return hashlib.sha256(source).hexdigest()[:16]
    tree = parse(source, path)
    for node in ast.walk(tree):
        documentable = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef)
        if documentable and ast.get_docstring(node, clean=False) is not None:  # type: ignore[arg-type]
            del node.body[0]  # type: ignore[attr-defined]
    return digest(ast.unparse(tree))


def _imports(node: ast.AST, package: str) -> Iterator[str]:
    """Every name below `node` that may be an imported module."""
    match node:
        case ast.If(test=ast.Name(id="TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING"), orelse=orelse):
            node = ast.Module(body=orelse, type_ignores=[])
        case ast.Import(names=names):
            yield from (alias.name for alias in names)
        case ast.ImportFrom(module=module, names=names, level=level) if package or not level:
            base = importlib.util.resolve_name("." * level + (module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in names)
        case ast.Attribute(attr=name) if name in robustsweep.__all__:
            yield f"robustsweep.{name}"
    for child in ast.iter_child_nodes(node):
        yield from _imports(child, package)


def _with_parents(name: str) -> list[str]:
    parts = robustsweep._HOMES.get(name.removeprefix("robustsweep."), name).split(".")
    return [".".join(parts[: depth + 1]) for depth in range(len(parts))]


@cache
def _read(module: str, path: Path) -> tuple[str, frozenset[str]]:
    """A module's digest, and what it imports."""
    source = path.read_bytes()
    if path.suffix != ".py":
        return source_digest(source, path), frozenset()
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    names = _imports(parse(source, path), package)
    return source_digest(source, path), frozenset(found for name in names for found in _with_parents(name))


@cache
def package_version(name: str) -> str:
    """With a digest of its files if it came from a folder or a URL, where edits seldom change the version."""
    package = importlib.metadata.distribution(name)
    if package.read_text("direct_url.json") is None:
        return package.version
    code = [file for file in package.files or () if file.suffix in (".py", ".so")]
    return f"{package.version}+{digest(sorted(file.hash.value for file in code if file.hash))}"


_distributions = cache(importlib.metadata.packages_distributions)


def code_behind(*roots: str) -> Code:
    """The modules `roots`, the first-party ones that they import, and the packages that a user's import.

    First-party means robustsweep, and anything outside site-packages.
    """
    code = Code(modules={}, packages={})
    waiting = [(name, True) for root in roots for name in _with_parents(root)]
    while waiting:
        module, named_by_user = waiting.pop()
        top = module.partition(".")[0]
        # The package's own __init__ is only a table of lazy imports, which `_with_parents` follows.
        if module == "robustsweep" or module in code["modules"] or top in RECORDED_LIBRARIES:
            continue
        path = source_file(module)
        if path is None:
            continue
        if top == "robustsweep" or not is_installed(path):
            code["modules"][module], imported = _read(module, path)
            waiting += [(name, top != "robustsweep") for name in imported]
        elif named_by_user:
            code["packages"] |= {name: package_version(name) for name in _distributions().get(top, ())}
    return code
