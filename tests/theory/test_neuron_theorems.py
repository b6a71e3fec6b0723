"""The claims of `neuron`, on cubes whose verdict follows from the claim's statement."""

from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

from robustsweep.core.status import CAPPED

from claim_cases import Case, claims_of, missing_cases

SETTINGS = {
    "model": "neuron",
    "scheme": ["thresholding"],
    "options": {
        "epsilon": None,
        "tolerance": 1e-6,
        "step": "paper",
        "start": None,
        "radius": 0.1,
        "restarts": 1,
        "max_iterations": 10_000,
    },
    "weight_norm": 1.0,
    "p": [0.99, 0.999, 0.9999, 1.0],
    "N": [10**11],
    "d": [5],
    "activation": "linear",
    "attack_name": "gross",
    "noise": 0.5,
    "noise_law": "normal",
    "intercept": False,
    "condition": 1,
    "targets": 1,
    "slope": 0.5,
    "covariates": "bounded",
}
ORACLE = ["thresholding[oracle=true]"]


def case(claim, expected, value, metric="weight_error", **changes):
    return Case(claim, expected, {metric: value}, SETTINGS, {"B": 9, "gamma": 0.1}).but(expected, **changes)


def linear_rate(g):
    return g.epsilon * np.log(1 / g.epsilon)


def root_rate(g):
    return np.sqrt(g.epsilon * np.log(1 / g.epsilon))


def slower_than_root(g):
    return xr.where(g.p < 1, g.epsilon**0.2, 0)


def with_sampling_error(g):
    """√(d/N) falls as √ε along N ~ d/ε, which is too slowly, and as ε along N ~ d/ε²."""
    return 0.01 * linear_rate(g) + np.sqrt(g.d / g.N)


def good_starts(share, margin=1e-3):
    """This share of the starts lies `margin` inside Lemma 14's distance, and the others far outside."""

    def distance(g):
        alpha = g.radius / g.weight_norm
        return xr.where(g.seed < share * g.seed.size, np.sqrt(1 - alpha**2) * g.weight_norm - margin, 9)

    return distance


THEOREM_7 = case("theorem_7", "tight", lambda g: g.epsilon * np.sqrt(np.log(1 / g.epsilon)))
COROLLARY_8 = case("corollary_8", "tight", linear_rate)
# Only the diagonal of each grid keeps Nε, or Nε², fixed.
SAMPLES = case("corollary_8_samples", "tight", linear_rate, p=[0.9, 0.99, 0.999], N=[10**3, 10**4, 10**5])
AMENDED = case("corollary_8_amended", "tight", linear_rate, p=[0.9, 0.99, 0.999], N=[10**4, 10**6, 10**8])
THEOREM_12 = case("theorem_12", "tight", root_rate, activation="tanh")
THEOREM_13 = case("theorem_13", "tight", root_rate, activation="leaky_relu")
THEOREM_15 = case(
    "theorem_15",
    "tight",
    root_rate,
    activation="relu",
    scheme=["restarted_thresholding"],
    options={"restarts": 13},
)
SAMPLES_15 = replace(THEOREM_15, claim="theorem_15_samples").but(
    "tight", p=[0.9, 0.99, 0.999], N=[10**3, 10**4, 10**5]
)
FIRST_BOUND = replace(THEOREM_7, claim="corollary_8_first")
RESTARTS = "enough restarts, chosen on a clean test set (`restarted_thresholding`)"
IN_BALL = "a random start, with a `radius` of at most ‖w*‖/√(2πd)"
STEP = "the paper's step (`step: paper`)"
RUN_TIME = case(
    "run_time",
    "tight",
    lambda g: 20 * np.log(1 / g.tolerance),
    "iterations",
    p=[0.9],
    options={"tolerance": [1e-4, 1e-8, 1e-12]},
)
IN_CONDITION = case(
    "run_time_in_condition", "tight", lambda g: 50 * g.condition, "iterations", p=[0.9], condition=[1, 4, 16]
)
OF_ALGORITHMS = replace(IN_CONDITION, claim="run_time_of_algorithms").but("tight", lambda g: g.condition**2)
TABLE_1 = case("table_1_time", "tight", lambda g: np.log(2 / g.epsilon), "seconds", p=[0.9, 0.99, 0.999])
FULL_SOLVE = case("faster_than_full_solve", "measured", 1, "seconds", scheme=["thresholding", "full_solve"])
# α is 0.1 and 0.15, so the lemma promises chances of 0.22 and 0.08.
LEMMA_14 = case(
    "lemma_14",
    "holds",
    good_starts(0.3),
    p=[0.9],
    seeds=400,
    weight_norm=2.0,
    scheme=["random_start"],
    options={"radius": [0.2, 0.3], "restarts": 1},
    measures={"start_radius": lambda g: g.radius},
)
GAO_FLOOR = case("gao_floor", "tight", lambda g: g.epsilon)

# With ‖x‖² = 1/ε, the term ε√B is √ε as repaired, but ε^¾ as printed.
LONG_OUTLIERS = {"measures": {"B": lambda g: 1 / g.epsilon}}
PRINTED_B = [
    replace(each, claim=f"{each.claim}_printed")
    for each in (THEOREM_7, FIRST_BOUND, THEOREM_12, THEOREM_13, THEOREM_15)
]
PRINTED_7, PRINTED_8, PRINTED_12, PRINTED_13, PRINTED_15 = PRINTED_B
PRINTED_N = [
    replace(each, claim=f"{each.claim}_printed").but("tight", lambda g: 1 / g.N, p=[1.0])
    for each in (SAMPLES, SAMPLES_15)
]

CASES = [
    *PRINTED_B,
    *(each.without("no restarts", options={"restarts": 2}) for each in PRINTED_B[:4]),
    FIRST_BOUND.but("tight", root_rate, **LONG_OUTLIERS),
    PRINTED_8.but("violated", root_rate, **LONG_OUTLIERS),
    PRINTED_7.refuted_on_a_path(root_rate, N=[10**7, 10**9, 10**11], **LONG_OUTLIERS),
    PRINTED_12.refuted_on_a_path(slower_than_root, N=[10**7, 10**9, 10**11]),
    PRINTED_13.but("violated", slower_than_root),
    PRINTED_13.but("tight", p=[0.98, 0.998, 0.9998, 1.0]),  # 0.25/√96 = 0.026
    PRINTED_15.but("violated", slower_than_root),
    PRINTED_15.without(RESTARTS, options={"restarts": 12}),
    *PRINTED_N,
    *(each.but("violated", lambda g: g.N**-0.5) for each in PRINTED_N),
    *(each.without("ε = 0", p=[0.9]) for each in PRINTED_N),
    THEOREM_7,
    THEOREM_7.but("tight", lambda g: g.noise, p=[0.9], noise=[0.01, 0.1, 1]),
    THEOREM_7.but("tight", lambda g: np.sqrt(g.targets), p=[0.9], targets=[1, 4, 16]),
    THEOREM_7.but("inconclusive", root_rate),  # At a fixed N, ε cannot go to 0.
    THEOREM_7.refuted_on_a_path(root_rate, N=[10**7, 10**9, 10**11]),
    THEOREM_7.but("out_of_scope", activation="relu"),
    THEOREM_7.without("N ≥ d/ε²", N=[40_000]),
    THEOREM_7.without("0 < ε < 1/2", p=[0.2, 0.4, 0.5]),
    THEOREM_7.without("the true ε as the assumed one", options={"epsilon": 0.2}),
    THEOREM_7.without("sub-Gaussian covariates", covariates="student_t"),
    THEOREM_7.without("a fit to all rows", scheme=ORACLE),
    THEOREM_7.without("convergence", measures={"status": CAPPED}),
    THEOREM_7.without("convergence", options={"max_iterations": 0}),
    THEOREM_7.without("a tolerance of at most 1e-5", options={"tolerance": 0.01}),
    THEOREM_7.without(STEP, options={"step": None}),
    THEOREM_7.without(STEP, options={"step": 0.1}, condition=2),
    THEOREM_7.but("tight", options={"step": 0.025}, condition=2),
    THEOREM_7.without("a start at zero", options={"start": "random"}),
    THEOREM_7.without("no restarts", options={"restarts": 2}),
    THEOREM_7.but("inconclusive", lambda g: g.noise, p=[0.9], noise=[0.01, 0.1, 1], attack_name="in_band"),
    FIRST_BOUND,
    FIRST_BOUND.but("tight", attack_name="leverage"),
    FIRST_BOUND.but("violated", root_rate),
    FIRST_BOUND.without("Σ = I", condition=2),
    COROLLARY_8,
    COROLLARY_8.but("violated", root_rate),
    COROLLARY_8.without("Σ = I", condition=2),
    COROLLARY_8.without("one target", targets=2),
    COROLLARY_8.without("sub-Gaussian corrupted covariates", attack_name="leverage"),
    COROLLARY_8.without("sub-Gaussian corrupted covariates", measures={"B": 1000}),
    SAMPLES,
    SAMPLES.but("violated", with_sampling_error),
    SAMPLES.without("N ≥ (d + log(1/δ))/ε", N=[70, 700, 7000]),  # Nε = 7, and d + log 10 = 7.3
    AMENDED,
    AMENDED.but("holds", with_sampling_error),
    AMENDED.but("violated", root_rate),
    AMENDED.without("Σ = I", condition=2),
    THEOREM_12,
    THEOREM_12.refuted_on_a_path(slower_than_root, N=[10**7, 10**9, 10**11]),
    THEOREM_12.without("bounded covariates", covariates="gaussian"),
    THEOREM_12.without("N ≥ (d + log(1/δ))/ε²", N=[70_000]),
    THEOREM_12.without(IN_BALL, options={"radius": None}),
    THEOREM_12.without(IN_BALL, options={"radius": 0.18}),  # 1/√(10π) = 0.178
    THEOREM_13,
    THEOREM_13.but("tight", lambda g: g.slope**-2, p=[1 - 1e-5], slope=[0.05, 0.2, 0.5]),
    THEOREM_13.but("violated", slower_than_root),
    THEOREM_13.without("ε ≤ γ²/√(32κB)", p=[0.9, 0.95, 0.98]),  # 0.25/√288 = 0.015
    THEOREM_15,
    THEOREM_15.but("tight", lambda g: g.condition, p=[0.9], condition=[1, 4, 16]),
    THEOREM_15.but("violated", slower_than_root),
    THEOREM_15.without("N ≥ (d + log(1/δ))/ε", N=[700]),
    THEOREM_15.without(RESTARTS, options={"restarts": 12}),  # 0.78¹² = 0.051
    THEOREM_15.without(RESTARTS, scheme=["thresholding"]),
    SAMPLES_15,
    SAMPLES_15.but("violated", slower_than_root),
    SAMPLES_15.without(STEP, options={"step": None}),
    OF_ALGORITHMS,
    OF_ALGORITHMS.but("violated", lambda g: g.condition**3),
    OF_ALGORITHMS.without(STEP, options={"step": None}),
    TABLE_1,
    TABLE_1.but("violated", lambda g: g.epsilon**-2),
    TABLE_1.without(STEP, options={"step": None}),
    FULL_SOLVE,
    FULL_SOLVE.but("out_of_scope", scheme=["thresholding"]),
    RUN_TIME,
    RUN_TIME.but("violated", lambda g: np.log(1 / g.tolerance) ** 2),
    RUN_TIME.without("convergence", measures={"status": CAPPED}),
    IN_CONDITION,
    IN_CONDITION.but("violated", lambda g: 50 * g.condition**2),
    IN_CONDITION.without("convergence", measures={"status": CAPPED}),
    LEMMA_14,
    LEMMA_14.but("violated", good_starts(0.15)),
    LEMMA_14.but("violated", good_starts(1, margin=-1e-3)),
    LEMMA_14.without("α ≤ 1/√(2πd)", options={"radius": [0.36, 0.5]}),  # α ≥ 0.18, and the limit is 0.178
    LEMMA_14.without("one start and one target", options={"restarts": 2}),
    LEMMA_14.without(
        "a fixed radius", value=1, d=[2, 5], options={"radius": None}, measures={"start_radius": 0.2}
    ),
    GAO_FLOOR,
    GAO_FLOOR.but("inconclusive", lambda g: g.epsilon**2),  # a stronger attack may exist
    GAO_FLOOR.without("a fit to all rows", scheme=["oracle"]),
]

THEOREMS = [THEOREM_7, COROLLARY_8, SAMPLES, AMENDED, THEOREM_12, THEOREM_13, THEOREM_15]
THEOREMS += [FIRST_BOUND, SAMPLES_15, RUN_TIME, IN_CONDITION, OF_ALGORITHMS, TABLE_1, *PRINTED_B, *PRINTED_N]
OUTSIDE_THE_PAPERS_MODEL = [
    *(each.without("normal noise", noise_law="student_t") for each in [*THEOREMS, GAO_FLOOR]),
    *(THEOREM_7.without("normal noise", noise_law=law) for law in ("cauchy", "skewed", "uneven")),
    *(each.without("no intercept", intercept=True) for each in [*THEOREMS, LEMMA_14]),
    # An intercept of 0 is fitted too. A list that mixes numbers with `false` is stored as text.
    *(THEOREM_7.without("no intercept", intercept=value) for value in (0.0, 2.0, "2.0")),
    THEOREM_7.but("tight", intercept="false"),
    # A random start never sees the noise, and a further weight to fit cannot lower a minimax error.
    LEMMA_14.but("holds", noise_law="cauchy"),
    GAO_FLOOR.but("tight", intercept=True),
    FULL_SOLVE.but("measured", intercept=True),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_verdict_follows_from_the_statement(case):
    case.check()


@pytest.mark.parametrize("case", OUTSIDE_THE_PAPERS_MODEL, ids=str)
def test_the_theorems_need_normal_noise_and_no_intercept(case):
    case.check()


def test_every_claim_and_hypothesis_has_its_cases():
    assert missing_cases("neuron", CASES + OUTSIDE_THE_PAPERS_MODEL) == []
    assert {case.claim for case in OUTSIDE_THE_PAPERS_MODEL} == claims_of("neuron").keys()


def test_a_cube_of_the_first_release_counts_as_normal_noise_with_no_intercept():
    settings = {name: SETTINGS[name] for name in SETTINGS.keys() - {"noise_law", "intercept"}}
    Case("theorem_7", "tight", THEOREM_7.metrics, settings, THEOREM_7.measures).check()


def test_only_the_cells_outside_a_hypothesis_are_left_out():
    [verdict] = THEOREM_13.but("tight", p=[0.9, *SETTINGS["p"]]).verdicts()
    assert verdict.verdict == "tight"
    assert [point.x for point in verdict.curve if not point.in_hypotheses] == [0.1]  # ε ≤ 0.25/√288
