"""The problems behind the textbook statements. Each true parameter is fixed, and has the name `value`."""

import math

import numpy as np
from scipy import stats

from robustsweep import Model


def distance(estimate, truth):
    return float(np.linalg.norm(estimate - truth.value))


# Location, with the centre at 0


def centre(d=1):
    return {"value": np.zeros(d)}


def centred_rows(N, rng, d=1, law: str = "normal", spread: float = 2.5):
    """`spread` is the standard deviation of the logarithm of a log-normal value."""
    if law == "lognormal":
        return {"X": np.exp(spread * rng.standard_normal((N, d))) - math.exp(spread**2 / 2)}
    if law == "t1.5":
        return {"X": rng.standard_t(1.5, (N, d))}
    return {"X": getattr(rng, law)(size=(N, d))}


def shifted(X, count, by: float = 10.0):
    return np.arange(count), by + X[:count]


def mean(X):
    return np.mean(X, axis=0)


def median(X):
    return np.median(X, axis=0)


def tenth_trimmed(X):
    return stats.trim_mean(X, 0.1)


def shorth(X):
    """The centre of the shortest interval that holds half of the values."""
    ordered, half = np.sort(X.ravel()), len(X) // 2
    starts, ends = ordered[:-half], ordered[half:]
    shortest = np.argmin(ends - starts)
    return (starts[shortest] + ends[shortest]) / 2


def unreliable_mean(X, rng):
    if rng.integers(4) == 0:
        raise ArithmeticError("this fit fails a quarter of its trials")
    return mean(X)


def mean_of_few(X):
    return mean(X[: len(X) // 25])


def sup_norm(estimate):
    return np.max(np.abs(estimate))


def t_interval_covers(X):
    return stats.t.sf(abs(X.mean()) / stats.sem(X.ravel()), len(X) - 1) >= 0.025


def z_interval_covers(X):
    return abs(X.mean()) <= 1.96 * stats.sem(X.ravel())


location = Model(
    centre,
    centred_rows,
    errors=[distance],
    attacks=[shifted],
    estimators=[mean, median, tenth_trimmed, shorth, unreliable_mean, mean_of_few],
)


# The upper end of a uniform law


def one():
    return {"value": 1.0}


def unit_interval(N, rng):
    return {"x": rng.uniform(size=N)}


def largest(x):
    return x.max()


def largest_gap(x):
    return np.diff(np.sort([0, *x, 1])).max()


def kolmogorov_distance(x):
    above = np.arange(1, len(x) + 1) / len(x) - np.sort(x)
    return max(above.max(), 1 / len(x) - above.min())


endpoint = Model(one, unit_interval, errors=[distance], estimators=[largest])


# The density at 0, the variance and the covariance of standard normal rows


def normal_rows(N, rng, d=1):
    return {"X": rng.standard_normal((N, d))}


def density_at_zero():
    return {"value": stats.norm.pdf(0)}


def kernel_estimate(X):
    """A normal kernel, with Silverman's bandwidth."""
    return stats.norm.pdf(X, scale=1.06 / len(X) ** 0.2).mean()


density = Model(density_at_zero, normal_rows, errors=[distance], estimators=[kernel_estimate])


def squared_error(estimate, truth):
    return (estimate - truth.value) ** 2


def over_n_minus_1(X):
    return np.var(X, ddof=1)


def over_n_plus_1(X):
    return np.var(X) * len(X) / (len(X) + 1)


variance = Model(one, normal_rows, errors=[squared_error], estimators=[over_n_minus_1, over_n_plus_1])


def identity_matrix(d=1):
    return {"value": np.eye(d)}


def operator_norm(estimate, truth):
    return np.linalg.norm(estimate - truth.value, 2)


def second_moments(X):
    return X.T @ X / len(X)


covariance = Model(identity_matrix, normal_rows, errors=[operator_norm], estimators=[second_moments])


# The first principal component, whose variance is 1.5 where the others' is 1


def first_axis(d=1):
    return {"value": np.eye(d)[0]}


def spiked_rows(truth, N, rng, d=1):
    return {"X": rng.standard_normal((N, d)) * np.sqrt(1 + truth.value / 2)}


def sine_of_angle(estimate, truth):
    return np.linalg.norm(estimate - (estimate @ truth.value) * truth.value)


def first_component(X):
    return np.linalg.eigh(second_moments(X)).eigenvectors[:, -1]


components = Model(first_axis, spiked_rows, errors=[sine_of_angle], estimators=[first_component])


# Linear regression, with equal weights of length 1


def equal_weights(d=1):
    return {"value": np.full(d, d**-0.5)}


def regression_rows(truth, N, rng, d=1):
    X = rng.standard_normal((N, d))
    return {"X": X, "y": rng.normal(X @ truth.value)}


def penalised(X, y, *, penalty: float = 0.0):
    return np.linalg.solve(X.T @ X + penalty * np.eye(X.shape[1]), y @ X)


regression = Model(equal_weights, regression_rows, errors=[distance], estimators=[penalised])
