"""Checks a name that was read from a results folder, before it becomes part of a path."""

from pathlib import PureWindowsPath

from robustsweep.core.errors import UserError


def require_plain_name(kind: str, name: object) -> None:
    """Refuse a name that could lead out of the folder that it is joined to, on any operating system."""
    # A Windows path has both kinds of separator, and drives.
    is_plain = isinstance(name, str) and name.isprintable() and PureWindowsPath(name).name == name
    if not is_plain or name in ("", ".."):
        raise UserError(f"the {kind} name {name!r} should be a plain file name, without a folder.")
