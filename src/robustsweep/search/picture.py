"""A data set in two dimensions, chosen to show what its outliers do."""

from typing import Any

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.core.draw import DataSet

_MOST_ROWS = 400


def picture_of(data: DataSet, names: tuple[str, ...]) -> dict[str, Any]:
    """Project a random part of the rows onto two dimensions."""
    X, *others = (np.nan_to_num(array.reshape(len(array), -1).astype(float)) for array in data.arrays)
    X = np.column_stack([X, *others[:-1]])
    clean, along = data.clean, f"{' and '.join(names[:-1] or names)}, toward the outliers"
    if clean.all() or not clean.any():
        return {}
    X = np.clip(X - X[clean].mean(axis=0), -1e100, 1e100)
    if others:
        design, y = np.column_stack([X, np.ones(len(X))]), np.clip(others[-1][:, 0], -1e100, 1e100)
        up = y - design @ np.linalg.lstsq(design[clean], y[clean])[0]
        # The direction in which the outliers pull a least-squares fit.
        across = X @ _unit(up[~clean] @ X[~clean])
        labels = [along, f"{names[-1]}, less the clean fit"]
    elif X.shape[1] == 1:
        across, up, labels = X[:, 0], np.arange(len(X), dtype=float), [f"{names[0]}, centred", "Row"]
    else:
        directions = np.linalg.svd(np.vstack([X[~clean], np.zeros(X.shape[1])]), full_matrices=False)[2]
        across, up = X @ directions[0], X @ directions[1]
        labels = [along, f"{names[0]}, across"]
    if labels[0] == along and np.median(across[~clean]) < 0:
        across = -across
    shown = np.sort(np.random.default_rng(0).permutation(len(X))[:_MOST_ROWS])
    rounded = ([float(f"{value:.3g}") for value in values[shown]] for values in (across, up))
    return dict(zip("xy", rounded, strict=True)) | {"clean": clean[shown].tolist(), "labels": labels}


def _unit(vector: Array) -> Array:
    length = np.linalg.norm(vector)
    return vector / length if 0 < length < np.inf else np.eye(len(vector))[0]
