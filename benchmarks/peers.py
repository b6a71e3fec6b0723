"""The robust neuron fit beside ltsReg, lmrob, Huber, RANSAC and RLM, on the same data in one run.

    OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 python benchmarks/peers.py [PART ...]

Parts: small, large, speed, paired, memory, real, hard (default: all).
Needs Rscript with robustbase, and statsmodels. Times are CPU times. Exits with 1 if a target is missed.
"""

import argparse
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from hard_cases import HARD_CASES, REAL_SETS
from paper_schemes import Trial

from robustsweep.core.annotations import Array, Mask
from robustsweep.models.neuron.robust.fit import robust

ATTACKS = ["none", "gross", "leverage", "gradient_cancel", "rival", "zero", "in_band"]


class Robustbase:
    """An R process that fits on request, so that its start-up is never timed."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "table"
        command = ["Rscript", Path(__file__).with_suffix(".R"), self.path]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, *words: object) -> Array:
        print(*words, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            sys.exit("R stopped. It needs the package robustbase (Debian: r-cran-robustbase).")
        return np.array(answer.split(), dtype=float)

    def fit(self, method: str, X: Array, y: Array, intercept: bool = False) -> tuple[Array, float, Mask]:
        """The weights, the seconds and the rejected rows."""
        np.vstack([X.T, y]).tofile(self.path)
        answer = self.ask(method, len(X), X.shape[1] + 1, int(intercept))
        return answer[1 + intercept : -len(X)], answer[0], answer[-len(X) :] == 1

    def data_set(self, name: str, formula: str) -> tuple[Array, Array]:
        rows = int(self.ask("data", name, formula)[0])
        table = np.fromfile(self.path).reshape(-1, rows).T
        return table[:, :-1], table[:, -1]


def python_peers() -> dict[str, Callable[[Array, Array], Array]]:
    # Imported here, so that they do not count in the memory part's process.
    from sklearn.linear_model import HuberRegressor, LinearRegression, RANSACRegressor
    from statsmodels.api import RLM
    from statsmodels.api import robust as norms

    ransac = RANSACRegressor(LinearRegression(fit_intercept=False), random_state=0)
    return {
        "Huber": lambda X, y: HuberRegressor(fit_intercept=False).fit(X, y).coef_,
        "RANSAC": lambda X, y: ransac.set_params(min_samples=X.shape[1] + 1).fit(X, y).estimator_.coef_,
        "RLM": lambda X, y: RLM(y, X, M=norms.norms.TukeyBiweight()).fit().params,
    }


def measure(R: Robustbase, methods: Iterable[str], attack: str, seeds: int, **cell: Any) -> dict[str, Array]:
    """Each method's (error, seconds), a row for each seed. The methods take turns on each data set."""
    results: dict[str, list[tuple[float, float]]] = {method: [] for method in methods}
    fits = python_peers() | {"robust": lambda X, y: robust(X, y).estimate}
    for seed in range(seeds):
        trial = Trial("neuron", attack, seed, **cell)
        for method, rows in results.items():
            if method in ("ltsReg", "lmrob"):
                weights, seconds, _ = R.fit(method, *trial.data.arrays)
            else:
                start = time.process_time()
                weights = (
                    trial.fit(method).estimate if method == "oracle" else fits[method](*trial.data.arrays)
                )
                seconds = time.process_time() - start
            rows.append((np.linalg.norm(weights - trial.data.truth.weights), seconds))
    return {method: np.array(rows) for method, rows in results.items()}


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:#.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|")


def header(title: str, *cells: str) -> None:
    print(f"\n{title}\n")
    row(*cells)
    print("|---" * len(cells) + "|")


def small(R: Robustbase) -> bool:
    return beside_peers(R, 20_000, 20, 5, ["lmrob", "Huber", "RANSAC", "RLM"], ATTACKS[1:5])


def large(R: Robustbase) -> bool:
    # lmrob takes over a minute a fit at this size.
    return beside_peers(R, 100_000, 50, 1, ["Huber", "RANSAC", "RLM"], ["leverage"])


def speed(R: Robustbase) -> bool:
    times = measure(R, ["robust", "ltsReg"], "gross", 15, p=0.85, N=100_000, d=50)
    ratios = times["ltsReg"][:, 1] / times["robust"][:, 1]
    header(
        "N = 100,000, d = 50, 15% gross responses, 15 seeds", "Seconds", "ltsReg's / ours", "Least", "Most"
    )
    row(np.median(times["robust"][:, 1]), np.median(ratios), ratios.min(), ratios.max())
    return np.median(ratios) >= 15


def beside_peers(R: Robustbase, N: int, d: int, seeds: int, slow: list[str], slow_attacks: list[str]) -> bool:
    columns = {}
    for name in ATTACKS:
        attack, cell = ("gross", {"p": 1.0}) if name == "none" else (name, {"p": 0.8})
        columns[name] = measure(R, ["oracle", "robust", "ltsReg"], attack, seeds, N=N, d=d, **cell)
        if name in slow_attacks:
            columns[name] |= measure(R, slow, attack, 1, N=N, d=d, **cell)
    header(f"N = {N:,}, d = {d}, ε = 0.2: error on seed 0, and median seconds", "", *ATTACKS, "Seconds")
    for method in ["oracle", "robust", "ltsReg", *slow]:
        errors = [column[method][0, 0] if method in column else "" for column in columns.values()]
        times = [column[method][:, 1] for column in columns.values() if method in column]
        row(method, *errors, np.median(np.concatenate(times)))
    ratios = [np.median(column["ltsReg"][:, 1] / column["robust"][:, 1]) for column in columns.values()]
    row(f"ltsReg's time / robust's, median of {seeds} seed(s)", *ratios, "")
    return min(ratios) >= 10


def paired(R: Robustbase) -> bool:
    """Not a target: outliers that overlap the clean rows."""
    title = "N = 20,000, d = 20: mean error over 20 paired seeds"
    header(
        title, "Attack", "ε", "oracle", "robust", "ltsReg", "robust / ltsReg", "robust / oracle", "Speed-up"
    )
    for attack in ("rival", "zero", "in_band"):
        for p in (0.9, 0.8):
            results = measure(R, ["oracle", "robust", "ltsReg"], attack, 20, p=p, N=20_000, d=20)
            (oracle, _), (ours, our_time), (theirs, their_time) = (r.mean(axis=0) for r in results.values())
            row(
                attack,
                f"{1 - p:.1f}",
                oracle,
                ours,
                theirs,
                ours / theirs,
                ours / oracle,
                their_time / our_time,
            )
    return True


def peak_of_a_fit(folder: Path, intercept: bool) -> float:
    X, y = np.load(folder / "X.npy"), np.load(folder / "y.npy")
    robust(X, y, intercept=intercept)
    # Not ru_maxrss, which starts at the parent process's peak.
    kilobytes = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return int(kilobytes) * 1024 / X.nbytes


def save_data(folder: Path, attack: str) -> None:
    for name, array in zip("Xy", Trial("neuron", attack, p=0.8, N=1_000_000, d=50).data.arrays, strict=True):
        np.save(folder / name, array)


def in_fresh_process(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def memory(R: Robustbase) -> bool:
    header(
        "N = 1,000,000, d = 50, ε = 0.2: peak of the whole process, X included", "Attack", "Peak / size of X"
    )
    peaks = []
    for attack in ("leverage", "rival"):
        in_fresh_process(save_data, R.path.parent, attack)
        peaks.append(in_fresh_process(peak_of_a_fit, R.path.parent, True))
        row(attack, peaks[-1])
    return max(peaks) < 3


def real(R: Robustbase) -> bool:
    classic_met = True
    for group, entries in REAL_SETS.items():
        sets = [entry.split(":") for entry in entries.split()]
        header(
            f"Rows flagged in R's data sets: {group}", "Set", "N", "robust", "ltsReg", "Both peers", "Missed"
        )
        agreeing = 0
        for name, formula in sets:
            X, y = R.data_set(name, formula)
            ours = ~robust(X, y, intercept=True).inliers
            lts, lmrob = (R.fit(method, X, y, intercept=True)[2] for method in ("ltsReg", "lmrob"))
            missed = np.sum(lts & lmrob & ~ours)
            agrees = not missed and ours.sum() <= lts.sum() + 2
            agreeing += agrees
            if group == "classic" or not agrees:
                row(f"{name}: {formula}", len(X), ours.sum(), lts.sum(), np.sum(lts & lmrob), missed)
        print(f"\n{agreeing} of {len(sets)} meet the rule.")
        classic_met &= group != "classic" or agreeing == len(sets)
    return classic_met


def hard(R: Robustbase) -> bool:
    """Not a target: where each method gives way."""
    header(
        "N = 20,000, d = 20: mean error over 3 seeds",
        "Data",
        "oracle",
        "robust",
        "ltsReg",
        "Clean rows flagged",
    )
    for label, spoil in HARD_CASES.items():
        errors = []
        for seed in range(3):
            rng = np.random.default_rng(seed)
            X, w = rng.standard_normal((20_000, 20)), rng.standard_normal(20)
            w /= np.linalg.norm(w)
            X, noise, clean = spoil(X, 0.5 * rng.standard_normal(len(X)), rng)
            y = X @ w + noise
            fit = robust(X, y)
            estimates = np.linalg.lstsq(X[clean], y[clean])[0], fit.estimate, R.fit("ltsReg", X, y)[0]
            errors.append([*np.linalg.norm(estimates - w, axis=1), 1 - fit.inliers[clean].mean()])
        *means, flagged = np.mean(errors, axis=0)
        row(label, *means, f"{flagged:.1%}")
    return True


if __name__ == "__main__":
    parts = {part.__name__: part for part in (small, large, speed, paired, memory, real, hard)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", default=list(parts))
    chosen = parser.parse_args().parts
    if not set(chosen) <= set(parts):
        parser.error(f"choose parts from: {', '.join(parts)}")
    warnings.simplefilter("ignore")  # the peers' own complaints about convergence
    with TemporaryDirectory() as temporary:
        R = Robustbase(Path(temporary))
        with R.process:
            missed = [name for name in chosen if not parts[name](R)]
    sys.exit(f"\nTargets missed in: {', '.join(missed)}" if missed else 0)
