"""Marks a built-in function whose results have changed on purpose.

After an upgrade, stored trials are kept if a sample of them reproduces. A sample can miss a difference that
is rare, so a deliberate change is stated, and then all the trials that use the function run again.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from robustsweep.core.calling import unwrapped

Revised = TypeVar("Revised", bound=Callable[..., Any])
_ATTRIBUTE = "robustsweep_revision"
_NEW_SETTINGS = "robustsweep_new_settings"


def revised(number: int) -> Callable[[Revised], Revised]:
    """Decorate the estimator, attack, generator or metric that a `Model` names, not its helpers."""

    def mark(function: Revised) -> Revised:
        setattr(function, _ATTRIBUTE, number)
        return function

    return mark


def with_new_settings(*names: str) -> Callable[[Revised], Revised]:
    """Decorate a generator that has gained settings, whose defaults draw the same data as before.

    At those defaults they are left out of a cell's key, so that stored trials keep their names.
    """

    def mark(function: Revised) -> Revised:
        setattr(function, _NEW_SETTINGS, names)
        return function

    return mark


def new_settings_of(function: Any) -> tuple[str, ...]:
    return getattr(unwrapped(function), _NEW_SETTINGS, ())


def revision_of(function: Any) -> int:
    return getattr(unwrapped(function), _ATTRIBUTE, 0)
