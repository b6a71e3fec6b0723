"""Signed and 0/1 metrics in summaries and claims, and claims along a tied setting."""

import math

import numpy as np
import pytest
import xarray as xr

from robustsweep import claim
from robustsweep.cube.reader import Cube
from robustsweep.cube.statistics import deviation_and_error
from robustsweep.theory.judge import verdicts_on
from robustsweep.theory.summary import summary

N = [100, 1000, 10000]


@pytest.fixture
def cube(write_cube):
    """With the further metric `own`."""

    def make(own, error=lambda grid: 1, **arguments):
        dataset = xr.load_dataset(write_cube(error, **arguments))
        z = np.random.default_rng(2).standard_normal(dataset.status.shape)
        dataset["own"] = xr.zeros_like(dataset.seconds) + own(dataset.assign(z=dataset.seconds.copy(data=z)))
        return Cube(dataset.assign_attrs(metrics='["own"]'))

    return make


def verdict(cube, exponent, **arguments):
    rate = claim(metrics="own", axes={"N": math.inf}, **arguments)(lambda cell: cell.N**exponent)
    (found,) = verdicts_on(cube, rate)
    return found.verdict


@pytest.mark.parametrize("law", ["standard_normal", "standard_exponential", "binomial"])
def test_the_monte_carlo_error_of_a_deviation_is_its_spread_over_repeats(law):
    values = getattr(np.random.default_rng(0), law)(*(1, 0.9) * (law == "binomial"), size=(4000, 500))
    deviations, errors = deviation_and_error(values.astype(float))
    np.testing.assert_allclose(deviations, values.std(axis=1, ddof=1))
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(deviations.std(), rel=0.06)


def test_a_failure_neither_flatters_a_metric_nor_makes_it_infinite(cube):
    made = cube(
        lambda g: xr.where(g.seed == 1, np.nan, g.seed % 2),
        lambda g: xr.where(g.seed == 0, np.nan, 1),
        seeds=6,
    )
    header, error, own, _ = summary(made)
    error, own = (dict(zip(header, row, strict=True)) for row in (error, own))
    assert error["mean"] == error["sd"] == math.inf
    assert np.isnan([own["mean"], own["sd"], own["median"]]).all()
    assert (own["failures"], own["undefined"], own["mean_finished"]) == (1, 1, 0.5)


def test_a_rate_bounds_the_size_of_a_signed_metric(cube):
    negative = cube(lambda g: -np.exp(0.1 * g.z) / np.sqrt(g.N), N=N)
    assert [verdict(negative, -0.5), verdict(negative, -1)] == ["tight", "violated"]


def test_a_bias_is_judged_on_its_mean_unless_that_is_lost_in_noise(cube):
    biased = cube(lambda g: (g.z * 3 - 5) / g.N, N=N, seeds=400)
    assert [verdict(biased, -1, statistic="mean"), verdict(biased, -1.5, statistic="mean")] == [
        "tight",
        "violated",
    ]
    unbiased = cube(lambda g: g.z / np.sqrt(g.N), N=N, seeds=400)
    assert verdict(unbiased, -1, statistic="mean") == "inconclusive"


def test_a_metric_of_zeros_and_ones_is_judged_as_a_probability(cube):
    missed = cube(lambda g: (g.seed < 20_000 / np.sqrt(g.N)) * 1.0, N=N, seeds=4000)
    assert [verdict(missed, -0.5), verdict(missed, -1)] == ["tight", "violated"]
    assert verdict(cube(lambda g: 0, N=N), -1) == "inconclusive"


@pytest.mark.parametrize("axis", [{"epsilon": 0}, {"N": math.inf}])
def test_a_claim_is_judged_along_a_tie_with_the_tied_numbers(write_cube, axis):
    path = write_cube(
        lambda g: (1 - g.p) * np.exp(0.1 * g.z), p=[0.9, 0.97, 0.99, 0.997], N=["d / epsilon**2"]
    )
    dataset = xr.load_dataset(path)
    tied = (dataset.d / (1 - dataset.p) ** 2).round().broadcast_like(dataset.N)
    cube = Cube(dataset.assign_coords(N_value=tied))
    found = [verdicts_on(cube, claim(axes=axis)(lambda cell, k=k: cell.N**k))[0] for k in (-0.5, -1)]
    assert [each.verdict for each in found] == ["tight", "violated"]
    assert found[0].slice == "N = d / epsilon**2"
