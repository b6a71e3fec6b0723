"""A study's design, as its cube records it: what is measured, and which settings are swept, fixed or tied."""

import ast
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from robustsweep.report.chosen_styles import ChosenStyles, chosen_in, label_of
from robustsweep.report.labels import setting
from robustsweep.theory.cube import tied_settings

NOT_SETTINGS = ("scheme", "seed", "metric", "iteration")


def open_cube(folder: Path, styles: ChosenStyles | None = None) -> xr.Dataset:
    cube = xr.open_dataset(folder / "cube.nc", engine="netcdf4", cache=False)
    cube.attrs["styles"] = styles or {}
    return cube


def metric_label(cube: xr.Dataset, name: str) -> str:
    return cube[name].attrs.get("long_name", name)


def error_names(cube: xr.Dataset) -> list[str]:
    return json.loads(cube.attrs["errors"])


def further_metric_names(cube: xr.Dataset) -> list[str]:
    """The metrics besides the errors. They may be signed or 0/1, and are NaN where undefined."""
    return json.loads(cube.attrs.get("metrics", "[]"))


def swept(data: xr.Dataset | xr.DataArray) -> list[str]:
    """The settings that have several values."""
    return [str(name) for name, size in data.sizes.items() if size > 1 and name not in NOT_SETTINGS]


def is_numeric(coordinate: xr.DataArray) -> bool:
    return coordinate.dtype.kind in "iuf" and bool(np.isfinite(coordinate.values).all())


def as_configured(data: xr.Dataset, name: str) -> tuple[str, list[Any]]:
    """A setting's name and values as the config gave them: p becomes ε in a study that set `epsilon`."""
    values = data[name].values.ravel().tolist()
    if name == "p" and ("epsilon" in json.loads(data.attrs["config"]) or any(map(_epsilon_formula, values))):
        return "ε", [_epsilon(value) for value in values]
    if name in chosen_in(data):
        return name, [label_of(chosen_in(data), name, value) for value in values]
    return "ε" if name == "epsilon" else name, values


def ascending(name: str, values: list[Any]) -> list[Any]:
    """The cube holds p in ascending order, and so ε in descending order."""
    return values[::-1] if name == "ε" else values


def fixed_settings(cube: xr.Dataset, *, chief: bool = False) -> dict[str, object]:
    """The settings that have one value or one formula in the whole study, except those left unset.

    `chief` keeps those that head a figure: p, N, d, the attack and the tied ones.
    """
    tied = tied_settings(cube)
    others = ["attack", *tied] if chief else map(str, cube.coords)
    fixed = {}
    for name in dict.fromkeys(["p", "N", "d", *sorted(others)]):
        if name in NOT_SETTINGS or name.startswith("attack_") or name not in cube.coords:
            continue
        if cube[name].size == 1 and cube[name].dims in ((), (name,)):
            shown, [value] = as_configured(cube, name)
            if name in tied:
                numbers = np.unique(cube["epsilon_value" if shown == "ε" else f"{name}_value"])
                value = f"{value} = {setting(numbers.item())}" if numbers.size == 1 else value
            is_unused = (name, value) == ("d", 1) and "d" not in json.loads(cube.attrs["config"])
            if setting(value) not in ("", "default") and not is_unused:
                fixed[shown] = value
    return fixed


def _epsilon(p: float | str) -> float | str:
    """Where some values of p are formulas, its numbers are text too."""
    try:
        return round(1 - float(p), 12)
    except ValueError:
        return _epsilon_formula(p) or f"1 - ({p})"


def _epsilon_formula(p: object) -> str:
    """The cube stores a formula for ε as p = `1 - (formula)`. Returns that formula, or nothing."""
    found = re.fullmatch(r"1 - \((.*)\)", str(p), re.DOTALL)
    try:
        return found[1] if found and ast.parse(found[1].strip()) else ""
    except SyntaxError:  # as in `1 - (a) * (b)`
        return ""
