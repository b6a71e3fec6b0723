import math

import numpy as np
import pytest
import xarray as xr

from robustsweep import claim
from robustsweep.core.claim import Tie

N = [100, 1000, 10_000, 100_000, 1_000_000]
P = [0.9, 0.97, 0.99, 0.997, 0.999]


def in_n(rate=lambda cell: cell.N**-0.5, **arguments):
    return claim(rate, axes={"N": math.inf}, **arguments)


def in_epsilon(**arguments):
    return claim(lambda cell: cell.epsilon, axes={"epsilon": 0}, **arguments)


def test_exponents_and_the_constant(judge):
    [verdict] = judge(in_n(), lambda g: 3 * g.N**-0.5, N=N)
    assert verdict.verdict == "tight"
    assert (verdict.predicted, verdict.measured, verdict.constant) == pytest.approx((-0.5, -0.5, 3))
    assert [point.theorem for point in verdict.curve] == pytest.approx([3 * n**-0.5 for n in N])
    assert (verdict.delta, verdict.attacks) == (0.1, "gross")


def test_the_quantile_is_judged_and_not_the_median(judge):
    def error(g):
        return xr.where(g.seed < 10, 1.0, g.N**-0.5)

    assert judge(in_n(), error, N=N)[0].verdict == "violated"
    assert judge(in_n(), error, N=N, config={"delta": 0.4})[0].verdict == "tight"
    assert judge(in_n(delta=0.4), error, N=N)[0].verdict == "tight"


def test_whole_seeds_are_resampled(judge):
    [verdict] = judge(in_n(), lambda g: g.N**-0.5 * np.exp(3 * g.z.isel(N=0, drop=True)), N=N)
    assert (verdict.low, verdict.high) == pytest.approx((-0.5, -0.5))
    assert verdict.curve[0].high > 2 * verdict.curve[0].low


def test_a_late_floor_is_not_averaged_away(judge):
    [verdict] = judge(in_n(), lambda g: np.maximum(100 / g.N, 0.01), N=N)
    assert verdict.verdict == "violated"
    assert verdict.measured == pytest.approx(0, abs=1e-9)


def test_a_slow_start_is_not_held_against_the_limit(judge):
    assert judge(in_n(), lambda g: np.minimum(g.N**-0.5, 0.01), N=N)[0].verdict == "tight"


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ({"N": N, "seeds": 10}, "20 seeds"),
        ({"N": [100, 200, 400]}, "factor of 10"),
        ({"N": N[::4]}, "3 usable"),
    ],
)
def test_too_little_evidence_says_what_would_settle_it(judge, arguments, remedy):
    [verdict] = judge(in_n(), lambda g: g.N**-0.4, **arguments)
    assert verdict.verdict == "inconclusive"
    assert remedy in verdict.reason


def test_cells_outside_the_hypotheses_never_count(judge):
    def error(g):
        return xr.where(g.N < 1e5, g.N**-0.5, np.nan)

    [verdict] = judge(in_n(hypotheses={"small N": lambda cell: cell.N < 1e5}), error, N=N)
    assert verdict.verdict == "tight"
    assert [point.in_hypotheses for point in verdict.curve] == [True, True, True, False, False]
    [verdict] = judge(in_n(hypotheses={"tiny N": lambda cell: cell.N < 10}), error, N=N)
    assert verdict.verdict == "not_applicable"
    assert "tiny N" in verdict.reason


def test_a_caveat_is_reported_but_not_enforced(judge):
    [verdict] = judge(in_n(caveats={"tiny N": lambda cell: cell.N < 10}), lambda g: 1, N=N)
    assert verdict.verdict == "violated"
    assert "tiny N" in verdict.reason


def test_failures_count_where_the_rate_needs_a_measure_that_they_lack(judge):
    measured = in_n(lambda cell: cell.median("B") * cell.N**-0.5)
    [verdict] = judge(measured, lambda g: xr.where(g.N < 1e6, g.N**-0.5, np.nan), N=N, variables={"B": 1})
    assert verdict.verdict == "violated"


def test_a_proxy_could_not_refute_and_so_does_not_confirm(judge):
    for error in (lambda g: 1, lambda g: g.N**-0.5):
        assert judge(in_n(proxy=True), error, N=N)[0].verdict == "not_applicable"


def test_an_explicit_term_excuses_only_itself(judge):
    allowed = in_n(allowance={"weight_error": lambda cell: 0.1})
    errors = {"tight": lambda g: 0.1 + g.N**-0.5, "holds": lambda g: 0.05, "violated": lambda g: 0.3}
    for expected, error in errors.items():
        assert judge(allowed, error, N=N)[0].verdict == expected


def test_each_term_has_its_own_constant(judge):
    two_terms = in_n(lambda cell: (1e6 / cell.N, cell.N**-0.5))
    assert judge(two_terms, lambda g: g.N**-0.5, N=N)[0].verdict == "tight"


def test_a_floor_must_be_measured_before_it_is_ruled_out(judge):
    [verdict] = judge(in_epsilon(), lambda g: 1, p=P)
    assert verdict.verdict == "inconclusive"
    assert "may be the sampling floor" in verdict.reason
    verdicts = judge(
        in_epsilon(), lambda g: xr.where(g.scheme == "oracle", 0.01, 1), p=P, scheme=["mine", "oracle"]
    )
    assert [verdict.verdict for verdict in verdicts] == ["violated", "inconclusive"]
    assert "sampling floor" in verdicts[1].reason


def test_another_axis_can_meet_the_floor_too(judge):
    def error(g):
        return np.hypot(xr.where(g.p < 1, 1 / g.d, 0), 1e-3)

    grid = {"p": [0.9, 1.0], "d": [1, 10, 100, 10_000, 100_000]}
    for meets_floor, expected in [(False, "violated"), (True, "tight")]:
        in_d = claim(lambda cell: 1 / cell.d, axes={"d": math.inf}, meets_floor=meets_floor)
        assert judge(in_d, error, **grid)[0].verdict == expected


def test_a_lower_bound_is_confirmed_by_any_attack_that_attains_it(judge):
    def error(g):
        return xr.where(g.attack == "weak", (1 - g.p) ** 2, 1 - g.p)

    [weak] = judge(in_epsilon(bound="lower"), error, p=P, attack="weak")
    assert (weak.verdict, weak.measured) == ("inconclusive", pytest.approx(2))
    assert "a stronger attack" in weak.reason
    [both] = judge(in_epsilon(bound="lower"), error, p=P, attack=["weak", "strong"])
    assert (both.verdict, both.attacks) == ("tight", "strong; weak")
    assert both.measured == pytest.approx(1)


@pytest.mark.parametrize(("power", "expected"), [(0.25, "holds"), (0.5, "tight"), (1.0, "violated")])
def test_a_lower_bound_is_decided_where_no_row_is_attacked(judge, power, expected):
    assert judge(in_n(bound="lower"), lambda g: g.N**-power, N=N, p=[1.0])[0].verdict == expected


def test_a_tie_follows_a_diagonal(judge):
    tied = in_epsilon(tie=Tie("N", "Nε", lambda cell: cell.N * cell.epsilon))
    [verdict] = judge(tied, lambda g: g.N**-0.5, p=[0.9, 0.99, 0.999], N=N[:3])
    assert (verdict.verdict, verdict.slice) == ("violated", "Nε = 10")
    assert verdict.measured == pytest.approx(0.5)


def test_an_option_is_an_axis_within_each_family(judge):
    options = [{"k": k, "r": r} for r in (1, 2) for k in (1, 10, 100)]
    names = [f"mine[k={each['k']},r={each['r']}]" for each in options]
    errors = xr.DataArray([1, 0.1, 0.01, 1, 1, 1], dims="scheme")
    in_k = claim(lambda cell: 1 / cell.options["k"], axes={"scheme_k": math.inf})
    verdicts = judge(in_k, lambda g: errors, scheme=names, options=options)
    assert [(each.scheme, each.verdict) for each in verdicts] == [
        ("mine[r=1]", "tight"),
        ("mine[r=2]", "violated"),
    ]


def test_an_undefined_rate_leaves_its_cell_out(judge):
    [verdict] = judge(in_n(lambda cell: math.sqrt(1 / (cell.N - 1000))), lambda g: g.N**-0.5, N=N)
    assert [point.in_hypotheses for point in verdict.curve] == [False, False, True, True, True]
