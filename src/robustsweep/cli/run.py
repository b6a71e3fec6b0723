"""`robustsweep run`: the sweep behind one progress bar. A short one runs here, and any other in Snakemake."""

import argparse
import os
import signal
import sys
from functools import partial

from robustsweep.cli.watch import watch
from robustsweep.sweep.schedulers import fork, through_snakemake
from robustsweep.sweep.schedulers.shipped import own_workflow_part


def run(arguments: argparse.Namespace) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the jobs end too
    try:
        if arguments.watch:
            watch(partial(run_once, arguments), arguments.configfile)
        sys.exit(run_once(arguments))
    except KeyboardInterrupt:
        print("\nStopped. Run the command again to go on from the finished jobs.", file=sys.stderr)
        sys.exit(130)


def run_once(arguments: argparse.Namespace) -> int:
    configs, options, stop_early = (
        arguments.configfile,
        arguments.snakemake_options,
        not arguments.keep_failing,
    )
    if options:
        reason = f"{options[0]} is an option of Snakemake's"
    elif part := own_workflow_part():
        reason = f"{part} differs from robustsweep's"
    elif (
        status := fork.run_sweep(configs, arguments.cores or _usable_cores(), stop_early=stop_early)
    ) is not None:
        return status
    else:
        reason = "minutes of trials are due"
    print(f"Running through Snakemake, since {reason}.", file=sys.stderr)
    return through_snakemake.run_sweep(configs, arguments.cores, options, stop_early=stop_early)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
