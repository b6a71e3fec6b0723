"""Writes trials.csv. It stands for a simulation in any language, and knows nothing of robustsweep."""

import numpy as np
import pandas as pd


def hodges_lehmann(x):
    first, second = np.triu_indices(len(x))
    return np.median(x[first] + x[second]) / 2


rows = []
for n, repetitions in [(20, 100), (100, 100), (500, 100), (2500, 60)]:
    for rep in range(1, repetitions + 1):
        x = 1 + np.random.default_rng([n, rep]).standard_t(2, n)
        rows += [(n, rep, "mean", x.mean()), (n, rep, "median", np.median(x))]
        if n <= 500:  # It takes n² steps.
            rows.append((n, rep, "hodges_lehmann", hodges_lehmann(x)))
pd.DataFrame(rows, columns=["n", "rep", "method", "estimate"]).round(4).to_csv("trials.csv", index=False)
