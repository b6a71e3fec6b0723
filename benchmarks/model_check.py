"""How often `robustsweep fit relu_network` says that the model fits badly, when it does and does not."""

import numpy as np

from robustsweep.fitting.relu_network.model_check import check_model
from robustsweep.models.relu_network.robust.fit import robust

BIAS = np.array([-0.5, 0.0, 0.5])


def latent(N, rng):
    """Three standard normal columns with correlation 0.5."""
    return (rng.standard_normal((N, 3)) + rng.standard_normal((N, 1))) / np.sqrt(2)


def network(N, rng):
    return np.maximum(latent(N, rng) + BIAS, 0)


def network_with_outliers(N, rng):
    return np.where(rng.random((N, 1)) < 0.9, network(N, rng), rng.normal(5, 1, (N, 3)))


def squared(N, rng):
    return network(N, rng) ** 2


def lognormal(N, rng):
    return np.exp(latent(N, rng))


def uniform(N, rng):
    return rng.random((N, 3))


def zeros_at_random(N, rng):
    return np.maximum(latent(N, rng) + 4, 0) * (rng.random((N, 3)) < 0.7)


def main():
    print("| Rows | N = 300 | N = 3,000 |\n|---|---|---|")
    for draw in (network, network_with_outliers, squared, lognormal, uniform, zeros_at_random):
        seeds = 60 if draw in (network, network_with_outliers) else 10  # false alarms are the rarer event
        samples = [[draw(N, np.random.default_rng(seed)) for seed in range(seeds)] for N in (300, 3000)]
        counts = [sum(check_model(X, robust(X).inliers).fits_badly for X in group) for group in samples]
        print(f"| `{draw.__name__}` |", *(f"{count} of {seeds} |" for count in counts), flush=True)


if __name__ == "__main__":
    main()
