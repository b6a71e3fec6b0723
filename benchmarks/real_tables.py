"""The robust neuron fit on real tables, beside lmrob, and what each of its steps buys.

    OPENBLAS_NUM_THREADS=1 python benchmarks/real_tables.py [PART ...]

The parts are design, held_out, second, fresh, efficiency and ablation.

real_regressions.py makes the tables, and needs Rscript with robustbase the first time.
"""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from unittest import mock

import numpy as np
from real_regressions import FOLDS, PARTS, Regression, regressions

from robustsweep.models.neuron.robust import fit, m_estimate, solve
from robustsweep.models.neuron.robust.fit import robust

from trial import Trial

# Each step is switched off by putting something simpler in its place.
WITHOUT = {
    "Nothing": nullcontext(),
    "The S-estimate (least squares starts)": mock.patch.object(
        solve, "s_estimate", lambda problem: np.linalg.lstsq(problem.Z.T, problem.y)[0]
    ),
    "The refit of rare columns": mock.patch.object(solve, "refit_rare_directions", lambda _, w, *rest: w),
    "The factor for few rows": mock.patch.object(m_estimate, "_SCALE_BIAS", 0),
    "The cap on the scale": mock.patch.object(m_estimate, "_MOST_INFLATION", np.inf),
    "The refit": mock.patch.object(solve, "_MAX_REFITS", 1),
    "The screen for far rows": mock.patch.object(fit, "far_values", lambda *_: []),
    "The rule for ties": mock.patch.object(fit, "allowing_for_ties", lambda _, solution: solution),
    "The correction for bias": mock.patch.object(solve, "bias_correction", lambda J, *rest: np.zeros(len(J))),
}


def beside_lmrob(table: Regression) -> tuple[float, float]:
    """The ratio of cross-validated errors, and the share of rows that `robust` flags."""
    fits = (robust(table.X[table.fold != k], table.y[table.fold != k], intercept=True) for k in range(FOLDS))
    error = table.trimmed_error(np.array([[*each.estimate, each.details["intercept"]] for each in fits]))
    rounding = 1e-9 * table.y.std()  # so that two exact fits tie
    flagged = 1 - robust(table.X, table.y, intercept=True).inliers.mean()
    return (error + rounding) / (table.lmrob_error + rounding), flagged


def compared(part: str) -> Iterator[tuple[Regression, float, float, bool]]:
    for table in regressions(part):
        if not np.isnan(table.lmrob_error):
            ratio, flagged = beside_lmrob(table)
            yield table, ratio, flagged, ratio > 1.05 or flagged > 2 * table.lmrob_flagged + 0.05


def level_with_lmrob(part: str) -> None:
    rows = list(compared(part))
    print("| Regression | N | d | Error / lmrob's | Flagged | By lmrob |\n|---|---|---|---|---|---|")
    for table, ratio, flagged, _ in (row for row in rows if row[-1]):
        N, d = table.X.shape
        print(f"| {table.name} | {N} | {d} | {ratio:.2f} | {flagged:.0%} | {table.lmrob_flagged:.0%} |")
    met = sum(not row[-1] for row in rows)
    print(
        f"\n{met} of {len(rows)} ({met / len(rows):.1%}) are within both limits; lmrob fails on the others."
    )
    print(f"Median error / lmrob's: {np.median([row[1] for row in rows]):.3f}")


def efficiency() -> None:
    """Least squares' mean squared error over `robust`'s, on 1,000 clean normal samples of 20 rows."""
    for d in (1, 3, 5):
        rng, squares = np.random.default_rng(100 + d), np.zeros(2)
        for _ in range(1000):
            X, y = rng.standard_normal((20, d)), rng.standard_normal(20)
            least = np.linalg.lstsq(np.column_stack([X, np.ones(20)]), y)[0][:d]
            squares += [least @ least, np.sum(robust(X, y, intercept=True).estimate ** 2)]
        print(f"d = {d}, with an intercept: efficiency {squares[0] / squares[1]:.3f}")


def attacked(attack: str, p: float, **options: object) -> float:
    trials = (Trial("neuron", attack, seed, options, p=p, N=5000, d=10) for seed in range(5))
    return np.mean([np.linalg.norm(robust(*t.data.arrays).estimate - t.data.truth.weights) for t in trials])


def rare_column() -> float:
    """The error of a weight of 50 on a 0/1 column with five ones, two of them outliers."""
    errors = []
    for rng in np.random.default_rng(0).spawn(20):
        X = np.column_stack([rng.standard_normal((2000, 10)), np.arange(2000) < 5])
        y = 50 * X[:, -1] + 0.5 * rng.standard_normal(2000)
        y[:2] += 20
        errors.append(abs(robust(X, y, intercept=True).estimate[-1] - 50))
    return np.mean(errors)


def wrong_unit() -> float:
    """The error of five weights of 0.2, with a tenth of one column multiplied by 1,000."""
    errors = []
    for rng in np.random.default_rng(0).spawn(5):
        X = rng.standard_normal((5000, 5))
        y = 0.2 * X.sum(axis=1) + 0.5 * rng.standard_normal(5000)
        X[:500, 0] *= 1000
        errors.append(np.linalg.norm(robust(X, y).estimate - 0.2))
    return np.mean(errors)


def ablation() -> None:
    print(
        "| Without | Tables lost | leverage | Rare column | gradient_cancel | Near cluster | Far cluster "
        "| Wrong unit |"
    )
    print("|---" * 8 + "|")
    for name, patch in WITHOUT.items():
        with patch:
            errors = [attacked("leverage", 0.8), rare_column(), attacked("gradient_cancel", 0.7)]
            errors.append(attacked("tilted_cluster", 0.8, tilt=1.5, distance=10, replace="random"))
            errors.append(attacked("gradient_cancel", 0.8, strength=0.1, spread=0.5))
            errors.append(wrong_unit())
            lost = sum(row[-1] for row in compared("design"))
        print(f"| {name} | {lost} |", " | ".join(f"{error:.3f}" for error in errors), "|", flush=True)


if __name__ == "__main__":
    parts = {name: partial(level_with_lmrob, name) for name in PARTS}
    parts |= {"efficiency": efficiency, "ablation": ablation}
    for name in sys.argv[1:] or parts:
        parts[name]()
