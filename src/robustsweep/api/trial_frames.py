"""Makes a cube of a DataFrame that has one trial in each row, for `robustsweep.judge`."""

import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from robustsweep.api.plain_values import as_plain_values
from robustsweep.core.claim import Claim
from robustsweep.core.errors import UserError, error_context
from robustsweep.cube.outside import OutsideCube
from robustsweep.cube.reader import load_dataset
from robustsweep.cube.schema import CUBE_FILE
from robustsweep.datafile.trial_columns import known_keys, usual_errors, usual_settings
from robustsweep.datafile.trials import read_trials
from robustsweep.sweep.study.outside import checked_delta


def cube_of_frame(frame: pd.DataFrame, claims: Collection[Claim], keywords: Mapping[str, Any]) -> xr.Dataset:
    """Return the cube. The keywords are `delta`, and the keys of a study's `trials` apart from `path`."""

    def refuse(value: Any) -> str:
        raise UserError(f"name a column or write a formula, in place of this {type(value).__name__}.")

    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    with error_context("judge"), tempfile.TemporaryDirectory() as folder:
        entry = known_keys(as_plain_values(keywords, refuse), "delta")
        delta = checked_delta(entry.pop("delta", 0.1))
        entry = _implied(list(map(str, frame.columns)), claims, entry) | entry
        cube = OutsideCube(read_trials(frame, entry), "trials", {"trials": entry, "delta": delta})
        cube.write(Path(folder, CUBE_FILE), {})
        return load_dataset(Path(folder, CUBE_FILE))


def _implied(names: list[str], claims: Collection[Claim], entry: Mapping[str, Any]) -> dict[str, Any]:
    """Return the usual columns, and those that the claims name as axes or metrics."""
    axes = [axis for claim in claims for axis in (*getattr(claim, "axes", ()), *claim.scope)]
    settings = usual_settings(names)
    settings |= {axis: axis for axis in axes if axis in names and axis not in ("p", "delta")}
    named = list(dict.fromkeys(name for claim in claims for name in claim.metrics or () if name in names))
    errors = entry.get("errors") or usual_errors(names)
    if not errors:  # Without an error of its own, a claim's metric stands for one.
        return {"settings": settings, "errors": named}
    taken = [errors] if isinstance(errors, str) else errors
    return {"settings": settings, "errors": errors, "metrics": [name for name in named if name not in taken]}
