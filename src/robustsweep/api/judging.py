"""`robustsweep.judge`: the verdicts on a cube or a table of trials in memory, with their figures."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from robustsweep.core.claim import Claim
from robustsweep.core.errors import UserError
from robustsweep.core.loading import allow_local_imports
from robustsweep.core.model import Model, builtin_models, claim_at, find_claims, load_model
from robustsweep.cube.added_trials import added_to, with_added
from robustsweep.cube.reader import Cube, load_dataset
from robustsweep.report.figures.claims import claim_figures
from robustsweep.report.study_view import StudyView
from robustsweep.report.style import style
from robustsweep.theory.claim_tables import ClaimTables, claim_tables

Claims = Claim | str | Model | Iterable[Claim | str] | Mapping[str, Claim]


class Conclusions(pd.DataFrame):
    """The table of `conclusions.csv`, which also gives the lines behind it and their figures."""

    _metadata: ClassVar[list[str]] = ["_cube", "_tables"]
    _cube: Cube
    _tables: ClaimTables

    @property
    def lines(self) -> pd.DataFrame:
        """The verdict on each line, as in `verdicts.csv`."""
        return _frame(self._tables.verdicts)

    @property
    def figures(self) -> dict[str, Figure]:
        """A newly drawn figure for each claim that has a curve, by the claim's name."""
        with style():
            drawn = claim_figures(
                StudyView(self._cube), self.lines, _frame(self._tables.curves), self._tables.records
            )
            return {each.name.removeprefix("claim_"): each.figure for each in drawn}


def judge(
    results: xr.Dataset | pd.DataFrame | str | os.PathLike[str], claims: Claims, **columns: Any
) -> Conclusions:
    """Judge claims on a study's trials, and return a row for each claim and scheme.

    The result's attribute `lines` has the verdict on each line, and `figures` a figure for each claim.

    Args:
        results: A cube from `simulate` or `run`, the path of a `cube.nc`, or a DataFrame with a row for
            each trial.
        claims: A claim, a list or dict of claims, or a `Model` for all of its own. A string names a claim as
            a config does.
        columns: For a DataFrame, `scheme`, `seed`, `settings`, `errors` and `metrics` as in a study's
            `trials`, and `delta`.

    >>> from robustsweep import beats, simulate
    >>> cube = simulate(model="mean", epsilon=0.2, N=200, d=2, seeds=30, attack="shift",
    ...                 schemes=["oracle", "sample_mean"])
    >>> judge(cube, beats("oracle", "sample_mean")).verdict.tolist()
    ['holds']
    """
    model = claims if isinstance(claims, Model) else None
    if isinstance(results, pd.DataFrame):
        from robustsweep.api.trial_frames import cube_of_frame  # The reader of tables is slow to import.

        claims = _by_name(claims, model)
        dataset = cube_of_frame(results, claims.values(), columns)
    elif columns:
        raise UserError(f"judge: {min(columns)} is only for a DataFrame of trials. A cube has its own.")
    elif isinstance(results, str | os.PathLike):
        dataset = with_added(load_dataset(Path(results)), Path(results))
    else:
        dataset = results
    _require_a_cube(dataset)
    # A cube is only data, so a model of the user's that it names is not imported.
    if model is None and dataset.attrs.get("model") in builtin_models():
        model = load_model(dataset.attrs["model"])
    cube = Cube(_with_dimensions(dataset), model.schemes.estimators if model else ())
    tables = claim_tables(cube, _by_name(claims, model), None, added=added_to(dataset))
    conclusions = Conclusions(_frame(tables.conclusions))
    conclusions._cube, conclusions._tables = cube, tables
    return conclusions


def _frame(rows: list[list[Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows[1:], columns=rows[0])


def _require_a_cube(dataset: Any) -> None:
    if not (
        isinstance(dataset, xr.Dataset) and "status" in dataset and {"config", "errors"} <= {*dataset.attrs}
    ):
        raise UserError(
            "judge: results should be a whole cube from `simulate` or `run`, with its attributes and the "
            f"variable `status`, or a DataFrame of trials, not this {type(dataset).__name__}."
        )
    if "seed" not in dataset["status"].dims:
        raise UserError("judge: the cube has no dimension `seed`. Give the trials, not a summary of them.")


def _with_dimensions(dataset: xr.Dataset) -> xr.Dataset:
    """Restore the dimensions p, N, d and scheme after a selection such as `cube.sel(d=5)`."""
    return dataset.expand_dims([dim for dim in ("p", "N", "d", "scheme") if dim not in dataset.dims])


def _by_name(claims: Claims, model: Model | None) -> dict[str, Claim]:
    if isinstance(claims, Model):
        return claims.theory.claims()
    if isinstance(claims, Mapping):
        return {str(name): _resolved(each, model)[1] for name, each in claims.items()}
    named: dict[str, Claim] = {}
    for each in claims if isinstance(claims, Iterable) and not isinstance(claims, str) else [claims]:
        name, claim = _resolved(each, model)
        stem, number = name, 1
        while named.setdefault(name, claim) is not claim:
            number += 1
            name = f"{stem}_{number}"
    return named


def _resolved(claim: Any, model: Model | None) -> tuple[str, Claim]:
    if isinstance(claim, Claim):
        return claim.name.strip("<>") or claim.title, claim
    if not isinstance(claim, str):
        raise UserError(f"judge: {claim!r} is not a claim. Put @robustsweep.claim(...) above the function.")
    if ":" in claim:
        allow_local_imports()
        return claim, claim_at(claim)
    if model is None:
        raise UserError(f"judge: only a built-in model's claims go by name. Give the claim {claim} itself.")
    return next(iter(find_claims(model, [claim]).items()))
