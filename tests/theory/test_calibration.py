"""A quick part of benchmarks/calibration.py, which has the full counts."""

import pytest
from calibration_studies import FALSE, SUBTLY_FALSE, TRUE

# Noise, a floor or a near crossover leaves the others undecided more often.
CAUGHT = [
    "One term",
    "Two terms, wrong in ε, constants 1 and 100",
    "Two terms, wrong in N, constants 100 and 1",
]


def repeats(study):
    if len(study.grid) > 2:
        return 1  # of 40 lines
    return 20 if len(study.grid["N"]) * len(study.grid["epsilon"]) < 10 else 2


@pytest.mark.parametrize("name", TRUE)
def test_a_true_claim_is_seldom_violated(name):
    assert TRUE[name].conclusions(repeats(TRUE[name]))["violated"] <= 0.1


@pytest.mark.parametrize(
    "name", ["One term", "Two terms, constants 1 and 100", "A lower bound that is attained"]
)
def test_a_true_claim_is_upheld_where_each_term_shows(name):
    found = TRUE[name].conclusions(repeats(TRUE[name]))
    assert found["tight"] + found["holds"] >= 0.5


@pytest.mark.parametrize("name", FALSE)
def test_an_exponent_worse_by_a_quarter_is_caught_and_does_not_pass(name):
    found = FALSE[name].conclusions(repeats(FALSE[name]))
    assert found["tight"] + found["holds"] == 0
    assert name not in CAUGHT or found["violated"] >= 0.6


@pytest.mark.parametrize("name", SUBTLY_FALSE)
def test_a_subtler_fault_seldom_passes(name):
    found = SUBTLY_FALSE[name].conclusions(repeats(SUBTLY_FALSE[name]))
    assert found["tight"] + found["holds"] <= 0.2
