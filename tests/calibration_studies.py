"""Synthetic studies with known exponents, for counting how often the judge's conclusion is wrong.

Each of a cube's schemes is one independent repeat of a study. Along ε there are five points over two
decades, and along N five over four, so that √(1/N) and ε have the same range.
"""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import xarray as xr
from scipy import stats

from robustsweep import claim
from robustsweep.cube.reader import Cube
from robustsweep.theory.conclusions import conclude
from robustsweep.theory.judge import verdicts_on

EPSILON = [0.1, 0.0316, 0.01, 0.00316, 0.001]
GRID = {"epsilon": [*EPSILON, 0], "N": [10**k for k in range(2, 7)]}
ALONG_N = {"epsilon": [0.1], "N": [100, 316, 1000, 3162, 10000]}
ALONG_EPSILON = {"epsilon": [*EPSILON, 0], "N": [1000]}
LAWS = {
    "log-normal": stats.lognorm(0.5),
    "t3": stats.t(3),
    "Cauchy": stats.cauchy(),
}

root_n = claim(lambda cell: cell.N**-0.5, axes={"N": math.inf})
linear = claim(lambda cell: cell.epsilon, axes={"epsilon": 0})
as_sum = claim(lambda cell: math.sqrt(cell.d / cell.N) + cell.epsilon)
as_tuple = claim(lambda cell: (math.sqrt(cell.d / cell.N), cell.epsilon))
three = claim(lambda cell: cell.N**-0.5 + cell.epsilon + cell.N**-0.25 * cell.epsilon**0.25)


@claim
def with_logs(cell):
    return math.sqrt(math.log(cell.N) / cell.N) + cell.epsilon * math.sqrt(-math.log(cell.epsilon or 1))


@dataclass(frozen=True)
class Study:
    claim: object
    error: Callable
    grid: dict = field(default_factory=lambda: GRID)
    seeds: int = 50
    law: str = "log-normal"
    failing: float = 0.0
    tied: Callable | None = None  # N as a function of ε

    def conclusions(self, repeats, seed=0):
        """The share of the repeats that reach each conclusion."""
        by_scheme = defaultdict(list)
        for verdict in verdicts_on(Cube(self._cube(repeats, seed)), self.claim):
            by_scheme[verdict.scheme].append(verdict)
        assert len(by_scheme) == repeats
        found = Counter(conclude(self.claim, each, lambda _: "").verdict for each in by_scheme.values())
        return Counter({verdict: count / repeats for verdict, count in found.items()})

    def _cube(self, repeats, seed):
        rng, epsilon = np.random.default_rng(seed), np.array(self.grid["epsilon"])
        schemes = [f"repeat{number}" for number in range(repeats)]
        others = {name: values for name, values in self.grid.items() if name != "epsilon"}
        coordinates = {"p": 1 - epsilon, "d": [1], **others, "scheme": schemes, "seed": range(self.seeds)}
        cube = xr.Dataset(coords=coordinates)
        grid = cube.assign_coords(epsilon=("p", epsilon))
        if self.tied:
            cube = cube.assign_coords(N=["a formula"], N_value=("p", self.tied(epsilon)))
            grid = grid.drop_vars("N").assign(N=("p", self.tied(epsilon)))
        shape = tuple(cube.sizes.values())
        noise = xr.Variable(tuple(cube.sizes), np.abs(LAWS[self.law].rvs(shape, random_state=rng)))
        failed = xr.Variable(tuple(cube.sizes), rng.random(shape) < self.failing)
        cube = cube.assign(error=noise * self.error(grid).variable, status=2 * failed)
        return cube.assign_coords(
            attack="gross",
            estimator=("scheme", schemes),
            oracle=("scheme", [False] * repeats),
            scheme_options=("scheme", ["{}"] * repeats),
        ).assign_attrs(errors='["error"]', config=json.dumps({"delta": 0.1}))


def two(a, b, in_n=0.5, in_epsilon=1.0):
    return lambda g: a * g.N**-in_n + b * g.epsilon**in_epsilon


def logs(a, b, in_epsilon=1.0):
    def error(g):
        bias = g.epsilon**in_epsilon * np.sqrt(-np.log(g.epsilon.where(g.epsilon > 0, 1)))
        return a * np.sqrt(np.log(g.N) / g.N) + b * bias

    return error


def three_terms(a, b, c, in_epsilon=1.0):
    return lambda g: two(a, b, in_epsilon=in_epsilon)(g) + c * (g.epsilon / g.N) ** 0.25


MANY_LINES = ALONG_N | {"setting": list(range(40))}
TIED = {"grid": {"epsilon": EPSILON, "N": [0]}}
TRUE = {
    "One term": Study(root_n, two(1, 0), ALONG_N),
    "One term, 20 seeds": Study(root_n, two(1, 0), ALONG_N, seeds=20),
    "One term, 10% of trials failing": Study(root_n, two(1, 0), ALONG_N, failing=0.1),
    "One term above a sampling floor": Study(linear, lambda g: g.epsilon + 0.002, ALONG_EPSILON),
    "40 lines": Study(root_n, two(1, 0), MANY_LINES),
    "40 lines, 20 seeds, t₃ errors": Study(root_n, two(1, 0), MANY_LINES, seeds=20, law="t3"),
    "40 lines, 20 seeds, Cauchy errors": Study(root_n, two(1, 0), MANY_LINES, seeds=20, law="Cauchy"),
    "40 lines, Cauchy errors": Study(root_n, two(1, 0), MANY_LINES, law="Cauchy"),
    "Two terms, equal constants": Study(as_sum, two(1, 1)),
    "Two terms, constants 1 and 100": Study(as_sum, two(1, 100)),
    "Two terms, constants 100 and 1": Study(as_tuple, two(100, 1)),
    "Two terms, added in squares": Study(as_sum, lambda g: np.hypot(g.N**-0.5, 10 * g.epsilon)),
    "Two terms, outliers that only add variance": Study(
        as_sum, lambda g: np.sqrt((1 + 1e4 * g.epsilon) / g.N)
    ),
    "Two terms, Cauchy errors": Study(as_sum, two(1, 10), law="Cauchy"),
    "Three terms, constants 1, 100 and 10": Study(three, three_terms(1, 100, 10)),
    "Three terms, constants 10, 1 and 100": Study(three, three_terms(10, 1, 100)),
    "Two terms with logarithms": Study(with_logs, logs(1, 30)),
    "Two terms, N = 1/ε": Study(as_sum, two(1, 100), tied=lambda epsilon: 1 / epsilon, **TIED),
    "Two terms, N = 1/ε³": Study(as_sum, two(100, 1), tied=lambda epsilon: epsilon**-3, **TIED),
}
# In each, one exponent is worse than claimed by 0.25, and its term dominates over a factor of 100.
FALSE = {
    "One term": Study(root_n, two(1, 0, in_n=0.25), ALONG_N),
    "One term, 2% of trials failing": Study(root_n, two(1, 0, in_n=0.25), ALONG_N, failing=0.02),
    "One term above a sampling floor": Study(
        linear, lambda g: np.hypot(g.epsilon**0.75, 0.001), ALONG_EPSILON
    ),
    "One term, t₃ errors, 200 seeds": Study(root_n, two(1, 0, in_n=0.25), ALONG_N, seeds=200, law="t3"),
    "One term, Cauchy errors, 200 seeds": Study(
        root_n, two(1, 0, in_n=0.25), ALONG_N, seeds=200, law="Cauchy"
    ),
    "One term, Cauchy errors": Study(root_n, two(1, 0, in_n=0.25), ALONG_N, law="Cauchy"),
    "Two terms, wrong in ε, constants 1 and 100": Study(as_sum, two(1, 100, in_epsilon=0.75)),
    "Two terms, wrong in ε, constants 1 and 10": Study(as_tuple, two(1, 10, in_epsilon=0.75)),
    "Two terms, wrong in ε, equal constants": Study(as_tuple, two(1, 1, in_epsilon=0.75)),
    "Two terms, wrong in N, constants 100 and 1": Study(as_sum, two(100, 1, in_n=0.25)),
    "Two terms, wrong in N, no p = 1": Study(as_sum, two(10, 1, in_n=0.25), GRID | {"epsilon": EPSILON}),
    "Three terms, wrong in ε": Study(
        claim(lambda cell: cell.N**-0.5 + cell.epsilon + 1 / cell.N),
        lambda g: two(1, 100, in_epsilon=0.75)(g) + 10 / g.N,
    ),
    "Two terms with logarithms, wrong in ε": Study(with_logs, logs(1, 30, in_epsilon=0.75)),
    "Two terms, N = 1/ε², wrong in ε": Study(
        as_sum, two(1, 10, in_epsilon=0.75), tied=lambda epsilon: epsilon**-2, **TIED
    ),
}
