"""Fits a network to data, whichever scheme is asked for."""

from robustsweep.core.annotations import Array
from robustsweep.core.errors import error_context
from robustsweep.core.fit import Fit
from robustsweep.fitting.scheme import NamedScheme
from robustsweep.models.relu_network.metrics import parts


def fit_network(scheme: NamedScheme, X: Array) -> tuple[Array, Array, Fit]:
    """Return the fitted covariance and bias, and the scheme's whole `Fit`."""
    fit = scheme.fit(X)
    with error_context(scheme.name):
        covariance, bias = parts(fit.estimate, X.shape[1]).values()
    return covariance, bias, fit
