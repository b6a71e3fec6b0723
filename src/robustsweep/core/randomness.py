"""A trial's random streams. Only the seed enters them, so all schemes see the same data."""

import numpy as np

TRUTH, CLEAN_ROWS, CONTAMINATION, ESTIMATOR, METRICS, CLEAN_TEST, AFTER_ATTACK = range(7)

# A study's seeds lie below this one, so that no study scores an attack on the data that chose it.
FIRST_SEARCH_SEED = 2**32
_REHEARSALS = 2**48


def rehearsal(seed: int, number: int = 1) -> int:
    """Return a seed that an adversary may fit with: it has the same data, and other streams for the fit."""
    return seed + number * _REHEARSALS


def data_seed(seed: int) -> int:
    return seed % _REHEARSALS


def stream(seed: int, purpose: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose,)))
