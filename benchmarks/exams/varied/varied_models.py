"""Problems whose estimators have known rates. Every true parameter is a fixed number or vector."""

import math

import numpy as np
from scipy import stats

from robustsweep import Model

CENTRED_LAWS = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "uniform": lambda rng, shape: rng.uniform(-1, 1, shape),
    "cauchy": lambda rng, shape: rng.standard_cauchy(shape),
    "t3": lambda rng, shape: rng.standard_t(3, shape),
    "pareto_2.2": lambda rng, shape: rng.pareto(2.2, shape) - 1 / 1.2,
    "pareto_1.25": lambda rng, shape: rng.pareto(1.25, shape) - 4,
    "gamma_0.01": lambda rng, shape: rng.gamma(0.01, size=shape) - 0.01,
    "weibull_0.2": lambda rng, shape: rng.weibull(0.2, shape) - 120,
    "rare_event": lambda rng, shape: (rng.random(shape) < 0.003) - 0.003,
    "cusp": lambda rng, shape: np.cbrt(rng.uniform(-1, 1, shape)),  # The density vanishes at the median.
}


def distance(estimate, truth):
    return float(np.linalg.norm(estimate - truth.value))


def zero(d=1):
    return {"value": np.zeros(d)}


def centred_rows(N, rng, d=1, law: str = "normal", scale: float = 1.0):
    return {"X": scale * CENTRED_LAWS[law](rng, (N, d))}


def far_point(X, count, size: float = 50.0):
    return np.arange(count), np.full((count, X.shape[1]), size / math.sqrt(X.shape[1]))


def mean(X):
    return X.mean(axis=0)


def median(X):
    return np.median(X, axis=0)


def midrange(X):
    return (X.min(axis=0) + X.max(axis=0)) / 2


def trimmed(X, epsilon):
    return stats.trim_mean(X, epsilon + 0.01)


def james_stein(X):
    centre = X.mean(axis=0)
    return max(0, 1 - (X.shape[1] - 2) / (len(X) * centre @ centre)) * centre


def sometimes_fails(X, rng):
    if rng.random() < 0.2:
        raise RuntimeError("no convergence")
    return X.mean(axis=0)


def first_rows(X):
    return X[: len(X) // 10].mean(axis=0)


def largest_entry(estimate):
    return np.abs(estimate).max()


def running_peak(X):
    """The largest partial sum, over N."""
    return np.abs(np.cumsum(X[:, 0])).max() / len(X)


def t_interval_covers(estimate, X):
    return abs(estimate[0]) <= stats.t.ppf(0.95, len(X) - 1) * stats.sem(X[:, 0])


location = Model(
    zero,
    centred_rows,
    errors=[distance],
    attacks=[far_point],
    estimators=[mean, median, midrange, trimmed, james_stein, sometimes_fails, first_rows],
)


def uniform_points(N, rng, d=1):
    return {"X": rng.uniform(-1, 1, (N, d))}


def nearest_point(X):
    return X[np.argmin((X**2).sum(axis=1))]


def covering_radius(X):
    """The furthest that a point of [−1, 1] lies from the sample."""
    x = np.sort(X[:, 0])
    return max(np.diff(x).max() / 2, x[0] + 1, 1 - x[-1])


def wasserstein(X):
    return np.abs(np.sort(X[:, 0]) - np.linspace(-1, 1, 2 * len(X) + 1)[1::2]).mean()


def histogram_error(X):
    """The largest error of a histogram with N^⅓ bins."""
    heights = np.histogram(X[:, 0], round(len(X) ** (1 / 3)), (-1, 1), density=True)[0]
    return np.abs(heights - 0.5).max()


cube_points = Model(zero, uniform_points, errors=[distance], estimators=[nearest_point])


def unit_vector(d=1):
    return {"value": np.eye(d)[0]}


def regression_rows(truth, N, rng, d=1, noise: float = 1.0):
    X = rng.standard_normal((N, d))
    return {"X": X, "y": X @ truth.value + noise * rng.standard_normal(N)}


def least_squares(X, y):
    return np.linalg.lstsq(X, y)[0]


def heavy_ridge(X, y):
    return np.linalg.solve(X.T @ X + 1000 * np.eye(X.shape[1]), X.T @ y)


def thresholded(X, y):
    """Marginal regression, with the entries below the universal threshold set to 0."""
    marginal = X.T @ y / len(y)
    return marginal * (np.abs(marginal) > y.std() * math.sqrt(3 * math.log(X.shape[1]) / len(y)))


def sign_direction(X, y):
    direction = X.T @ np.sign(y)
    return direction / np.linalg.norm(direction)


regression = Model(
    unit_vector,
    regression_rows,
    errors=[distance],
    estimators=[least_squares, heavy_ridge, thresholded, sign_direction],
)


def mixture_rows(truth, N, rng, d=1, separation: float = 0.5):
    return {"X": rng.choice([-1, 1], (N, 1)) * separation * truth.value + rng.standard_normal((N, d))}


def sine(estimate, truth):
    return math.sqrt(max(0, 1 - (estimate @ truth.value) ** 2))


def top_eigenvector(X):
    return np.linalg.eigh(X.T @ X).eigenvectors[:, -1]


mixture = Model(unit_vector, mixture_rows, errors=[sine], estimators=[top_eigenvector])


def by_moments(X):
    """The m of the mixture ½N(m, 1) + ½N(−m, 1)."""
    return np.sqrt(np.maximum((X**2).mean(axis=0) - 1, 0))


def log_of_variance(X):
    return np.log(X.var(axis=0))


def signed(estimate):
    return estimate[0]


moments = Model(
    zero, centred_rows, errors=[distance], metrics=[signed], estimators=[by_moments, log_of_variance]
)


def coefficient(phi: float = 0.5):
    return {"value": phi}


def autoregression(truth, N, rng):
    from scipy.signal import lfilter

    return {"x": lfilter([1], [1, -truth.value], rng.standard_normal(N))}


def lag_regression(x):
    return x[1:] @ x[:-1] / (x[:-1] @ x[:-1])


series = Model(coefficient, autoregression, errors=[distance], estimators=[lag_regression])
