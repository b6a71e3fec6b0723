"""The conditions under which the theorems of Rathnashyam and Gittens are stated, or proved."""

from math import isclose, log, pi, sqrt

from robustsweep.core.claim import CellView

MOVE_COVARIATES = ("leverage", "in_band_leverage", "gradient_cancel", "tilted_cluster", "stall", "barrier")
SCALE_WITH_NOISE = ("in_band", "in_band_tail", "in_band_leverage", "mimic", "tilted_cluster", "tilted_labels")


def _knows_epsilon(cell: CellView) -> bool:
    return cell.options["epsilon"] is None or isclose(cell.options["epsilon"], cell.epsilon)


def covariates_look_clean(cell: CellView) -> bool:
    """No corrupted row is longer than N Gaussian rows would be (Laurent and Massart's tail bound)."""
    t = log(cell.N / cell.delta)
    too_long = cell.median("B") > cell.d + 2 * sqrt(cell.d * t) + 2 * t
    return cell.attack_name not in (*MOVE_COVARIATES, "general") and not too_long


def has_rows(cell: CellView, power: int) -> bool:
    return cell.N * cell.epsilon**power >= cell.d + log(1 / cell.delta)


def _has_papers_step(cell: CellView) -> bool:
    """With λ_min = 1, the steps of Algorithm 2 and of Theorems 7, 13 and 15 are all 0.1/κ²."""
    step = cell.options["step"]
    return step == "paper" or (step is not None and isclose(step, 0.1 / cell.condition**2))


def _starts_in_ball(cell: CellView) -> bool:
    radius = cell.options["radius"]
    is_small = radius is not None and radius <= cell.weight_norm / sqrt(2 * pi * cell.d)
    return is_small and cell.options.get("start") != "zero"


def restarts_suffice(cell: CellView) -> bool:
    """By Lemma 14, the chance that no start is good is at most δ/2."""
    if cell.estimator != "restarted_thresholding" or cell.options["radius"] is None:
        return False
    good = max(0.5 - cell.options["radius"] / cell.weight_norm * sqrt(pi * cell.d / 2), 0)
    return (1 - good) ** cell.options["restarts"] <= cell.delta / 2


def _is_fixed_as_noise_falls(cell: CellView) -> bool:
    """Under an attack that shrinks with ν, the whole problem does, and so must the error."""
    return cell.attack_name not in SCALE_WITH_NOISE or cell.is_searched


# Cubes of the first release have neither `noise_law` nor `intercept`.
NORMAL_NOISE = {"normal noise": lambda cell: getattr(cell, "noise_law", "normal") == "normal"}
NO_INTERCEPT = {"no intercept": lambda cell: str(getattr(cell, "intercept", "false")).lower() == "false"}
SOME_OUTLIERS = {"0 < ε < 1/2": lambda cell: 0 < cell.epsilon < 0.5}
SETTING = (
    NORMAL_NOISE
    | NO_INTERCEPT
    | SOME_OUTLIERS
    | {
        "the true ε as the assumed one": _knows_epsilon,
        "sub-Gaussian covariates": lambda cell: cell.covariates != "student_t",
        "a fit to all rows": lambda cell: not cell.oracle,
        "the paper's step (`step: paper`)": _has_papers_step,
        "convergence": lambda cell: cell.capped <= cell.delta / 2 and cell.options["max_iterations"] > 0,
    }
)
# The theorems' iteration counts hide a constant, so only the iterates' limit can refute their errors.
TO_THE_LIMIT = SETTING | {"a tolerance of at most 1e-5": lambda cell: cell.options["tolerance"] <= 1e-5}
ONE_RUN = {"no restarts": lambda cell: cell.options["restarts"] == 1}
ALGORITHM_1 = ONE_RUN | {"a start at zero": lambda cell: cell.options["start"] != "random"}
RANDOM_START = {"a random start, with a `radius` of at most ‖w*‖/√(2πd)": _starts_in_ball}
ROWS = {"N ≥ (d + log(1/δ))/ε": lambda cell: has_rows(cell, 1)}
ISOTROPIC = {"Σ = I": lambda cell: cell.condition == 1, "one target": lambda cell: cell.targets == 1}
SPECTRUM_IN_PROOF = {"the proof's ε ≤ 1/(60κ)": lambda cell: cell.epsilon <= 1 / (60 * cell.condition)}
LINEAR_PROOF = SPECTRUM_IN_PROOF | {
    "the proof's ε ≤ 1/√(960κB)": lambda cell: cell.epsilon**2 * 960 * cell.condition * cell.median("B") <= 1
}
COULD_FAIL = {"noise": {"an attack that does not shrink with ν": _is_fixed_as_noise_falls}}
