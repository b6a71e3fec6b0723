"""What a model's folder provides to the sweep."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.random import Generator

from robustsweep.annotations import Array, Count, Mask, Share


@dataclass(frozen=True, kw_only=True)
class Cell:
    """The settings of every model. A model's `Settings` adds its own, each with a default."""

    p: Share
    N: Count
    d: Count


@dataclass(frozen=True)
class DataSet:
    """One contaminated sample: `arrays` is (X,) or (X, y), and `truth` a named tuple of arrays."""

    truth: Any
    arrays: tuple[Array, ...]
    clean: Mask


class Source(Protocol):
    """A module that draws data. `Settings.__post_init__` refuses impossible combinations."""

    Settings: type[Cell]
    Truth: type[Any]

    def draw_truth(self, settings: Any, rng: Generator) -> Any:
        """The true parameters. They do not depend on p or N, so curves along those are paired."""

    def draw_clean(self, settings: Any, truth: Any, rng: Generator) -> tuple[Array, ...]:
        """N clean rows."""

    def contaminate(
        self, settings: Any, truth: Any, arrays: tuple[Array, ...], attack: Callable[..., Any], rng: Generator
    ) -> DataSet:
        """Apply an attack. `attack(*arrays, **offered)` passes on the offered names that it asks for."""

    def told(self, settings: Any) -> dict[str, Any]:
        """What an estimator may ask for by parameter name, such as `activation`. Never the truth."""


class Metrics(Protocol):
    """A module that scores estimates."""

    def unpack(self, settings: Any, estimate: Any) -> dict[str, Array]:
        """The estimate's parts by name. Raises `UserError` for a wrong shape."""

    def errors(self, settings: Any, data: DataSet, parts: dict[str, Array]) -> dict[str, float]:
        """The distances from the truth, all finite. Also computed along a trace."""

    def measures(self, settings: Any, data: DataSet, parts: dict[str, Array]) -> dict[str, float]:
        """Further numbers that theorems need. NaN means undefined."""
