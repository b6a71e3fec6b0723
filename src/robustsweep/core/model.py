"""`Model`: how data are drawn, attacked and scored. Built-in models and users' own are written alike."""

import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

from robustsweep.core.calling import Function, name_of
from robustsweep.core.claim import Claim
from robustsweep.core.errors import UserError, at, match, unknown
from robustsweep.core.loading import load, load_module

# A function, or its "module:name", which is imported only by the jobs that use it.
FunctionOrPath: TypeAlias = Function | str
# Each is named after its function, or by its key.
Named: TypeAlias = Sequence[Any] | Mapping[str, Any]

SINGLE_FIELDS = ("truth", "sample", "check", "after_attack", "parts", "adapter", "check_class", "floor")
NAMED_FIELDS = ("errors", "attacks", "estimators", "metrics", "measures", "known", "figures")
ON_TABLE = "/table"  # after a model's path, for its studies of a user's table


@dataclass(frozen=True)
class Estimator:
    """An entry of `Model.estimators` that is more than a function.

    Attributes:
        fixed: Options that its name stands for, and that a study cannot change.
        oracle: Whether it is given only the clean rows.
        cost: A fit's time in draws of its data set. It only sizes jobs, until a run has measured it.
    """

    function: FunctionOrPath
    fixed: Mapping[str, object] = field(default_factory=dict)
    oracle: bool = False
    cost: float = 10.0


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
        known: What estimators and attacks may ask for: settings by name, or functions of the settings.
        required: Settings that a study must give although they have a default, such as `p`.
        check: A function of the settings that raises `ValueError` for an impossible cell.
        after_attack: `f(*arrays, clean, truth, ...)` returns the arrays as estimators see them.
        arrays: The keys of `sample`. If they are not given, planning draws one sample to learn them.
        parts: `f(estimate, ...)` returns the arrays that `keep_estimates` stores, by name.
        axes: The names of the dimensions of those parts, and of the truth's.
        labels: Metrics' names in figures.
        table: The `Model` for studies of a user's table, whose functions may ask for `table`.
            It inherits the estimators and the attacks.
        adapter: `f(cls, options, *arrays, ...)` runs an estimator that is a class.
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
    >>> list(model.named("errors"))
    ['distance']
    """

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
    known: Named = ()
    required: Sequence[str] = ()
    check: FunctionOrPath | None = None
    after_attack: FunctionOrPath | None = None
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

    def __post_init__(self) -> None:
        with at("Model"):
            for role in SINGLE_FIELDS:
                if getattr(self, role) is not None or role in ("truth", "sample"):
                    _require_function(role, getattr(self, role))
            for role in NAMED_FIELDS:
                self.named(role)
            if not self.named("errors"):
                raise UserError("errors is empty. Give a function of `estimate` and `truth`.")
            if not isinstance(self.claims, str):
                self.named_claims()
            if self.contamination not in ("replacement", "huber"):
                raise unknown("contamination", self.contamination, ["replacement", "huber"])

    def named(self, role: str) -> dict[str, Any]:
        """The entries of a field such as `attacks`, by name."""
        found = _by_name(role, getattr(self, role))
        for name, entry in found.items():
            if isinstance(entry, Claim):
                raise UserError(f"{name} is a claim, but is listed in {role}. Move it to claims.")
            if role == "estimators" and isinstance(entry, Estimator):
                entry = entry.function
            if not (role == "known" and isinstance(entry, str)):
                _require_function(f"{name} in {role}", entry)
        return found

    def named_claims(self) -> dict[str, Claim]:
        if isinstance(self.claims, str):
            members = vars(load_module(self.claims)).items()
            return {name: value for name, value in members if isinstance(value, Claim)}
        found = _by_name("claims", self.claims)
        for name, entry in found.items():
            if not isinstance(entry, Claim):
                raise UserError(f"{name} is not a claim. Put @claim(...) above the function.")
        return found

    def estimator(self, name: str) -> Estimator:
        """One of the model's, or the one at `module:name`."""
        entry = name if ":" in name else self.named("estimators")[name]
        return entry if isinstance(entry, Estimator) else Estimator(entry)

    def entry(self, role: str, name: str | None = None) -> Any:
        """A function as it was given, which may be a path. A `name` that is a path stands for itself."""
        if name is None:
            return getattr(self, role)
        if role == "estimators":
            return self.estimator(name).function
        return name if ":" in name else self.named(role)[name]

    def function(self, role: str, name: str | None = None) -> Any:
        """The same, imported. None for an optional field that is not set."""
        entry = self.entry(role, name)
        return load(entry) if isinstance(entry, str) else entry

    def for_table(self) -> "Model":
        if self.table is None:
            raise UserError("this model cannot study a table. Remove `table`, or give the Model a `table`.")
        table = load(self.table, "model", Model) if isinstance(self.table, str) else self.table
        inherited = ("attacks", "estimators", "adapter", "check_class")
        return replace(table, **{role: getattr(table, role) or getattr(self, role) for role in inherited})


def _require_function(what: str, value: Any) -> None:
    if not (callable(value) or (isinstance(value, str) and ":" in value)):
        raise UserError(
            f"{what} should be a function or its 'module:name', not this {type(value).__name__}. "
            "Name the function without calling it."
        )


def _by_name(role: str, entries: Any) -> dict[str, Any]:
    if isinstance(entries, Mapping):
        pairs = list(entries.items())
    else:
        listed = entries if isinstance(entries, list | tuple) else [entries]
        pairs = [(_name(entry), entry) for entry in listed]
    found: dict[str, Any] = {}
    for name, entry in pairs:
        if not (isinstance(name, str) and name.isidentifier()):
            raise UserError(f"{name!r} in {role} needs a plain name. Write {role}={{'my_name': ...}}.")
        if name in found:
            raise UserError(
                f"{role} has two entries named {name}. Write {role}={{'one': ..., 'other': ...}}."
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
    """The `module:object` of a model as a study names it."""
    text = str(name).strip()
    if ":" in text:
        return text
    try:
        return f"robustsweep.models.{match('model', text, builtin_models())}.model:model"
    except UserError as error:
        raise UserError(f"{error} Name your own as module:object, with a colon.") from None


def load_model(name: str) -> Model:
    """A built-in model by its name, or any by its path."""
    model: Model = load(model_path(name.removesuffix(ON_TABLE)), "model", Model)
    return model.for_table() if name.endswith(ON_TABLE) else model


def find_claims(model: Model, names: Sequence[str] | None) -> dict[str, Claim]:
    """The named claims, each the model's or a `module:function`. None means all of the model's."""
    own = model.named_claims()
    if names is None:
        return own
    spelt = [name if ":" in name else match("claim", name, own) for name in names]
    return {name: own.get(name) or _claim_at(name) for name in spelt}


def _claim_at(path: str) -> Claim:
    module, _, name = path.partition(":")
    found = getattr(load_module(module), name, None) or load(path, "claim")
    if not isinstance(found, Claim):
        raise UserError(f"{path} is not a claim. Put @robustsweep.claim(...) above the function.")
    return found
