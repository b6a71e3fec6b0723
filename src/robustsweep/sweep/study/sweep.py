"""Resolves a config into a sweep: its studies, and the figures and tables that it asks for."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from robustsweep.core.errors import UserError, error_context
from robustsweep.core.loading import allow_local_imports
from robustsweep.sweep.fingerprint.codebase import Codebase
from robustsweep.sweep.store.paths import RESERVED_NAMES, Store
from robustsweep.sweep.study.config import DEFAULT_CONFIG, Config, load_config
from robustsweep.sweep.study.limits import check_size
from robustsweep.sweep.study.output_requests import figure_request, table_request
from robustsweep.sweep.study.study import Study, StudyReader


@dataclass(frozen=True)
class Sweep:
    config: Config
    store: Store
    codebase: Codebase
    studies: list[Study]
    figures: dict[str, dict[str, Any]] = field(default_factory=dict)
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    shapes: dict[str, dict[str, Any]] = field(
        default_factory=dict
    )  # of users' samples, for the store to keep
    config_files: list[str] = field(
        default_factory=list
    )  # as a command would name them: none for the default


def load_sweep(paths: Sequence[Path] | None = (), overrides: Mapping[str, Any] | None = None) -> Sweep:
    """Everything that can be checked before a job runs is checked here. Writes nothing.

    With no paths the default config is read. With None, `overrides` is the whole config.
    """
    allow_local_imports()
    paths = [] if paths is None else paths or [DEFAULT_CONFIG]
    config = load_config(paths, overrides or {})
    store, codebase = Store(Path(config.results).expanduser()), Codebase()
    reader = StudyReader(config, store, codebase)
    with error_context(paths[-1] if paths else "config"), codebase.sources.importing_afresh():
        if store.results.is_file():
            raise UserError(f"results is {config.results!r}, which is a file. Name a folder.")
        studies: list[Study] = []
        for name, given in _named("study", config.studies).items():
            with error_context(f"study {name}"):
                if name.lower() in RESERVED_NAMES or Store(store.results / name).root.exists():
                    raise UserError(f"{store.results / name} is used for something else. Rename the study.")
                studies.append(reader.study(name, given))
            check_size(sum(study.trials for study in studies), sum(len(study.cells) for study in studies))
        figures = _requests("figure", config.figures, figure_request, studies)
        tables = _requests("table", config.tables, table_request, studies)
        if tables and "tables" in (study.name.lower() for study in studies):
            raise UserError(
                f"the config's tables go to {store.results / 'tables'}. Rename the study of that name."
            )
    named = [os.path.relpath(path) for path in paths]
    return Sweep(
        config,
        store,
        codebase,
        studies,
        figures,
        tables,
        reader.shapes,
        named * (named != [str(DEFAULT_CONFIG)]),
    )


def _named(kind: str, section: Mapping[Any, Any]) -> dict[str, Any]:
    """Names become file names, on file systems that may ignore case."""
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
    kind: str, section: Mapping[Any, Any], resolve: Callable[..., dict[str, Any]], studies: list[Study]
) -> dict[str, dict[str, Any]]:
    requests = {}
    for name, given in _named(kind, section).items():
        with error_context(f"{kind} {name}"):
            requests[name] = resolve(given, {study.name: study for study in studies})
    return requests
