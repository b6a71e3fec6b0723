"""The `robustsweep` command. Each subcommand imports what it needs only when it runs."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

from robustsweep.cli import fit
from robustsweep.core.errors import UserError
from robustsweep.core.terminal import failure, tolerate_any_encoding
from robustsweep.sweep.processes.settings import JOB_VARIABLES


def _runs(module: str) -> Callable[[argparse.Namespace], None]:
    def run(arguments: argparse.Namespace) -> None:
        os.environ.update(JOB_VARIABLES)  # before NumPy is imported, since jobs may be forks of this process
        import_module(f"robustsweep.cli.{module}").run(arguments)

    return run


def _cores(text: str) -> int | None:
    if text.lower() != "all" and not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} should be 1 or more, or `all`")
    return None if text.lower() == "all" else int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="robustsweep",
        description="Tells whether a robust estimator does what its theorem says. "
        "Start with `robustsweep init FOLDER`, and in it `robustsweep run`.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, module: str, summary: str, *, config: bool = True) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary, allow_abbrev=name != "run")
        added.set_defaults(run=_runs(module))
        if config:
            added.add_argument(
                "--configfile",
                type=Path,
                action="append",
                default=[],
                metavar="FILE",
                help="default: config/config.yaml",
            )
        return added

    command("init", "init", "make a study folder", config=False).add_argument("folder", type=Path)
    run = command("run", "run", "run what is due, and show the results")
    run.epilog = "Any other option, such as --profile profiles/slurm, is passed on to Snakemake."
    run.set_defaults(snakemake_options=[])
    run.add_argument("--cores", "-c", type=_cores, metavar="N", help="default: all")
    run.add_argument(
        "--keep-failing", action="store_true", help="go on with a scheme that fails all its first trials"
    )
    run.add_argument("--watch", action="store_true", help="run again after each edit, until Ctrl-C")
    report = command(
        "report", "report", "rebuild the tables, figures and page of a results folder", config=False
    )
    report.add_argument("results", type=Path, nargs="?", default=Path("results"), help="default: results")
    command("plan", "plan", "say what would run, why, and at what cost")
    rate = command("rate", "rate", "fit each scheme's error as a sum of power laws, and offer it as a claim")
    rate.add_argument("study")
    rate.add_argument("--json", action="store_true", help="print the fitted terms as JSON")
    listing = command("list", "listing", "show the models, schemes, attacks and claims")
    listing.add_argument("model", nargs="?", help="only this model: a built-in name, or module:object")
    replay = command("replay", "replay", "run one trial in this process, with the full traceback")
    replay.add_argument("study")
    replay.add_argument("scheme", help="its label in the cube")
    replay.add_argument(
        "coordinates",
        nargs="*",
        metavar="NAME=VALUE",
        help="such as p=0.9 seed=3; default: each axis's first value",
    )
    replay.add_argument(
        "--save", type=Path, metavar="FILE.npz", help="write the data, the truth and the clean rows"
    )
    clean = command("clean", "clean", "list the files that no config uses any more")
    clean.add_argument(
        "--failed", action="store_true", help="instead, the failed trials, so that they run again"
    )
    clean.add_argument(
        "--scheme",
        action="append",
        default=[],
        metavar="NAME",
        help="instead, this scheme's trials, so that they run again; with --failed, only its failed ones",
    )
    clean.add_argument("--yes", action="store_true", help="delete them")
    fit.add_arguments(commands.add_parser("fit", help="fit an estimator to a table"))
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    tolerate_any_encoding()
    parser = _parser()
    arguments, others = parser.parse_known_args(argv)
    if others and "snakemake_options" not in arguments:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    arguments.snakemake_options = [option for option in others if option != "--"]
    try:
        arguments.run(arguments)
    except BrokenPipeError:  # as in `robustsweep list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it once more.
        sys.exit(1)
    except (UserError, OSError) as error:
        sys.exit(failure(str(error)))
