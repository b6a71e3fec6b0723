"""The robust neuron fit on gross covariates, on covariates that are only unusual, and on discrete responses.

OPENBLAS_NUM_THREADS=1 python benchmarks/awkward_data.py [--seed 0] [gross] [unusual] [discrete] [levels]
"""

import argparse
import itertools
import warnings

import numpy as np
from peers import header, row
from scipy.special import expit

from robustsweep import NeuronRegressor
from robustsweep.models.neuron.robust.fit import robust

# Each entry has the mean of the clean column, which is normal with deviation 1 (None makes it log-normal),
# and what becomes of a wrong value.
SLIPS = {
    "×1000": (0, lambda x: 1000 * x),
    "×100": (0, lambda x: 100 * x),
    "×10": (0, lambda x: 10 * x),
    "×100, mean 4": (4, lambda x: 100 * x),
    "×10, mean 4": (4, lambda x: 10 * x),
    "÷1000, mean 6": (6, lambda x: x / 1000),
    "−999": (4, lambda x: -999 + 0 * x),
    "×100, log-normal": (None, lambda x: 100 * x),
}
COLUMNS = {
    "log-normal, σ = 1": lambda rng, N: rng.lognormal(0, 1, N),
    "log-normal, σ = 2": lambda rng, N: rng.lognormal(0, 2, N),
    "Pareto, α = 1.5": lambda rng, N: rng.pareto(1.5, N),
    "Cauchy": lambda rng, N: rng.standard_cauchy(N),
    "80% zeros": lambda rng, N: rng.lognormal(0, 1, N) * (rng.random(N) < 0.2),
    "a level of 5 rows": lambda rng, N: 1.0 * (np.arange(N) < 5),
    "5% at 30 deviations": lambda rng, N: rng.standard_normal(N) + 30 * (np.arange(N) < N / 20),
    "3 rows at 1,000": lambda rng, N: rng.standard_normal(N) + 1000 * (np.arange(N) < 3),
}
RESPONSES = {
    "0/1": lambda rng, t: rng.random(len(t)) < expit(t),
    "0/1, 7% ones": lambda rng, t: rng.random(len(t)) < expit(t - 3),
    "rating, 1 to 5": lambda rng, t: np.clip(np.round(3.8 + t + rng.standard_normal(len(t))), 1, 5),
    "rating, 0 to 10": lambda rng, t: np.clip(np.round(7.5 + t + rng.normal(0, 2.5, len(t))), 0, 10),
    "Poisson, mean 0.6": lambda rng, t: rng.poisson(0.5 * np.exp(t)),
    "Poisson, mean 5": lambda rng, t: rng.poisson(4 * np.exp(t)),
    "Poisson, mean 10": lambda rng, t: rng.poisson(8.5 * np.exp(t)),
    "Poisson, mean 25": lambda rng, t: rng.poisson(20 * np.exp(t)),
    "negative binomial, mean 4": lambda rng, t: rng.poisson(rng.gamma(1, 3 * np.exp(t))),
    "negative binomial, mean 25": lambda rng, t: rng.poisson(rng.gamma(2, 10 * np.exp(t))),
    "Poisson, 60% zeros": lambda rng, t: rng.poisson(6 * np.exp(t)) * (rng.random(len(t)) < 0.4),
}


def least_squares(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.linalg.lstsq(np.column_stack([X, np.ones(len(X))]), y)[0][:-1]


def gross(rng: np.random.Generator) -> None:
    """The worst cell over shares of 1%, 10% and 30% and over the slopes, with 20 samples in a cell."""
    header(
        "N = 5,000, d = 5: one column is wrong", "Slip", "Error / oracle's", "At", "Flagged", "Of the others"
    )
    for name, (mean, slip) in SLIPS.items():
        cells = []
        for wrong, slope in itertools.product((50, 500, 1500), (0, 0.02, 0.05, 0.2, 1, 10)):
            w, results = np.array([slope, 0.2, 0.2, 0.2, 0.2]), []
            for _ in range(20):
                X = rng.normal([mean or 0, 0, 0, 0, 0], 1, (5000, 5))
                if mean is None:
                    X[:, 0] = np.exp(X[:, 0])
                y = X @ w + 0.5 * rng.standard_normal(5000)
                X[:wrong, 0] = slip(X[:wrong, 0])
                fit, oracle = robust(X, y, intercept=True), least_squares(X[wrong:], y[wrong:])
                errors = np.linalg.norm([fit.estimate - w, oracle - w], axis=1)
                results.append([*errors, 1 - fit.inliers[:wrong].mean(), 1 - fit.inliers[wrong:].mean()])
            ours, best, found, others = np.mean(results, axis=0)
            cells.append((ours / best, f"{wrong / 5000:.0%}, slope {slope}", found, others))
        ratios, _, found, others = zip(*cells, strict=True)
        row(name, max(ratios), max(cells)[1], f"{min(found):.1%}", f"{max(others):.1%}")


def unusual(rng: np.random.Generator) -> None:
    """Clean data, with 50 samples in a cell."""
    slopes = (0, 0.05, 0.2, 1)
    header(
        "N = 500, d = 3: rows flagged, and the slope's error over least squares'", "Column", *map(str, slopes)
    )
    for name, column in COLUMNS.items():
        cells = []
        for slope in slopes:
            results = []
            for _ in range(50):
                X = np.column_stack([column(rng, 500), rng.standard_normal((500, 2))])
                y = X @ [slope, 1, 1] + 0.5 * rng.standard_normal(500)
                fit = robust(X, y, intercept=True)
                errors = np.abs([fit.estimate[0] - slope, least_squares(X, y)[0] - slope])
                results.append([1 - fit.inliers.mean(), *errors])
            flagged, ours, best = np.mean(results, axis=0)
            cells.append(f"{flagged:.1%}, {ours / best:.2f}")
        row(name, *cells)


def discrete(rng: np.random.Generator, samples: int = 400) -> None:
    """Clean data with a normal and a 0/1 covariate. The worse slope counts."""

    def draw(response, N):
        X = np.column_stack([rng.standard_normal(N), rng.random(N) < 0.5])
        return X, response(rng, X @ [0.4, 0.5] - 0.2).astype(float)

    sizes = (40, 300, 3000)
    title = "Coverage of the least-squares slope (HC3's in parentheses), and width over HC3's"
    header(title, "Response", *(f"N = {N}" for N in sizes))
    for name, response in RESPONSES.items():
        estimand, cells = least_squares(*draw(response, 2_000_000)), []
        for N in sizes:
            results = []
            for _ in range(samples):
                X, y = draw(response, N)
                ours = NeuronRegressor().fit(X, y).conf_int()
                theirs = NeuronRegressor(scheme="least_squares").fit(X, y).conf_int()
                covers = [(each[:, 0] <= estimand) & (estimand <= each[:, 1]) for each in (ours, theirs)]
                results.append([*covers, np.ptp(ours, axis=1), np.ptp(theirs, axis=1)])
            coverage, usual_coverage, width, usual = np.mean(results, axis=0)
            cells.append(f"{coverage.min():.1%} ({usual_coverage.min():.1%}), {(width / usual).max():.2f}")
        row(name, *cells)


def levels(rng: np.random.Generator, samples: int = 400) -> None:
    """One of a factor's three levels has more noise."""
    factors = (1, 3, 5, 10, 30)
    header("N = 300: coverage of a noisy level's effect", "Its rows", *(f"Noise × {k}" for k in factors))
    for size, is_baseline in itertools.product((8, 20, 60), (False, True)):
        level, cells = np.where(np.arange(300) < size, 0, 1 + np.arange(300) % 2), []
        dummies = np.eye(3)[level][:, [1, 2] if is_baseline else [0, 1]]
        for factor in factors:
            covered = []
            for _ in range(samples):
                x = rng.standard_normal(300)
                y = x + np.where(level == 0, factor, 1) * rng.standard_normal(300)
                low, high = NeuronRegressor().fit(np.column_stack([dummies, x]), y).conf_int()[0]
                covered.append(low <= 0 <= high)
            cells.append(f"{np.mean(covered):.1%}")
        row(f"{size}, as the baseline" if is_baseline else size, *cells)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (gross, unusual, discrete, levels)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", default=list(parts))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for name in arguments.parts:
        parts[name](np.random.default_rng(arguments.seed))
