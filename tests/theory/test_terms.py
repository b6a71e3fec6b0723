"""Rates of several terms, each with a constant of its own."""

import math
from math import sqrt

import numpy as np
import pytest

from robustsweep import claim

GRID = {"p": [0.7, 0.9, 0.97, 0.99, 1.0], "N": [200, 2000, 20000], "d": [2]}


def sampling(cell):
    return sqrt(cell.d / cell.N)


def with_import(power):
    def rate(cell):
        import math

        return math.sqrt(cell.d / cell.N) + math.sqrt(cell.epsilon ** (2 * power))

    return rate


def spellings(power):
    inner = claim(lambda cell: sqrt(cell.d / cell.N) + sqrt(cell.epsilon) ** (2 * power))
    return {
        "tuple": lambda cell: (math.sqrt(cell.d / cell.N), cell.epsilon**power),
        "sum": lambda cell: 0.5 * (math.sqrt(cell.d / cell.N) + cell.epsilon**power),
        "under a root": lambda cell: np.sqrt(cell.d / cell.N + cell.epsilon ** (2 * power)),
        "max": lambda cell: max(sampling(cell), (1 - cell.p) ** power),
        "hypot": lambda cell: np.hypot(sampling(cell), np.power(cell.epsilon, power)) / np.float64(3),
        "builtin sum": lambda cell: sum(
            term for term in (float(sampling(cell)), math.pow(cell.epsilon, power))
        ),
        "local import": with_import(power),
        "another claim": lambda cell: np.log(10) * inner(cell),
    }


def least_squares(g):
    return (0.5 * np.sqrt(g.d / g.N) + 4 * (1 - g.p)) * np.exp(0.05 * g.z)


@pytest.mark.parametrize("spelling", spellings(1))
def test_the_standard_rate_is_judged_alike_however_it_is_written(conclusions, spelling):
    assert conclusions(claim(spellings(1)[spelling]), least_squares, **GRID)["mine"].verdict == "tight"
    assert conclusions(claim(spellings(5)[spelling]), least_squares, **GRID)["mine"].verdict == "violated"


def test_a_bias_that_hides_the_sampling_term_refutes_nothing(conclusions):
    found = conclusions(claim(spellings(1)["sum"]), least_squares, **GRID | {"p": [0.7, 0.9]})["mine"]
    assert found.verdict == "inconclusive"


@pytest.mark.parametrize("power", [1, 5])
def test_at_one_sample_size_the_term_in_epsilon_could_not_fail(conclusions, power):
    found = conclusions(claim(spellings(power)["tuple"]), least_squares, **GRID | {"N": [20000]})["mine"]
    assert found.verdict == "inconclusive"
    assert "`N: [200, 2000, 20000]`" in found.reason


def test_a_term_that_never_dominates_does_not_pass(conclusions):
    grid = GRID | {"p": [1 - 1e-4, 1 - 1e-5, 1 - 1e-6, 1.0]}
    assert conclusions(claim(spellings(5)["sum"]), least_squares, **grid)["mine"].verdict == "inconclusive"


def test_a_bias_that_grows_with_d_is_not_put_down_to_the_sampling_term(conclusions):
    in_d = claim(spellings(1)["sum"], axes={"d": math.inf})
    grid = {"d": [1, 10, 100], "N": [10**4, 10**5, 10**6]}
    assert (
        conclusions(in_d, lambda g: np.sqrt(g.d / g.N) + 0.1 * np.sqrt(g.d), **grid)["mine"].verdict
        == "violated"
    )
    assert conclusions(in_d, lambda g: np.sqrt(g.d / g.N) + 0.1, **grid)["mine"].verdict == "tight"


def test_an_error_that_levels_off_far_from_the_limit_refutes_nothing(conclusions):
    grid = GRID | {"p": [0.7, 0.9, 0.97, 0.99, 0.997, 0.999, 1.0], "N": [10**4, 10**6, 10**8]}
    found = conclusions(
        claim(spellings(1)["sum"]), lambda g: g.N**-0.5 + np.minimum(30 * (1 - g.p), 1), **grid
    )
    assert found["mine"].verdict == "tight"


def test_a_function_that_needs_whole_numbers_counts_as_written(judge):
    counted = claim(lambda cell: len(range(cell.N)) ** -0.5, axes={"N": math.inf})
    assert judge(counted, lambda g: g.N**-0.5, N=GRID["N"])[0].verdict == "tight"


def test_with_no_floor_measured_a_rate_that_no_floor_explains_is_violated(judge):
    linear, p = claim(lambda cell: cell.epsilon, axes={"epsilon": 0}), [0.9, 0.97, 0.99]
    assert judge(linear, lambda g: np.sqrt(1 - g.p), p=p)[0].verdict == "violated"
    assert judge(linear, lambda g: 1.02 - g.p, p=p)[0].verdict == "inconclusive"


def test_a_rate_outside_a_functions_domain_is_undefined_but_a_mistake_is_raised(judge):
    def error(grid):
        return np.exp(0.1 * grid.z) / np.sqrt(grid.N)

    outside = claim(axes={"N": math.inf})(lambda cell: sqrt(math.log(cell.N / 100) / cell.N))
    (verdict,) = judge(outside, error, N=[10, 1000, 10000])
    assert [point.in_hypotheses for point in verdict.curve] == [False, True, True]
    with pytest.raises(ValueError, match="could not convert"):
        judge(claim(axes={"N": math.inf})(lambda cell: float(cell.scheme)), error, N=[10, 1000])
