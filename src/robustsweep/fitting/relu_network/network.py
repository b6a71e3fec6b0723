"""The network as a scikit-learn estimator."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.metrics import pairwise_distances_chunked
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from robustsweep.core.annotations import Array
from robustsweep.core.errors import UserError
from robustsweep.core.holdout import or_one
from robustsweep.fitting.classes import column_names, scheme_of, seed_of, warn_of
from robustsweep.fitting.relu_network.doubts import describe_check, negative_cells
from robustsweep.fitting.relu_network.fit import fit_network
from robustsweep.fitting.relu_network.model_check import check_model
from robustsweep.fitting.scheme import trusted_rows
from robustsweep.models.relu_network.data import draw_rows
from robustsweep.models.relu_network.model import model
from robustsweep.models.relu_network.outputs import weights_of

_SCORING_DRAWS = 1000


class ReluNetwork(BaseEstimator):
    """x = ReLU(Wz + b) with z ~ N(0, I), fitted so that outlying rows do little harm.

    Args:
        scheme: A name from `robustsweep list`, or `module:function`.
        options: The scheme's options, by name.
        clean_fraction: The share of clean rows, for schemes that ask. `robust` does not.
        random_state: The seed of `sample`, and of schemes that draw at random.
        check_fit: Test whether a network describes the data, and warn if not. That can take a few seconds.

    Attributes:
        bias_: b, shape (d,).
        covariance_: WWᵀ, shape (d, d).
        inlier_mask_: Shape (N,), False for the training rows that the scheme distrusts.

    >>> X = np.maximum(np.random.default_rng(0).normal([1, -0.5], 1, (20_000, 2)), 0)
    >>> ReluNetwork().fit(X).bias_.round(1)
    array([ 1. , -0.5])
    """

    __module__ = "robustsweep"  # so that pickles name no private module

    check_fit = True  # for fits that were pickled without it

    def __init__(
        self,
        scheme: str = "robust",
        *,
        options: dict[str, Any] | None = None,
        clean_fraction: float = 0.9,
        random_state: Any = 0,
        check_fit: bool = True,
    ) -> None:
        self.scheme = scheme
        self.options = options
        self.clean_fraction = clean_fraction
        self.random_state = random_state
        self.check_fit = check_fit

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        rows = validate_data(self, X, dtype=np.float64, order="C")
        if (rows < 0).any(axis=1).mean() > 0.5:  # fewer are outliers, which the scheme deals with
            check_non_negative(rows, "ReluNetwork.fit, in most rows. A ReLU never outputs one")
        self.covariance_, self.bias_, fit = fit_network(scheme_of(model, self), rows)
        self.inlier_mask_ = trusted_rows(fit, len(rows))
        doubts = negative_cells(rows)
        if self.check_fit:
            with suppress(UserError):  # the rows are too few, or too degenerate, to test
                check = check_model(rows, self.inlier_mask_, verdict_only=True)
                if check.fits_badly:
                    doubts.append(describe_check(check, column_names(self)))
        warn_of(fit, doubts)
        return self

    def sample(self, n: int = 1, random_state: Any = None) -> Array:
        """Draw `n` outputs of the fitted network, with shape (n, d). The seed defaults to the estimator's."""
        check_is_fitted(self)
        rng = np.random.default_rng(seed_of(self.random_state if random_state is None else random_state))
        return draw_rows(weights_of(self.covariance_), self.bias_, n, rng)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Minus the energy score: ½ E‖Z − Z′‖ − E‖Z − x‖ over outputs Z, Z′ and the rows x. Higher is better.

        Each column is in units of its median positive entry in X. Unlike a likelihood, this score gives
        an outlier in X only a bounded influence on the comparison of two fits.
        """
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        unit = or_one(np.array([np.median(x[x > 0]) if x.max() > 0 else 0 for x in rows.T]))
        drawn = self.sample(_SCORING_DRAWS, random_state=0) / unit

        def mean_distance(points: Array) -> float:
            chunks = pairwise_distances_chunked(points, drawn, working_memory=32)
            return float(sum(chunk.sum() for chunk in chunks)) / (len(points) * len(drawn))

        return mean_distance(drawn) / 2 - mean_distance(np.clip(rows / unit, -1e6, 1e6))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "density_estimator"
        tags.input_tags.positive_only = True
        return tags
