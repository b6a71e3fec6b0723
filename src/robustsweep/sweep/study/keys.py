"""Names cells and schemes by what they compute.

A cell's key is `<request>-<code>`, and a scheme's `<name>.<request>-<code of the fit>-<code of the metrics>`.
A request is what the config asks for, so it stays the same when code is edited.
"""

import re
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from robustsweep.core.model_parts import FunctionRef
from robustsweep.core.recipes import DataRecipe, SchemeRecipe
from robustsweep.search.space import Candidate
from robustsweep.sweep.fingerprint.code import Code, fingerprints
from robustsweep.sweep.fingerprint.codebase import Codebase
from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.fingerprint.files import FileDigests
from robustsweep.sweep.study.limits import Size
from robustsweep.sweep.study.study_model import StudyModel
from robustsweep.sweep.study.variants import NO_ATTACK, AttackVariant, SchemeVariant, SearchRequest

_DRAWING = "robustsweep.core.draw:Sampler"
_FITTING = "robustsweep.core.trial:Fitter"
_SCORING = "robustsweep.core.scoring:Scorer"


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
    search: CellSearch | None = None  # each scheme then has its own attack, and the recipe none


@dataclass(frozen=True)
class Scheme:
    key: str
    recipe: SchemeRecipe
    fit_code: Code
    metrics_code: Code
    variant: SchemeVariant
    depends: FileDigests
    search_key: str  # of the fit alone, whatever is recorded of it

    @property
    def fingerprints(self) -> FileDigests:
        """By module, package and declared file, for `plan` to say what changed."""
        return {**fingerprints([self.fit_code, self.metrics_code]), **self.depends}


def request_of(key: str) -> str:
    return key.partition("-")[0]


def fit_of(key: str) -> str:
    """The part of a scheme's key that stays when only its metrics change."""
    return key.rpartition("-")[0]


class Keys:
    """Of one model's cells and schemes."""

    def __init__(self, codebase: Codebase, model: StudyModel) -> None:
        self.codebase, self.model = codebase, model
        self.declared = cache(codebase.files.declared)
        self._data_codes: dict[str | None, tuple[Code, str]] = {}

    def _code(self, driver: str, entries: dict[str, FunctionRef | None], *more: Any) -> tuple[Code, str]:
        """The digest also says which function plays which part, since the Model's own line is not reached."""
        roots = self.model.roots(entries)
        code = self.codebase.code([driver, *(root for root, _ in roots.values())])
        return code, digest([code.digest, roots, *more])

    def data_code(self, attack: str | None) -> tuple[Code, str]:
        if attack not in self._data_codes:
            data = self.model.model.data
            entries = {"truth": data.truth, "sample": data.sample, "after_attack": data.after_attack}
            entries |= {f"known {name}": each for name, each in data.known_functions.items()}
            entries["attack"] = data.attacks[attack] if attack else None
            known = {name: entry for name, entry in data.known.items() if isinstance(entry, str)}
            self._data_codes[attack] = self._code(_DRAWING, entries, data.contamination, known)
        return self._data_codes[attack]

    def cell(self, settings: dict[str, Any], attack: AttackVariant, table: str | None, size: Size) -> Cell:
        recipe = DataRecipe(
            model=self.model.path,
            arrays=self.model.arrays,
            settings=settings,
            table=table,
            attack=None if attack is NO_ATTACK else attack.name,
            attack_options=attack.passed,
        )
        code, code_digest = self.data_code(recipe.attack)
        request = digest(vars(replace(recipe, attack_options=attack.resolved)))
        if depends := self.declared(attack.depends):
            code_digest = digest([code_digest, depends])
        return Cell(f"{request}-{code_digest}", recipe, code, size, depends)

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
        fit_code, fit_digest = self._code(_FITTING, fitting, depends)
        metrics_code, metrics_digest = self._code(_SCORING, scored)
        request = digest(vars(replace(recipe, options=variant.resolved, metrics=())))
        key = f"{readable_name(variant)}.{request}-{fit_digest}-{metrics_digest}"
        search_key = digest([variant.name, variant.resolved, variant.oracle, fit_digest])
        return Scheme(key, recipe, fit_code, metrics_code, variant, depends, search_key)


def readable_name(variant: SchemeVariant) -> str:
    return re.sub(r"\W", "_", variant.name.rpartition(":")[2], flags=re.ASCII)[:60]
