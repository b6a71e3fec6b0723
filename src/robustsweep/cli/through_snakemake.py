"""Runs a sweep in Snakemake for `robustsweep run`. Snakemake's own output is shown only if it is needed."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import yaml

from robustsweep.cli.progress import Progress
from robustsweep.sweep.jobs.finish import close, stale_stages
from robustsweep.sweep.run import ANNOUNCE_TO, STOP_EARLY, shipped
from robustsweep.sweep.store.paths import Store

UNFINISHED = "The run did not finish. Its finished trials are kept, and the next run goes on from them."
_SNAKEFILES = ("Snakefile", "snakefile", "workflow/Snakefile", "workflow/snakefile")
_SET_THE_JOBS = ("--profile", "--executor", "-e", "--jobs", "-j")
_TICK_SECONDS = 0.5
_LINES_AFTER_A_FAILURE = 60
_USAGE_ERROR = 2


def _own_snakefile() -> Path | None:
    return next(filter(Path.is_file, map(Path, _SNAKEFILES)), None)


def is_plain_workflow() -> bool:
    """Whether Snakemake would run only our jobs, on this machine. The user may add rules or a profile."""
    snakefile, profile = _own_snakefile(), Path("profiles/default/config.yaml")
    ours = shipped("Snakefile").read_text()
    in_release_1 = ours.replace("    params:\n        command=lambda _: sweep.closing,\n", "")
    known = [ours, in_release_1.replace("{params.command}", "{sweep.closing}")]
    if snakefile and snakefile.read_bytes().split() not in [each.encode().split() for each in known]:
        return False
    with suppress(yaml.YAMLError):
        settings = [
            yaml.safe_load(each.read_bytes()) for each in (profile, shipped(str(profile))) if each.exists()
        ]
        return settings[0] == settings[-1] and not os.environ.get("SNAKEMAKE_PROFILE")
    return False


def _command(arguments: argparse.Namespace) -> list[str]:
    options = arguments.snakemake_options
    command = [sys.executable, "-m", "snakemake", *options]
    if arguments.cores or not any(option.startswith(_SET_THE_JOBS) for option in options):
        command += ["--cores", str(arguments.cores or "all")]
    if not _own_snakefile() and not any(option.startswith(("--snakefile", "-s")) for option in options):
        command += ["--snakefile", str(shipped("Snakefile"))]
    return command + (["--configfile", *map(str, arguments.configfile)] if arguments.configfile else [])


def run(arguments: argparse.Namespace) -> int:
    from robustsweep.sweep.study.config import read_config_file

    for path in arguments.configfile:  # Snakemake's parser has no limits
        read_config_file(path)
    with tempfile.TemporaryDirectory() as folder:
        results, log = Path(folder, "results"), Path(folder, "log")
        variables = {ANNOUNCE_TO: str(results), STOP_EARLY: "" if arguments.keep_failing else "1"}
        with log.open("w") as file:
            process = subprocess.Popen(
                _command(arguments), stdout=file, stderr=subprocess.STDOUT, env=os.environ | variables
            )
        progress = _follow(process, results)
        lines = log.read_text(errors="replace").splitlines()
    status = process.returncode
    if progress and progress.explained and status:
        print(UNFINISHED, file=sys.stderr)
        return status
    if progress and not stale_stages(progress.store):
        progress.mention_printed_output()
        if close(progress.store) or not status:
            return status
    # A dry run, another target, or a failure outside our jobs.
    shown = lines[-_LINES_AFTER_A_FAILURE:] if status else lines
    if status == _USAGE_ERROR and lines:
        shown = [lines[-1].replace("__main__.py", "snakemake")]  # without its pages of usage
    print(*shown, sep="\n", file=sys.stderr if status else sys.stdout)
    return status


def _follow(process: "subprocess.Popen[bytes]", results: Path) -> Progress | None:
    """Until Snakemake ends. Once it has saved the plan, the file `results` names the folder."""
    progress = None
    try:
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_TICK_SECONDS)
            if progress is None and results.exists():
                progress = Progress(Store(Path(os.path.relpath(os.fsdecode(results.read_bytes())))))
            if progress:
                progress.update()
    finally:
        if progress:
            progress.close()
        if process.poll() is None:
            _interrupt(process)
    return progress


def _interrupt(process: "subprocess.Popen[bytes]") -> None:
    """Snakemake cancels its jobs on SIGINT. A terminal's Ctrl-C has reached it already."""
    try:
        process.wait(2)
    except subprocess.TimeoutExpired:
        process.send_signal(signal.SIGINT)
        process.wait()
