"""The claims of `relu_network`, on cubes whose verdict follows from the claim's statement."""

from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

from robustsweep.core.status import CAPPED

from claim_cases import Case, missing_cases

# With these options, the window (11) allows N_B up to about 0.15/(1 − p), and asks for about N/10.
PRINTED = {
    "standardise": False,
    "step": "newton",
    "r": 3,
    "delta": 0.05,
    "zeta": 0.4,
    "tolerance": None,
    "step_size": None,
}
SETTINGS = {
    "model": "relu_network",
    "scheme": ["gd_median_printed"],
    "options": PRINTED,
    "p": [0.95],
    "N": [10**3, 10**4, 10**5],
    "d": [5],
    "m": np.nan,
    "condition": 1,
    "bias": "rectified",
    "bias_shift": 0.0,
}
FILTERS = ["oracle", "unfiltered", "median", "trimmed"]
SECTION_5 = [f"{descent}_{name}" for descent in ("gd", "sgd") for name in FILTERS]
AS_IN_5 = {"step": "diminishing"}
RAW = "§5's raw samples and steps (`standardise: false`)"
AT_LIMIT = "raw samples, and the step 1/L run to its limit (`gd_median_printed`)"
LARGE_BATCHES, SMALL_BATCHES = "N_B ≥ log(1/δ)/error², in (11)", "N_B within the upper bound of (11)"


def case(claim, expected, metrics, **changes):
    return Case(claim, expected, metrics, SETTINGS, {"batch_size": 3, "r_needed": 1}).but(expected, **changes)


def both_errors(rate):
    """The covariance is allowed a further 1 − p."""
    return {"bias_error": rate, "covariance_error": lambda g: rate(g) + 1 - g.p}


def sampling_error(g):
    return np.sqrt(np.log(g.d / 0.1) / (g.p * g.N))


def larger_for(*patterns):
    """2 for the schemes whose name matches one of these patterns, and 1 for the others."""
    return lambda g: 1.0 + g.scheme.str.contains("|".join(patterns))


def comparison(claim, *losers, metrics=("bias_error", "covariance_error")):
    return case(
        claim,
        "holds",
        dict.fromkeys(metrics, larger_for(*losers)),
        N=[1000],
        scheme=SECTION_5,
        options=AS_IN_5,
    )


def direction(claim, error, **grid):
    metrics = dict.fromkeys(("bias_error", "covariance_error"), error)
    return case(claim, "holds", metrics, scheme=["gd_median"], options=AS_IN_5, **{"N": [1000]} | grid)


THEOREM_1 = case(
    "theorem_1", "tight", both_errors(sampling_error), p=[1.0], measures={"batch_size": lambda g: g.N}
)
ABSTRACT = case("abstract_rate", "tight", both_errors(sampling_error))
PRINTED = replace(ABSTRACT, claim="theorem_1_printed").but("tight", measures={"batch_size": 0.1})
BATCH = case(
    "theorem_1_batch",
    "tight",
    both_errors(lambda g: 0.1 / np.sqrt(g.batch_size)),
    p=[0.999],
    N=[10**6],
    options={"batch_size": [3, 30, 150]},
    measures={"batch_size": lambda g: g.batch_size},
)
# The sampling floor is measured at p = 1, and the verdict that counts is the one at p = 0.999.
BATCH_WITH_FLOOR = replace(BATCH.but("tight", p=[0.999, 1.0]), only_slice="p = 0.999")
BATCHES_WITH_N = {"p": [0.9999, 1.0], "N": [10**4, 10**5, 10**6], "options": {"batch_size": [10, 100, 1000]}}
TIME = case("theorem_1_time", "tight", {"seconds": lambda g: 1e-9 * g.d**2 * g.N})
SPACE = case(
    "theorem_1_space", "tight", {"peak_bytes": lambda g: 8 * g.d * g.N}, scheme=["gd_median_metered"]
)
ALONG_D = {"N": [1000], "d": [5, 50, 500]}
ALONG_R = {"N": [1000], "options": {"r": [1, 2, 4]}}
SMOOTHNESS = case("proposition_1_smoothness", "measured", {"L": lambda g: g.r**3.0}, **ALONG_R)
CONVEXITY = case("proposition_1_convexity", "measured", {"eta": lambda g: g.r**-3.0}, **ALONG_R)
PROPOSITION_2 = case(
    "proposition_2",
    "tight",
    {"iterations": lambda g: 500 * np.log(1 / g.tolerance)},
    N=[1000],
    scheme=["gd_median"],
    options={"step": "fixed", "step_size": None, "tolerance": [1e-4, 1e-8, 1e-12]},
)
COROLLARY_1 = case(
    "corollary_1",
    "attained",
    {"latent_total_variation": lambda g: g.condition * g.d * (1 - g.p + 0.01 * sampling_error(g))},
    p=[0.9999],
    N=[300, 1000, 10_000],
    d=[2],
    condition=2,
    measures={"batch_size": 1500},
)
ONE_BATCH = {"p": [1.0], "N": [10**6], "measures": {"batch_size": 10**6}}
THEOREM_2 = case("theorem_2", "tight", {"bias_error": lambda g: (g.p * g.N) ** -0.5})
GD_BEATS_SGD = comparison("gd_beats_sgd", "^sgd")
FILTERS_HELP = comparison("filters_help", "unfiltered")
MEDIAN_BEATS_TRIMMED = comparison("median_beats_trimmed", "trimmed").but("measured")
SGD_IS_FASTER = comparison("sgd_is_faster", "^gd", metrics=["seconds"]).but("measured")
PARAMETERS = replace(
    BATCH, claim="proposition_2_error", metrics={"natural_parameter_error": lambda g: g.batch_size**-0.5}
)
WITH_P = direction("errors_fall_with_p", lambda g: 1 - g.p, p=[0.7, 0.9])
WITH_N = direction("errors_fall_with_N", lambda g: 1 / g.N, N=[100, 1000])
WITH_D = direction("errors_rise_with_d", lambda g: g.d, d=[5, 50])

CASES = [
    THEOREM_1,
    THEOREM_1.but("tight", **ALONG_D),
    THEOREM_1.but("violated", 0.5),
    THEOREM_1.without(LARGE_BATCHES, value=0.5, p=[0.95], measures={"batch_size": 3}),
    THEOREM_1.without(SMALL_BATCHES, value=0.5, p=[0.95]),
    # No whole number is small enough, so only a batch of a tenth of a row can show the rest of the claim.
    PRINTED.without("N_B within the printed upper bound of (11)", measures={"batch_size": 1}),
    PRINTED,
    PRINTED.but("violated", 0.5),
    ABSTRACT,
    ABSTRACT.but("violated", 0.5),
    ABSTRACT.without("p > 2/3", value=0.5, p=[0.6]),
    ABSTRACT.without("b ≥ 0 and v* in D_r", value=0.5, measures={"r_needed": 4}),
    ABSTRACT.without("b ≥ 0 and v* in D_r", measures={"r_needed": np.nan}),  # a negative bias
    ABSTRACT.without("N ≥ log(d/δ)/p²", N=[2, 3, 4]),  # log 50 / 0.95² = 4.3
    ABSTRACT.without("a fit to all rows", scheme=["gd_median_printed[oracle=true]"]),
    ABSTRACT.without("convergence", measures={"status": CAPPED}),
    ABSTRACT.without(AT_LIMIT, value=0.5, options={"standardise": True}),
    ABSTRACT.without(AT_LIMIT, value=0.5, options={"step": "diminishing"}),
    ABSTRACT.but("violated", 0.5, options={"step": "fixed", "tolerance": 1e-8}),
    PARAMETERS,
    PARAMETERS.refuted_on_a_path(lambda g: xr.where(g.p < 1, 0.5, 0.002), **BATCHES_WITH_N),
    PARAMETERS.without(SMALL_BATCHES, options={"batch_size": [155, 1000]}),
    *(WITH_P, WITH_N, WITH_D),
    WITH_P.but("not_reproduced", lambda g: g.p),
    WITH_N.but("not_reproduced", lambda g: g.N),
    WITH_P.but("violated", lambda g: g.p, scheme=["gd_unfiltered"]),
    WITH_N.but("violated", lambda g: g.N, scheme=["gd_oracle"]),
    WITH_D.but("violated", lambda g: 1 / g.d, scheme=["gd_oracle"]),
    WITH_N.but("inconclusive", 1),
    WITH_D.but("not_reproduced", lambda g: 1 / g.d),
    *(
        each.without(RAW, options={"standardise": True})
        for each in (WITH_P, WITH_N, WITH_D, GD_BEATS_SGD, FILTERS_HELP)
    ),
    PROPOSITION_2.without("raw samples", options={"standardise": True}),
    BATCH,
    BATCH.refuted_on_a_path(lambda g: xr.where(g.p < 1, 0.5, 0.002), **BATCHES_WITH_N),
    BATCH_WITH_FLOOR.but("inconclusive", lambda g: xr.where(g.p < 1, 0.5, 0.002)),  # N limits N_B.
    BATCH_WITH_FLOOR.but("inconclusive", 0.002),  # no batch size can beat the sampling floor
    BATCH.without("N_B > log(1/δ)", options={"batch_size": [1, 2]}),
    BATCH.without(SMALL_BATCHES, options={"batch_size": [155, 1000]}),
    BATCH.without("enough samples for the error that N_B allows", N=[30]),
    TIME,
    TIME.but("tight", **ALONG_D),
    TIME.but("holds", lambda g: 1e-9 * g.N * np.log(g.N) ** 2),  # Õ hides logarithms
    TIME.but("violated", lambda g: 1e-9 * g.N**1.5),
    TIME.but("violated", lambda g: 1e-9 * g.d**3, **ALONG_D),
    TIME.but("out_of_scope", scheme=["sgd_median"]),
    SPACE,
    SPACE.but("tight", lambda g: g.d**2, **ALONG_D),
    SPACE.but("holds", lambda g: g.d * (g.N + g.d), **ALONG_D),
    SPACE.but("violated", lambda g: g.N**2),
    SPACE.but("violated", lambda g: g.d**3, **ALONG_D),
    SPACE.but("out_of_scope", scheme=["gd_median"]),
    SMOOTHNESS,
    SMOOTHNESS.but("out_of_scope", scheme=["gd_median"]),
    CONVEXITY,
    CONVEXITY.but("out_of_scope", scheme=["gd_median"]),
    PROPOSITION_2,
    PROPOSITION_2.but("violated", lambda g: np.log(1 / g.tolerance) ** 2),
    PROPOSITION_2.without("the fixed step 1/L", options={"step": "diminishing"}),
    PROPOSITION_2.without("the fixed step 1/L", options={"step_size": 0.1}),
    PROPOSITION_2.without("b ≥ 0 and v* in D_r", measures={"r_needed": 4}),
    PROPOSITION_2.without("convergence", measures={"status": CAPPED}),
    COROLLARY_1,
    COROLLARY_1.but("attained", d=[2, 6, 20], **ONE_BATCH),
    COROLLARY_1.but("attained", condition=[1, 4, 16], **ONE_BATCH),
    COROLLARY_1.but("measured", 0.4),  # the outputs may be closer than the latent Gaussians
    COROLLARY_1.without("a square W with d > 1", m=1),
    COROLLARY_1.without("a square W with d > 1", d=[1], N=[300, 1000]),
    COROLLARY_1.without("a bound of at most 1/2", N=[20, 60, 180]),  # 4√(log 20 / 180) = 0.52
    COROLLARY_1.without("p > 1 − 1/(2κd)", SMALL_BATCHES, p=[0.87]),  # which no batch size meets either
    THEOREM_2,
    THEOREM_2.but("tight", N=[1000], p=[0.05, 0.2, 0.8]),
    THEOREM_2.but("inconclusive", lambda g: 1 / g.N),  # a stronger attack may exist
    THEOREM_2.without("W = σI", condition=2),
    THEOREM_2.without("b ≥ 0", bias="normal"),
    THEOREM_2.without("b ≥ 0", bias_shift=-0.5),
    THEOREM_2.without("δ ≤ 1/3", delta=0.4),
    GD_BEATS_SGD,
    GD_BEATS_SGD.but("not_reproduced", larger_for("^gd")),
    GD_BEATS_SGD.but("out_of_scope", scheme=["gd_median", "sgd_trimmed"]),
    FILTERS_HELP,
    FILTERS_HELP.but("not_reproduced", larger_for("median", "trimmed")),
    FILTERS_HELP.without("p < 1", p=[1.0]),
    MEDIAN_BEATS_TRIMMED,
    MEDIAN_BEATS_TRIMMED.but("measured", larger_for("median")),
    MEDIAN_BEATS_TRIMMED.without("p < 1", p=[1.0]),
    SGD_IS_FASTER,
    SGD_IS_FASTER.but("measured", larger_for("^sgd")),
    SGD_IS_FASTER.but("out_of_scope", scheme=["gd_median", "sgd_trimmed"]),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_verdict_follows_from_the_statement(case):
    case.check()


def test_a_fixed_batch_size_has_a_floor_that_neither_refutes_nor_confirms_theorem_1():
    verdicts = THEOREM_1.but("inconclusive", 0.5, measures={"batch_size": 10**5}).verdicts()
    assert "inconclusive" in {verdict.verdict for verdict in verdicts}
    assert "violated" not in {verdict.verdict for verdict in verdicts}


def test_every_claim_and_hypothesis_has_its_cases():
    assert missing_cases("relu_network", CASES) == []


@pytest.mark.parametrize(
    ("case", "pairs"),
    [
        (GD_BEATS_SGD, {f"gd_{name} against sgd_{name}" for name in FILTERS}),
        (SGD_IS_FASTER, {f"sgd_{name} against gd_{name}" for name in FILTERS}),
        (MEDIAN_BEATS_TRIMMED, {"gd_median against gd_trimmed", "sgd_median against sgd_trimmed"}),
        (
            FILTERS_HELP,
            {
                f"{by}_{name} against {by}_unfiltered"
                for by in ("gd", "sgd")
                for name in ("median", "trimmed")
            },
        ),
    ],
    ids=["gd_beats_sgd", "sgd_is_faster", "median_beats_trimmed", "filters_help"],
)
def test_a_comparison_judges_every_pair_that_it_states(case, pairs):
    assert {f"{verdict.scheme} {verdict.slice}" for verdict in case.verdicts()} == pairs


def test_a_verdict_on_other_code_than_the_papers_says_so():
    assert all("the authors' own code" in verdict.reason for verdict in SGD_IS_FASTER.verdicts())
