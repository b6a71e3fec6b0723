"""Helpers that the two scikit-learn classes share."""

import re
import warnings
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from robustsweep.core.fit import Fit
from robustsweep.core.model import Model
from robustsweep.fitting.doubts import STOPPED_AT_CAP, common_doubts
from robustsweep.fitting.scheme import NamedScheme


def seed_of(random_state: Any) -> int:
    """Turn a `random_state` into a seed. An integer is its own, so that a class and `fit --seed` agree."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    # For None, scikit-learn would draw from NumPy's global generator, and so change it.
    source = np.random.RandomState() if random_state is None else check_random_state(random_state)
    return int(source.randint(2**31))


def scheme_of(model: Model, estimator: Any, offered: Collection[str] = ()) -> NamedScheme:
    return NamedScheme(
        model,
        estimator.scheme,
        estimator.options,
        clean_fraction=estimator.clean_fraction,
        seed=seed_of(estimator.random_state),
        offered=offered,
    )


def column_names(estimator: Any) -> list[str]:
    """Return the fitted data frame's column names, or else x0, x1, … as scikit-learn does."""
    numbered = [f"x{j}" for j in range(estimator.n_features_in_)]
    return list(getattr(estimator, "feature_names_in_", numbered))


def warn_of(fit: Fit, doubts: Iterable[str]) -> None:
    """Warn the caller of `fit` of a model's own doubts, and of those that every model has."""
    for doubt in [*doubts, *common_doubts(fit)]:
        category = ConvergenceWarning if doubt == STOPPED_AT_CAP else UserWarning
        warnings.warn(_as_arguments(doubt), category, stacklevel=3)


def _as_arguments(message: str) -> str:
    """Rewrite the command's flags in a message as the arguments of a class."""

    def spelt(flags: re.Match[str]) -> str:
        options = re.sub(r" --option (\w+)=(\S+)", r'"\1": \2, ', flags[2]).removesuffix(", ")
        return f'scheme="{flags[1]}", options={{{options}}}'

    message = re.sub(r", as --missing=\S+ does", "", message)
    return re.sub(r"--scheme (\w+)((?: --option \S*\w)+)", spelt, message)
