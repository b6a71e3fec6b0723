"""Mistakes that a user can mend, shown as one message and never as a traceback."""

import re
import traceback
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

from robustsweep.core.origins import is_users_file


class UserError(ValueError):
    """Bad input. The message names the place, the cause and the likely fix."""


class ModelError(UserError):
    """A mistake in a model, an attack or a metric. It is no scheme's fault, so it stops the run."""


class TrialError(UserError):
    """A trial's data set could not be drawn, or its estimate not scored. Replaying it shows the traceback."""


def nearest_name(name: object, known: Iterable[str]) -> str | None:
    """Return the known name of which `name` may be a misspelling, if there is one."""
    by_lower_case = {choice.lower(): choice for choice in known}
    nearest = get_close_matches(str(name).lower(), by_lower_case, n=1)
    return by_lower_case[nearest[0]] if nearest else None


def unknown_name_error(kind: str, name: object, known: Iterable[str]) -> UserError:
    """Return the error for a misspelt name, with the nearest known one."""
    by_lower_case = {choice.lower(): choice for choice in known}
    if (nearest := nearest_name(name, by_lower_case.values())) is not None:
        return UserError(f"unknown {kind} {name!r}. Did you mean {nearest!r}?")
    choices = ", ".join(by_lower_case.values())
    return UserError(
        f"unknown {kind} {name!r}. " + (f"Choose from: {choices}." if choices else "There are none.")
    )


def resolve_name(kind: str, name: object, known: Collection[str]) -> str:
    """Return the known name that `name` spells, in any letter case, and with spaces or hyphens for `_`."""
    found = [choice for choice in known if choice == name] or [
        choice for choice in known if _folded(choice) == _folded(str(name))
    ]
    if len(found) != 1:
        raise unknown_name_error(kind, name, known)
    return found[0]


def _folded(name: str) -> str:
    return re.sub("[ -]", "_", name.strip().lower())


def describe(error: BaseException) -> str:
    """Describe an exception in one line. A `UserError` needs no type."""
    return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"


def describe_with_line(error: BaseException) -> str:
    """Describe an exception, with the last line of the user's own code that it passed through."""
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):  # it names its own line
        frames = []
    own = [(Path(file), line) for file, line in frames if is_users_file(Path(file))]
    return describe(error) + (f" ({own[-1][0].name}, line {own[-1][1]})" if own else "")


@contextmanager
def error_context(place: object) -> Iterator[None]:
    """Name `place` in any `UserError` raised inside."""
    try:
        yield
    except UserError as error:
        raise type(error)(f"{place}: {error}") from error.__cause__


def users_traceback(error: BaseException) -> str:
    """Format a traceback from the first frame of the user's own code, or whole if there is none."""
    described = traceback.TracebackException.from_exception(error)
    own = [number for number, frame in enumerate(described.stack) if is_users_file(Path(frame.filename))]
    del described.stack[: own[0] if own else 0]
    return "".join(described.format()).rstrip()
