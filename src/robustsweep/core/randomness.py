"""A trial's random streams. Only the seed enters them, so all schemes see the same data."""

import numpy as np

TRUTH, CLEAN_ROWS, CONTAMINATION, ESTIMATOR, METRICS, CLEAN_TEST, AFTER_ATTACK = range(7)

# A study's seeds lie below this one, so that no study scores an attack on the data that chose it.
FIRST_SEARCH_SEED = 2**32


def stream(seed: int, purpose: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose,)))
