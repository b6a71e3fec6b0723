"""Fingerprints for one plan. Nothing is remembered beyond it, so the next plan sees every edit."""

from collections.abc import Iterable
from pathlib import Path

from robustsweep.sweep.fingerprint.code import Code
from robustsweep.sweep.fingerprint.digests import digest, digest_bytes
from robustsweep.sweep.fingerprint.reach import Reach
from robustsweep.sweep.fingerprint.sources import Sources
from robustsweep.sweep.fingerprint.state import may_keep_state
from robustsweep.sweep.fingerprint.statements import ParsedModule, Statement


class Codebase:
    def __init__(self, folder: Path | None = None) -> None:
        """Look for modules in `folder` first, and then on Python's search path."""
        self.sources = Sources(folder)
        self._parsed: dict[str, ParsedModule | None] = {}
        self._codes: dict[tuple[str, ...], Code] = {}

    def parsed(self, module: str) -> ParsedModule | None:
        """Parse one of the user's modules. Returns None for any other module, and for a compiled one."""
        if module not in self._parsed:
            source = self.sources.source(module)
            is_python = source is not None and source.path.suffix == ".py"
            self._parsed[module] = (
                ParsedModule(module, source.path, source.content) if source and is_python else None
            )
        return self._parsed[module]

    def code(self, roots: Iterable[str]) -> Code:
        """Fingerprint all that the `roots` reach."""
        key = tuple(sorted(set(roots)))
        if key not in self._codes:
            self._codes[key] = self._code(key)
        return self._codes[key]

    def statement_digest(self, statement: Statement) -> str:
        return statement.digest

    def _code(self, roots: tuple[str, ...]) -> Code:
        reach = Reach(self.sources, self.parsed, roots)
        reached, has_state = {}, bool(reach.libraries - {"numpy", "scipy"}) or reach.in_doubt
        modules = sorted(reach.imported | reach.statements.keys())
        for name in modules:
            module, taken = self.parsed(name), reach.statements.get(name)
            if module is None:
                reached[name], has_state = digest_bytes(self.sources.read[name].content), True
            elif taken:
                in_order = [each for each in module.statements if each in taken]
                reached[name] = digest([self.statement_digest(each) for each in in_order])
                has_state |= any(may_keep_state(each, module) for each in in_order)
        return Code(
            roots,
            tuple(reached.items()),
            tuple(modules),
            tuple(sorted(reach.libraries)),
            has_state,
            reach.calls_builtin_methods,
        )
