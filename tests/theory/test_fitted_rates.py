"""Rates that are fitted to errors of a known law."""

import itertools
import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from robustsweep import simulate
from robustsweep.cube.cells import Cell, Trials, trials_of
from robustsweep.cube.reader import Cube
from robustsweep.cube.records import AttackRecord, SchemeRecord
from robustsweep.theory.fitted_rates import capped_rms, fitted_rates
from robustsweep.theory.judge import judge_claim
from robustsweep.theory.rate_claims import claim_names, claim_source

GRID = {"epsilon": [0, 0.003, 0.01, 0.03, 0.1], "N": [100, 1000, 10_000, 100_000], "d": [2, 8, 32]}


def trials(law, points, seeds=60, label="mine"):
    rng = np.random.default_rng(0)
    return Trials(
        [
            Cell(
                scheme=SchemeRecord(label, {}, {}, {}, label, False, False),
                attack=AttackRecord("shift", {}, {}, {}),
                place=point,
                settings={"p": 1 - point.get("epsilon", 0), "delta": 0.1, "epsilon": 0, "d": 1} | point,
                seeds=np.arange(seeds),
                values=partial(lambda errors, _: errors, law(**point) * rng.lognormal(0, 0.2, seeds)),
            )
            for point in points
        ],
        ["error"],
    )


def product(**axes):
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def fit(law, points):
    (rate,) = fitted_rates(trials(law, points))
    return rate


@pytest.mark.parametrize(
    ("law", "terms"),
    [
        (lambda epsilon, N, d: 3 * d / N, [{"N": -1, "d": 1}]),
        (
            lambda epsilon, N, d: (d / N) ** 0.5 + 2 * epsilon * d**0.5,
            [{"N": -0.5, "d": 0.5}, {"epsilon": 1, "d": 0.5}],
        ),
        (
            lambda epsilon, N, d: math.hypot((d / N) ** 0.5, epsilon**0.5),
            [{"N": -0.5, "d": 0.5}, {"epsilon": 0.5}],
        ),
        (
            lambda epsilon, N, d: math.hypot(N**-0.5, 10 * d**1.5 / N, 3 * epsilon),
            [{"N": -0.5}, {"N": -1, "d": 1.5}, {"epsilon": 1}],
        ),
    ],
)
def test_each_term_is_found_and_its_intervals_cover(law, terms):
    found = {frozenset(term["exponents"]): term for term in fit(law, product(**GRID)).terms}
    assert found.keys() == set(map(frozenset, terms))
    for term in terms:
        own = found[frozenset(term)]
        assert own["exponents"] == pytest.approx(term, abs=0.06)
        assert all(low <= term[name] <= high for name, (low, high) in own["intervals"].items())


def test_the_statistic_is_a_root_mean_square_that_a_few_failures_do_not_move():
    (cell,) = trials(lambda N: 1, [{"N": 10}], seeds=1000).cells
    errors = cell.values("error")
    expected = np.sqrt(np.mean(np.minimum(errors, np.quantile(errors, 0.9)) ** 2))
    errors[np.argsort(errors)[-20:]] = np.inf
    assert capped_rms(cell, "error")[0] == pytest.approx(expected)


def test_a_curve_that_saturates_fits_no_law():
    rate = fit(lambda N: min(1, 1000 / N), product(N=[10, 100, 1000, 10_000, 100_000]))
    assert not rate.terms
    assert rate.notes[0].startswith("No sum of up to 3 power laws fits")


def test_settings_that_move_together_are_not_told_apart():
    rate = fit(lambda N, d: d / N**0.5, [{"N": 10 * d, "d": d} for d in (2, 8, 32, 128)])
    assert rate.terms[0]["exponents"] == pytest.approx({"N": 0.5}, abs=0.05)
    assert "cannot tell d from N" in rate.notes[0]


def test_a_grid_of_one_cell_has_no_rate():
    assert "No rate can be fitted" in fit(lambda N: 1, [{"N": 10}]).notes[0]


def test_a_setting_that_is_no_size_splits_the_fit():
    points = product(law=["light", "heavy"], N=[100, 1000, 10_000])
    rates = list(fitted_rates(trials(lambda law, N: N ** (-0.5 if law == "light" else -0.25), points)))
    found = {rate.fixed["law"]: rate.terms[0]["exponents"]["N"] for rate in rates}
    assert found == pytest.approx({"light": -0.5, "heavy": -0.25}, abs=0.03)
    assert claim_names(rates) == ["rate_of_mine_light", "rate_of_mine_heavy"]


def test_the_claim_to_paste_is_attained_whatever_the_scheme_is_called():
    measured = trials(lambda N, d: d**0.5 / N ** (1 / 3), product(N=GRID["N"], d=GRID["d"]), label='a"\\b')
    (rate,) = fitted_rates(measured)
    source, names = claim_source(rate, "found", {}), {}
    assert source.endswith("return cell.N ** (-1/3) * cell.d ** 0.5")
    exec(f"import math\nfrom robustsweep import claim\n{source}", names)
    assert judge_claim(names["found"], measured)[0].verdict == "tight"


def test_trials_that_every_delta_shares_are_fitted_once():
    once = trials(lambda N: N**-0.5, product(N=GRID["N"]))
    cells = [
        replace(cell, place=cell.place | {"delta": delta}, settings=cell.settings | {"delta": delta})
        for cell in once.cells
        for delta in (0.1, 0.01)
    ]
    assert [rate.fixed for rate in fitted_rates(replace(once, cells=cells))] == [{}]


def test_a_bias_that_leads_in_one_corner_only_is_found():
    grid = {"epsilon": [0, 0.003, 0.01, 0.03], "N": [100, 300, 1000, 3000]}
    cube = simulate(model="mean", schemes="median", attack="shift", d=4, seeds=150, **grid)
    (rate,) = fitted_rates(trials_of(Cube(cube)))
    assert [list(term["exponents"]) for term in rate.terms] == [["N"], ["epsilon"]]
