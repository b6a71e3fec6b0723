"""`python -m robustsweep` is the `robustsweep` command."""

from robustsweep.cli import main

if __name__ == "__main__":
    main()
