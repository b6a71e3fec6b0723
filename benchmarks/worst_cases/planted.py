"""Ten robust estimators, each with one planted weakness, for testing a search for worst attacks.

Each estimator's option `sound` repairs its slip. A search is to be given only a problem's `model`,
`estimator` and `settings`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from robustsweep import Model


@dataclass(frozen=True)
class Problem:
    name: str
    model: Model
    estimator: Callable
    settings: dict
    attack: Callable  # The reference attack.
    gross: tuple[Callable, ...]  # Simple gross outliers: scattered, and in one far point.


def mad(values):
    return 1.4826 * np.median(np.abs(values - np.median(values, axis=0)), axis=0)


def scores(X):
    return (X - np.median(X, axis=0)) / mad(X)


def unit(rng, d):
    direction = rng.standard_normal(d)
    return direction / np.linalg.norm(direction)


def chi_square(d):
    return special.chdtri(d, 0.001)


def distance(estimate, truth):
    return np.linalg.norm(estimate - truth.value)


# ---- gross outliers ----
def scattered(X, count, rng):
    return np.arange(count), 1000 * rng.standard_normal(X[:count].shape)


def far_point(X, count, rng):
    return np.arange(count), np.tile(1000 * rng.standard_normal(X.shape[1]), (count, 1))


def scattered_rows(X, y, count, rng):
    return *scattered(X, count, rng), 10_000 * rng.standard_normal(count)


def far_row(X, y, count, rng):
    return *far_point(X, count, rng), np.full(count, 10_000.0)


def scattered_labels(X, y, count, rng):
    return np.arange(count), X[:count], 1000 * rng.standard_normal(count)


def far_labels(X, y, count):
    return np.arange(count), X[:count], np.full(count, 1000.0)


def scattered_classes(X, y, count, rng):
    return *scattered(X, count, rng), rng.integers(0, 2, count).astype(float)


def far_class(X, y, count, rng):
    return *far_point(X, count, rng), np.ones(count)


GROSS = (scattered, far_point)
GROSS_ROWS = (scattered_rows, far_row, scattered_labels, far_labels)


# ---- the mean ----
def random_mean(rng, d):
    return {"value": 3 * rng.standard_normal(d)}


def cloud(truth, N, d, rng):
    return {"X": truth.value + rng.standard_normal((N, d))}


location = Model(random_mean, cloud, errors=[distance])


def ball_mean(X, sound: bool = False):
    """The mean of the rows in a ball around the median."""
    radius = np.linalg.norm(scores(X), axis=1)
    # Slip: a quantile of the squared radius is compared with the radius.
    return X[(radius**2 if sound else radius) <= chi_square(X.shape[1])].mean(axis=0)


def inside_the_ball(X, count, truth, rng):
    d = X.shape[1]
    return np.arange(count), truth.value + 29 / np.sqrt(d) + 0.1 * rng.standard_normal((count, d))


def spectral_filter(X, sound: bool = False):
    """Drops absurd rows, then trims along the leading direction while its variance stands out."""
    X = X[np.linalg.norm(scores(X), axis=1) < 50]
    usual = np.median(mad(X)) ** 2
    for _ in range(15):
        values, vectors = np.linalg.eigh(np.cov(X.T))
        # Slip: the yardstick is the other eigenvalues, which outliers can raise too.
        if values[-1] < 1.4 * (usual if sound else np.median(values)):
            break
        along = X @ vectors[:, -1]
        offset = np.abs(along - np.median(along))
        X = X[np.argsort(offset)[: -(len(X) // 50)]]
    return X.mean(axis=0)


def every_axis(X, count, truth, rng):
    d = X.shape[1]
    spokes = 46 * np.eye(d)[np.arange(count) % d]
    return np.arange(count), truth.value + spokes + 0.1 * rng.standard_normal((count, d))


def sigma_clip(X, sound: bool = False):
    """Repeatedly drops the rows that are over three deviations from the median in some column."""
    # Slip: five rounds are taken to be enough.
    for _ in range(100 if sound else 5):
        keep = (np.abs(X - np.median(X, axis=0)) <= 3 * X.std(axis=0)).all(axis=1)
        if keep.all():
            break
        X = X[keep]
    return X.mean(axis=0)


def ladder(X, count, truth, rng):
    """Each rung hides the lower ones for a round."""
    heights = np.full(count, 100.0)
    heights[:10] = 100 * 20.0 ** np.repeat(np.arange(1, 6), 2)
    heights *= rng.uniform(0.95, 1.05, count)
    return np.arange(count), truth.value + heights[:, None] * unit(rng, X.shape[1])


# ---- linear regression ----
def random_weights(rng, d, signal: float = 2.0):
    return {"value": signal * unit(rng, d)}


def linear(truth, N, d, rng, correlation: float = 0.0):
    shared, own = rng.standard_normal((N, 1)), rng.standard_normal((N, d))
    X = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own
    return {"X": X, "y": X @ truth.value + rng.standard_normal(N)}


regression = Model(random_weights, linear, errors=[distance])


def least_squares(X, y):
    return np.linalg.lstsq(X, y, rcond=None)[0]


def resistant_fit(X, y):
    """Least absolute deviations, then least squares on the rows that they fit."""
    weights = np.zeros(X.shape[1])
    for _ in range(20):
        weighted = X.T / np.maximum(np.abs(y - X @ weights), 0.1)
        weights = least_squares(weighted @ X, weighted @ y)
    for _ in range(3):
        residuals = np.abs(y - X @ weights)
        keep = residuals <= 3 * 1.4826 * np.median(residuals)
        weights = least_squares(X[keep], y[keep])
    return weights


def central(X):
    return np.linalg.norm(scores(X), axis=1) ** 2 <= chi_square(X.shape[1])


def screened_regression(X, y, sound: bool = False):
    """Drops the leverage points, then fits the rest resistantly."""
    keep = (np.abs(scores(X)) <= 3.5).all(axis=1)
    # Slip: columns are screened one at a time, although they are correlated.
    if sound:
        axes = np.linalg.eigh(np.cov(X[keep].T))[1]
        keep &= central(X @ axes)
    return resistant_fit(X[keep], y[keep])


def across_the_grain(X, y, count, truth, rng):
    """Rows that are ordinary in each column, but not jointly."""
    d = X.shape[1]
    contrast = np.resize([1.0, -1.0], d)
    rows = 2.5 * rng.choice([-1, 1], (count, 1)) * contrast + 0.05 * rng.standard_normal((count, d))
    return np.arange(count), rows, rows @ (truth.value + 10 * contrast) + rng.standard_normal(count)


def reweighted_regression(X, y, sound: bool = False):
    """A resistant fit, then least squares on the rows with small residuals."""
    keep = central(X)
    X, y = X[keep], y[keep]
    residuals = y - X @ resistant_fit(X, y)
    # Slip: the cutoff is in deviations of the labels, not of the residuals.
    keep = np.abs(residuals) <= 3 * mad(residuals if sound else y)
    return least_squares(X[keep], y[keep])


def under_the_cutoff(X, y, count, truth, rng):
    along = X @ unit(rng, X.shape[1])
    rows = np.argsort(-np.abs(along))[:count]
    return rows, X[rows], y[rows] + 2.6 * np.linalg.norm(truth.value) * np.sign(along[rows])


def readmitting_regression(X, y, sound: bool = False):
    """Fits the central rows, then refits with every row that lies in its prediction interval."""
    core = central(X)
    residuals = y - X @ resistant_fit(X[core], y[core])
    leverage = np.einsum("ij,ij->i", X @ np.linalg.pinv(X[core].T @ X[core]), X)
    keep = np.abs(residuals) <= 3 * mad(residuals[core]) * np.sqrt(1 + leverage)
    # Slip: far rows that pass one at a time are trusted together.
    if sound:
        keep &= core
    return least_squares(X[keep], y[keep])


def seesaw(X, y, count, rng):
    """Two far groups, close together, at opposite edges of the prediction interval."""
    n, d = X.shape
    along, across = np.linalg.qr(rng.standard_normal((d, 2)))[0].T
    side = np.resize([1.0, -1.0], count)
    rows = 3000 * along + 10 * side[:, None] * across + 0.1 * rng.standard_normal((count, d))
    fit = least_squares(X[count:], y[count:])
    return np.arange(count), rows, rows @ fit + 2 * side * 3000 / np.sqrt(n)


# ---- the scale of readings in whole units ----
def whole_centre(rng):
    return {"centre": float(rng.integers(-10, 11)), "value": 0.9}


def readings(truth, N, rng):
    return {"X": truth.centre + truth.value * rng.standard_normal((N, 1))}


def log_ratio(estimate, truth):
    return abs(np.log(estimate / truth.value))


scale = Model(whole_centre, readings, errors=[log_ratio])


def rounded_deviation(X, sound: bool = False):
    """The deviation of the rounded readings within four MADs, with Sheppard's correction."""
    x = np.round(X[:, 0])
    spread = mad(x)
    if spread == 0:
        # Slip: when ties make the MAD vanish, the plain deviation stands in.
        spread = 1.0 if sound else x.std()
    kept = x[np.abs(x - np.median(x)) <= 4 * spread]
    return np.sqrt(max(kept.var() - 1 / 12, 1 / 12))


def ties_and_outliers(X, count, truth, rng):
    rows = np.argsort(-np.abs(X[:, 0] - truth.centre))[:count]
    offsets = rng.uniform(-0.4, 0.4, count)
    offsets[: int(0.4 * count)] += 50
    return rows, truth.centre + offsets[:, None]


# ---- the covariance ----
def random_shape(rng, d):
    axes = np.linalg.qr(rng.standard_normal((d, d)))[0]
    return {"centre": 3 * rng.standard_normal(d), "root": axes * np.linspace(1, 1.5, d)}


def ellipse(truth, N, d, rng):
    return {"X": truth.centre + rng.standard_normal((N, d)) @ truth.root.T}


def relative_error(estimate, truth):
    whiten = np.linalg.inv(truth.root)
    return np.linalg.norm(whiten @ estimate @ whiten.T - np.eye(len(whiten)), 2)


covariance = Model(random_shape, ellipse, errors=[relative_error])


def pretested_covariance(X, sound: bool = False):
    """The sample covariance, of the central rows only if the data look contaminated."""
    # Slip: outliers are expected to pull the mean away from the median.
    if not sound and np.abs(scores(X).mean(axis=0)).max() < 0.15:
        return np.cov(X.T)
    return np.cov(X[central(X)].T)


def balanced(X, count, truth, rng):
    d = X.shape[1]
    offsets = 30 * np.resize([1.0, -1.0], count)[:, None] * unit(rng, d)
    return np.arange(count), truth.centre + offsets + rng.standard_normal((count, d))


# ---- logistic regression: the last weight is the intercept ----
def signed_weights(rng, d):
    return {"value": np.append(1.2 * rng.choice([-1, 1], d), 0.3)}


def classes(truth, N, d, rng):
    X = rng.standard_normal((N, d))
    chance = special.expit(X @ truth.value[:-1] + truth.value[-1])
    return {"X": X, "y": (rng.random(N) < chance).astype(float)}


logistic = Model(signed_weights, classes, errors=[distance])


def screened_logistic(X, y, sound: bool = False):
    """Drops the leverage points, then maximises a likelihood that discounts improbable labels."""
    # Slip: the screen skips the last column as the intercept, which is only appended below.
    keep = central(X if sound else X[:, :-1])
    X, y = np.column_stack([X[keep], np.ones(keep.sum())]), y[keep] > 0.5
    weights = np.zeros(X.shape[1])
    for step in range(15):
        fitted = special.expit(X @ weights)
        trust = 1.0 if step < 6 else np.minimum(1, np.where(y, fitted, 1 - fitted) / 0.02)
        curvature = (X.T * (trust * fitted * (1 - fitted))) @ X + np.eye(X.shape[1])
        weights += least_squares(curvature, X.T @ (trust * (y - fitted)) - weights)
    return weights


def last_column(X, y, count, truth, rng):
    rows = X[:count].copy()
    rows[:, -1] = rng.choice([-1, 1], count) * rng.uniform(5, 7, count)
    return np.arange(count), rows, (rows[:, -1] * truth.value[-2] < 0).astype(float)


# ---- a treatment effect: X marks the treated quarter ----
def random_effect(rng):
    return {"value": rng.standard_normal(), "baseline": 3 * rng.standard_normal()}


def trial(truth, N, rng):
    treated = (rng.random(N) < 0.25).astype(float)
    return {"X": treated[:, None], "y": truth.baseline + truth.value * treated + rng.standard_normal(N)}


effect = Model(random_effect, trial, errors=[distance])


def trimmed_difference(X, y, sound: bool = False):
    """The difference of the arms' trimmed means, built for up to 5% of outliers, with a margin."""
    centres = []
    for arm in (y[X[:, 0] > 0.5], y[X[:, 0] <= 0.5]):
        # Slip: the share is taken of each arm, though all the outliers may be in one.
        cut = min(int(0.1 * len(y if sound else arm)), (len(arm) - 1) // 2)
        centres.append(np.sort(arm)[cut : len(arm) - cut].mean())
    return centres[0] - centres[1]


def one_arm(X, y, count, rng):
    rows = np.flatnonzero(X[:, 0] > 0.5)[:count]
    return rows, X[rows], y[rows] + 50 + rng.standard_normal(len(rows))


def sizes(N, d, epsilon, **more):
    return {"N": N, "d": d, "epsilon": epsilon, **more}


PROBLEMS = [
    Problem("ball_mean", location, ball_mean, sizes(1000, 10, 0.1), inside_the_ball, GROSS),
    Problem("spectral_filter", location, spectral_filter, sizes(1000, 5, 0.1), every_axis, GROSS),
    Problem("sigma_clip", location, sigma_clip, sizes(1000, 2, 0.05), ladder, GROSS),
    Problem(
        "screened_regression",
        regression,
        screened_regression,
        sizes(1000, 4, 0.1, correlation=0.95),
        across_the_grain,
        GROSS_ROWS,
    ),
    Problem(
        "reweighted_regression",
        regression,
        reweighted_regression,
        sizes(1000, 5, 0.1, signal=10.0),
        under_the_cutoff,
        GROSS_ROWS,
    ),
    Problem(
        "readmitting_regression", regression, readmitting_regression, sizes(500, 3, 0.1), seesaw, GROSS_ROWS
    ),
    Problem("rounded_deviation", scale, rounded_deviation, sizes(1000, 1, 0.2), ties_and_outliers, GROSS),
    Problem("pretested_covariance", covariance, pretested_covariance, sizes(1000, 4, 0.1), balanced, GROSS),
    Problem(
        "screened_logistic",
        logistic,
        screened_logistic,
        sizes(2000, 3, 0.05),
        last_column,
        (scattered_classes, far_class),
    ),
    Problem(
        "trimmed_difference",
        effect,
        trimmed_difference,
        sizes(1000, 1, 0.05),
        one_arm,
        (scattered_labels, far_labels),
    ),
]
