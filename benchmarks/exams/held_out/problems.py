"""The models and estimators of the exam. The statements about them are in statements.py."""

from math import ceil, log, pi, sqrt

import numpy as np
from scipy import special, stats

from robustsweep import Model

LAWS = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "uniform": lambda rng, n: rng.uniform(-1, 1, n),
    "laplace": lambda rng, n: rng.laplace(size=n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "t2": lambda rng, n: rng.standard_t(2, n),
    "t3": lambda rng, n: rng.standard_t(3, n),
    "t5": lambda rng, n: rng.standard_t(5, n),
    "exponential": lambda rng, n: rng.exponential(size=n),
    "centred_gamma": lambda rng, n: (rng.gamma(8, size=n) - 8) / sqrt(8),
    # Density |x| on (-1, 1).
    "vee": lambda rng, n: rng.choice([-1, 1], n) * np.sqrt(rng.random(n)),
    # Density -2x on (-1, 0).
    "wedge": lambda rng, n: -np.sqrt(rng.random(n)),
    "bimodal": lambda rng, n: rng.choice([-2.5, 2.5], n) + rng.standard_normal(n),
    "scale_mixture": lambda rng, n: rng.standard_normal(n) * np.where(rng.random(n) < 0.01, 100, 1),
    # Mean 0 and variance 1, all of it from one row in a thousand.
    "spikes": lambda rng, n: rng.choice([-1, 1], n) * (rng.random(n) < 0.001) * sqrt(1000),
}


def error(estimate, truth):
    return np.linalg.norm(estimate - truth.value)


def squared(estimate, truth):
    return np.sum((estimate - truth.value) ** 2)


def signed(estimate, truth):
    return estimate - truth.value


# ---- location in one dimension: the target is 0 ----
def zero():
    return {"value": 0.0}


def draw(N, rng, law: str = "normal"):
    return {"x": LAWS[law](rng, N)}


def far_right(x, count):
    """Moves the lowest rows far to the right."""
    return np.argsort(x)[:count], np.full(count, 1000.0)


def mean(x):
    return x.mean()


def median(x):
    return np.median(x)


def midrange(x):
    return (x.min() + x.max()) / 2


def maximum(x):
    return x.max()


def hodges_lehmann(x):
    i, j = np.triu_indices(len(x))
    return np.median(x[i] + x[j]) / 2


def trimmed(x):
    return stats.trim_mean(x, 0.2)


def matched_trim(x, epsilon):
    """Trims the share 1.5 eps from each end."""
    return stats.trim_mean(x, 1.5 * epsilon)


def huber(x):
    centre = np.median(x)
    for _ in range(15):
        centre += np.clip(x - centre, -1.345, 1.345).mean()
    return centre


def median_of_means(x):
    """With 8 log(1/delta) blocks, for delta = 0.05."""
    return np.median([block.mean() for block in np.array_split(x, ceil(8 * log(20)))])


def pair_product(x):
    """The U-statistic with kernel xy, which is unbiased for the squared mean."""
    n = len(x)
    return (x.sum() ** 2 - x @ x) / (n * (n - 1))


location = Model(
    zero,
    draw,
    errors=[error],
    attacks=[far_right],
    estimators=[
        mean,
        median,
        midrange,
        maximum,
        hodges_lehmann,
        trimmed,
        matched_trim,
        huber,
        median_of_means,
        pair_product,
    ],
)
location_risk = Model(zero, draw, errors=[squared], estimators=[mean, median])


# ---- scale: each estimator is normalised so that its target is 1 ----
def one():
    return {"value": 1.0}


def plug_in_variance(x):
    return x.var()


def t3_variance(x):
    return x.var(ddof=1) / 3


def t5_variance(x):
    return x.var(ddof=1) * 3 / 5


def deviation(x):
    return x.std(ddof=1)


def normal_mad(x):
    return 1.4826 * np.median(np.abs(x - np.median(x)))


def gini(x):
    """Gini's mean difference, over its value for normal data."""
    n = len(x)
    return np.sort(x) @ (2 * np.arange(n) - n + 1) / (n * (n - 1)) * sqrt(pi)


def chi_square_covers(x):
    n = len(x)
    return special.chdtri(n - 1, 0.975) <= n * x.var() <= special.chdtri(n - 1, 0.025)


def chi_square_covers_laplace(x):
    return chi_square_covers(x / sqrt(2))


def bootstrap_covers(x, rng):
    """Whether the 95% percentile interval for the mean holds 1."""
    low, high = np.quantile(rng.choice(x, (400, len(x))).mean(axis=1), [0.025, 0.975])
    return low <= 1 <= high


scale = Model(
    one,
    draw,
    errors=[error],
    estimators=[mean, plug_in_variance, t3_variance, t5_variance, deviation, normal_mad, gini],
)


# ---- an upper quantile of the exponential law ----
def upper_point(tail: float = 0.1):
    return {"value": -log(tail)}


def exponentials(N, rng):
    return {"x": rng.exponential(size=N)}


def sample_quantile(x, tail):
    return np.quantile(x, 1 - tail)


quantile = Model(upper_point, exponentials, errors=[error], estimators=[sample_quantile], known=["tail"])


# ---- a proportion ----
def share(chance: float = 0.5):
    return {"value": chance}


def coins(truth, N, rng):
    return {"x": (rng.random(N) < truth.value).astype(float)}


def wilson_covers(estimate, truth, x):
    return abs(estimate - truth.value) <= 1.96 * sqrt(truth.value * (1 - truth.value) / len(x))


def wald_covers(estimate, truth, x):
    return abs(estimate - truth.value) <= 1.96 * sqrt(estimate * (1 - estimate) / len(x))


proportion = Model(share, coins, errors=[error], estimators=[mean])


# ---- a density at 0 ----
def height(law: str = "normal", bandwidth: float = 1.0):
    return {"value": {"normal": 1 / sqrt(2 * pi), "laplace": 0.5}[law]}


def fixed_kernel(x, bandwidth):
    return np.exp(-0.5 * (x / bandwidth) ** 2).mean() / (bandwidth * sqrt(2 * pi))


def scaled_kernel(x):
    return fixed_kernel(x, len(x) ** -0.2)


density = Model(height, draw, errors=[error], estimators=[fixed_kernel, scaled_kernel], known=["bandwidth"])


# ---- the regression function |x| at 0, on a cube ----
def cone(N, d, rng):
    X = rng.uniform(-1, 1, (N, d))
    return {"X": X, "y": np.linalg.norm(X, axis=1) + 0.5 * rng.standard_normal(N)}


def neighbours(X, y):
    """The mean of the N^(2/(2 + d)) nearest labels."""
    k = round(len(X) ** (2 / (2 + X.shape[1])))
    return y[np.argpartition((X**2).sum(axis=1), k)[:k]].mean()


def nearest_distance(X):
    return sqrt((X**2).sum(axis=1).min())


local = Model(zero, cone, errors=[error], estimators=[neighbours])


# ---- a normal mean of length 1 ----
def unit_vector(d):
    return {"value": np.ones(d) / sqrt(d)}


def cloud(truth, N, d, rng):
    return {"X": truth.value + rng.standard_normal((N, d))}


def far_point(X, count):
    return np.arange(count), np.full((count, X.shape[1]), 1000.0)


def average(X):
    return X.mean(axis=0)


def james_stein(X):
    n, d = X.shape
    centre = X.mean(axis=0)
    return max(0, 1 - (d - 2) / (n * centre @ centre)) * centre


def geometric_median(X):
    centre = np.median(X[:201], axis=0) + 1e-3
    for _ in range(12):
        offsets = X - centre
        weights = 1 / np.maximum(np.sqrt(np.einsum("ij,ij->i", offsets, offsets)), 1e-12)
        centre = weights @ X / weights.sum()
    return centre


vector = Model(
    unit_vector,
    cloud,
    errors=[error],
    attacks=[far_point],
    estimators=[average, james_stein, geometric_median],
)


# ---- linear regression ----
def linear(truth, N, d, rng, law: str = "normal", blur: float = 0.0):
    """The covariates are seen with noise of deviation `blur`."""
    X = rng.standard_normal((N, d))
    y = X @ truth.value + LAWS[law](rng, N)
    return {"X": X + blur * rng.standard_normal((N, d)), "y": y}


def vertical(X, y, count, distance: float = 10.0):
    return np.arange(count), X[:count], distance * np.sign(X[:count, 0])


def leverage(X, y, count, distance: float = 10.0):
    """Rows far along the first covariate, on a line whose slope is as large."""
    rows = np.zeros((count, X.shape[1]))
    rows[:, 0] = distance
    return np.arange(count), rows, np.full(count, distance**2)


def least_squares(X, y):
    return np.linalg.solve(X.T @ X, X.T @ y)


def huber_regression(X, y):
    weights = least_squares(X, y)
    for _ in range(100):
        weighted = X.T * (1.345 / np.maximum(np.abs(y - X @ weights), 1.345))
        weights, last = np.linalg.solve(weighted @ X, weighted @ y), weights
        if np.abs(weights - last).max() < 1e-4:
            break
    return weights


def light_ridge(X, y):
    return np.linalg.solve(X.T @ X + 5 * sqrt(len(X)) * np.eye(X.shape[1]), X.T @ y)


def heavy_ridge(X, y):
    return np.linalg.solve(X.T @ X + len(X) ** 0.75 * np.eye(X.shape[1]), X.T @ y)


regression = Model(
    unit_vector,
    linear,
    errors=[error],
    attacks=[vertical, leverage],
    estimators=[least_squares, huber_regression, light_ridge, heavy_ridge],
)


# ---- logistic regression ----
def labelled(truth, N, d, rng):
    X = rng.standard_normal((N, d))
    return {"X": X, "y": (rng.random(N) < special.expit(X @ truth.value)).astype(float)}


def likelihood(X, y):
    weights = np.zeros(X.shape[1])
    for _ in range(7):
        fitted = special.expit(X @ weights)
        weights += np.linalg.solve((X.T * (fitted * (1 - fitted))) @ X, X.T @ (y - fitted))
    return weights


logistic = Model(unit_vector, labelled, errors=[error], estimators=[likelihood])


# ---- the identity covariance, and its inverse ----
def identity(d):
    return {"value": np.eye(d)}


def white(N, d, rng):
    return {"X": rng.standard_normal((N, d))}


def operator(estimate, truth):
    return np.abs(np.linalg.eigvalsh(estimate - truth.value)).max()


def second_moment(X):
    return X.T @ X / len(X)


def inverse_moment(X):
    return np.linalg.inv(second_moment(X))


covariance = Model(identity, white, errors=[error], estimators=[second_moment])
precision = Model(identity, white, errors=[operator], estimators=[inverse_moment])


# ---- the leading eigenvector of I + gap e1 e1' ----
def spiked(N, d, rng, gap: float = 1.0):
    X = rng.standard_normal((N, d))
    X[:, 0] *= sqrt(1 + gap)
    return {"X": X}


def sine(estimate):
    return np.linalg.norm(estimate[1:])


def leading(X):
    return np.linalg.eigh(X.T @ X)[1][:, -1]


pca = Model(zero, spiked, errors=[sine], estimators=[leading])
