"""Expands a study's `schemes` and `attack` entries into labelled variants with checked options."""

import inspect
import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from robustsweep.core.calling import Function, asked_by
from robustsweep.core.errors import UserError, error_context, nearest_name, resolve_name, unknown_name_error
from robustsweep.core.expressions import is_formula, with_formulas_evaluated
from robustsweep.core.model import find_claims
from robustsweep.core.model_parts import GENERAL, Estimator
from robustsweep.core.options import (
    check_options,
    coerce,
    format_value,
    is_plain,
    parse_number,
    with_known_keys,
)
from robustsweep.cube.records import AttackRecord, SchemeRecord, format_label
from robustsweep.search.ranges import is_search
from robustsweep.search.space import WORST, SearchSpace, asks_for_search, search_space
from robustsweep.sweep.study.config import as_list, nonempty
from robustsweep.sweep.study.grid import Grid
from robustsweep.sweep.study.option_values import (
    checked_formula,
    has_log_grid,
    uses_the_share,
    with_grids_expanded,
)
from robustsweep.sweep.study.signatures import Signature, attack_signature, check_class, scheme_signature
from robustsweep.sweep.study.study_model import StudyModel
from robustsweep.sweep.study.styles import Style, split_style, styles_of

_MAX_VARIANTS = 1000


@dataclass(frozen=True)
class SearchRequest:
    space: SearchSpace
    within: str | None  # the claim whose hypotheses hold it


@dataclass(frozen=True, kw_only=True)
class _Variant:
    """One combination of the options of a config's entry."""

    name: str  # of its function in the model, or its import path
    base_name: str  # its label without the options
    shown: dict[str, str] = field(default_factory=dict)  # the options that its label shows, as text
    given: dict[str, Any] = field(default_factory=dict)  # the options that the config sets
    passed: dict[str, Any] = field(default_factory=dict)  # the given options, and those that its name fixes
    resolved: dict[str, Any] = field(default_factory=dict)  # the passed options, and the defaults
    depends: tuple[str, ...] = ()  # more files for its fingerprint
    style: Style = field(default_factory=Style)

    @property
    def label(self) -> str:
        return format_label(self.base_name, self.shown)


@dataclass(frozen=True, kw_only=True)
class SchemeVariant(_Variant):
    """An estimator with one value of each option."""

    oracle: bool
    told_clean_fraction: bool
    is_class: bool
    cost: float
    is_given_delta: bool = False  # whether its estimator receives the study's δ

    def at_delta(self, delta: float) -> "SchemeVariant":
        """Return the scheme that runs for it where the study has this δ."""
        if not self.is_given_delta:
            return self
        return replace(self, passed=self.passed | {"delta": delta}, resolved=self.resolved | {"delta": delta})

    @property
    def record(self) -> SchemeRecord:
        return SchemeRecord(
            self.base_name,
            self.shown,
            self.given,
            self.resolved,
            self.name,
            self.oracle,
            self.told_clean_fraction,
        )


@dataclass(frozen=True, kw_only=True)
class AttackVariant(_Variant):
    """An attack with one value of each option, or a search for one."""

    search: SearchRequest | None = None

    @property
    def record(self) -> AttackRecord:
        return AttackRecord(self.base_name, self.shown, self.given, self.resolved)


NO_ATTACK = AttackVariant(name="none", base_name="none")

_Kind = TypeVar("_Kind", bound=_Variant)


def scheme_variants(model: StudyModel, entries: Any, grid: Grid) -> list[SchemeVariant]:
    found: list[SchemeVariant] = []
    for number, entry in enumerate(nonempty("schemes", entries), 1):
        with error_context(f"schemes, entry {number}"):
            found += _variants_of_scheme(model, entry, grid)
    return _distinct("scheme", found)


def _variants_of_scheme(model: StudyModel, entry: Any, grid: Grid) -> Iterator[SchemeVariant]:
    keys, options = _split(entry, "estimator", ("estimator", "name", "oracle"))
    typed = keys.get("estimator", keys.get("name"))
    if not isinstance(typed, str):
        raise UserError("name the scheme, as in `- robust` or `- {estimator: robust}`.")
    name = _name("scheme", typed, model.model.schemes.estimators)
    estimator = model.model.schemes.estimators[name]
    oracle = coerce("oracle", keys.get("oracle", estimator.oracle), bool)
    signature = scheme_signature(model, name, [*map(str, options), *estimator.fixed])
    title = _title(keys["name"]) if {"name", "estimator"} <= keys.keys() else None
    marks = {"oracle": format_value(oracle)} if oracle != estimator.oracle and title is None else {}
    told = asked_by(signature.function).intersection(signature.offered, {"clean_fraction", "epsilon", "p"})
    style, options = split_style(options, signature.options)
    for variant in _styled(_expand(title, name, signature, options, estimator.fixed, grid), style):
        if inspect.isclass(signature.function):
            check_class(model, signature.function, with_formulas_evaluated(variant.passed, grid.cells[0]))
        name_in_model = _name_in_model(model, name, signature.function)
        yield SchemeVariant(
            **vars(replace(variant, name=name_in_model, shown=variant.shown | marks)),
            oracle=oracle,
            told_clean_fraction=bool(told) or uses_the_share(variant.passed, grid),
            is_class=inspect.isclass(signature.function),
            cost=estimator.cost,
            is_given_delta=signature.is_given_delta,
        )


def _name_in_model(model: StudyModel, name: str, function: Function) -> str:
    """Return the model's name for an estimator that is given by its path, so that the claims cover it."""
    own = (key for key, entry in model.model.schemes.estimators.items() if entry == Estimator(function))
    return next(own, name) if ":" in name else name


def attack_variants(model: StudyModel, entries: Any, grid: Grid) -> list[AttackVariant]:
    found: list[AttackVariant] = []
    for entry in nonempty("attack", entries):
        with error_context("attack"):
            keys, options = _split(entry, "name", ("name",))
            name = keys.get("name")
            if not isinstance(name, str):
                raise UserError("name the attack, as in `{name: my_attack, strength: 2}`.")
            name = _name("attack", name, [*model.model.data.attacks, GENERAL, WORST])
            is_worst = name == WORST and WORST not in model.model.data.attacks
            signature = None if is_worst else attack_signature(model, name, [*map(str, options)])
            style, options = split_style(options, signature.options if signature else ())
            if signature is None or asks_for_search(model.model, {"name": name, **options}):
                found += _styled(_searches(model, name, with_grids_expanded(options, signature)), style)
            else:
                fixed = (
                    AttackVariant(**vars(each)) for each in _expand(None, name, signature, options, {}, grid)
                )
                found += _styled(fixed, style)
    return _distinct("attack", found)


def _styled(variants: Iterable[_Kind], style: Mapping[str, Any]) -> list[_Kind]:
    variants = list(variants)
    styles = styles_of(style, [variant.given for variant in variants])
    return [replace(variant, style=own) for variant, own in zip(variants, styles, strict=True)]


def _searches(model: StudyModel, name: str, options: dict[str, Any]) -> Iterator[AttackVariant]:
    depends, options = _depends((), options)
    for typed in _combinations(name, options):
        if any(map(is_formula, typed.values())):
            raise UserError("a search cannot hold an option at a formula. Give it a number, or search it.")
        held = [key for key in typed if str(key).lower() == "within"]
        claims = find_claims(model.model, [coerce("within", typed.pop(key), str) for key in held])
        space = search_space(model.model, {"name": name, **typed}, model.settings, model.arrays)
        for attack in space.attacks:
            attack_signature(model, attack, [*map(str, typed), *space.attacks[attack].given])
        given = {str(key): parse_number(value) for key, value in typed.items() if not is_search(value)}
        ranges = {
            str(key): {"search": list(map(parse_number, *value.values()))}
            for key, value in typed.items()
            if is_search(value)
        }
        variant = AttackVariant(
            name=name,
            base_name=name,
            shown=_shown_of_search(given | ranges),
            given=given,
            resolved=given | ranges,
            depends=depends,
            search=SearchRequest(space, None),
        )
        yield held_within(variant, *claims) if claims else variant


def held_within(attack: AttackVariant, claim: str) -> AttackVariant:
    """Return the same search, held inside the hypotheses of a claim."""
    assert attack.search is not None
    return _search_with(attack, "within", claim, replace(attack.search, within=claim))


def maximising(attack: AttackVariant, metric: str) -> AttackVariant:
    """Return the same search, for another metric."""
    assert attack.search is not None
    space = replace(attack.search.space, metric=metric)
    return _search_with(attack, "metric", metric, replace(attack.search, space=space))


def _search_with(attack: AttackVariant, option: str, value: str, search: SearchRequest) -> AttackVariant:
    resolved = attack.resolved | {option: value}
    return replace(
        attack,
        shown=_shown_of_search(resolved),
        given=attack.given | {option: value},
        resolved=resolved,
        search=search,
        style=attack.style.with_swept(option, value),
    )


def _shown_of_search(options: dict[str, Any]) -> dict[str, str]:
    return {
        key: " to ".join(map(format_value, value["search"])) if is_search(value) else format_value(value)
        for key, value in sorted(options.items())
    }


def _combinations(name: str, options: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Return the options once for each combination of those that are lists."""
    grids = [nonempty(key, value) for key, value in options.items()]
    if (count := math.prod(map(len, grids))) > _MAX_VARIANTS:
        raise UserError(f"{name} expands to {count:,} variants; the limit is {_MAX_VARIANTS:,}.")
    return (dict(zip(options, values, strict=True)) for values in itertools.product(*grids))


def _name(kind: str, name: str, built_in: Collection[str]) -> str:
    module, dot, function = name.rpartition(".")
    if dot and ":" not in name:
        raise UserError(f"unknown {kind} {name!r}. Did you mean '{module}:{function}', with a colon?")
    return name.strip() if ":" in name else resolve_name(kind, name, built_in)


def _split(entry: Any, main: str, reserved: Collection[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Separate an entry's own keys from the options for its function."""
    if not isinstance(entry, Mapping):
        return {main: entry}, {}
    own = {key: value for key, value in entry.items() if str(key).lower() in reserved}
    keys = with_known_keys("key", own, reserved)
    misspelt = [key for key in entry if key not in own and nearest_name(key, [main])]
    if main not in keys and misspelt:
        raise unknown_name_error("key", misspelt[0], [main])
    return keys, {key: value for key, value in entry.items() if key not in own}


def _title(name: Any) -> str:
    if isinstance(name, bool) or name is None:
        raise UserError(f"YAML reads this name as {format_value(name)}. Put it in quotes.")
    title = str(name).strip()
    if not title or not title.isprintable() or title[0] in "=+-@":
        raise UserError(
            f"the name {name!r} should be one line that does not start with =, +, - or @, "
            "which a spreadsheet would run as a formula."
        )
    return title


def _expand(
    title: str | None,
    name: str,
    signature: Signature,
    options: dict[str, Any],
    fixed: Mapping[str, Any],
    grid: Grid,
) -> Iterator[_Variant]:
    function = signature.function
    depends, options = _depends(signature.options, options)
    gridded = [key for key, value in options.items() if has_log_grid(value)]
    options = with_grids_expanded(options, signature)
    defaults = {
        option: parameter.default
        for option, parameter in signature.options.items()
        # An adapter replaces some of a class's defaults, so there an unset option differs from its default.
        if isinstance(parameter.default, bool | int | float | str | None) and not inspect.isclass(function)
    }
    for typed in _combinations(name, options):
        with error_context(name):
            if clash := {str(key).lower() for key in typed} & {key.lower() for key in fixed}:
                raise UserError(f"its name already fixes {min(clash)!r}. Choose another scheme.")
            formulas = {
                key: checked_formula(key, value["formula"], signature, grid)
                for key, value in typed.items()
                if is_formula(value)
            }
            passed = check_options(
                function,
                {**fixed, **typed, **with_formulas_evaluated(formulas, grid.cells[0])},
                arrays=signature.arrays,
                offered=signature.offered,
                more=signature.more,
            )
            for key, value in passed.items():
                if not is_plain(value):
                    raise UserError(
                        f"{key} is {value!r}, but an option holds only numbers, text, bools, lists, and "
                        "mappings with text keys. Convert it inside the function."
                    )
        spelt = dict(zip(typed, (key for key in passed if key not in fixed), strict=True))
        passed |= {spelt[key]: formula for key, formula in formulas.items()}
        given = {key: value for key, value in passed.items() if key not in fixed}
        texts = given | {spelt[key]: " ".join(typed[key]["formula"].split()) for key in formulas}
        texts |= {spelt[key]: float(f"{typed[key]:.6g}") for key in gridded if type(typed[key]) is float}
        swept = [key for key, value in zip(given, options.values(), strict=True) if isinstance(value, list)]
        yield _Variant(
            name=name,
            base_name=title or name,
            shown={key: format_value(texts[key]) for key in sorted(swept if title else given)},
            given=given,
            passed=passed,
            resolved=defaults | passed,
            depends=depends,
        )


def _depends(taken: Collection[str], options: dict[str, Any]) -> tuple[tuple[str, ...], dict[str, Any]]:
    """Separate the key `depends` from the options, unless the function has an option of that name."""
    own = [key for key in options if str(key).lower() == "depends" and key not in taken]
    files = tuple(coerce("depends", file, str) for key in own for file in as_list(options[key]))
    return files, {key: value for key, value in options.items() if key not in own}


def _distinct(kind: str, variants: list[_Kind]) -> list[_Kind]:
    seen = set()
    for variant in variants:
        if variant.label in seen:
            fix = "Remove one, or give each its own `name`." if kind == "scheme" else "Remove one."
            raise UserError(f"the {kind} {variant.label!r} is listed twice. {fix}")
        seen.add(variant.label)
    return variants
