"""Fingerprints for one plan. Nothing is remembered beyond it, so the next plan sees every edit."""

from collections.abc import Iterable
from pathlib import Path

import robustsweep
from robustsweep.sweep.fingerprint.code import Code
from robustsweep.sweep.fingerprint.digests import digest, digest_bytes
from robustsweep.sweep.fingerprint.files import Files
from robustsweep.sweep.fingerprint.mentions import names_in_literals
from robustsweep.sweep.fingerprint.packages import Packages
from robustsweep.sweep.fingerprint.reach import Reach
from robustsweep.sweep.fingerprint.sources import Sources
from robustsweep.sweep.fingerprint.state import may_keep_state
from robustsweep.sweep.fingerprint.statements import ParsedModule

_PACKAGE = Path(robustsweep.__file__).parent


class Codebase:
    def __init__(self) -> None:
        self.sources = Sources()
        self.files = Files()
        self._packages = Packages()
        self._parsed: dict[str, ParsedModule | None] = {}
        self._codes: dict[tuple[tuple[str, ...], tuple[str, ...]], Code] = {}
        self._folders: dict[str, str] = {}

    def parsed(self, module: str) -> ParsedModule | None:
        """None unless it is first-party Python source."""
        if module not in self._parsed:
            source = self.sources.source(module)
            is_python = source is not None and source.path.suffix == ".py"
            self._parsed[module] = (
                ParsedModule(module, source.path, source.content) if source and is_python else None
            )
        return self._parsed[module]

    def code(self, roots: Iterable[str], folders: Iterable[str] = ()) -> Code:
        """What the `roots` reach. `folders` of robustsweep count byte for byte, which is quicker."""
        key = tuple(sorted(set(roots))), tuple(folders)
        if key not in self._codes:
            self._codes[key] = self._code(*key)
        return self._codes[key]

    def _code(self, roots: tuple[str, ...], folders: tuple[str, ...]) -> Code:
        reach = Reach(self, list(roots))
        reached, users_statements, has_compiled = {}, [], False
        modules = sorted(reach.imported | reach.statements.keys())
        for name in modules:
            module, taken = self.parsed(name), reach.statements.get(name)
            if module is None:
                reached[name], has_compiled = digest_bytes(self.sources.read[name].content), True
            elif taken:
                reached[name] = digest([each.digest for each in module.statements if each in taken])
                users_statements += [(each, module) for each in taken if not module.is_builtin]
        reached |= {f"robustsweep/{folder}": self._folder_digest(folder) for folder in folders}
        packages = {
            name: at for top in sorted(reach.packages) for name, at in self._packages.versions(top).items()
        }
        named = names_in_literals(text for statement, _ in users_statements for text in statement.texts)
        is_opaque = bool(packages or has_compiled or reach.in_doubt)
        has_state = is_opaque or any(may_keep_state(*pair) for pair in users_statements)
        return Code(roots, folders, reached, packages, tuple(modules), tuple(sorted(named)), has_state)

    def _folder_digest(self, folder: str) -> str:
        if folder not in self._folders:
            self._folders[folder] = folder_digest(folder)
        return self._folders[folder]


def folder_digest(folder: str) -> str:
    files = sorted(
        path for path in (_PACKAGE / folder).rglob("[!.]*") if path.suffix in (".py", ".html", ".css")
    )
    return digest([digest_bytes(path.read_bytes()) for path in files])
