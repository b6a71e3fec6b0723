"""A small study that needs several rounds, for the tests of each executor."""

import pandas as pd
import xarray as xr

MINE = """
import math
import numpy as np
from robustsweep import Model, claim

def error(estimate):
    return abs(estimate)

def late(x, *, rng):
    return rng.lognormal(0, 0.05) / math.sqrt(len(x) + 100)

model = Model(lambda: {"centre": 0.0}, lambda N: {"x": np.zeros(N)}, [error])
root_n = claim(lambda cell: cell.N ** -0.5, axes={"N": math.inf})
too_fast = claim(lambda cell: 1 / cell.N, axes={"N": math.inf})
"""


def extending(folder, top=None, **keys):
    folder.write("mine.py", MINE)
    study = {"model": "mine:model", "p": 1, "N": [30, 100, 300], "d": 1, "seeds": 40, "schemes": "mine:late"}
    folder.configure(
        top, **study | {"claims": ["mine:root_n", "mine:too_fast"], "until_decided": True} | keys
    )
    return folder


def outcome(folder):
    """The rounds, the added trials without their times, and the conclusions."""
    results = folder.path / "results/small"
    added = xr.load_dataset(results / "added.nc").drop_vars("seconds", errors="ignore")
    return pd.read_csv(results / "rounds.csv"), added, pd.read_csv(results / "conclusions.csv")
