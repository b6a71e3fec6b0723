"""The `trials:` entry of a study: which columns of a table hold what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from robustsweep.core.errors import UserError, error_context
from robustsweep.core.options import with_known_keys
from robustsweep.cube.schema import OWN_SEED, tied_setting_of
from robustsweep.datafile.columns import matching_positions
from robustsweep.datafile.reading import Reading

ROLES = ("scheme", "seed", "settings", "errors", "metrics")
READING_KEYS = [each.name for each in fields(Reading) if each.name not in ("columns", "exclude")]
_STANDARD = {"n": "N", "d": "d", "p": "p", "epsilon": "epsilon", "ε": "epsilon", "attack": "attack"}
_IN_EVERY_CUBE = {
    "scheme",
    "seed",
    "estimator",
    "oracle",
    "told_clean_fraction",
    "status",
    "failure",
    OWN_SEED,
}
# Tables and figures put these beside the settings, and a claim's cell has some as methods.
_BESIDE_SETTINGS = {
    *(
        "metric",
        "trials",
        "failures",
        "capped",
        "mean",
        "mcse",
        "median",
        "sd",
        "rmse",
        "undefined",
        "quantile",
    ),
    *(
        "low",
        "middle",
        "high",
        "failed",
        "statistic",
        "value",
        "values",
        "options",
        "against",
        "best",
        "note",
    ),
    *("delta", "iteration", "row", "family", "seconds", "iterations"),
}


@dataclass(frozen=True, kw_only=True)
class TrialColumns:
    """Each mapping gives a column, or a formula of columns, by the name that the study uses for it."""

    scheme: list[str]  # its name, and then its options
    seed: str
    settings: dict[str, str]
    errors: dict[str, str]
    metrics: dict[str, str]


def trial_columns(given: Mapping[str, Any], names: Sequence[str]) -> TrialColumns:
    """Check the entry's `ROLES`. One that is left out is filled by the columns with the usual `names`."""
    scheme = given.get("scheme") or "scheme"
    usual = {"settings": usual_settings(names), "errors": usual_errors(names), "metrics": []}
    settings, errors, metrics = (
        _by_name(role, usual[role] if given.get(role) is None else given[role]) for role in usual
    )
    if not errors:
        raise UserError("name the error in `errors`, as in {error: mse} or {error: 'abs(b - 0.5)'}.")
    settings = _with_standard_names(settings)
    if {"p", "epsilon"} <= settings.keys():
        raise UserError("settings has both p and epsilon, but p is 1 − ε. Keep one, and call a dimension d.")
    seen = set(_IN_EVERY_CUBE)
    for role, named, taken in (
        ("settings", settings, _BESIDE_SETTINGS),
        ("errors", errors, {*_STANDARD.values(), "delta", "seconds", "iterations"}),
        ("metrics", metrics, {*_STANDARD.values(), "delta"}),
    ):
        for name, column in named.items():
            if (
                name in seen | taken
                or name.startswith(("scheme_", "attack_"))
                or (role == "settings" and tied_setting_of(name))
            ):
                raise UserError(
                    f"{role}: the name {name!r} is used for something else. Choose another, as in "
                    f"{{my_{name.replace('_value', '')}: {column!r}}}."
                )
            seen.add(name)
    return TrialColumns(
        scheme=list(map(str, scheme if isinstance(scheme, list | tuple) else [scheme])),
        seed=str(given.get("seed") or "seed"),
        settings=settings,
        errors=errors,
        metrics=metrics,
    )


def known_keys(entry: Any, *more: str) -> dict[str, Any]:
    """Return an entry with its keys spelt as they are known."""
    return with_known_keys("key", entry, [*more, *ROLES, *READING_KEYS])


def usual_settings(names: Sequence[str]) -> dict[str, str]:
    """Return the columns that are called N, d, epsilon or attack. So is p, unless there is epsilon."""
    found = {
        setting: names[positions[0]]
        for setting in ("N", "d", "epsilon", "p", "attack")
        if (positions := matching_positions(setting, names))
    }
    return {name: column for name, column in found.items() if name != "p" or "epsilon" not in found}


def usual_errors(names: Sequence[str]) -> list[str]:
    """Return the columns that are called `error`, or such as `weight_error`, but are no standard errors."""
    words = {name: name.lower().split("_") for name in names if name.isidentifier()}
    return [name for name, own in words.items() if own[-1] == "error" and {"std", "standard"}.isdisjoint(own)]


def _by_name(role: str, given: Any) -> dict[str, str]:
    """Read a mapping, or one or more columns that keep their names."""
    listed = given if isinstance(given, list | tuple) else [given]
    pairs = given.items() if isinstance(given, Mapping) else [(column, column) for column in listed]
    with error_context(role):
        for name, column in pairs:
            if isinstance(column, bool) or not isinstance(column, str | int | float):
                raise UserError(f"{name} should be one column, or a formula of columns in quotes.")
            if not str(name).isidentifier() or str(name).startswith("_"):
                raise UserError(f"{name!r} needs a plain name. Write {{my_name: {column!r}}}.")
    return {name: str(column) for name, column in pairs}


def _with_standard_names(settings: dict[str, str]) -> dict[str, str]:
    """Spell N, d, p, epsilon and attack as claims do, unless another setting has that spelling."""
    spelt = {name: _STANDARD.get(name.lower(), name) for name in settings}
    return {name if spelt[name] in settings else spelt[name]: column for name, column in settings.items()}
