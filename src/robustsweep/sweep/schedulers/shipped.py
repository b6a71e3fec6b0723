"""The workflow that comes with robustsweep, and whether a study folder has changed it."""

import os
from pathlib import Path

import robustsweep

# Environment variables that `robustsweep run` sets. The results folder is written to the first's file.
ANNOUNCE_TO, STOP_EARLY = "ROBUSTSWEEP_ANNOUNCE_TO", "ROBUSTSWEEP_STOP_EARLY"
_SNAKEFILES = ("Snakefile", "snakefile", "workflow/Snakefile", "workflow/snakefile")


def shipped(name: str) -> Path:
    """Find a file or folder of the workflow: inside the package in a wheel, at the root in a checkout."""
    package = Path(robustsweep.__file__).parent
    return (package / "shipped" if (package / "shipped").is_dir() else package.parents[1]) / name


def own_snakefile() -> Path | None:
    return next(filter(Path.is_file, map(Path, _SNAKEFILES)), None)


def own_workflow_part() -> str | None:
    """Name what would make Snakemake do more than run our jobs on this machine, if anything does."""
    snakefile = own_snakefile()
    if snakefile and snakefile.read_bytes().split() != shipped("Snakefile").read_bytes().split():
        return str(snakefile)
    if os.environ.get("SNAKEMAKE_PROFILE"):
        return "$SNAKEMAKE_PROFILE"
    # Snakemake looks in each of these, and prefers other names to config.yaml.
    for folder in (
        Path("default"),
        Path("profiles/default"),
        (snakefile or Path()).parent / "profiles/default",
    ):
        if _settings_in(folder) not in ({}, _settings_in(shipped("profiles/default"))):
            return str(folder)
    return None


def _settings_in(folder: Path) -> dict[str, list[bytes]]:
    """Read a profile's files, without their comments and blank lines."""
    files = {path.name: path.read_bytes().splitlines() for path in folder.glob("*.yaml")}
    return {
        name: [kept for line in lines if (kept := line.partition(b"#")[0].rstrip())]
        for name, lines in files.items()
    }
