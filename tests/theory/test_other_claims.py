"""Comparisons, chances and trends."""

import numpy as np
import pytest
import xarray as xr

from robustsweep.core.claim import Chance, Comparison, Trend

WORDS = {"title": "", "statement": ""}
A_BEATS_B = Comparison(pairs=(("a", "b"),), **WORDS)


@pytest.mark.parametrize(
    ("ratios", "expected"),
    [
        ([0.85, 1.0], "holds"),
        ([0.85, 1.08], "inconclusive"),
        ([0.1, 1.15], "violated"),
        ([0.95, 0.99], "inconclusive"),
        ([1.04, 1.08], "violated"),
    ],
)
def test_pairing_finds_a_small_difference_under_a_large_spread(judge, ratios, expected):
    def error(g):
        return np.exp(3 * g.z.isel(scheme=0, drop=True)) * xr.where(
            g.scheme == "a", xr.DataArray(ratios, dims="N"), 1
        )

    [verdict] = judge(A_BEATS_B, error, scheme=["b", "a"], N=[10, 20])
    assert (verdict.verdict, verdict.scheme, verdict.slice) == (expected, "a", "against b")
    assert verdict.measured == pytest.approx(max(ratios))
    assert {point.x: point.measured for point in verdict.curve} == pytest.approx(
        {10: ratios[0], 20: ratios[1]}
    )


def test_a_failure_loses_a_comparison(judge):
    [verdict] = judge(A_BEATS_B, lambda g: xr.where(g.scheme == "a", np.nan, 9), scheme=["a", "b"])
    assert verdict.verdict == "violated"


def test_equal_schemes_are_seldom_told_apart_over_many_cells(judge):
    attacks = [f"attack{number}" for number in range(100)]
    verdicts = judge(A_BEATS_B, lambda g: np.exp(g.z), scheme=["a", "b"], N=[*range(1, 11)], attack=attacks)
    assert sum(verdict.verdict != "inconclusive" for verdict in verdicts) <= 5


@pytest.mark.parametrize(("chance", "expected"), [(0.3, "holds"), (0.5, "inconclusive"), (0.7, "violated")])
def test_a_chance_is_judged_with_no_constant(judge, chance, expected):
    half = Chance(axes=("N",), threshold=lambda cell: 1, chance=lambda cell: chance, **WORDS)
    [verdict] = judge(half, lambda g: np.exp(g.z), N=[10, 20], seeds=400)
    assert verdict.verdict == expected


@pytest.mark.parametrize(("values", "expected"), [([1, 2, 3], "holds"), ([1, 3, 2], "violated")])
def test_a_trend_needs_every_step(judge, values, expected):
    rising = Trend(axes=("N",), rises=True, **WORDS)
    [verdict] = judge(rising, lambda g: xr.DataArray(values, dims="N"), N=[1, 2, 3], seeds=1)
    assert verdict.verdict == expected
