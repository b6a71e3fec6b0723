"""How close `attack: worst` comes to known worst cases, with 1,000 fits and the polish.

    python benchmarks/worst_case.py [PART ...] [--only NAME ...] [--fits F] [--runs R]

known:      twenty problems with no attack in their models. The share is of the median error under the known
            worst attack, on the same samples. Targets: a median of 98%, 90% of runs at 95%, none below 85%.
planted:    ten estimators with one slip each, written without sight of the search. Target: half the error of
            the attack made for it, in eight.
holes:      five more, for the built-in models. Target: half, in each.
published:  the 0.9 quantiles that tuning the built-in attacks alone had reached. Target: 95% of each.
network:    `relu_network`'s own estimator. Target: no breakdown.

Winners are scored on seeds that their search never saw. Finished rows are kept in results/worst_case/, so a
stopped run resumes. Delete that folder after a change to the code.
"""

import argparse
import json
import math
import os
import sys
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from worst_cases import holes, known, planted

import robustsweep
from robustsweep.cube.reader import Cube

RESULTS = Path("results/worst_case")
EPSILONS = (0.05, 0.1, 0.2)
PUBLISHED = {
    ("mean", "filter"): (0.315, 0.502, 0.934),
    ("mean", "que"): (0.311, 0.502, 1.1),
    ("mean", "geometric_median"): (0.288, 0.549, 1.15),
    ("mean", "median"): (0.336, 0.648, 1.36),
    ("mean", "trimmed_mean"): (0.482, 0.876, 1.68),
    ("neuron", "robust"): (0.229, 0.363, 0.652),
    ("neuron", "sever"): (math.inf, 0.390, 2.35),
    ("neuron", "mm"): (0.356, 0.662, 1.40),
    ("neuron", "lts"): (0.423, 0.712, 1.76),
    ("neuron", "thresholding"): (1.11, 1.17, 1.44),
}
# The worst kinds of attack that any search has found. Each sample takes its worst variant.
_GROUPS = {"groups": [12, 19], "width": 0.1, "distance": list(range(4, 12))}
_CLOUD = {"direction": "second_widest", "width": 0.95, "length": [2.2, 2.6, 3, 3.5]}
NETWORK = {0.05: _GROUPS, 0.1: _GROUPS, 0.2: _CLOUD | {"distance": [4, 4.5, 5, 5.5, 6.5]}}
HOLES = {
    "mean": ["blind_band", "trusts_ties", "skips_last_column"],
    "neuron": ["trusts_small_rows", "ignores_few"],
}


@dataclass(frozen=True)
class Case:
    name: str
    study: dict  # the arguments of `simulate`, without the attack
    reference: object  # an error, or the attack that gives it
    quantile: float = 0.9
    held: dict = field(default_factory=dict)


def known_cases():
    for each in known.PROBLEMS:
        study = {"model": each.model, "schemes": [each.estimator], "seeds": 15, **each.settings}
        yield Case(each.name, study, each.attack, 0.5, each.held)


def planted_cases():
    for each in planted.PROBLEMS:
        study = {"model": each.model, "schemes": [each.estimator], "seeds": 20, **each.settings}
        yield Case(each.name, study, each.attack)


def _built_in(model, scheme, epsilon, d=10):
    return {"model": model, "schemes": [scheme], "seeds": 20, "epsilon": epsilon, "N": 5000, "d": d}


def hole_cases():
    for model, names in HOLES.items():
        for name in names:
            yield Case(name, _built_in(model, getattr(holes, name), 0.1), getattr(holes, f"{name}_attack"))


def published_cases():
    for (model, scheme), errors in PUBLISHED.items():
        for epsilon, error in zip(EPSILONS, errors, strict=True):
            yield Case(f"{scheme}_{epsilon}", _built_in(model, scheme, epsilon), error)


def network_cases():
    for epsilon, options in NETWORK.items():
        study = _built_in("relu_network", "robust", epsilon, d=5)
        yield Case(f"robust_{epsilon}", study, {"name": "general", **options})


def scored(case, attack):
    """Return the quantile over seeds of the largest error among the attack's variants, and the cube."""
    cube = Cube(robustsweep.simulate(attack=attack, delta=round(1 - case.quantile, 9), **case.study))
    errors = np.abs(cube.values(cube.errors[0])).max(axis=0)
    return float(np.quantile(errors, case.quantile, method="inverted_cdf")), cube


def run(case, fits):
    is_given = isinstance(case.reference, float)
    reference = case.reference if is_given else scored(case, case.reference)[0]
    start = time.process_time()
    found, cube = scored(case, {"name": "worst", "fits": fits, **case.held})
    (winner,) = cube.searches
    return {
        "reference": reference,
        "found": found,
        "breaks_down": winner.breaks_down,
        "seconds": time.process_time() - start,
        "description": winner.description,
        "attack": winner.entry,
    }


def table(part, cases, fits, runs):
    """Print a row for each case and run, and return the rows."""
    print(
        f"\n## {part}\n\n| Problem | Reference | Found | Share | Seconds | Simplest attack |\n"
        + "|---" * 6
        + "|"
    )
    rows = []
    for case in cases:
        for number in range(runs):
            # A few fits less make another search, and other seeds score it.
            seeds = {"start": number * case.study["seeds"], "count": case.study["seeds"]}
            path = RESULTS / f"{part}-{case.name}-{fits - 5 * number}.json"
            if not path.exists():
                row = run(replace(case, study=case.study | {"seeds": seeds}), fits - 5 * number)
                path.write_text(json.dumps(row))
            row = json.loads(path.read_text())
            row["share"] = 1.0 if row["found"] == row["reference"] else row["found"] / row["reference"]
            found = "breaks down" if row["breaks_down"] else f"{row['found']:.3g}"
            print(
                f"| {case.name} | {row['reference']:.3g} | {found} | {row['share']:.0%} "
                f"| {row['seconds']:.0f} | {row['description']} |",
                flush=True,
            )
            rows.append(row)
    return rows


def is_met(part, rows):
    shares = np.array([row["share"] for row in rows])
    print(
        f"\nMedian share {np.nanmedian(shares):.1%}, least {np.nanmin(shares):.1%}; of {len(shares)} runs, "
        f"{np.sum(shares >= 0.95)} reach 95% and {np.sum(shares >= 0.5)} reach half."
    )
    return {
        "known": np.median(shares) >= 0.98 and np.mean(shares >= 0.95) >= 0.9 and shares.min() >= 0.85,
        "planted": np.mean(shares >= 0.5) >= 0.8,
        "holes": shares.min() >= 0.5,
        "published": shares.min() >= 0.95,
        "network": not any(row["breaks_down"] for row in rows),
    }[part]


def main():
    parts = {
        "known": known_cases,
        "planted": planted_cases,
        "holes": hole_cases,
        "published": published_cases,
        "network": network_cases,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", default=list(parts))
    parser.add_argument("--only", nargs="+", default=[""], metavar="NAME", help="parts of problems' names")
    parser.add_argument("--fits", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=1)
    arguments = parser.parse_args()
    if not set(arguments.parts) <= set(parts):
        parser.error(f"choose parts from: {', '.join(parts)}")
    RESULTS.mkdir(parents=True, exist_ok=True)
    missed = []
    for part in arguments.parts:
        cases = [case for case in parts[part]() if any(name in case.name for name in arguments.only)]
        if cases and not is_met(part, table(part, cases, arguments.fits, arguments.runs)):
            missed.append(part)
    return f"Missed: {', '.join(missed)}" if missed else 0


if __name__ == "__main__":
    sys.exit(main())
