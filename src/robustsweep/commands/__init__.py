"""One module for each subcommand of `robustsweep`, but for `fit`."""
