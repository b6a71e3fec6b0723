"""Names cells and schemes by what they compute.

A cell's key is `<request>-<code>`, and a scheme's `<name>.<request>-<code of the fit>-<code of the metrics>`.
A request is what the config asks for, so it stays the same when code is edited. The code is the user's own,
with the revisions of the built-in functions. Libraries and the rest of robustsweep are checked by replay.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from robustsweep.core.expressions import with_formulas_evaluated
from robustsweep.core.model import builtin_models, load_model
from robustsweep.core.model_parts import FunctionRef
from robustsweep.core.options import format_value
from robustsweep.core.recipes import DataRecipe, SchemeRecipe
from robustsweep.core.revisions import new_settings_of, revision_of
from robustsweep.search.space import Candidate
from robustsweep.sweep.fingerprint.code import Code, fingerprints
from robustsweep.sweep.fingerprint.codebase import Codebase
from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.fingerprint.files import declared_files
from robustsweep.sweep.study.limits import Size
from robustsweep.sweep.study.study_model import StudyModel
from robustsweep.sweep.study.variants import NO_ATTACK, AttackVariant, SchemeVariant, SearchRequest

FileDigests = dict[str, str | None]


@dataclass(frozen=True)
class CellSearch:
    request: SearchRequest
    starts: tuple[Candidate, ...]  # the study's fixed attacks
    delta: float
    before: "Cell | None"  # at the next smaller ε


@dataclass(frozen=True)
class Cell:
    """A point of a study's grid: one value of each setting, and one attack."""

    key: str
    recipe: DataRecipe
    code: Code
    size: Size
    depends: FileDigests
    is_revised: bool  # whether a built-in function behind it has been
    attack_label: str
    search: CellSearch | None = None  # each scheme then has its own attack, and the recipe none

    @property
    def in_words(self) -> str:
        settings = self.recipe.settings
        sizes = ", ".join(f"{name} = {format_value(settings[name])}" for name in ("p", "N", "d"))
        return f"{sizes}, attack = {self.attack_label}" if self.recipe.attack or self.search else sizes


@dataclass(frozen=True)
class Scheme:
    key: str
    recipe: SchemeRecipe
    fit_code: Code
    metrics_code: Code
    variant: SchemeVariant
    depends: FileDigests
    search_key: str  # of the fit alone, whatever is recorded of it
    is_revised: bool

    @property
    def fingerprints(self) -> FileDigests:
        """Return a digest of each module and declared file, for `plan` to say what changed."""
        return {**fingerprints([self.fit_code, self.metrics_code]), **self.depends}


def request_of(key: str) -> str:
    return key.partition("-")[0]


def fit_of(key: str) -> str:
    """Return the part of a scheme's key that stays when only its metrics change."""
    return key.rpartition("-")[0]


class Fingerprint(NamedTuple):
    code: Code
    digest: str
    is_revised: bool


class Keys:
    """Names one model's cells and schemes."""

    def __init__(self, codebase: Codebase, model: StudyModel) -> None:
        self.codebase, self.model = codebase, model
        self.declared = cache(declared_files)
        self._data_codes: dict[str | None, Fingerprint] = {}
        new = new_settings_of(model.model.data.sample.load())
        self._new_defaults = [(name, model.settings[name].default) for name in new]

    def fingerprint(self, functions: Mapping[str, FunctionRef | None], *more: Any) -> Fingerprint:
        """Fingerprint the functions, and which part each plays, since the Model's own line is not reached."""
        roots = self.model.roots(functions)
        code = self.codebase.code(root for root, _ in roots.values())
        # Where a built-in function is defined must not count, or moving it would rerun its trials.
        parts = {name: None if root[0].startswith("robustsweep.") else root for name, root in roots.items()}
        used = {name: each for name, each in functions.items() if each} | (
            _builtin_estimators() if code.calls_builtin_methods else {}
        )
        revisions = {name: number for name, each in used.items() if (number := revision_of(each.load()))}
        return Fingerprint(code, digest([code.digest, parts, revisions, *more]), bool(revisions))

    def data_code(self, attack: str | None) -> Fingerprint:
        if attack not in self._data_codes:
            data = self.model.model.data
            entries = {"truth": data.truth, "sample": data.sample, "after_attack": data.after_attack}
            entries |= {f"known {name}": each for name, each in data.known_functions.items()}
            entries["attack"] = data.attacks[attack] if attack else None
            if data.attacks.is_general(attack):
                entries["limits"] = data.limits
            known = {name: entry for name, entry in data.known.items() if isinstance(entry, str)}
            in_order = ["rows in order"] if data.shuffle is False else []
            self._data_codes[attack] = self.fingerprint(entries, data.contamination, known, *in_order)
        return self._data_codes[attack]

    def cell(self, settings: dict[str, Any], attack: AttackVariant, table: str | None, size: Size) -> Cell:
        recipe = DataRecipe(
            model=self.model.path,
            arrays=self.model.arrays,
            settings=settings,
            table=table,
            attack=None if attack is NO_ATTACK else attack.name,
            attack_options=with_formulas_evaluated(attack.passed, settings),
        )
        code, code_digest, is_revised = self.data_code(recipe.attack)
        named = {name: value for name, value in settings.items() if (name, value) not in self._new_defaults}
        request = digest(
            vars(replace(recipe, settings=named, attack_options=attack.resolved | recipe.attack_options))
        )
        if depends := self.declared(attack.depends):
            code_digest = digest([code_digest, depends])
        return Cell(f"{request}-{code_digest}", recipe, code, size, depends, is_revised, attack.label)

    def scheme(
        self, variant: SchemeVariant, *, trace: bool, keep_estimates: bool, metrics: list[str]
    ) -> Scheme:
        recipe = SchemeRecipe(
            model=self.model.path,
            estimator=variant.name,
            options=variant.passed,
            oracle=variant.oracle,
            trace=trace,
            keep_estimates=keep_estimates,
            metrics=tuple(sorted(metrics)),
        )
        schemes, scoring = self.model.model.schemes, self.model.model.scoring
        fitting = {
            "estimator": schemes.estimators[variant.name],
            "adapter": schemes.adapter if variant.is_class else None,
        }
        scored: dict[str, FunctionRef | None] = {
            **{f"error {name}": each for name, each in scoring.errors.items()},
            **{f"measure {name}": each for name, each in scoring.measures.items()},
            **{f"metric {name}": scoring.metrics[name] for name in [*scoring.metrics, *metrics]},
            "parts": scoring.parts if keep_estimates else None,
        }
        depends = self.declared(variant.depends)
        fit = self.fingerprint(fitting, depends)
        measured = self.fingerprint(scored)
        request = digest(vars(replace(recipe, options=variant.resolved, metrics=())))
        key = f"{readable_name(variant)}.{request}-{fit.digest}-{measured.digest}"
        search_key = digest([variant.name, variant.resolved, variant.oracle, fit.digest])
        return Scheme(
            key,
            recipe,
            fit.code,
            measured.code,
            variant,
            depends,
            search_key,
            fit.is_revised or measured.is_revised,
        )


def _builtin_estimators() -> dict[str, FunctionRef]:
    models = {name: load_model(name) for name in builtin_models()}
    return {
        f"{model} {name}": each for model in models for name, each in models[model].schemes.estimators.items()
    }


def readable_name(variant: SchemeVariant) -> str:
    return re.sub(r"\W", "_", variant.name.rpartition(":")[2], flags=re.ASCII)[:60]
