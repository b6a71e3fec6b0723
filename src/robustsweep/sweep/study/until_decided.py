"""Reads a study's key `until_decided`."""

from collections.abc import Mapping

from robustsweep.core.annotations import Positive
from robustsweep.core.errors import UserError, error_context
from robustsweep.core.model import find_claims
from robustsweep.core.options import coerce, with_known_keys
from robustsweep.cube.schema import option_coordinate
from robustsweep.sweep.study.config import StudyConfig, UntilDecided, validated
from robustsweep.sweep.study.study_model import StudyModel
from robustsweep.sweep.study.variants import AttackVariant, SchemeVariant


def until_decided(
    config: StudyConfig, model: StudyModel, schemes: list[SchemeVariant], attacks: list[AttackVariant]
) -> UntilDecided | None:
    """Return the limits within which the study extends itself, or None if its grid is fixed."""
    given = config.until_decided
    if not isinstance(given, Mapping):
        if given is None or not coerce("its value", given, bool):
            return None
        given = {}
    if model.on_table:
        raise UserError("a study of a table has no claims to decide. Remove the key.")
    if not find_claims(model.model, config.claims):
        raise UserError("the study has no claims to decide. Name some under `claims`.")
    limits = validated(UntilDecided, given)
    options = [option_coordinate("scheme", option) for each in schemes for option in each.given]
    options += [option_coordinate("attack", option) for each in attacks for option in each.given]
    with error_context("max"):
        most = with_known_keys("setting", limits.max, [*model.settings, "epsilon", *options])
        most = {name: coerce(name, value, Positive) for name, value in most.items()}
    return limits.model_copy(update={"max": most})
