"""Marks a built-in function whose results have changed on purpose.

After an upgrade, stored trials are kept if a sample of them reproduces. A sample can miss a difference that
is rare, so a deliberate change is stated, and then all the trials that use the function run again.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from robustsweep.core.calling import unwrapped

Revised = TypeVar("Revised", bound=Callable[..., Any])
_ATTRIBUTE = "robustsweep_revision"


def revised(number: int) -> Callable[[Revised], Revised]:
    """Decorate the estimator, attack, generator or metric that a `Model` names, not its helpers."""

    def mark(function: Revised) -> Revised:
        setattr(function, _ATTRIBUTE, number)
        return function

    return mark


def revision_of(function: Any) -> int:
    return getattr(unwrapped(function), _ATTRIBUTE, 0)
