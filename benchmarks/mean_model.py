"""The schemes of `mean` beside published errors, and the filter under attacks that did not shape it."""

import numpy as np

from trial import Trial

SEEDS = range(100, 120)
TARGET = 1.05
# Anderson and Phillips (2025), from their own code on one seed.
PUBLISHED = {"oracle": 0.959, "sample_mean": 2.42, "median": 2.80, "median_of_means": 2.47, "filter": 0.963}
RIVALS = ["oracle", "sample_mean", "median", "geometric_median", "filter", "que"]


def clusters(X, *, rng, count, truth):
    """Ten clusters 8σ away, in random directions."""
    centres = rng.standard_normal((10, X.shape[1]))
    centres *= 8 / np.linalg.norm(centres, axis=1, keepdims=True)
    return np.arange(count), truth.mean + centres[np.arange(count) % 10]


def decoy(X, *, rng, count, truth):
    """Half the outliers raise the variance of one coordinate, and half bias another."""
    rows = X[:count].copy()
    rows[::2, 0] = truth.mean[0] + rng.choice([-12, 12], len(rows[::2]))
    rows[1::2, 1] = truth.mean[1] + 4
    return np.arange(count), rows


def skewed(X, *, rng, count):
    """Each outlier is a clean row plus a half-Cauchy multiple of (1, …, 1)."""
    return np.arange(count), X[:count] + np.abs(rng.standard_cauchy((count, 1)))


ATTACKS = {
    "ten clusters": (f"{__name__}:clusters", {}),
    "decoy": (f"{__name__}:decoy", {}),
    "half-Cauchy": (f"{__name__}:skewed", {}),
    "`shift`, 4σ": ("shift", {"distance": 4}),
    "`shift`, unnoticed": ("shift", {"distance": 100, "slack": 10, "replace": "opposite", "variance": 0}),
    "`mimic`": ("mimic", {}),
}


def errors(attack, options, schemes, fit_options=None, **settings):
    """Shape (seeds, schemes)."""
    trials = (Trial("mean", attack, seed, options, **settings) for seed in SEEDS)
    return np.array(
        [[trial.errors(trial.fit(name, **fit_options or {}))[0] for name in schemes] for trial in trials]
    )


def row(*cells):
    print(
        "|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else cell for cell in cells), "|", flush=True
    )


def header(*names):
    print()
    row(*names)
    print("|---" * len(names) + "|")


def beside_published():
    schemes = list(Trial("mean", "shell", p=1, N=1, d=1).model.schemes.estimators)
    found = errors("shell", {}, schemes, p=0.9, N=500, d=500)
    header("Scheme", "Mean error", "Deviation over seeds", "Published")
    for name, column in zip(schemes, found.T, strict=True):
        row(f"`{name}`", column.mean(), column.std(ddof=1), str(PUBLISHED.get(name, "")))
    ratios = found[:, schemes.index("filter")] / found[:, schemes.index("oracle")]
    outcome = "met" if ratios.max() <= TARGET else "MISSED"
    print(f"\nfilter / oracle: mean {ratios.mean():.3f}, worst {ratios.max():.3f}. {TARGET} is {outcome}.")


def under_other_attacks():
    for N, d, p in [(500, 500, 0.9), (5000, 10, 0.9), (5000, 10, 0.7)]:
        header(f"N = {N}, d = {d}, ε = {1 - p:.1f}", *(f"`{name}`" for name in RIVALS))
        for label, (attack, options) in ATTACKS.items():
            row(label, *errors(attack, options, RIVALS, p=p, N=N, d=d).mean(axis=0))


def as_epsilon_falls():
    """The filter's error over ε√log(1/ε), with outliers just under its stopping rule."""
    shares = [0.1, 0.03, 0.01, 0.003]
    header("N", "slack", *(f"ε = {epsilon}" for epsilon in shares))
    for label, rows in {"5,000": lambda _: 5000, "10d/ε²": lambda epsilon: round(20 / epsilon**2)}.items():
        for slack in (10, 3):
            options = {"distance": 100, "slack": slack, "replace": "opposite"}
            means = [
                errors("shift", options, ["filter"], {"slack": slack}, p=1 - share, N=rows(share), d=2).mean()
                for share in shares
            ]
            row(label, str(slack), *(means / (shares * np.sqrt(-np.log(shares)))))


if __name__ == "__main__":
    beside_published()
    under_other_attacks()
    as_epsilon_falls()
