"""From a study's `attack` entry to the attacks and options that a search may try. Planning calls this."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from inspect import Parameter
from typing import Any

from robustsweep.core.annotations import Count, Share
from robustsweep.core.calling import named_parameters, required_by, takes_arrays_first
from robustsweep.core.contamination import BUDGET_SHARE
from robustsweep.core.draw import OFFERED_TO_ATTACKS
from robustsweep.core.errors import UserError, error_context, resolve_name
from robustsweep.core.model import Model
from robustsweep.core.options import annotations_of, coerce, is_plain, options_of, with_known_keys
from robustsweep.search.ranges import Choice, Range, annotated_values, given_range, is_search

WORST = "worst"
DEFAULT_FITS = 3000


@dataclass(frozen=True)
class Candidate:
    """One attack with its options."""

    attack: str  # its name in the model, or its path
    options: Mapping[str, Any] = field(default_factory=dict)

    def __hash__(self) -> int:
        return hash(self.key)

    @property
    def entry(self) -> dict[str, Any]:
        """The candidate as a config's `attack`. A list there would be a sweep, so it is nested."""
        options = {
            name: [value] if isinstance(value, list) else value for name, value in self.options.items()
        }
        return {"name": self.attack, **options}

    @cached_property
    def key(self) -> str:
        return json.dumps([self.attack, dict(self.options)], sort_keys=True)

    def carried(self, found_at: float, to: float) -> "Candidate":
        """Return the candidate that draws at ε = `to` the data that this one drew at a smaller ε."""
        if not 0 < found_at <= to:
            raise ValueError(f"an attack found at ε = {found_at} cannot be carried to ε = {to}.")
        share = self.options.get(BUDGET_SHARE, 1.0) * found_at / to
        return self if found_at == to else Candidate(self.attack, {**self.options, BUDGET_SHARE: share})


@dataclass(frozen=True)
class AttackSpace:
    """What may vary in one attack."""

    attack: str
    ranges: dict[str, Range]
    choices: dict[str, Choice]
    given: dict[str, Any]  # the options that every candidate has, unless it varies them
    defaults: dict[str, Any]  # of the options that vary

    @property
    def fixed(self) -> Candidate:
        """The attack before any search."""
        return Candidate(self.attack, self.given)

    @property
    def size(self) -> int:
        return len(self.ranges.keys() - {BUDGET_SHARE}) + len(self.choices)

    def value(self, candidate: Candidate, name: str) -> Any:
        return candidate.options.get(name, self.defaults.get(name))

    def position(self, candidate: Candidate, name: str) -> float:
        value = self.value(candidate, name)
        return 0.5 if value is None else self.ranges[name].position(value)

    def changed(self, candidate: Candidate, values: Mapping[str, Any]) -> Candidate:
        """Return the candidate with new values. Defaults are left out, so that an attack has one spelling."""
        options = {**candidate.options, **values}
        names = [*self.ranges, *self.choices]
        ordered = {name: options[name] for name in names if name in options} | options
        unset = [name for name, default in self.defaults.items() if ordered.get(name) == default]
        return Candidate(self.attack, {name: ordered[name] for name in ordered if name not in unset})


@dataclass(frozen=True)
class SearchSpace:
    """All that a search may try. It holds only plain values, so `asdict` gives what its key needs."""

    attacks: dict[str, AttackSpace]
    fits: int

    @property
    def least_fits(self) -> int:
        """The fewest fits that can score each fixed attack, try a few others, and hold a run-off."""
        return 2 * len(self.attacks) + 20


def asks_for_search(model: Model, entry: Any) -> bool:
    """Return whether an entry of a study's `attack` is a search. A model's own attack `worst` is not."""
    name, options = _split(entry)
    return _is_worst(model, name) or any(map(is_search, options.values()))


def search_space(
    model: Model,
    request: Any,
    settings: Sequence[str] | Mapping[str, Any],
    arrays: Sequence[str] | None = None,
) -> SearchSpace:
    """Return the space of `worst`, or of an attack that has options of the form `{search: [low, high]}`.

    Args:
        request: One config entry. `fits` in it is the budget. Any other option of `worst` is held at its
            value in each attack that has it. A list is one value here, not a sweep.
        settings: The names of the model's settings.
        arrays: The keys of the model's sample, unless it lists them itself.
    """
    name, options = _split(request)
    if not isinstance(name, str):
        raise UserError("name the attack, as in `{name: my_attack, strength: {search: [0.1, 20]}}`.")
    arrays = arrays or model.data.arrays
    if _is_worst(model, name):
        names = list(model.data.attacks)
    else:
        names = [name.strip() if ":" in name else resolve_name("attack", name, model.data.attacks)]
    parameters = {each: _options_of(model, each, arrays, settings, options) for each in names}
    known = dict.fromkeys(option for each in parameters.values() for option in each)
    with error_context(name):
        options = with_known_keys("option", options, known | {"fits": None})
        fits = DEFAULT_FITS if "fits" in known else coerce("fits", options.pop("fits", DEFAULT_FITS), Count)
        attacks = {}
        for each, own in parameters.items():
            given = {option: value for option, value in options.items() if option in own}
            attacks[each] = _attack_space(each, own, given, everything=_is_worst(model, name))
        if not any(each.size for each in attacks.values()) and not any(map(is_search, options.values())):
            raise UserError(
                "there is nothing to search: no attack has an option with both bounds. Annotate one, as in "
                "`Annotated[float, Ge(0), Le(10)]`, or write `{name: my_attack, size: {search: [0, 10]}}`."
            )
        space = SearchSpace(attacks, fits)
        if fits < space.least_fits:
            raise UserError(f"fits is {fits}, but this search needs at least {space.least_fits}.")
    return space


def _split(entry: Any) -> tuple[Any, dict[Any, Any]]:
    if not isinstance(entry, Mapping):
        return entry, {}
    name = next((value for key, value in entry.items() if str(key).lower() == "name"), None)
    return name, {key: value for key, value in entry.items() if str(key).lower() != "name"}


def _is_worst(model: Model, name: Any) -> bool:
    return str(name).strip().lower() == WORST and WORST not in model.data.attacks


def _options_of(
    model: Model, attack: str, arrays: Sequence[str], settings: Any, given: Mapping[Any, Any]
) -> dict[str, Parameter]:
    """Return the attack's parameters that a trial does not fill in, and `budget_share`."""
    function = model.data.attacks[attack].load()
    taken = len(arrays) if takes_arrays_first(function, len(arrays), OFFERED_TO_ATTACKS) else 0
    asked_settings = required_by(function, taken).intersection([*settings, "epsilon"]).difference(given)
    offered = {*OFFERED_TO_ATTACKS, *model.data.known, *asked_settings, *(() if taken else arrays)}
    hints = annotations_of(function)
    options = {
        name: parameter.replace(annotation=hints.get(name, Any))
        for name, parameter in options_of(function, taken, offered).items()
        if name not in getattr(function, "keywords", {})
    }
    share = Parameter(BUDGET_SHARE, Parameter.KEYWORD_ONLY, default=1.0, annotation=Share)
    return options if BUDGET_SHARE in named_parameters(function) else options | {BUDGET_SHARE: share}


def _attack_space(
    attack: str, options: dict[str, Parameter], given: dict[str, Any], *, everything: bool
) -> AttackSpace:
    space = AttackSpace(attack, {}, {}, {}, {})
    for name, parameter in options.items():
        annotation, default = parameter.annotation, parameter.default
        values: Range | Choice | None = None
        if is_search(given.get(name)):
            values = given_range(name, given[name], annotation, default)
        elif name in given:
            space.given[name] = coerce(name, given[name], annotation)
            if not is_plain(space.given[name]):
                raise UserError(f"{name} is {space.given[name]!r}, but an option holds only plain values.")
        elif everything:
            values = Range(0.05, 1.0) if name == BUDGET_SHARE else annotated_values(annotation)
        if values is None:
            if default is Parameter.empty and name not in given:
                raise UserError(
                    f"the option {name!r} of {attack} has no default, so give a value or a range."
                )
            continue
        if isinstance(values, Choice):
            space.choices[name] = values
        else:
            space.ranges[name] = values
        if _may_start_at(default, values, is_asked_for=name in given):
            space.defaults[name] = default
        else:
            space.given[name] = values.values[0] if isinstance(values, Choice) else values.value(0.5)
    return space


def _may_start_at(default: Any, values: Range | Choice, *, is_asked_for: bool) -> bool:
    """Return whether the default may be tried. It must lie within any range that the config gives."""
    if not is_plain(default):
        return False
    if is_asked_for and isinstance(values, Range):
        return isinstance(default, int | float) and values.low <= default <= values.high
    return True
