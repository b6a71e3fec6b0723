"""Finds the scheme and the attack of a cell that a study adds, whose options may have new numbers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from robustsweep.core.errors import UserError
from robustsweep.core.options import coerce, format_value
from robustsweep.cube.records import AttackRecord, SchemeRecord
from robustsweep.sweep.study.option_values import annotation_of
from robustsweep.sweep.study.signatures import Signature, attack_signature, scheme_signature
from robustsweep.sweep.study.study_model import StudyModel
from robustsweep.sweep.study.variants import AttackVariant, SchemeVariant

_Kind = TypeVar("_Kind", SchemeVariant, AttackVariant)


def scheme_like(model: StudyModel, own: list[SchemeVariant], record: SchemeRecord) -> SchemeVariant:
    """Return the study's scheme that a record describes, perhaps with other numbers for its options."""
    variant, changes = _nearest(own, record)
    if not changes:
        return variant
    return _with_options(variant, scheme_signature(model, variant.name, [*variant.passed]), changes)


def attack_like(model: StudyModel, own: list[AttackVariant], record: AttackRecord) -> AttackVariant:
    """Return the study's attack that a record describes, perhaps with other numbers for its options."""
    variant, changes = _nearest(own, record)
    if not changes:
        return variant
    if variant.search:
        raise UserError("the options of a search are not extended.")
    return _with_options(variant, attack_signature(model, variant.name, [*variant.passed]), changes)


def _nearest(own: list[_Kind], record: SchemeRecord | AttackRecord) -> tuple[_Kind, dict[str, float]]:
    def differing(variant: _Kind) -> set[str]:
        return {option for option, _ in variant.shown.items() ^ record.shown.items()}

    variant = min(
        (each for each in own if each.base_name == record.base_name), key=lambda v: len(differing(v))
    )
    return variant, {option: float(record.given[option]) for option in differing(variant)}


def _with_options(variant: _Kind, signature: Signature, changes: Mapping[str, float]) -> _Kind:
    typed = {option: type(variant.given[option])(value) for option, value in changes.items()}
    new = {option: coerce(option, value, annotation_of(signature, option)) for option, value in typed.items()}
    passed = variant.passed | new
    shown = variant.shown | {option: format_value(value) for option, value in new.items()}
    return replace(
        variant, shown=shown, given=variant.given | new, passed=passed, resolved=variant.resolved | new
    )
