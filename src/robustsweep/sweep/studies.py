"""Resolves a config into studies: grids of cells and schemes, each named by what it computes."""

import dataclasses
import hashlib
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, get_type_hints

from robustsweep.annotations import Array
from robustsweep.errors import UserError, at, match
from robustsweep.options import coerce, with_known_keys
from robustsweep.registry import Data, Model, allow_local_imports, find_model, model_names
from robustsweep.sweep.config import (
    DEFAULT_CONFIG,
    Config,
    FigureConfig,
    StudyConfig,
    load_config,
    require_mapping,
    validated,
)
from robustsweep.sweep.draw import DataRecipe
from robustsweep.sweep.fingerprint import Code, code_behind, digest
from robustsweep.sweep.limits import check_cell_fits, check_size
from robustsweep.sweep.store import RESERVED_NAMES, Store
from robustsweep.sweep.trial import SchemeRecipe
from robustsweep.sweep.variants import Variant, attack_variants, nonempty, scheme_variants

LEADING_AXES = ("p", "N", "d")


@dataclass(frozen=True)
class Cell:
    key: str  # "<what is asked for>-<the code that does it>", as is a scheme's
    recipe: DataRecipe
    code: Code


@dataclass(frozen=True)
class Scheme:
    key: str
    recipe: SchemeRecipe
    code: Code
    variant: Variant


@dataclass(frozen=True)
class Study:
    name: str
    config: StudyConfig
    model: Model
    data: Data
    settings: dict[str, list[Any]]  # every setting's values, defaults included
    attacks: list[Variant]
    axes: list[str]  # p, N, d, then what was given as a list
    schemes: list[Scheme]
    table: Array | None
    notes: list[str]

    def values(self, axis: str) -> list[Any]:
        return [attack.label for attack in self.attacks] if axis == "attack" else self.settings[axis]

    @property
    def shape(self) -> list[int]:
        return [len(self.values(axis)) for axis in self.axes]

    @property
    def trials(self) -> int:
        return math.prod(self.shape) * len(self.schemes) * self.config.seeds


@dataclass(frozen=True)
class Sweep:
    config: Config
    store: Store
    studies: list[Study]
    cells: dict[str, list[Cell]]  # by study, in C order over its axes
    figures: dict[str, dict[str, Any]]


def load_sweep(paths: Sequence[Path] = (), overrides: Mapping[str, Any] | None = None) -> Sweep:
    """Everything that can be checked before a job runs is checked here. Writes nothing."""
    allow_local_imports()
    paths = paths or [DEFAULT_CONFIG]
    config = load_config(paths, overrides or {})
    store = Store(Path(config.results).expanduser())
    with at(paths[-1]):
        if store.results.is_file():
            raise UserError(f"results is {config.results!r}, which is a file. Name a folder.")
        studies = []
        for name, given in _named("study", config.studies).items():
            with at(f"study {name}"):
                if name.lower() in RESERVED_NAMES or Store(store.results / name).root.exists():
                    raise UserError(f"{store.results / name} is used for something else. Rename the study.")
                studies.append(_study(name, given))
        check_size(sum(study.trials for study in studies), sum(math.prod(study.shape) for study in studies))
        cells = {}
        for study in studies:
            with at(f"study {study.name}"):
                check_cell_fits(max(study.settings["N"]), max(study.settings["d"]), config.memory_limit)
                cells[study.name] = _cells(study)
        figures = {
            name: _figure(name, given, studies) for name, given in _named("figure", config.figures).items()
        }
    return Sweep(config, store, studies, cells, figures)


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


@cache
def setting_fields(source: str) -> dict[str, tuple[Any, Any]]:
    """Each setting's annotation and default."""
    settings = import_module(source).Settings
    hints = get_type_hints(settings, include_extras=True)
    return {
        field.name: (hints[field.name], field.default)
        for field in dataclasses.fields(settings)
        if field.name != "table"
    }


def _study(name: str, given: Any) -> Study:
    lowered = {str(key).lower(): value for key, value in require_mapping(given).items()}
    if "model" not in lowered:
        raise UserError(f"the key 'model' is missing. Choose from: {', '.join(model_names())}.")
    model_name = match("model", lowered["model"], model_names())
    model = find_model(model_name)
    data = model.synthetic if lowered.get("table") is None else model.table
    fields = setting_fields(data.source)
    given = with_known_keys("key", given, [*fields, *StudyConfig.model_fields]) | {"model": model_name}
    config = validated(StudyConfig, {key: value for key, value in given.items() if key not in fields})

    table, notes = None, list[str]()
    if config.table is not None:
        table, notes, d = _table(config.table, model)
        if _setting("d", given.setdefault("d", d), fields["d"][0]) != [d]:
            raise UserError(f"d is {given['d']}, but the table gives d = {d}. Leave d out.")
    settings = {key: _setting(key, given.get(key, default), hint) for key, (hint, default) in fields.items()}
    attacks = attack_variants(model, config.attack)
    listed = {key for key in [*fields, "attack"] if isinstance(given.get(key), list)}
    if isinstance(config.attack, Mapping) and any(
        isinstance(value, list) for value in config.attack.values()
    ):
        listed.add("attack")
    axes = [*LEADING_AXES, *(key for key in given if key in listed and key not in LEADING_AXES)]
    schemes = [_scheme(variant, model, data, config) for variant in scheme_variants(model, config.schemes)]
    if config.claims:
        from robustsweep.theory.claim import find_claims

        with at("claims"):
            find_claims(model_name, config.claims)
    return Study(name, config, model, data, settings, attacks, axes, schemes, table, notes)


def _table(entry: Any, model: Model) -> tuple[Array, list[str], int]:
    from robustsweep.tables.study import read_study_table  # pandas is slow to import

    with at("table"):
        table, notes = read_study_table(entry, needs_target=len(model.arrays) > 1)
    return table, notes, import_module(model.table.source).dimension(table)


def _setting(name: str, given: Any, annotation: Any) -> list[Any]:
    if given is dataclasses.MISSING:
        raise UserError(f"the key {name!r} is missing. Add it.")
    try:
        values = [coerce(name, value, annotation) for value in nonempty(name, given)]
    except UserError as error:
        raise UserError(f"{error} It is the share of clean rows, 1 − ε.") if name == "p" else error from None
    if len(set(values)) < len(values):
        raise UserError(f"{name} lists {max(values, key=values.count)} twice. Remove one.")
    return (
        values
        if any(isinstance(value, str) for value in values)
        else sorted(values, key=lambda value: (value is None, value))
    )


@cache
def _trial_code(*roots: str) -> tuple[Code, str]:
    code = code_behind(*roots)
    if "robustsweep.registry" in code["modules"]:  # it can reach any built-in estimator by name
        models = {name: find_model(name) for name in model_names()}
        paths = [estimator.path for model in models.values() for estimator in model.estimators.values()]
        catalogs = [f"robustsweep.{name}.catalog" for name in models]
        code = code_behind(*roots, *catalogs, *map(module_of, paths))
    return code, digest(code)


def module_of(path: str) -> str:
    return path.partition(":")[0]


def _scheme(variant: Variant, model: Model, data: Data, config: StudyConfig) -> Scheme:
    adapter = model.adapter if variant.is_class else None
    recipe = SchemeRecipe(
        path=variant.path,
        adapter=adapter,
        options=variant.passed,
        oracle=variant.oracle,
        metrics=data.metrics,
        trace=config.trace,
        keep_estimates=config.keep_estimates,
    )
    roots = ["robustsweep.sweep.trial", data.metrics, variant.path, adapter]
    code, code_digest = _trial_code(*(module_of(root) for root in roots if root))
    readable = re.sub(r"\W", "_", variant.name.rpartition(":")[2], flags=re.ASCII)[:60]
    return Scheme(
        f"{readable}.{digest({**recipe, 'options': variant.resolved})}-{code_digest}", recipe, code, variant
    )


def _cells(study: Study) -> list[Cell]:
    source = import_module(study.data.source)
    rows, table_key = {}, None
    if study.table is not None:
        rows = {"table": study.table}
        table_key = digest([study.table.shape, hashlib.sha256(study.table.tobytes()).hexdigest()])
    first = {name: values[0] for name, values in study.settings.items()} | {"attack": study.attacks[0]}
    grids = [study.attacks if axis == "attack" else study.settings[axis] for axis in study.axes]
    cells = []
    for values in itertools.product(*grids):
        settings = first | dict(zip(study.axes, values, strict=True))
        attack = settings.pop("attack")
        source.Settings(**settings, **rows)  # refuses an impossible combination
        recipe = DataRecipe(
            source=study.data.source,
            arrays=list(study.model.arrays),
            settings=settings,
            table=table_key,
            attack=attack.path,
            attack_options=attack.passed,
        )
        code, code_digest = _trial_code("robustsweep.sweep.draw", study.data.source, module_of(attack.path))
        cells.append(
            Cell(f"{digest({**recipe, 'attack_options': attack.resolved})}-{code_digest}", recipe, code)
        )
    return cells


def _figure(name: str, given: Any, studies: list[Study]) -> dict[str, Any]:
    by_name = {study.name: study for study in studies}
    with at(f"figure {name}"):
        figure = validated(FigureConfig, given)
        names = [match("study", study, by_name) for study in nonempty("studies", figure.studies)]
        labels = {scheme.variant.label for study in names for scheme in by_name[study].schemes}
        resolved: dict[str, Any] = {"studies": names}
        if figure.schemes is not None:
            resolved["schemes"] = [
                match("scheme", label, labels) for label in nonempty("schemes", figure.schemes)
            ]
            for study in names:
                if not any(scheme.variant.label in resolved["schemes"] for scheme in by_name[study].schemes):
                    raise UserError(f"the study {study} has none of its schemes. Add one, or drop the study.")
        if figure.title is not None:
            resolved["title"] = figure.title
    return resolved
