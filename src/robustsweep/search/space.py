"""From a study's `attack` entry to the attacks and options that a search may try. Planning calls this."""

import json
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from inspect import Parameter
from typing import Annotated, Any

from annotated_types import Ge

from robustsweep.core.annotations import Count, Share
from robustsweep.core.calling import named_parameters, required_by, takes_arrays_first
from robustsweep.core.contamination import BUDGET_SHARE
from robustsweep.core.draw import OFFERED_TO_ATTACKS
from robustsweep.core.errors import UserError, error_context, resolve_name
from robustsweep.core.model import Model
from robustsweep.core.model_parts import GENERAL
from robustsweep.core.options import annotations_of, coerce, is_plain, options_of, with_known_keys
from robustsweep.search.general.options import IN_ORDER, limit_options
from robustsweep.search.ranges import (
    Choice,
    Habit,
    Range,
    annotated_habit,
    annotated_values,
    given_range,
    is_search,
)

WORST = "worst"
DEFAULT_FITS, DEFAULT_POLISH = 3000, 16
OWN_OPTIONS = ("fits", "polish", "metric")  # of a search, unless an attack has one of the same name
_MAIN_WEIGHT = 3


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
    habits: dict[str, Habit]  # of the same options, in their order

    @property
    def fixed(self) -> Candidate:
        """Return the attack before any search."""
        return Candidate(self.attack, self.given)

    @property
    def size(self) -> int:
        return len(self.habits.keys() - {BUDGET_SHARE})

    def value(self, candidate: Candidate, name: str) -> Any:
        return candidate.options.get(name, self.defaults.get(name))

    def position(self, candidate: Candidate, name: str) -> float:
        value = self.value(candidate, name)
        return 0.5 if value is None else self.ranges[name].position(value)

    def value_at(self, name: str, position: float) -> Any:
        """Return a value for a uniform position. The ends of a range, often special, get a share."""
        if name in self.ranges:
            return self.ranges[name].value(1.1 * position - 0.05)
        return self.choices[name].values[int(position * len(self.choices[name].values))]

    def stepped(self, candidate: Candidate, name: str, step: float) -> float:
        return self.ranges[name].value(self.position(candidate, name) + step)

    def is_main(self, name: str) -> bool:
        """Say whether an option is one of those that set how strong the attack is."""
        return self.habits[name].weight >= _MAIN_WEIGHT

    def is_off(self, candidate: Candidate, name: str) -> bool:
        """Say whether a candidate leaves out an option that most candidates leave out."""
        return name not in candidate.options and self.habits[name].chance < 0.5

    def active(self, candidate: Candidate) -> list[str]:
        """Return the options that vary, and that matter given the candidate's others."""
        return [
            name
            for name, habit in self.habits.items()
            if all(
                other in candidate.options if values is None else self.value(candidate, other) in values
                for other, values in habit.needs.items()
            )
        ]

    def niche(self, candidate: Candidate) -> tuple[Any, ...]:
        return tuple(
            math.ceil(self.position(candidate, name) * habit.niches)
            if name in self.ranges
            else repr(self.value(candidate, name))
            for name, habit in self.habits.items()
            if habit.niches > 1
        )

    def changed(self, candidate: Candidate, values: Mapping[str, Any]) -> Candidate:
        """Return the candidate with new values, in its one spelling: without defaults and idle options."""
        options = {**candidate.options, **values}
        ordered = {name: options[name] for name in self.habits if name in options} | options
        unset = [name for name, default in self.defaults.items() if ordered.get(name) == default]
        whole = Candidate(self.attack, {name: ordered[name] for name in ordered if name not in unset})
        idle = self.defaults.keys() - self.active(whole)
        return Candidate(self.attack, {name: ordered[name] for name in whole.options if name not in idle})

    def without(self, idle: Collection[str]) -> "AttackSpace":
        def kept(part: dict[str, Any]) -> dict[str, Any]:
            return {name: each for name, each in part.items() if name not in idle}

        return AttackSpace(
            self.attack,
            kept(self.ranges),
            kept(self.choices),
            self.given,
            kept(self.defaults),
            kept(self.habits),
        )


@dataclass(frozen=True)
class SearchSpace:
    """All that a search may try. It holds only plain values, so `asdict` gives what its key needs."""

    attacks: dict[str, AttackSpace]
    fits: int
    polish: int = DEFAULT_POLISH  # the fits that adapt the winner to each scored sample
    metric: str | None = None  # whose size is maximised; by default the model's first error
    general: str | None = None  # the name of the general attack, if its outliers may go as far as they like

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
        request: One config entry. Beside `OWN_OPTIONS`, any option of `worst` is held at its
            value in each attack that has it. A list is one value here, not a sweep.
        settings: The names of the model's settings.
        arrays: The keys of the model's sample, unless it lists them itself.
    """
    name, options = _split(request)
    if not isinstance(name, str):
        raise UserError("name the attack, as in `{name: my_attack, strength: {search: [0.1, 20]}}`.")
    arrays = arrays or model.data.arrays
    is_worst, attacks = _is_worst(model, name), list(dict.fromkeys([*model.data.attacks, GENERAL]))
    if not is_worst:
        attacks = [name.strip() if ":" in name else resolve_name("attack", name, attacks)]
    parameters = {each: _options_of(model, each, arrays, settings, options) for each in attacks}
    known = dict.fromkeys(option for each in parameters.values() for option in each)
    with error_context(name):
        options = with_known_keys("option", options, known | dict.fromkeys(OWN_OPTIONS))
        metric = None if "metric" in known else coerce("metric", options.pop("metric", None), str | None)
        fits, polish = (
            default if key in known else coerce(key, options.pop(key, default), kind)
            for key, default, kind in (
                ("fits", DEFAULT_FITS, Count),
                ("polish", DEFAULT_POLISH, Annotated[int, Ge(0)]),
            )
        )
        has_general = GENERAL in attacks and model.data.attacks.is_general(GENERAL)
        of_the_model = {option for each in model.data.attacks for option in parameters.get(each, ())}
        of_the_model -= limit_options(model.data, GENERAL, settings).keys()
        if is_worst and has_general and not _may_hold(options, of_the_model):
            del parameters[GENERAL]
        spaces = {
            each: _attack_space(
                each, own, {key: options[key] for key in options if key in own}, everything=is_worst
            )
            for each, own in parameters.items()
        }
        if has_general and GENERAL in spaces and model.data.shuffle is not False:
            _drop_choices(spaces[GENERAL], "replace", IN_ORDER)
        if not any(each.size for each in spaces.values()) and not any(map(is_search, options.values())):
            raise UserError(
                "there is nothing to search: no attack has an option with both bounds. Annotate one, as in "
                "`Annotated[float, Ge(0), Le(10)]`, or write `{name: my_attack, size: {search: [0, 10]}}`."
            )
        is_free = (
            is_worst and has_general and GENERAL in spaces and options.keys() <= {"replace", BUDGET_SHARE}
        )
        space = SearchSpace(spaces, fits, polish, metric, GENERAL if is_free else None)
        if fits < space.least_fits:
            raise UserError(f"fits is {fits}, but this search needs at least {space.least_fits}.")
    return space


def _may_hold(held: Mapping[str, Any], of_the_model: set[str]) -> bool:
    """Say whether the general attack can keep to the options by which a study limits the model's attacks."""
    for name in held.keys() & of_the_model - {BUDGET_SHARE}:
        if (
            name != "replace" or held[name] != "random"
        ):  # Other options have other units, even by the same name.
            return False
    return True


def _drop_choices(space: AttackSpace, name: str, values: Collection[Any]) -> None:
    if name in space.choices:
        space.choices[name] = Choice(tuple(each for each in space.choices[name].values if each not in values))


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
    # A limit is held at a value, and never searched.
    limits = limit_options(model.data, attack, settings)
    options |= {
        name: each for name, each in limits.items() if name.lower() in map(str.lower, map(str, given))
    }
    share = Parameter(BUDGET_SHARE, Parameter.KEYWORD_ONLY, default=1.0, annotation=Share)
    return options if BUDGET_SHARE in named_parameters(function) else options | {BUDGET_SHARE: share}


def _attack_space(
    attack: str, options: dict[str, Parameter], given: dict[str, Any], *, everything: bool
) -> AttackSpace:
    space = AttackSpace(attack, {}, {}, {}, {}, {})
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
        if name == BUDGET_SHARE:
            space.habits[name] = (
                Habit(0.1, 0.7) if space.habits else Habit(1, _MAIN_WEIGHT)
            )  # More is mostly worse.
        else:
            usual = Habit(0.7, _MAIN_WEIGHT, niches=2) if isinstance(values, Range) else Habit()
            space.habits[name] = annotated_habit(annotation) or usual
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
