"""The `robustsweep` command, as `python -m robustsweep` starts it."""

from robustsweep.cli import main

if __name__ == "__main__":
    main()
