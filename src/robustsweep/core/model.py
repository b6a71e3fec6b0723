"""`Model`: how data are drawn, attacked and scored. Built-in models and users' own are written alike."""

import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

from robustsweep.core.calling import name_of
from robustsweep.core.claim import Claim
from robustsweep.core.errors import UserError, error_context, resolve_name, unknown_name_error
from robustsweep.core.loading import load, load_module
from robustsweep.core.model_parts import (
    Attacks,
    DataPart,
    Estimator,
    Estimators,
    FunctionOrPath,
    FunctionRef,
    Functions,
    PresentationPart,
    SchemesPart,
    ScoringPart,
    TheoryPart,
)

# Each is named after its function, or by its key.
Named: TypeAlias = Sequence[Any] | Mapping[str, Any]

ON_TABLE = "/table"  # after a model's path, for its studies of a user's table


@dataclass(frozen=True, eq=False)
class Model:
    """A statistical problem. A study names it as `module:object`.

    Functions ask for what they need by parameter name. Any other keyword of `truth` or `sample` is a
    setting that a study can sweep.

    Attributes:
        truth: `truth(rng, d, ...)` returns the true parameters as a dict.
        sample: `sample(truth, N, rng, ...)` returns the clean data, as a dict of arrays with N rows each.
        errors: `error(estimate, truth, ...)` returns a distance from the truth.
        attacks: `attack(*arrays, count, ...)` returns row numbers, then their new values for each array.
            The first is the default.
        estimators: `estimator(*arrays, ...)` returns an estimate or a `Fit`. An entry may be an `Estimator`.
        claims: Made with `@claim`. A module's name stands for all the claims in it.
        metrics: Further results of a trial, such as bias or coverage. They are summarised and plotted.
        measures: Numbers that are only stored, for claims to use.
        contamination: `replacement`, where the attack chooses up to ⌊εN⌋ rows; or `huber`, where each row is
            chosen with probability ε, and the attack is given those rows and returns their new values.
        shuffle: Whether the rows are shuffled after an attack, so that position gives no outlier away. Say
            False for dependent rows, such as a time series. Unless it is given, they are shuffled, and a
            sample that is clearly serially dependent is refused.
        known: What estimators and attacks may ask for: settings by name, or functions of the settings.
        required: Settings that a study must give although they have a default, such as `p`.
        check: A function of the settings that raises `ValueError` for an impossible cell.
        after_attack: `f(*arrays, clean, truth, ...)` returns the arrays as estimators see them.
        limits: `f(*arrays, ...)` moves each outlier of the attack `general` to a row that is allowed.
        arrays: The keys of `sample`. If they are not given, planning draws one sample to learn them.
        parts: `f(estimate, ...)` returns the arrays that `keep_estimates` stores, by name.
        axes: The names of the dimensions of those parts, and of the truth's.
        labels: Metrics' names in figures.
        table: The `Model` for studies of a user's table, whose functions may ask for `table`.
            It inherits the estimators and the attacks.
        adapter: `f(cls, options, *arrays, ...)` runs an estimator that is a class. By default it is fitted
            to the arrays, and its estimate is the attribute that is named like a part of the truth.
        check_class: `f(cls, options)` raises `ValueError` for a class that the adapter cannot run.
        figures: Functions from a cube to a Matplotlib figure, or to None where they do not apply.
        floor: A function of the settings and `contamination`. It returns the minimax floor of the first
            error, below which no estimator's worst case lies as N grows, or None where none is known.
        papers: For the page, each paper's name and the names of its claims, in the paper's order.
        description: One line, for `robustsweep list`.

    >>> model = Model(
    ...     truth=lambda rng: {"mean": rng.normal()},
    ...     sample=lambda truth, N, rng: {"x": rng.normal(truth.mean, 1, N)},
    ...     errors={"distance": lambda estimate, truth: abs(estimate - truth.mean)},
    ... )
    >>> list(model.scoring.errors)
    ['distance']
    """

    __module__ = "robustsweep"  # so that pickles name no private module

    truth: FunctionOrPath
    sample: FunctionOrPath
    errors: Named
    attacks: Named = ()
    estimators: Named = ()
    claims: Named | str = ()
    _: KW_ONLY
    metrics: Named = ()
    measures: Named = ()
    contamination: Literal["replacement", "huber"] = "replacement"
    shuffle: bool | None = None
    known: Named = ()
    required: Sequence[str] = ()
    check: FunctionOrPath | None = None
    after_attack: FunctionOrPath | None = None
    limits: FunctionOrPath | None = None
    arrays: Sequence[str] | None = None
    parts: FunctionOrPath | None = None
    axes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    table: "Model | str | None" = None
    adapter: FunctionOrPath | None = None
    check_class: FunctionOrPath | None = None
    figures: Named = ()
    floor: FunctionOrPath | None = None
    papers: Mapping[str, Sequence[str]] = field(default_factory=dict)
    description: str = ""

    # The same arguments, checked and resolved. The rest of robustsweep reads only these.
    data: DataPart = field(init=False, repr=False)
    schemes: SchemesPart = field(init=False, repr=False)
    scoring: ScoringPart = field(init=False, repr=False)
    theory: TheoryPart = field(init=False, repr=False)
    presentation: PresentationPart = field(init=False, repr=False)

    def __post_init__(self) -> None:
        with error_context("Model"):
            vars(self).update(
                data=self._data(),
                schemes=self._schemes(),
                scoring=self._scoring(),
                theory=self._theory(),
                presentation=self._presentation(),
            )

    def _data(self) -> DataPart:
        if self.contamination not in ("replacement", "huber"):
            raise unknown_name_error("contamination", self.contamination, ["replacement", "huber"])
        if self.shuffle not in (None, True, False):
            raise UserError(f"shuffle is {self.shuffle!r}, but should be True or False.")
        return DataPart(
            truth=_function("truth", self.truth),
            sample=_function("sample", self.sample),
            attacks=Attacks(_functions("attacks", self.attacks)),
            limits=_optional_function("limits", self.limits),
            contamination=self.contamination,
            shuffle=self.shuffle,
            after_attack=_optional_function("after_attack", self.after_attack),
            check=_optional_function("check", self.check),
            known={
                name: entry if isinstance(entry, str) and ":" not in entry else _entry("known", name, entry)
                for name, entry in _by_name("known", self.known).items()
            },
            required=tuple(self.required),
            arrays=tuple(self.arrays or ()),
        )

    def _schemes(self) -> SchemesPart:
        estimators = Estimators()
        for name, entry in _by_name("estimators", self.estimators).items():
            estimators[name] = entry if isinstance(entry, Estimator) else Estimator(entry)
            _entry("estimators", name, estimators[name].function)
        return SchemesPart(
            estimators=estimators,
            adapter=_optional_function("adapter", self.adapter),
            check_class=_optional_function("check_class", self.check_class),
        )

    def _scoring(self) -> ScoringPart:
        errors = _functions("errors", self.errors)
        if not errors:
            raise UserError("errors is empty. Give a function of `estimate` and `truth`.")
        return ScoringPart(
            errors=errors,
            measures=_functions("measures", self.measures),
            metrics=_functions("metrics", self.metrics),
            parts=_optional_function("parts", self.parts),
        )

    def _theory(self) -> TheoryPart:
        return TheoryPart(
            claim_source=self.claims if isinstance(self.claims, str) else _claims(self.claims),
            floor=_optional_function("floor", self.floor),
            papers=self.papers,
        )

    def _presentation(self) -> PresentationPart:
        return PresentationPart(
            labels=self.labels,
            axes=self.axes,
            figures=_functions("figures", self.figures),
            description=self.description,
        )

    def for_table(self) -> "Model":
        if self.table is None:
            raise UserError("this model cannot study a table. Remove `table`, or give the Model a `table`.")
        table = load(self.table, "model", Model) if isinstance(self.table, str) else self.table
        inherited = ("attacks", "estimators", "adapter", "check_class")
        return replace(table, **{role: getattr(table, role) or getattr(self, role) for role in inherited})


def _function(what: str, value: Any) -> FunctionRef:
    if not (callable(value) or (isinstance(value, str) and ":" in value)):
        raise UserError(
            f"{what} should be a function or its 'module:name', not this {type(value).__name__}. "
            "Name the function without calling it."
        )
    return FunctionRef(value)


def _optional_function(what: str, value: Any) -> FunctionRef | None:
    return None if value is None else _function(what, value)


def _entry(argument: str, name: str, value: Any) -> FunctionRef:
    if isinstance(value, Claim):
        raise UserError(f"{name} is a claim, but is listed in {argument}. Move it to claims.")
    return _function(f"{name} in {argument}", value)


def _functions(argument: str, entries: Named) -> Functions:
    named = _by_name(argument, entries)
    return Functions({name: _entry(argument, name, entry) for name, entry in named.items()})


def _claims(entries: Named) -> dict[str, Claim]:
    named = _by_name("claims", entries)
    for name, entry in named.items():
        if not isinstance(entry, Claim):
            raise UserError(f"{name} is not a claim. Put @claim(...) above the function.")
    return named


def _by_name(argument: str, entries: Any) -> dict[str, Any]:
    if isinstance(entries, Mapping):
        pairs = list(entries.items())
    else:
        listed = entries if isinstance(entries, list | tuple) else [entries]
        pairs = [(_name(entry), entry) for entry in listed]
    found: dict[str, Any] = {}
    for name, entry in pairs:
        if not (isinstance(name, str) and name.isidentifier()):
            raise UserError(
                f"{name!r} in {argument} needs a plain name. Write {argument}={{'my_name': ...}}."
            )
        if name in found:
            raise UserError(
                f"{argument} has two entries named {name}. Write {argument}={{'one': ..., 'other': ...}}."
            )
        found[name] = entry
    return found


def _name(entry: Any) -> str:
    if isinstance(entry, Claim):
        return entry.name
    entry = entry.function if isinstance(entry, Estimator) else entry
    return entry.rpartition(":")[2] if isinstance(entry, str) else name_of(entry)


def builtin_models() -> list[str]:
    return [found.name for found in pkgutil.iter_modules([str(Path(__file__).parents[1] / "models")])]


def model_path(name: object) -> str:
    """Return the `module:object` of a model as a study names it."""
    text = str(name).strip()
    if ":" in text:
        return text
    try:
        return f"robustsweep.models.{resolve_name('model', text, builtin_models())}.model:model"
    except UserError as error:
        raise UserError(f"{error} Name your own as module:object, with a colon.") from None


def load_model(name: str) -> Model:
    """Load a built-in model by its name, or any model by its path."""
    model: Model = load(model_path(name.removesuffix(ON_TABLE)), "model", Model)
    return model.for_table() if name.endswith(ON_TABLE) else model


def find_claims(model: Model, names: Sequence[str] | None) -> dict[str, Claim]:
    """Return the named claims, each the model's or a `module:function`. None means all of the model's."""
    own = model.theory.claims()
    if names is None:
        return own
    spelt = [name if ":" in name else resolve_name("claim", name, own) for name in names]
    return {name: own.get(name) or claim_at(name) for name in spelt}


def claim_at(path: str) -> Claim:
    module, _, name = path.partition(":")
    found = getattr(load_module(module), name, None) or load(path, "claim")
    if not isinstance(found, Claim):
        raise UserError(f"{path} is not a claim. Put @robustsweep.claim(...) above the function.")
    # A lambda has no name or docstring of its own.
    return replace(found, title=name, statement=name) if found.title == "<lambda>" else found
