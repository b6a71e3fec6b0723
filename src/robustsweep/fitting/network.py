"""Fits a network to data, whichever scheme is asked for."""

from robustsweep.annotations import Array
from robustsweep.fit import Fit
from robustsweep.fitting.scheme import Scheme
from robustsweep.model import Cell
from robustsweep.relu_network.metrics import unpack


def fit_network(scheme: Scheme, X: Array) -> tuple[Array, Array, Fit]:
    """The covariance, the bias, and all that the scheme said."""
    fit = scheme.fit(X)
    parts = unpack(Cell(p=1.0, N=len(X), d=X.shape[1]), fit.estimate)
    scheme.require_finite(*parts.values())
    return parts["covariance"], parts["bias"], fit
