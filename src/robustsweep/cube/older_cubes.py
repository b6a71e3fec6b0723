"""Derives what cubes of earlier releases did not store. No other module knows how they differ."""

import json
import re

import xarray as xr

from robustsweep.core.shares import complement


def completed(dataset: xr.Dataset) -> xr.Dataset:
    """Return the dataset with the coordinates and attributes that the current writer would add."""
    if "epsilon" not in dataset.coords and dataset["p"].dtype.kind in "iuf":  # before release 0.2
        dataset = dataset.assign_coords(epsilon=("p", list(map(complement, dataset["p"].values.tolist()))))
    stored = json.loads(dataset.attrs.get("labels", "{}"))
    labels = {"epsilon": stored["epsilon"] if "epsilon" in stored else _epsilon_labels(dataset)}
    for owner in ("scheme", "attack"):
        known = stored.get(owner, {})
        present = dataset.variables[owner].values.ravel().tolist()
        labels[owner] = {label: known.get(label) or _parts_of(label) for label in present}
    return dataset.assign_attrs(
        {"metrics": "[]", "notes": "[]", **dataset.attrs, "labels": json.dumps(labels)}
    )


def _parts_of(label: str) -> tuple[str, dict[str, str]]:
    """Split a label into its base name and the options that it shows.

    >>> _parts_of("mlp[layers=[2, 3],rate=0.1]")
    ('mlp', {'layers': '[2, 3]', 'rate': '0.1'})
    """
    found = re.fullmatch(r"(.+?)\[(\w+=.*)\]", label, re.DOTALL)
    if found is None:
        return label, {}
    pairs = (pair.partition("=") for pair in re.split(r",(?=\w+=)", found[2]))
    return found[1], {option: text for option, _, text in pairs}


def _epsilon_labels(dataset: xr.Dataset) -> dict[str, str | float]:
    """Undo the storing of a formula for ε as the p `1 - (formula)`. Numbers beside it are text too."""
    if dataset["p"].dtype.kind in "iuf" or "epsilon" not in json.loads(dataset.attrs["config"]):
        return {}
    return {
        p: p.removeprefix("1 - (").removesuffix(")") if p.startswith("1 - (") else complement(float(p))
        for p in dataset["p"].values.tolist()
    }
