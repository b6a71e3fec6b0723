"""Speed, memory and reference errors of the two papers' schemes.

    OPENBLAS_NUM_THREADS=1 python benchmarks/paper_schemes.py [speed | network | neuron] [--seeds 20]

`speed` exits with status 1 if a target is missed. Times are CPU times, compared within one run.
"""

import argparse
import resource
import sys
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np

from robustsweep.core.model import load_model

from trial import Trial


def seconds(*tasks: Callable[[], object], repeats: int) -> np.ndarray:
    """Each task's median CPU time. They take turns, so that a busy machine slows all alike."""
    times = np.empty((repeats, len(tasks)))
    for repeat, index in np.ndindex(times.shape):
        start = time.process_time()
        tasks[index]()
        times[repeat, index] = time.process_time() - start
    return np.median(times, axis=0)


def allocated(task: Callable[[], object]) -> int:
    """The most bytes that a task holds at once."""
    tracemalloc.start()
    task()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def wide_trial_gigabytes() -> float:
    trial = Trial("relu_network", "gaussian", p=0.95, N=20_000, d=500)
    for scheme in ("gd_oracle", "gd_median", "sgd_median"):
        trial.errors(trial.fit(scheme))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def thresholding_costs(N: int, steps: int = 20) -> tuple[float, float, int]:
    """At d = 50: seconds for a step, seconds for its two products, and a fit's bytes."""
    trial = Trial("neuron", "in_band", p=0.9, N=N, d=50)
    (X, y), w = trial.data.arrays, trial.data.truth.weights
    with_steps, without, products = seconds(
        lambda: trial.fit("thresholding", max_iterations=steps, tolerance=0),
        lambda: trial.fit("thresholding", max_iterations=0),
        lambda: [(X @ w, X.T @ y) for _ in range(steps)],
        repeats=max(3, 900_000 // N),
    )
    memory = allocated(lambda: trial.fit("thresholding", max_iterations=2))
    return (with_steps - without) / steps, products / steps, memory


def speed() -> bool:
    trial = Trial("relu_network", "gaussian", p=0.95, N=20_000, d=5)
    fit, draw = seconds(lambda: trial.fit("gd_median"), trial.draw, repeats=101)
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
        gigabytes = fresh_process.submit(wide_trial_gigabytes).result()
    step, products, memory = thresholding_costs(100_000)
    large_step, large_products, large_memory = thresholding_costs(1_000_000)
    rows = [
        (f"gd_median ({fit * 1e3:.1f} ms) / draw ({draw * 1e3:.1f} ms)", fit / draw, 3),
        ("peak GB of a process that runs trials at d = 500", gigabytes, 1),
        (f"thresholding step ({step * 1e3:.1f} ms) / two products, N = 1e5", step / products, 2),
        (
            f"thresholding step ({large_step * 1e3:.0f} ms) / two products, N = 1e6",
            large_step / large_products,
            2,
        ),
        ("thresholding's memory / size of X, N = 1e5", memory / (100_000 * 50 * 8), 0.5),
        # Linear growth is 10. The margin allows for X leaving the processor's cache.
        ("step time, N = 1e6 / N = 1e5", large_step / step, 15),
        ("memory, N = 1e6 / N = 1e5", large_memory / memory, 11),
    ]
    for label, value, limit in rows:
        print(f"{label:60} {value:6.2f}  at most {limit:<4} {'met' if value <= limit else 'MISSED'}")
    return all(value <= limit for _, value, limit in rows)


def error_table(model: str, cells: dict[str, dict[str, Any]], schemes: list[str], seeds: int) -> None:
    """Mean errors, and a fit's median cost in draws of its data set, as a Markdown table."""
    errors: dict[tuple[str, str], list[list[float]]] = {}
    costs: dict[str, list[float]] = {}
    for label, cell in cells.items():
        for seed in range(seeds):
            start = time.process_time()
            trial = Trial(model, seed=seed, **cell)
            draw = time.process_time() - start
            for scheme in schemes:
                start = time.process_time()
                fit = trial.fit(scheme)
                costs.setdefault(scheme, []).append((time.process_time() - start) / draw)
                errors.setdefault((scheme, label), []).append(trial.errors(fit))
    print("| Scheme |", " | ".join(cells), "| Cost |")
    print("|---" * (len(cells) + 2) + "|")
    for scheme in schemes:
        means = (" / ".join(f"{x:#.3g}" for x in np.mean(errors[scheme, label], axis=0)) for label in cells)
        print(f"| `{scheme}` |", " | ".join(means), f"| {np.median(costs[scheme]):.2g} |")


def network(seeds: int) -> None:
    cells = {
        f"p = {p:g}, N = {N:,}": {"attack": "gaussian", "p": p, "N": N, "d": 5}
        for p, N in [(1.0, 20_000), (0.95, 20_000), (0.95, 200_000), (0.8, 20_000)]
    }
    names = load_model("relu_network").schemes.estimators
    error_table("relu_network", cells, [name for name in names if name.startswith("gd_")], seeds)
    small = {label: cell for label, cell in cells.items() if cell["N"] == 20_000}
    error_table("relu_network", small, [name for name in names if name.startswith("sgd_")], seeds)


def neuron(seeds: int) -> None:
    cells = {
        f"`{name}`": {"attack": name, "p": 0.9, "N": 20_000, "d": 20}
        for name in load_model("neuron").data.attacks
    }
    schemes = [
        "oracle",
        "least_squares",
        "thresholding",
        "full_solve",
        "stochastic_thresholding",
        "sever",
        "term",
    ]
    error_table("neuron", cells, schemes, seeds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", nargs="?", choices=["speed", "network", "neuron"], default="speed")
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    if arguments.part == "speed":
        sys.exit(0 if speed() else 1)
    {"network": network, "neuron": neuron}[arguments.part](arguments.seeds)
