"""Runs a sweep in Snakemake for `robustsweep run`. Snakemake's own output is shown only if it is needed."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from robustsweep.sweep.jobs.finish import finish, stale_stages
from robustsweep.sweep.plan.outdated import marking_page_if_refused
from robustsweep.sweep.schedulers.progress import UNFINISHED, Progress
from robustsweep.sweep.schedulers.shipped import ANNOUNCE_TO, STOP_EARLY, own_snakefile, shipped
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.study.config import read_configs

_SET_THE_JOBS = ("--profile", "--executor", "-e", "--jobs", "-j")
_TICK_SECONDS = 0.5
_LINES_AFTER_A_FAILURE = 60
_USAGE_ERROR = 2


def _command(configs: list[Path], cores: int | None, options: list[str]) -> list[str]:
    command = [sys.executable, "-m", "snakemake", *options]
    if cores or not any(option.startswith(_SET_THE_JOBS) for option in options):
        command += ["--cores", str(cores or "all")]
    if not own_snakefile() and not any(option.startswith(("--snakefile", "-s")) for option in options):
        command += ["--snakefile", str(shipped("Snakefile"))]
    return command + (["--configfile", *map(str, configs)] if configs else [])


def run_sweep(configs: list[Path], cores: int | None, options: list[str], *, stop_early: bool) -> int:
    """Return the exit status."""
    with marking_page_if_refused(configs):
        read_configs(configs)  # Snakemake's parser has no limits.
    with tempfile.TemporaryDirectory() as folder:
        results, log = Path(folder, "results"), Path(folder, "log")
        variables = {ANNOUNCE_TO: str(results), STOP_EARLY: "1" if stop_early else ""}
        with log.open("w") as file:
            process = subprocess.Popen(
                _command(configs, cores, options),
                stdout=file,
                stderr=subprocess.STDOUT,
                env=os.environ | variables,
            )
        progress = _follow(process, results)
        lines = log.read_text(errors="replace").splitlines()
    status = process.returncode
    if progress and progress.explained and status:
        print(UNFINISHED, file=sys.stderr)
        return status
    if progress and not stale_stages(progress.store):
        progress.mention_printed_output()
        if finish(progress.store) or not status:
            return status
    # A dry run, another target, or a failure outside our jobs.
    shown = lines[-_LINES_AFTER_A_FAILURE:] if status else lines
    if status == _USAGE_ERROR and lines:
        shown = [lines[-1].replace("__main__.py", "snakemake")]  # without its pages of usage
    print(*shown, sep="\n", file=sys.stderr if status else sys.stdout)
    return status


def _follow(process: "subprocess.Popen[bytes]", results: Path) -> Progress | None:
    """Show the progress until Snakemake ends. Once it has a plan, the file `results` names the folder."""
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
    """Make Snakemake cancel its jobs, unless a terminal's Ctrl-C has reached it already."""
    try:
        process.wait(2)
    except subprocess.TimeoutExpired:
        process.send_signal(signal.SIGINT)
        process.wait()
