import itertools

import numpy as np
import pytest
from scipy import stats

from robustsweep.cube.statistics import (
    _draws,
    interval,
    median_interval,
    quantile,
    quantile_interval,
    resampled_quantile,
    share_interval,
)


@pytest.mark.parametrize("size", [1, 2, 11, 50])
def test_the_quantile_is_numpys(size):
    values = np.random.default_rng(0).random((3, size))
    for level in (0.1, 0.5, 0.9):
        assert quantile(values, level) == pytest.approx(np.quantile(values, level, axis=-1))


def test_infinity_reaches_only_the_quantiles_beside_it():
    values = np.array([1, 2, np.inf, np.inf, 3])
    assert [quantile(values, level) for level in (0.5, 0.6, 0.9)] == [3, np.inf, np.inf]


@pytest.mark.parametrize("seeds", [2000, 80_000])
def test_the_bootstrap_has_the_asymptotic_width(seeds):
    low, high = interval(resampled_quantile(np.random.default_rng(0).permutation(seeds) / seeds, 0.9))
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(0.9 * 0.1 / seeds), rel=0.25)


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_counting_draws_equals_sorting_each_resample(level):
    values = np.random.default_rng(0).random(60)
    expected = [np.quantile(np.repeat(values, counts), level) for counts in _draws(60).T]
    assert resampled_quantile(values, level) == pytest.approx(expected)


def test_exact_intervals_match_scipy():
    for count in (0, 7, 30):
        assert share_interval(count, 30) == pytest.approx(tuple(stats.binomtest(count, 30).proportion_ci()))
    values = np.random.default_rng(0).random(30)
    assert median_interval(values) == pytest.approx(tuple(stats.quantile_test(values).confidence_interval()))
    assert np.isnan(median_interval(values[:5])).all()
    for size, level in itertools.product([5, 6, 20, 30], [0.1, 0.5, 0.9]):
        expected = stats.quantile_test(values[:size], p=level).confidence_interval()
        np.testing.assert_equal(quantile_interval(values[:size], level, open_end=np.nan), tuple(expected))


@pytest.mark.parametrize(("seeds", "level"), [(20, 0.9), (36, 0.9), (50, 0.9), (50, 0.5), (200, 0.99)])
def test_a_quantiles_interval_is_the_narrowest_that_covers_95_percent(seeds, level):
    low, high = quantile_interval(np.arange(1.0, seeds + 1), level)
    below = stats.binom(seeds, level)  # the number of values below the true quantile
    assert below.cdf(low - 1) <= 0.025 < below.cdf(low)
    assert below.sf(high - 1) <= 0.025 < below.sf(min(high, seeds + 1) - 2)
