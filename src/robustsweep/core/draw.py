"""From a recipe and a seed to a data set. Stored and redrawn samples both come from here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, make_dataclass, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from robustsweep.core.annotations import Array, Mask
from robustsweep.core.array_checks import as_numbers, read_only
from robustsweep.core.calling import (
    Function,
    asked_by,
    bind,
    is_builtin,
    name_of,
    required_by,
    takes_arrays_first,
)
from robustsweep.core.contamination import BUDGET_SHARE, by_huber, by_replacement, split_budget_share
from robustsweep.core.errors import ModelError, describe_with_line
from robustsweep.core.global_generators import GlobalGenerators
from robustsweep.core.loading import load
from robustsweep.core.randomness import (
    AFTER_ATTACK,
    CLEAN_ROWS,
    CONTAMINATION,
    TRUTH,
    stream,
)
from robustsweep.core.recipes import DataRecipe
from robustsweep.core.shares import complement
from robustsweep.core.truth import Truth

if TYPE_CHECKING:
    from robustsweep.core.model import Model
    from robustsweep.search.general.attack import Adversary

OFFERED_TO_ATTACKS = frozenset({"rng", "count", "truth", "settings"})


@dataclass(frozen=True)
class DataSet:
    """One contaminated sample."""

    truth: Truth
    arrays: tuple[Array, ...]
    clean: Mask


@dataclass
class LastSample:
    """The clean sample that was drawn last, for cells that differ only in ε or the attack."""

    key: tuple[str, int] | None = None
    arrays: dict[str, Array] = field(default_factory=dict)


class ModelFunction:
    """A function that is no estimator, so that whatever it raises is the model's mistake."""

    def __init__(self, role: str, function: Function, options: Mapping[str, Any] | None = None) -> None:
        self.call = bind(function, options)
        self.is_builtin = is_builtin(function)
        self._generators = None if self.is_builtin else GlobalGenerators(function)
        self.title = f"the {role} {name_of(function)}"

    def __call__(self, *arrays: Any, **offered: Any) -> Any:
        try:
            return self.call(*arrays, **offered)
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            raise ModelError(f"{self.title} failed: {describe_with_line(error)}") from error

    def seed_globals(self, seed: int, purpose: int) -> None:
        if self._generators:
            self._generators.seed(seed, purpose)


@cache
def _record_type(names: tuple[str, ...]) -> type:
    return make_dataclass("Settings", names, frozen=True)


def offered_settings(settings: Mapping[str, Any], table: Array | None = None) -> dict[str, Any]:
    """Return a cell's settings as functions may ask for them: each by name, or all as `settings`."""
    values = {**settings, "epsilon": complement(settings["p"])}
    if table is not None:
        values["table"] = read_only(table)
    return values | {"settings": _record_type(tuple(values))(**values)}


class Sampler:
    """Draws the data sets of one cell."""

    def __init__(self, model: "Model", recipe: DataRecipe, table: Array | None = None) -> None:
        self.model, self.recipe = model, recipe
        self.settings = offered_settings(recipe.settings, table)
        self.known = self._known(self.settings)
        self._truth = ModelFunction("function", model.data.truth.load())
        self._sample = ModelFunction("function", model.data.sample.load())

    def with_attack(self, attack: str, options: Mapping[str, Any]) -> "Sampler":
        """Return the sampler of the same cell under another attack. They share what `general` has learnt."""
        other = Sampler(
            self.model,
            replace(self.recipe, attack=attack, attack_options=dict(options)),
            self.settings.get("table"),
        )
        other.adversary = self.adversary
        return other

    @cached_property
    def adversary(self) -> "Adversary":
        return load("robustsweep.search.general.attack:Adversary")(self)

    def _known(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: settings[entry]
            if isinstance(entry, str)
            else ModelFunction("function", entry.load())(**settings)
            for name, entry in self.model.data.known.items()
        }

    def truth(self, seed: int) -> Truth:
        self._truth.seed_globals(seed, TRUTH)
        parts = self._truth(**self.settings, rng=stream(seed, TRUTH))
        _require_names(self._truth, parts, 'the true parameters by name, such as {"mean": ...}')
        return Truth(parts)

    def clean_sample(self, truth: Truth, seed: int, purpose: int = CLEAN_ROWS) -> dict[str, Array]:
        self._sample.seed_globals(seed, purpose)
        sample = self._sample(**self.settings, truth=truth, rng=stream(seed, purpose))
        _require_names(self._sample, sample, 'its arrays by name, such as {"X": ...}')
        if not sample or (self.recipe.arrays and tuple(sample) != self.recipe.arrays):
            wanted = ", ".join(self.recipe.arrays) or "at least one array"
            raise ModelError(
                f"{self._sample.title} returned {', '.join(sample) or 'nothing'}, but should return "
                f"{wanted} for every setting and seed."
            )
        return {name: self._with_N_rows(self._sample, name, value) for name, value in sample.items()}

    def draw(self, seed: int, stored_truth: Truth | None = None, last: LastSample | None = None) -> DataSet:
        """Draw a data set. `last` is used if it holds this cell's clean sample, and is otherwise replaced."""
        truth = self.truth(seed) if stored_truth is None else stored_truth
        last, key = last or LastSample(), (self._clean_inputs, seed)
        if last.key != key:
            last.arrays, last.key = self.clean_sample(truth, seed), key
        return self.contaminate(truth, last.arrays, seed)

    @cached_property
    def _clean_inputs(self) -> str:
        """Return all that the clean sample depends on, beside the seed. In most models that leaves out ε."""
        asked = asked_by(self.model.data.truth.load()) | asked_by(self.model.data.sample.load())
        ignored = () if asked & {"p", "epsilon", "settings"} else ("p",)
        settings = {name: value for name, value in self.recipe.settings.items() if name not in ignored}
        return repr([self.recipe.model, self.recipe.table, settings])

    def contaminate(self, truth: Truth, sample: Mapping[str, Array], seed: int) -> DataSet:
        rng = stream(seed, CONTAMINATION)

        def attack(arrays: Sequence[Array], count: int) -> Any:
            if self.model.data.attacks.is_general(self.recipe.attack):
                options = {
                    name: value for name, value in self.recipe.attack_options.items() if name != BUDGET_SHARE
                }
                return self.adversary.attack(options, truth, sample, rng, arrays, count)
            function, in_order, offered = self._attack
            function.seed_globals(seed, CONTAMINATION)
            offered = offered | {"rng": rng, "count": count, "truth": truth}
            if in_order:
                return function(*arrays, **offered)
            return function(**offered, **dict(zip(sample, arrays, strict=True)))

        p = self._attack_settings["p"]
        if self.model.data.contamination == "huber":
            arrays, clean = by_huber(sample, p, attack, rng)
        else:
            arrays, clean = by_replacement(
                sample, p, attack, rng, shuffle=self.model.data.shuffle is not False
            )
        arrays, clean = tuple(map(read_only, arrays)), read_only(clean)  # type: ignore[assignment]
        if finish := self._after_attack:
            finish.seed_globals(seed, AFTER_ATTACK)
            finished = finish(*arrays, **self.settings | self.known, truth=truth, clean=clean)
            finished = finished if isinstance(finished, tuple) else (finished,)
            if len(finished) != len(arrays):
                raise ModelError(f"{finish.title} should return ({', '.join(sample)}).")
            arrays = tuple(self._with_N_rows(finish, *pair) for pair in zip(sample, finished, strict=True))
        return DataSet(truth, arrays, clean)

    @cached_property
    def _attack_settings(self) -> dict[str, Any]:
        """Return the cell's settings, with ε cut to the share that the attack uses."""
        if self.recipe.attack is None or self.settings["p"] == 1:
            return self.settings
        function = self.model.data.attacks[self.recipe.attack].load()
        share = split_budget_share(function, self.recipe.attack_options)[0]
        if share == 1:
            return self.settings
        p = complement(share * self.settings["epsilon"])
        return offered_settings({**self.recipe.settings, "p": p}, self.settings.get("table"))

    @cached_property
    def _attack(self) -> tuple[ModelFunction, bool, dict[str, Any]]:
        """Return the attack, whether it takes the arrays in order, and what it is offered in every trial."""
        assert self.recipe.attack is not None
        function = self.model.data.attacks[self.recipe.attack].load()
        # A parameter with a default is the attack's own option, even if a setting has the same name.
        asked = required_by(function) | {"settings"}
        settings = self._attack_settings
        known = self.known if settings is self.settings else self._known(settings)
        offered = {name: value for name, value in settings.items() if name in asked} | known
        in_order = takes_arrays_first(function, len(self.recipe.arrays), OFFERED_TO_ATTACKS)
        options = split_budget_share(function, self.recipe.attack_options)[1]
        return ModelFunction("attack", function, options), in_order, offered

    @cached_property
    def _after_attack(self) -> ModelFunction | None:
        function = self.model.data.after_attack
        return ModelFunction("function", function.load()) if function else None

    def _with_N_rows(self, source: ModelFunction, name: str, value: Any) -> Array:
        array, N = as_numbers(value), self.settings["N"]
        if array is None:
            raise ModelError(
                f"{source.title} should return real numbers as {name}. Code categories as integers."
            )
        if array.shape[:1] != (N,):
            raise ModelError(
                f"{source.title} returned {name} with shape {array.shape}, but N is {N}. "
                "Give each array N rows, and put what all rows share in the truth."
            )
        return read_only(array)


def _require_names(source: ModelFunction, result: Any, wanted: str) -> None:
    if not isinstance(result, Mapping):
        found = "nothing" if result is None else f"this {type(result).__name__}"
        raise ModelError(f"{source.title} should return a dict of {wanted}, not {found}.")
    for key in result:
        if not (isinstance(key, str) and key.isidentifier() and key[0] != "_"):
            raise ModelError(
                f"{source.title} returned the key {key!r}. Use a name that starts with a letter."
            )
