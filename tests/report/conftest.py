"""Synthetic results, in the formats that the sweep and the judge write."""

import json
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from robustsweep.cube.reader import Cube
from robustsweep.report.figures.claims import claim_figures
from robustsweep.report.figures.metrics import metric_figures
from robustsweep.report.study_view import StudyView
from robustsweep.theory.claim_index import LineRecords
from robustsweep.theory.verdict import Slice


def make_cube(schemes=("oracle", "thresholding"), seeds=10, errors=("weight_error",), metrics=(), **settings):
    """Errors near (1 + the scheme's position) / √N. A setting given as a list is a dimension."""
    settings = {"p": [0.9], "N": [100], "d": [5], "attack": "gross"} | settings
    grids = {name: settings.pop(name) for name in "pNd"} | {"scheme": list(schemes), "seed": range(seeds)}
    grids |= {name: values for name, values in settings.items() if isinstance(values, list)}
    cube = xr.Dataset(coords=grids | settings)
    shape, dims = [len(values) for values in grids.values()], list(grids)
    rng = np.random.default_rng(0)
    rank = xr.DataArray(np.arange(1, len(schemes) + 1), dims="scheme")
    for name in (*errors, *metrics, "seconds"):
        noise = xr.DataArray(rng.lognormal(0, 0.2, shape), dims=dims)
        cube[name] = (noise * rank / np.sqrt(cube["N"])).assign_attrs(long_name=name.replace("_", " "))
    cube["status"] = dims, np.zeros(shape, np.int8)
    cube["failure"] = dims, np.full(shape, -1, np.int32)
    for owner in {"scheme", "attack"} & set(dims):
        options = [dict(re.findall(r"(\w+)=([\d.]+)", label)) for label in grids[owner]]
        for option in set().union(*options):
            cube.coords[f"{owner}_{option}"] = owner, [float(each.get(option, "nan")) for each in options]
    return cube.assign_coords(
        estimator=("scheme", list(schemes)),
        oracle=("scheme", ["oracle" in name for name in schemes]),
        told_clean_fraction=("scheme", [False] * len(schemes)),
        scheme_options=("scheme", ["{}"] * len(schemes)),
    ).assign_attrs(
        format_version=1,
        study="first",
        model="neuron",
        errors=json.dumps(errors),
        **({"metrics": json.dumps(metrics)} if metrics else {}),  # Older cubes lack it.
        config=json.dumps({"delta": 0.1, "claims": []}),
        failure_messages=json.dumps(["ValueError: <b>diverged</b>"]),
        fingerprints=json.dumps({"thresholding": "f00d"}),
        versions=json.dumps({"numpy": ["2.0"]}),
    )


def fail(cube, **where):
    for name in json.loads(cube.attrs["errors"]) + json.loads(cube.attrs.get("metrics", "[]")):
        cube[name].loc[where] = np.nan
    cube["status"].loc[where] = 2
    cube["failure"].loc[where] = 0
    return cube


def make_verdicts(*changes):
    """A verdict for each dict of changes, and their curves. The first point is outside the hypotheses."""
    key = {"claim": "rate", "scheme": "thresholding", "metric": "weight_error", "axis": "N", "slice": ""}
    found = {"predicted": -0.5, "measured": -0.48, "low": -0.55, "high": -0.41, "constant": 2.0, "delta": 0.1}
    words = {"attacks": "gross", "verdict": "tight", "reason": "It follows.", "title": "Theorem 1"}
    verdicts = pd.DataFrame(
        [key | found | words | {"statement": "Falls as 1/√N."} | each for each in changes]
    )
    x = np.array([1e2, 1e3, 1e4, 1e5])
    points = {"x": x, "x_label": "N", "y_label": "Error", "x_log": True, "in_hypotheses": x > 100}
    points |= {"measured": x**-0.48, "low": 0.8 * x**-0.48, "high": 1.3 * x**-0.48, "theorem": 2 * x**-0.5}
    return verdicts, verdicts[list(key)].merge(pd.DataFrame(points), how="cross")


def view(cube):
    return StudyView(Cube(cube))


def claims(*changes, cube=None, measure="quantile", **curves):
    """The claims' figures. A change may give its slice as the settings `fixed`."""
    slices = [Slice(tuple(each.get("fixed", {}).items())) for each in changes]
    verdicts, points = make_verdicts(
        *(each | {"slice": own.text} for each, own in zip(changes, slices, strict=True))
    )
    records = LineRecords({"weight_error": measure}, {each.text: each for each in slices})
    study = view(make_cube() if cube is None else cube)
    return list(claim_figures(study, verdicts, points.assign(**curves), {"rate": records}))


def tie(cube, name, formulas, values):
    """The same cube with a setting given by formulas, as the sweep records it."""
    return cube.assign_coords({name: formulas, f"{name}_value": values})


def words(figure):
    """The heading, the note and the legend's entries, without their line breaks."""
    legends = [text for legend in figure.legends for text in legend.texts]
    return SimpleNamespace(
        heading=" ".join(figure.get_suptitle().split()),
        note=" ".join(figure.get_supxlabel().split()),
        legend=[text.get_text() for text in legends],
    )


@pytest.fixture(scope="session")
def synthetic():
    return SimpleNamespace(
        cube=make_cube,
        fail=fail,
        verdicts=make_verdicts,
        tie=tie,
        words=words,
        view=view,
        claims=claims,
        figures=lambda cube: metric_figures(view(cube)),
    )
