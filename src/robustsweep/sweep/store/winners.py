"""The files in which searches leave their winners."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from robustsweep.core.errors import UserError
from robustsweep.core.recipes import DataRecipe
from robustsweep.sweep.fingerprint.files import Files
from robustsweep.sweep.store.archive import read_header
from robustsweep.sweep.store.job_specs import SearchSpec


def read_winner(path: str) -> dict[str, Any]:
    header = read_header(Path(path))
    if header is None:
        raise UserError(f"{path} was damaged or deleted during this run. Run the command again.")
    return header["winner"]


def attacked_by(winner: dict[str, Any], recipe: DataRecipe) -> DataRecipe:
    return replace(recipe, attack=winner["attack"], attack_options=winner["options"])


def finished_search(
    folder: Path, timeout: float, files: Files, after: str | None
) -> tuple[Path, dict[str, Any]] | None:
    """The file that a search would write now, with its header. `after` is the winner that it starts from."""
    valid = [
        (path, header)
        for path in sorted(folder.glob("*.npz"))
        if (header := read_header(path))
        and header["after"] == after
        and not (header["stopped"] and header["timeout"] < timeout)
        and not files.changed(header["reads"])
    ]
    return max(valid, key=lambda found: found[1]["timeout"], default=None)


def checkpoint_of(order: SearchSpec) -> Path:
    """A fit that was stopped under one timeout may finish under another."""
    return Path(order.output).with_name(f"{order.timeout:g}.checkpoint")
