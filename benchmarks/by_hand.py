"""What a researcher would write without robustsweep, for daily_loop.py. Run it in a study folder.

python by_hand.py script    the starter's 240 trials of `huber`, and one picture
python by_hand.py loop      15,000 trials of least squares at two shares of outliers, in a bare loop
python by_hand.py in_memory CONFIG    each study's trials and verdicts in this process
"""

import sys
from pathlib import Path

import numpy as np

SHARES, ATTACKS = [0.8, 0.9, 0.95, 0.99], ["gross", "rival"]
LARGE_SHARES, LARGE_TRIALS = [0.9, 0.95], 15_000


def error_of(estimator, p, attack, seed, N, d):
    rng = np.random.default_rng(seed)
    truth = rng.standard_normal(d)
    truth /= np.linalg.norm(truth)
    X = rng.standard_normal((N, d))
    y = X @ truth + 0.5 * rng.standard_normal(N)
    rows = rng.choice(N, round((1 - p) * N), replace=False)
    y[rows] = 50 * rng.standard_normal(len(rows)) if attack == "gross" else -X[rows] @ truth
    return np.linalg.norm(estimator(X, y) - truth)


def script():
    import matplotlib.pyplot as plt
    from my_estimators import huber

    figure, panels = plt.subplots(1, 2, figsize=(7, 3), sharey=True)
    for panel, attack in zip(panels, ATTACKS, strict=True):
        errors = [[error_of(huber, p, attack, seed, 2000, 5) for seed in range(30)] for p in SHARES]
        low, middle, high = np.quantile(errors, [0.1, 0.5, 0.9], axis=1)
        panel.loglog(1 - np.array(SHARES), middle, "o-", label="mine")
        panel.fill_between(1 - np.array(SHARES), low, high, alpha=0.2)
        panel.set(title=attack, xlabel="share of outliers")
    panels[0].legend()
    figure.savefig("by_hand.png")


def loop():
    from plain import least_squares

    seeds = range(LARGE_TRIALS // len(LARGE_SHARES))
    errors = [[error_of(least_squares, p, "gross", seed, 5000, 10) for seed in seeds] for p in LARGE_SHARES]
    np.save("by_hand.npy", errors)


def in_memory(config):
    import robustsweep
    from robustsweep.sweep.study.config import read_configs

    for study in read_configs([Path(config)])["studies"].values():
        robustsweep.simulate(**study)


if __name__ == "__main__":
    sys.path.insert(0, ".")
    {"script": script, "loop": loop, "in_memory": in_memory}[sys.argv[1]](*sys.argv[2:])
