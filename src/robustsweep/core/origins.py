"""Whose code a file is: the user's, an installed package's, or robustsweep's."""

import os
from pathlib import Path

_OWN = (f"{Path(__file__).parents[1]}{os.sep}", f"{Path(os.__file__).parent}{os.sep}")
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}


def is_installed(path: Path) -> bool:
    """Say whether a path lies in a folder of installed packages, other than one that holds the study."""
    if _PACKAGE_FOLDERS.isdisjoint(path.parts):
        return False
    here = Path.cwd()
    if _PACKAGE_FOLDERS.isdisjoint(here.parts) or not path.is_relative_to(here):
        return True
    return not _PACKAGE_FOLDERS.isdisjoint(path.relative_to(here).parts)


def is_users_file(path: Path) -> bool:
    """Say whether a file is outside robustsweep, Python's own library and the installed packages."""
    return not (path.name.startswith("<") or str(path).startswith(_OWN) or is_installed(path))
