"""Whether `robustsweep rate` finds the known rates of ten real estimators, and how often its intervals cover.

    python benchmarks/fitted_rates.py [SETS]

The models are those of the exams. The list and its grids were fixed before any fit was seen.
"""

import sys
from itertools import permutations
from pathlib import Path

import robustsweep
from robustsweep.cube.cells import trials_of
from robustsweep.cube.reader import Cube
from robustsweep.theory.fitted_rates import as_formula, fitted_rates

sys.path += [str(Path(__file__).parent / "exams" / exam) for exam in ("textbook", "held_out")]

SIZES, SHARES = [100, 300, 1000, 3000, 10000], [0, 0.01, 0.02, 0.05, 0.1]
SAMPLING = {"N": -0.5, "d": 0.5}
# Each has its model, its estimator, its grid and the exponents of each term.
KNOWN = {
    "Mean": ("textbook_models:location", "mean", {"N": SIZES[:4], "d": [2, 6, 20]}, [SAMPLING]),
    "Coordinate-wise median": (
        *("textbook_models:location", "median", {"epsilon": SHARES, "N": SIZES[::2], "d": [2, 6, 20]}),
        [SAMPLING, {"epsilon": 1, "d": 0.5}],
    ),
    "Shorth": ("textbook_models:location", "shorth", {"N": SIZES, "seeds": 400}, [{"N": -1 / 3}]),
    "Largest uniform": ("textbook_models:endpoint", "largest", {"N": SIZES, "seeds": 400}, [{"N": -1}]),
    "Least squares": (
        "textbook_models:regression",
        "penalised",
        {"N": SIZES[1:4], "d": [3, 10, 30]},
        [SAMPLING],
    ),
    "Huber's location": (
        "problems:location",
        "huber",
        {"epsilon": SHARES, "N": SIZES[::2]},
        [{"N": -0.5}, {"epsilon": 1}],
    ),
    "Kernel density": (
        *(
            "problems:density",
            "fixed_kernel",
            {"N": [300, 3000, 30000], "bandwidth": [0.01, 0.03, 0.1, 0.2, 0.4]},
        ),
        [{"N": -0.5, "bandwidth": -0.5}, {"bandwidth": 2}],
    ),
    "Covariance, Frobenius": (
        "problems:covariance",
        "second_moment",
        {"N": [20, 200, 2000], "d": [4, 12, 40]},
        [{"N": -0.5, "d": 1}],
    ),
    "Tail quantile": (
        *("problems:quantile", "sample_quantile", {"N": SIZES[2:], "tail": [0.01, 0.03, 0.1], "seeds": 200}),
        [{"N": -0.5, "tail": -0.5}],
    ),
    "Nearest neighbours": (
        "problems:local",
        "neighbours",
        {"N": SIZES, "d": 2, "seeds": 200},
        [{"N": -0.25}],
    ),
}


def compare(terms: list[dict], known: list[dict]) -> tuple[float, list[bool]]:
    """Return the largest error in an exponent, and whether each interval covers. A missing one is 0."""
    if len(terms) != len(known):
        return float("inf"), [False for term in known for _ in term]
    outcomes = []
    for order in permutations(terms):
        pairs = [
            (found["exponents"].get(name, 0), found["intervals"].get(name, [0, 0]), true.get(name, 0))
            for found, true in zip(order, known, strict=True)
            for name in {*found["exponents"], *true}
        ]
        error = max(abs(value - true) for value, _, true in pairs)
        outcomes.append((error, [low <= true <= high for _, (low, high), true in pairs]))
    return min(outcomes)


def main(sets: int = 5) -> bool:
    near, covers = [0] * sets, []
    for name, (model, scheme, grid, known) in KNOWN.items():
        for number in range(sets):
            seeds = {"start": (number + 1) * 100_000, "count": grid.get("seeds", 100)}
            cube = robustsweep.simulate(model=model, schemes=scheme, **grid | {"seeds": seeds})
            (rate,) = fitted_rates(trials_of(Cube(cube)))
            error, covered = compare(rate.terms, known)
            near[number] += error <= 0.1
            covers += covered
            print(
                f"{name:<24}{error:5.2f} {sum(covered)}/{len(covered)}  {as_formula(rate.terms)}",
                *rate.notes,
                flush=True,
            )
    print(
        f"Every exponent within 0.1: {near} of {len(KNOWN)}.",
        f"Intervals that cover: {sum(covers)} of {len(covers)}.",
    )
    return sum(near) >= 0.9 * sets * len(KNOWN) and sum(covers) >= 0.9 * len(covers)


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
