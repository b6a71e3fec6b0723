"""Running studies from Python: `robustsweep.run` and `robustsweep.simulate`."""
