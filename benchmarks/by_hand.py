"""What a researcher would write without robustsweep, for daily_loop.py. Run it in a study folder.

python by_hand.py script    the starter's 240 trials of `huber`, and one picture
python by_hand.py xyzpy     15,000 trials of least squares, swept by xyzpy into a netCDF file
python by_hand.py shared    the same, but with robustsweep's own code to draw, fit and score each trial
"""

import sys

import numpy as np

SHARES, ATTACKS = [0.8, 0.9, 0.95, 0.99], ["gross", "rival"]
LARGE_SHARES, LARGE_SEEDS = [0.8, 0.85, 0.9, 0.95, 0.99], 3000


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


def sweep_with_xyzpy(trial):
    import xyzpy

    grid = {"p": LARGE_SHARES, "seed": range(LARGE_SEEDS)}
    xyzpy.Runner(trial, "error").run_combos(grid, verbosity=0).to_netcdf("by_hand.nc")


def with_own_trial():
    from plain import least_squares

    sweep_with_xyzpy(lambda p, seed: error_of(least_squares, p, "gross", seed, 5000, 10))


def with_shared_trial():
    """That trial also shuffles the rows, checks the attack's budget and records what the theorems need."""
    from robustsweep.core.draw import Sampler
    from robustsweep.core.model import load_model
    from robustsweep.core.recipes import DataRecipe, SchemeRecipe
    from robustsweep.core.scoring import Scorer
    from robustsweep.core.settings import settings_of
    from robustsweep.core.trial import Fitter

    model, scheme = load_model("neuron"), SchemeRecipe(model="", estimator="plain:least_squares", options={})
    settings = {name: each.default for name, each in settings_of(model).items()} | {"N": 5000, "d": 10}
    data = {"model": "", "arrays": ("X", "y"), "attack": "gross", "attack_options": {}}
    samplers = {p: Sampler(model, DataRecipe(**data, settings=settings | {"p": p})) for p in LARGE_SHARES}
    fitter, scorer = Fitter(model, scheme), Scorer(model, scheme)

    def trial(p, seed):
        drawn = samplers[p].draw(seed)
        attempt = fitter.attempt(samplers[p], drawn, seed)
        return scorer.result(samplers[p], drawn, attempt, seed).values["weight_error"]

    sweep_with_xyzpy(trial)


if __name__ == "__main__":
    sys.path.insert(0, ".")
    {"script": script, "xyzpy": with_own_trial, "shared": with_shared_trial}[sys.argv[1]]()
