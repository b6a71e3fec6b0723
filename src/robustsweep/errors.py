"""Mistakes that a user can mend, shown as one message and never as a traceback."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class UserError(ValueError):
    """Bad input. The message names the place, the cause and the likely fix."""


def unknown(kind: str, name: object, known: Iterable[str]) -> UserError:
    """The error for a misspelt name, with the nearest known one."""
    by_lower_case = {choice.lower(): choice for choice in known}
    nearest = get_close_matches(str(name).lower(), by_lower_case, n=1)
    if nearest:
        return UserError(f"unknown {kind} {name!r}. Did you mean {by_lower_case[nearest[0]]!r}?")
    choices = ", ".join(by_lower_case.values())
    return UserError(
        f"unknown {kind} {name!r}. " + (f"Choose from: {choices}." if choices else "There are none.")
    )


def match(kind: str, name: object, known: Collection[str]) -> str:
    """The known name that `name` spells, in any letter case."""
    found = [choice for choice in known if choice == name] or [
        choice for choice in known if choice.lower() == str(name).strip().lower()
    ]
    if len(found) != 1:
        raise unknown(kind, name, known)
    return found[0]


@contextmanager
def at(place: object) -> Iterator[None]:
    """Name `place` in any `UserError` raised inside."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{place}: {error}") from None
