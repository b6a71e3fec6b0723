"""The schemes, attacks and searches of a study, as records."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple


def format_label(base_name: str, shown: Mapping[str, str], without: str | None = None) -> str:
    """Return the label of a scheme or an attack, which is its coordinate in the cube.

    Variants that differ only in the option `without` have the same label without it.

    >>> shown = {"cut": "0.1", "steps": "5"}
    >>> format_label("trimmed", shown), format_label("trimmed", shown, without="cut")
    ('trimmed[cut=0.1,steps=5]', 'trimmed[steps=5]')
    """
    options = ",".join(f"{option}={text}" for option, text in shown.items() if option != without)
    return f"{base_name}[{options}]" if options else base_name


class SchemeRecord(NamedTuple):
    """One estimator with one value of each option."""

    base_name: str  # the config's `name`, or else the estimator's; all its variants share it
    shown: dict[str, str]  # the options that the label shows, as text
    given: dict[str, Any]  # the options that the config sets
    options: dict[str, Any]  # all options, defaults included
    estimator: str  # its name in the model, or its import path
    oracle: bool
    told_clean_fraction: bool

    @property
    def label(self) -> str:
        return format_label(self.base_name, self.shown)

    def label_without(self, option: str) -> str:
        return format_label(self.base_name, self.shown, option)

    def is_named(self, name: str, model_schemes: Collection[str] = ()) -> bool:
        """Return whether a claim on `name` covers this scheme.

        A name among `model_schemes` means that estimator, and not another to which the config gives the name.
        """
        return self.estimator == name or (name in (self.label, self.base_name) and name not in model_schemes)


class AttackRecord(NamedTuple):
    """One attack with one value of each option, or one search for an attack."""

    base_name: str  # its name in the model, its import path, or `worst`
    shown: dict[str, str]
    given: dict[str, Any]
    options: dict[str, Any]

    @property
    def label(self) -> str:
        return format_label(self.base_name, self.shown)

    def label_without(self, option: str) -> str:
        return format_label(self.base_name, self.shown, option)


class SearchedCell(NamedTuple):
    """A point of the grid at which each scheme's attack is searched for."""

    coordinates: dict[str, Any]  # ε, the value of each swept or tied setting, and the search's label
    position: dict[str, int]  # along each of the cube's dimensions
    floor: float | None  # the minimax floor, where it is known


class FoundAttack(NamedTuple):
    """The winner of the search against one scheme in one cell. The attribute `searches` lists them."""

    scheme: str
    cell: dict[str, Any]  # with `position` and `floor`, the fields of its `SearchedCell`
    position: dict[str, int]
    floor: float | None
    epsilon: float
    attack: str
    entry: dict[str, Any]  # the attack as a config takes it
    all_options: dict[str, Any]
    error: float  # the (1 − δ) quantile on the study's seeds
    median: float
    failures: int
    search_error: float  # the same quantile on the search's own seeds
    best_start: dict[str, Any] | None
    best_start_error: float
    fits: int
    picture: dict[str, Any] | None = None
    metric: str = ""  # that the search maximised
    breaks_down: bool = False  # whether `error` is infinite because it grows without limit
    simplest: dict[str, Any] | None = None  # the attack with the fewest options that does 95% of the harm
    description: str = ""  # of that attack
