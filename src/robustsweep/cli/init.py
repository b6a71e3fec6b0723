"""`robustsweep init`: a study folder that holds only what a user edits."""

import argparse
import os
import shlex
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, requires, version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from robustsweep.core.errors import UserError
from robustsweep.sweep.schedulers.shipped import shipped

_REQUIREMENTS_HEAD = (
    "# The versions with which this study was made. Add the packages that your own code imports.\n"
    "# robustsweep is on no package index, so install it from its wheel or its repository first.\n"
)


def run(arguments: argparse.Namespace) -> None:
    folder: Path = arguments.folder
    starter, profiles = Path(__file__).with_name("starter"), shipped("profiles")
    sources = {
        "Snakefile": shipped("Snakefile"),
        **{name: starter / name for name in ("config/config.yaml", "my_estimators.py", "my_claims.py")},
        **{str(path.relative_to(profiles.parent)): path for path in sorted(profiles.glob("*/config.yaml"))},
    }
    # A repository may have these already, and a study works without them.
    optional = {
        "README.md": (starter / "README.md").read_bytes(),
        ".gitignore": (starter / "gitignore").read_bytes(),
        "requirements.txt": _requirements().encode(),
    }
    if taken := [name for name in sources if os.path.lexists(folder / name)]:
        raise UserError(
            f"{folder} already has {', '.join(taken)}. Nothing was written: choose another folder."
        )
    left = [name for name in optional if os.path.lexists(folder / name)]
    try:
        for name, content in ({name: path.read_bytes() for name, path in sources.items()} | optional).items():
            if name not in left:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
    except OSError as error:
        raise UserError(f"cannot write {error.filename}: {error.strerror}.") from None
    if left:
        print(f"Left as they were: {', '.join(left)}.")
    print(f"Made {folder}. Edit its config/config.yaml, or run it as it is:\n")
    print(f"  cd {shlex.quote(str(folder))} && robustsweep run")


def _requirements() -> str:
    """List names and versions only, since where a package came from may be a private path or address."""
    names = sorted(_required_packages(), key=lambda name: (name != "robustsweep", name))
    return _REQUIREMENTS_HEAD + "".join(f"{name}=={version(name)}\n" for name in names)


def _required_packages() -> set[str]:
    """Find robustsweep and all the installed packages that it requires."""
    found, seen, waiting = set(), set(), [("robustsweep", "")]  # each with an extra, or none
    while waiting:
        name, extra = waiting.pop()
        if (name, extra) not in seen:
            seen.add((name, extra))
            with suppress(PackageNotFoundError):
                for required in map(Requirement, requires(name) or ()):
                    if required.marker is None or required.marker.evaluate({"extra": extra}):
                        waiting += [
                            (canonicalize_name(required.name), each) for each in ("", *required.extras)
                        ]
                found.add(name)
    return found
