"""The `robustsweep` command as a process, also started by `python -m robustsweep`."""

import os
import sys

from robustsweep.cli import main


def command() -> None:
    try:
        main()
    except SystemExit as ending:
        # No user's code was loaded here, and unloading the libraries would take a tenth of a second.
        if sys.argv[1:2] == ["run"] and ending.code == 0:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(0)
        raise


if __name__ == "__main__":
    command()
