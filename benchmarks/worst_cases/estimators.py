"""Classical robust estimators, kept short and quick, for the problems in known.py."""

import numpy as np
from scipy import optimize, special, stats

MAD_TO_SD = 1 / special.ndtri(0.75)
S_TUNING, MM_TUNING = 1.5476, 4.685  # for 50% breakdown, and for 95% efficiency


def median(X):
    return np.median(X, axis=0)


def trimmed_mean(X):
    return stats.trim_mean(X, 0.25)


def huber_location(X):
    """Huber's M-estimate, with the scale known to be 1."""
    centre = np.median(X)
    return optimize.brentq(lambda at: np.clip(X - at, -1.345, 1.345).sum(), centre - 5, centre + 5)


def mad(X):
    return MAD_TO_SD * np.median(np.abs(X - np.median(X)))


def geometric_median(X):
    centre = median(X)
    offsets = X - centre
    lengths, at = (offsets**2).sum(axis=1), np.zeros(len(centre))
    for _ in range(100):
        pull = 1 / np.sqrt(np.maximum(lengths - 2 * offsets @ at + at @ at, 1e-12))
        step = pull @ offsets / pull.sum() - at
        at += step
        if np.abs(step).max() < 1e-4:
            break
    return centre + at


def spectral_filter(X):
    """Drop 2% of the rows at a time along the widest axis, until no variance is above 1.5."""
    dropped = len(X) // 50
    for _ in range(25):
        variances, axes = np.linalg.eigh(np.cov(X.T, bias=True))
        if variances[-1] <= 1.5:
            break
        along = X @ axes[:, -1]
        X = X[np.argsort(np.abs(along - along.mean()))[:-dropped]]
    return X.mean(axis=0)


def _fixed_subsets(N, count, size):
    return np.random.default_rng(1).integers(N, size=(count, size))


def mcd_location(X):
    """The centre of the three quarters with the least determinant, by concentration steps from ten starts."""
    N, d = X.shape

    def concentrate(subsets):
        centres = X[subsets].mean(axis=1)
        offsets = X[subsets] - centres[:, None]
        scatters = offsets.mT @ offsets / subsets.shape[1]
        scatters += 1e-12 * (1 + np.einsum("kii->k", scatters))[:, None, None] * np.eye(d)
        everyone = X - centres[:, None]
        distances = (everyone @ np.linalg.inv(scatters) * everyone).sum(axis=2)
        nearest = np.sort(np.argpartition(distances, 3 * N // 4)[:, : 3 * N // 4])
        return nearest, centres, np.linalg.slogdet(scatters)[1]

    subsets = _fixed_subsets(N, 10, d + 2)
    for _ in range(4):
        subsets, _, volumes = concentrate(subsets)
    subsets = subsets[np.argsort(volumes)[:2]]
    for _ in range(26):
        last, (subsets, centres, volumes) = subsets, concentrate(subsets)
        if np.array_equal(last, subsets):
            break
    return centres[volumes.argmin()]


def bisquare(residuals):
    """Tukey's loss, which reaches 1 at ±1."""
    room = np.maximum(1 - residuals**2, 0)
    return 1 - room * room * room


def _reweighted(X, y, weights):
    """Return the least-squares fit under each row of `weights`."""
    weighted = weights[:, None, :] * X.T
    grams = weighted @ X
    grams += 1e-14 * (1 + grams.max(axis=(1, 2), keepdims=True)) * np.eye(X.shape[1])
    return np.linalg.solve(grams, (weighted @ y)[..., None])[..., 0]


def _least_scale(X, y, scale_and_weights):
    """Descend from 40 exact fits, of which 12 and then 3 go on. Return the best fit and its scale."""
    subsets = _fixed_subsets(len(X), 40, X.shape[1])
    fits = np.einsum("kij,kj->ki", np.linalg.pinv(X[subsets]), y[subsets])
    scales = MAD_TO_SD * np.median(np.abs(y - fits @ X.T), axis=1) + 1e-12
    for survivors in [12] * 2 + [3] * 10:
        scales, weights = scale_and_weights(y - fits @ X.T, scales)
        best = np.argsort(scales)[:survivors]
        fits, scales = _reweighted(X, y, weights[best]), scales[best]
    return fits[0], scales[0]


def _trimmed(residuals, _):
    squares, half = residuals**2, residuals.shape[1] // 2
    smallest = np.partition(squares, half)[:, : half + 1]
    return smallest.sum(axis=1), 1.0 * (squares <= smallest[:, -1:])


def _m_scale(residuals, scales):
    for _ in range(2):
        scales = scales * np.sqrt(2 * bisquare(residuals / (S_TUNING * scales[:, None])).mean(axis=1))
    return scales, np.maximum(1 - (residuals / (S_TUNING * scales[:, None])) ** 2, 0) ** 2


def lts(X, y):
    return _least_scale(X, y, _trimmed)[0]


def s_estimate(X, y):
    return _least_scale(X, y, _m_scale)[0]


def mm(X, y):
    fit, scale = _least_scale(X, y, _m_scale)
    for _ in range(15):
        room = np.maximum(1 - ((y - X @ fit) / (MM_TUNING * scale)) ** 2, 0)
        (fit,) = _reweighted(X, y, room[None] ** 2)
    return fit


def theil_sen(X, y):
    first, second = np.triu_indices(len(y), 1)
    run, rise = X[first, 0] - X[second, 0], y[first] - y[second]
    return np.median(rise[run != 0] / run[run != 0])


def spatial_signs(X):
    return X / np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1e-300)


def spherical_pca(X):
    signs = spatial_signs(X)
    return np.linalg.eigh(signs.T @ signs)[1][:, -1]


def mallows_weights(X):
    return X.shape[1] / np.maximum((X**2).sum(axis=1), X.shape[1])


def mallows_logistic(X, y):
    """Logistic regression in which a row's weight is min(1, d/‖x‖²), with a ridge of 0.1."""
    weights, fit = mallows_weights(X), np.zeros(X.shape[1])
    for _ in range(25):
        chance = special.expit(X @ fit)
        curvature = X.T * (weights * chance * (1 - chance)) @ X + 0.1 * np.eye(len(fit))
        step = np.linalg.solve(curvature, weights * (y - chance) @ X - 0.1 * fit)
        fit += step * min(1, 2 / max(np.linalg.norm(step), 1e-300))
        if np.linalg.norm(step) < 1e-4:
            break
    return fit
