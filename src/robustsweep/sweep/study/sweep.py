"""Resolves a config into a sweep: its studies, and the figures and tables that it asks for."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from robustsweep.core.errors import UserError, error_context
from robustsweep.core.loading import allow_local_imports
from robustsweep.cube.added import History
from robustsweep.sweep.fingerprint.code import Code
from robustsweep.sweep.fingerprint.codebase import Codebase
from robustsweep.sweep.fingerprint.dependencies import Dependencies, Dependency
from robustsweep.sweep.fingerprint.snapshot import Snapshot
from robustsweep.sweep.processes.memory import usable_memory
from robustsweep.sweep.store.paths import RESERVED_NAMES, Store
from robustsweep.sweep.study.config import (
    DEFAULT_CONFIG,
    Config,
    checked_config,
    contents_digest,
    read_configs,
)
from robustsweep.sweep.study.keys import Cell, Scheme
from robustsweep.sweep.study.limits import check_size
from robustsweep.sweep.study.outline import StudyOutline, outline_of
from robustsweep.sweep.study.output_requests import figure_request, table_request
from robustsweep.sweep.study.outside import OutsideStudy, is_from_outside, outside_study
from robustsweep.sweep.study.study import Study, StudyReader


class Additions(NamedTuple):
    """What a study has added to its grid: its rounds, and a study of one cell for each of their runs."""

    history: History
    studies: list[Study]


@dataclass(frozen=True, kw_only=True)
class Sweep:
    config: Config
    store: Store
    codebase: Codebase
    snapshot: Snapshot
    studies: list[Study]  # those that have a model
    outside: list[OutsideStudy] = field(default_factory=list)  # those whose trials were run elsewhere
    figures: dict[str, dict[str, Any]] = field(default_factory=dict)
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    shapes: dict[str, dict[str, Any]] = field(default_factory=dict)  # of users' samples, for the store
    paths: list[Path] = field(default_factory=list)  # of the config, from the study folder
    contents: str = ""  # a digest of what those files say
    additions: dict[str, Additions] = field(default_factory=dict)  # by study

    def added_by(self, study: Study) -> list[Study]:
        return self.additions[study.name].studies if study.name in self.additions else []

    @property
    def parts(self) -> list[Study]:
        """All that asks for trials: the config's studies, and those of the cells that they added."""
        return [*self.studies, *(part for each in self.additions.values() for part in each.studies)]

    @property
    def config_files(self) -> list[str]:
        """Return the config's files as a command would name them. The default needs no name."""
        return [] if self.paths == [DEFAULT_CONFIG] else list(map(str, self.paths))

    @property
    def all_studies(self) -> list[Study | OutsideStudy]:
        """Return both kinds of study, in the config's order."""
        order = {str(name): place for place, name in enumerate(self.config.studies)}
        both: list[Study | OutsideStudy] = [*self.studies, *self.outside]
        return sorted(both, key=lambda study: order.get(study.name, 0))

    @cached_property
    def cells(self) -> dict[str, Cell]:
        return {cell.key: cell for study in self.parts for cell in study.cells}

    @cached_property
    def memory(self) -> list[Any]:
        """Return the limits under which a trial that ran out of memory would do so again."""
        return [usable_memory(), self.config.memory_limit]

    def code_of(self, cells: Iterable[Cell], scheme: Scheme | None = None) -> Code:
        codes = {cell.code for cell in cells} | ({scheme.fit_code, scheme.metrics_code} if scheme else set())
        return self.codebase.code(root for code in codes for root in code.roots)

    def inherited(self, users: Iterable[Cell | Scheme], sources: Iterable[Dependencies] = ()) -> Dependencies:
        """Combine the dependencies of stored results that hold with the files that the config declares."""
        declared = {Dependency("file", path): was for each in users for path, was in each.depends.items()}
        stored = Dependencies.union({id(each): each for each in sources}.values())
        return self.snapshot.carried_over(Dependencies.union([stored, Dependencies(declared)]))


def load_sweep(paths: Sequence[Path] | None = (), overrides: Mapping[str, Any] | None = None) -> Sweep:
    """Read a config, and check all that can be checked before a job runs. Writes nothing.

    With no paths the default config is read. With None, `overrides` is the whole config.
    """
    allow_local_imports()
    paths = [] if paths is None else [Path(os.path.relpath(path)) for path in paths or [DEFAULT_CONFIG]]
    given = read_configs(paths)
    config = checked_config(given, overrides or {}, paths[-1] if paths else "config")
    store, codebase = Store(Path(config.results).expanduser()), Codebase()
    reader, snapshot = StudyReader(config, store, codebase), Snapshot(store.own_files)
    with error_context(paths[-1] if paths else "config"), codebase.sources.importing_afresh():
        if store.results.is_file():
            raise UserError(f"results is {config.results!r}, which is a file. Name a folder.")
        named = _named("study", config.studies)
        store.require_no_link_out(named)
        studies: list[Study] = []
        outside: list[OutsideStudy] = []
        for name, study in named.items():
            with error_context(f"study {name}"):
                if name.lower() in RESERVED_NAMES or Store(store.results / name).root.exists():
                    raise UserError(f"{store.results / name} is used for something else. Rename the study.")
                if is_from_outside(study):
                    outside.append(outside_study(name, study, store, snapshot, reader.shapes))
                else:
                    studies.append(reader.study(name, study))
            check_size(sum(each.trials for each in studies), sum(len(each.cells) for each in studies))
        outlines = [*map(outline_of, studies), *(each.outline for each in outside)]
        figures = _requests("figure", config.figures, figure_request, outlines)
        tables = _requests("table", config.tables, table_request, outlines)
        if tables and "tables" in map(str.lower, named):
            raise UserError(
                f"the config's tables go to {store.results / 'tables'}. Rename the study of that name."
            )
    return Sweep(
        config=config,
        store=store,
        codebase=codebase,
        snapshot=snapshot,
        studies=studies,
        outside=outside,
        figures=figures,
        tables=tables,
        shapes=reader.shapes,
        paths=paths,
        contents=contents_digest(given),
    )


def _named(kind: str, section: Mapping[Any, Any]) -> dict[str, Any]:
    """Check names that become file names, on file systems that may ignore case."""
    seen = set()
    for name in map(str, section):
        if not re.fullmatch(r"\w[\w.-]{0,99}", name):
            raise UserError(
                f"the {kind} name {name!r} becomes a file name. Use letters, digits, _, - and dots."
            )
        if name.lower() in seen:
            raise UserError(f"the {kind} name {name!r} differs from another only in case. Rename one.")
        seen.add(name.lower())
    return {str(name): given for name, given in section.items()}


def _requests(
    kind: str, section: Mapping[Any, Any], resolve: Callable[..., dict[str, Any]], studies: list[StudyOutline]
) -> dict[str, dict[str, Any]]:
    requests = {}
    for name, given in _named(kind, section).items():
        with error_context(f"{kind} {name}"):
            requests[name] = resolve(given, {study.name: study for study in studies})
    return requests
