"""The typed parts into which a `Model` resolves the arguments of its constructor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from robustsweep.core.calling import Function
from robustsweep.core.claim import Claim
from robustsweep.core.loading import load, load_module

# A function, or its "module:name", which is imported only by the jobs that use it.
FunctionOrPath: TypeAlias = Function | str
GENERAL = "general"


@dataclass(frozen=True)
class FunctionRef:
    """A function of a model, as it was given."""

    function: FunctionOrPath

    def load(self) -> Function:
        return load(self.function) if isinstance(self.function, str) else self.function


@dataclass(frozen=True)
class Estimator(FunctionRef):
    """An entry of `Model.estimators` that is more than a function.

    Attributes:
        fixed: Options that its name stands for, and that a study cannot change.
        oracle: Whether it is given only the clean rows.
        cost: A fit's time in draws of its data set. It only sizes jobs, until a run has measured it.
    """

    __module__ = "robustsweep"  # so that pickles name no private module

    fixed: Mapping[str, object] = field(default_factory=dict)
    oracle: bool = False
    cost: float = 10.0


class Functions(dict[str, FunctionRef]):
    """A model's functions of one kind, by name. Any `module:name` can be looked up too."""

    def __missing__(self, path: str) -> FunctionRef:
        if ":" not in path:
            raise KeyError(path)
        return FunctionRef(path)


class Attacks(Functions):
    """A model's attacks, by name. `general` and any `module:name` can be looked up too."""

    def __missing__(self, name: str) -> FunctionRef:
        return super().__missing__("robustsweep.search.general.options:General" if name == GENERAL else name)

    def is_general(self, name: str | None) -> bool:
        """Say whether a name means the attack that serves any model, and not one of this model's own."""
        return name == GENERAL and name not in self


class Estimators(dict[str, Estimator]):
    """A model's estimators, by name. Any `module:name` can be looked up too."""

    def __missing__(self, path: str) -> Estimator:
        if ":" not in path:
            raise KeyError(path)
        return Estimator(path)


@dataclass(frozen=True, kw_only=True)
class DataPart:
    """How data sets are drawn and attacked."""

    truth: FunctionRef
    sample: FunctionRef
    attacks: Attacks
    limits: FunctionRef | None
    contamination: Literal["replacement", "huber"]
    shuffle: bool | None  # None if the model does not choose
    after_attack: FunctionRef | None
    check: FunctionRef | None
    known: dict[str, FunctionRef | str]  # a function of the settings, or the name of one setting
    required: tuple[str, ...]
    arrays: tuple[str, ...]  # empty if the model does not list them

    @property
    def known_functions(self) -> dict[str, FunctionRef]:
        return {name: entry for name, entry in self.known.items() if isinstance(entry, FunctionRef)}


@dataclass(frozen=True, kw_only=True)
class SchemesPart:
    """The model's estimators, and how it runs one that is a class."""

    estimators: Estimators
    adapter: FunctionRef | None
    check_class: FunctionRef | None


@dataclass(frozen=True, kw_only=True)
class ScoringPart:
    """What is recorded of a fit."""

    errors: Functions
    measures: Functions
    metrics: Functions
    parts: FunctionRef | None


@dataclass(frozen=True, kw_only=True)
class TheoryPart:
    """What is claimed of the model's estimators."""

    claim_source: dict[str, Claim] | str  # the claims, or the module that holds them
    floor: FunctionRef | None
    papers: Mapping[str, Sequence[str]]

    def claims(self) -> dict[str, Claim]:
        if isinstance(self.claim_source, dict):
            return self.claim_source
        members = vars(load_module(self.claim_source)).items()
        return {name: value for name, value in members if isinstance(value, Claim)}


@dataclass(frozen=True, kw_only=True)
class PresentationPart:
    """How the model's results are labelled and drawn."""

    labels: Mapping[str, str]
    axes: Mapping[str, Sequence[str]]
    figures: Functions
    description: str
