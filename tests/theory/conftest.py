"""Synthetic cubes with known errors."""

import json
from collections import defaultdict
from itertools import count

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from robustsweep.core.model import load_model
from robustsweep.cube.reader import Cube
from robustsweep.theory.conclusions import conclude
from robustsweep.theory.judge import judge_study, verdicts_on

DEFAULTS = {"p": [0.9], "N": [1000], "d": [5], "scheme": ["mine"], "attack": "gross"}


@pytest.fixture
def write_cube(tmp_path):
    """`error(grid)` gives the weight errors, NaN for a failure. `grid.z` is standard normal noise."""
    numbers = count()

    def write(error, *, seeds=50, config=None, options=None, variables=None, model="neuron", **settings):
        settings = DEFAULTS | settings
        listed = [name for name, values in settings.items() if isinstance(values, list)]
        dims = [*listed[:4], "seed", *listed[4:]]
        grid = xr.Dataset(coords=settings | {"seed": np.arange(seeds)})
        grid["z"] = dims, np.random.default_rng(1).standard_normal([grid.sizes[dim] for dim in dims])
        zero = xr.zeros_like(grid.z)
        errors = list(load_model(model).scoring.errors)
        values = zero + error(grid)
        schemes = settings["scheme"]
        options = options or [{}] * len(schemes)
        cube = xr.Dataset(
            dict.fromkeys(errors, values)
            | {"status": (2 * values.isnull()).astype("i1"), "seconds": zero + 1}
            | {name: zero + value for name, value in (variables or {}).items()},
            attrs={
                "format_version": 1,
                "model": model,
                "errors": json.dumps(errors),
                "config": json.dumps({"delta": 0.1, "claims": []} | (config or {})),
            },
        ).assign_coords(
            estimator=("scheme", [name.split("[")[0] for name in schemes]),
            oracle=("scheme", ["oracle" in name for name in schemes]),
            scheme_options=("scheme", [json.dumps(each) for each in options]),
        )
        for option in {
            name for scheme in schemes if "[" in scheme for name in options[0] if f"{name}=" in scheme
        }:
            cube.coords[f"scheme_{option}"] = "scheme", [float(each[option]) for each in options]
        path = tmp_path / f"cube{next(numbers)}.nc"
        cube.to_netcdf(path)
        return path

    return write


@pytest.fixture
def judge(write_cube):
    """The verdicts of one claim on a synthetic cube."""

    def run(claim, error, **arguments):
        with xr.open_dataset(write_cube(error, **arguments)) as dataset:
            return verdicts_on(Cube(dataset, load_model(dataset.model).schemes.estimators), claim)

    return run


@pytest.fixture
def conclusions(judge):
    """Each scheme's conclusion on one claim."""

    def run(claim, error, **arguments):
        by_scheme = defaultdict(list)
        for verdict in judge(claim, error, **arguments):
            by_scheme[verdict.scheme].append(verdict)
        return {scheme: conclude(claim, each, lambda verdict: "replay") for scheme, each in by_scheme.items()}

    return run


@pytest.fixture
def tables(write_cube):
    """All the files that the judge writes for a synthetic cube."""

    def run(error, **arguments):
        path = write_cube(error, **arguments)
        judge_study(path, path.with_suffix(""), load_model(arguments.get("model", "neuron")))
        return {file.stem: pd.read_csv(file) for file in path.with_suffix("").glob("*.csv")}

    return run
