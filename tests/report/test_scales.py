import numpy as np
import pytest

from robustsweep.report.figures.scales import error_scale, grid_scale


@pytest.mark.parametrize(
    ("grid", "kind"),
    [
        ([1e3, 1e4, 1e5], "log"),
        ([2, 5, 10, 20], "log"),
        ([0.8, 0.9, 1], "linear"),
        ([10, 20, 30, 40, 50], "linear"),
        ([0, 0.01, 0.1, 1], "symlog"),
    ],
)
def test_a_grid_gets_the_scale_that_spreads_it(grid, kind):
    assert grid_scale("", grid).kind == kind


def test_any_errors_lie_within_an_axis_with_ticks():
    rng = np.random.default_rng(0)
    for _ in range(500):
        values = 10 ** (rng.uniform(-20, 20) + rng.choice([0, 0.01, 0.5, 3, 20]) * rng.uniform(-1, 1, 4))
        values[0] = rng.choice([values[0], 0, np.inf, -values[0]])
        scale = error_scale("", values)
        low, high = scale.limits
        assert all(low <= value <= high for value in (*values[np.isfinite(values)], *scale.ticks))
        assert 2 <= len(scale.ticks) == len(set(scale.tick_labels)) <= 8
        assert ("∞" in scale.tick_labels) == np.isinf(values).any()


def test_a_wild_band_does_not_flatten_the_curves():
    assert error_scale("", [0.1, 1], [1e-30, 1e30, np.inf]).limits[1] < 100
