"""Prints the MM-estimate's efficiency and test size in each study, with their Monte Carlo errors."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats


def efficiency(least_squares, mm, axis=-1):
    """The ratio of mean squared errors, each trimmed by 10% at both ends."""
    return stats.trim_mean(least_squares, 0.1, axis=axis) / stats.trim_mean(mm, 0.1, axis=axis)


def row(cell):
    errors = [cell.squared_error.sel(scheme=name).values.ravel() for name in ("least_squares", "mm")]
    seeds = np.random.default_rng(0).integers(len(errors[0]), size=(1000, len(errors[0])))
    resampled = efficiency(*(each[seeds] for each in errors))
    rejects = cell.rejects.sel(scheme="mm")
    size, tests = rejects.mean().item(), rejects.count().item()
    return {
        "N": cell.N.item(),
        "d": cell.d.item(),
        "efficiency": efficiency(*errors),
        "efficiency_mcse": resampled.std(ddof=1),
        "size": size,
        "size_mcse": np.sqrt(size * (1 - size) / tests),
        "tests": tests,
    }


if __name__ == "__main__":
    cubes = map(xr.load_dataset, Path("results").glob("*/cube.nc"))
    table = pd.DataFrame(row(cube.sel(N=N, d=d)) for cube in cubes for N in cube.N for d in cube.d)
    print(table.sort_values(["N", "d"]).to_string(index=False, float_format="%.3f"))
