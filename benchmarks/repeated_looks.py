"""How often a true claim ends `violated`, or a false one passes, when a study is judged again and again.

    python benchmarks/repeated_looks.py [REPEATS] [NAME ...]

Each design runs `until_decided` on errors of a known law, with each scheme as one independent repeat.
`by_hand` follows the advice on a probability instead, until it asks for over a million seeds.
Exits with 1 if a true claim is `violated` in over 1% of all the runs, 50 of each design by default.
"""

import math
import os
import sys
from collections import Counter
from functools import partial

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

import robustsweep
from robustsweep import Model, claim, with_probability
from robustsweep.cube.cells import Cell, Trials
from robustsweep.cube.records import AttackRecord, SchemeRecord
from robustsweep.theory.judge import judge_claim

SCALES = {
    "root": lambda N: N**-0.5,
    "late": lambda N: 1 / math.sqrt(N + 1000),
    "slow": lambda N: N**-0.5 * (1 - 0.9 * N**-0.15),
    "quarter": lambda N: N**-0.25 / math.sqrt(1 + math.sqrt(N / 300)),
    "log": lambda N: math.sqrt(math.log(N) / N),
}
root_n = claim(lambda cell: cell.N**-0.5, axes={"N": math.inf})
exactly = with_probability(0.95)(lambda cell: 1.959964 / math.sqrt(cell.N))
LINE = {"N": [10, 32, 100, 320], "seeds": 40}
# Each has whether its claim is true, the claim, the options of `noise`, and the study's other keys.
DESIGNS = {
    "One term": (True, root_n, {}, LINE),
    "Cauchy errors": (True, root_n, {"freedom": 1}, LINE),
    "A rate that sets in at N = 1,000": (True, root_n, {"scale": "late"}, LINE),
    "A correction of order N^−0.15": (True, root_n, {"scale": "slow"}, LINE),
    "N^−¼, and the rate from N = 300": (True, root_n, {"scale": "quarter"}, LINE),
    "A probability of exactly 0.95": (
        True,
        exactly,
        {},
        {"N": 10, "seeds": 60, "until_decided": {"budget": 20}},
    ),
    "A missing √log N": (False, root_n, {"scale": "log"}, LINE),
}
BATCH = 20  # repeats in one study, which share its budget
VERDICTS = ("violated", "tight", "holds", "inconclusive")


def noise(x, *, rng, repeat: int, scale: str = "root", freedom: float = 1e6):
    own = np.random.default_rng([rng.integers(2**32), repeat, len(x)])
    return SCALES[scale](len(x)) * own.standard_t(freedom)


def error(estimate):
    return abs(estimate)


model = Model(lambda: {"centre": 0.0}, lambda N: {"x": np.zeros(N)}, [error])


def until_decided(statement, options, study, repeats):
    found = Counter()
    for first in range(0, repeats, BATCH):
        schemes = {"estimator": noise, "repeat": list(range(first, min(first + BATCH, repeats))), **options}
        cube = robustsweep.simulate(
            model=model, schemes=schemes, claims=[statement], **{"until_decided": True} | study
        )
        found.update(robustsweep.judge(cube, statement).verdict)
    return found


def by_hand(chance, repeats):
    """Return the last verdicts on the claim that a probability is at least 0.95, from 100 seeds on."""
    statement, found = with_probability(0.95, metrics="covered"), Counter()
    records = SchemeRecord("a", {}, {}, {}, "a", False, False), AttackRecord("none", {}, {}, {})
    for repeat in range(repeats):
        covered, count = (np.random.default_rng(repeat).random(10**6) < chance).astype(float), 100
        while count <= len(covered):
            cell = Cell(
                scheme=records[0],
                attack=records[1],
                place={"N": 10},
                settings={"N": 10, "p": 1},
                seeds=np.arange(count),
                values=partial(lambda values, _: values, covered[:count]),
            )
            (conclusion,) = judge_claim(statement, Trials([cell], ["covered"]))
            count = conclusion.needs[0].count if conclusion.needs else math.inf
        found[conclusion.verdict] += 1
    return found


def main(repeats: int, names: list[str]) -> bool:
    runs = {
        name: (is_true, partial(until_decided, *rest, repeats)) for name, (is_true, *rest) in DESIGNS.items()
    }
    runs["by_hand, a probability of exactly 0.95"] = True, partial(by_hand, 0.95, 20 * repeats)
    print("| Design |", " | ".join(f"`{verdict}`" for verdict in VERDICTS), "|\n" + "|---" * 5 + "|")
    on_true = Counter()
    for name, (is_true, run) in runs.items():
        if not names or any(part in name for part in names):
            found = run()
            print(
                f"| {name} |",
                " | ".join(f"{found[each] / found.total():.1%}" for each in VERDICTS),
                "|",
                flush=True,
            )
            if is_true and name in DESIGNS:
                on_true += found
    print(f"\nOf {on_true.total()} runs until decided on a true claim, {on_true['violated']} end violated.")
    return on_true["violated"] <= 0.01 * on_true.total()


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if sys.argv[1:] else 50, sys.argv[2:]))
