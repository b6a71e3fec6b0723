"""A data set's true parameters, as attacks and metrics see them."""

from collections.abc import Mapping
from typing import Any, NoReturn, Self

from robustsweep.core.array_checks import as_numbers, read_only
from robustsweep.core.errors import ModelError, unknown_name_error


class MissingPart(ModelError, AttributeError):
    """A function asks for a part that the truth does not have."""


class Truth(tuple[Any, ...]):
    """The dict that a model's `truth` returned, as a named tuple with read-only arrays.

    >>> truth = Truth({"mean": [0, 1], "sigma": 2})
    >>> truth.sigma, truth["sigma"], truth[1]
    (2, 2, 2)
    """

    def __new__(cls, parts: Mapping[str, Any]) -> Self:
        protected = {name: _protected(value) for name, value in parts.items()}
        truth = super().__new__(cls, protected.values())
        vars(truth).update(protected)
        return truth

    @property
    def _fields(self) -> tuple[str, ...]:
        return tuple(vars(self))

    def _asdict(self) -> dict[str, Any]:
        return dict(vars(self))

    def _replace(self, **parts: Any) -> "Truth":
        return Truth(vars(self) | parts)

    def __getitem__(self, key: Any) -> Any:
        return getattr(self, key) if isinstance(key, str) else super().__getitem__(key)

    def __getattr__(self, name: str) -> Any:
        raise MissingPart(str(unknown_name_error("part of the truth", name, vars(self))))

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise ModelError("the truth is read-only. Work on a copy.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Truth, (self._asdict(),)


def _protected(value: Any) -> Any:
    """Make a part read-only, in the same form whether it was just drawn or read from the store."""
    array = as_numbers(value)
    if array is None:
        return value
    if array.ndim:
        return read_only(array)
    return array[()] if array.dtype.kind == "f" else array.item()
