"""The claims of Rathnashyam and Gittens. Here λ_min(Σ) = 1, so λ_max(Σ) = ‖Γ‖₂ = κ.

Two slips are repaired, except in the claims named `…_printed`: B bounds ‖x‖², as in the proofs, and a sample
size is divided by the share of outliers, not by the optimisation tolerance.
"""

from dataclasses import dataclass, replace
from math import inf, log, pi, sqrt
from typing import Any

from robustsweep.core.claim import CellView, Chance, Comparison, Rate, Tie, claim
from robustsweep.models.neuron.hypotheses import (
    ALGORITHM_1,
    COULD_FAIL,
    ISOTROPIC,
    LINEAR_PROOF,
    NO_INTERCEPT,
    NORMAL_NOISE,
    ONE_RUN,
    RANDOM_START,
    ROWS,
    SETTING,
    SOME_OUTLIERS,
    SPECTRUM_IN_PROOF,
    TO_THE_LIMIT,
    covariates_look_clean,
    has_rows,
    restarts_suffice,
)

LINEAR = {"activation": ("linear",)}
AXES = {"epsilon": 0, "noise": 0, "condition": inf, "attack_B": inf}
ROWS_OVER_EPSILON = Tie("N", "Nε/d", lambda cell: cell.N * cell.epsilon / cell.d)


def _outlier_term(cell: CellView) -> float:
    """ε√(B·log(1/ε)), with B measured on the corrupted rows."""
    return cell.epsilon * sqrt(cell.median("B") * log(1 / cell.epsilon))


def _noise_term(cell: CellView) -> float:
    """νκ√(ε·log(1/ε))."""
    return cell.noise * cell.condition * sqrt(cell.epsilon * log(1 / cell.epsilon))


THRESHOLDING: dict[str, Any] = {"schemes": "thresholding", "could_fail": COULD_FAIL}


@claim(
    formula="error = O(νε√(KB·log(1/ε)))",
    scope=LINEAR,
    axes=AXES | {"targets": inf},
    hypotheses=TO_THE_LIMIT | ALGORITHM_1 | {"N ≥ d/ε²": lambda cell: cell.N * cell.epsilon**2 >= cell.d},
    caveats=LINEAR_PROOF,
    **THRESHOLDING,
)
def theorem_7(cell: CellView) -> float:
    """Theorem 7, with B repaired: linear regression.

    With K targets, the error is O(νε√(KB·log(1/ε))).
    """
    return cell.noise * sqrt(cell.targets) * _outlier_term(cell)


@claim(
    formula="error = O(νε√(B·log(1/ε)))",
    scope=LINEAR,
    axes={"epsilon": 0, "noise": 0, "attack_B": inf},
    hypotheses=TO_THE_LIMIT | ALGORITHM_1 | ISOTROPIC | ROWS,
    caveats=LINEAR_PROOF,
    **THRESHOLDING,
)
def corollary_8_first(cell: CellView) -> float:
    """Corollary 8's first bound, with B and N repaired: any corrupted covariates.

    With Σ = I, the error is O(νε√(B·log(1/ε))).
    """
    return cell.noise * _outlier_term(cell)


COROLLARY_8: dict[str, Any] = THRESHOLDING | {
    "scope": LINEAR,
    "hypotheses": TO_THE_LIMIT
    | ALGORITHM_1
    | ISOTROPIC
    | ROWS
    | {"sub-Gaussian corrupted covariates": covariates_look_clean},
    "caveats": SPECTRUM_IN_PROOF,
}


@claim(formula="error = O(νε·log(1/ε))", axes={"epsilon": 0, "noise": 0}, **COROLLARY_8)
def corollary_8(cell: CellView) -> float:
    """Corollary 8's second bound, with N repaired: sub-Gaussian corrupted covariates.

    With Σ = I, the error is O(νε·log(1/ε)).
    """
    return cell.noise * cell.epsilon * log(1 / cell.epsilon)


@claim(
    formula="error = O(νε·log(1/ε)) with N ∝ d/ε", axes={"epsilon": 0}, tie=ROWS_OVER_EPSILON, **COROLLARY_8
)
def corollary_8_samples(cell: CellView) -> float:
    """Corollary 8's sample size, repaired to N ~ d/ε.

    The error stays O(νε·log(1/ε)) as ε falls with N in proportion to d/ε.
    """
    return corollary_8(cell)


@claim(
    formula="error = O(νε·log(1/ε)) with N ∝ d/ε²",
    axes={"epsilon": 0},
    tie=Tie("N", "Nε²/d", lambda cell: cell.N * cell.epsilon**2 / cell.d),
    **COROLLARY_8,
)
def corollary_8_amended(cell: CellView) -> float:
    """Corollary 8, amended to N ~ d/ε².

    Not the paper's wording: the error stays O(νε·log(1/ε)) as ε falls with N in proportion to d/ε².
    """
    return corollary_8(cell)


@claim(
    formula="error = O(γ⁻²ε√(B·log(1/ε))) + O(γ⁻²νκ√(ε·log(1/ε)))",
    scope={"activation": ("sigmoid", "tanh")},
    axes=AXES,
    hypotheses=TO_THE_LIMIT
    | RANDOM_START
    | ONE_RUN
    | {
        "bounded covariates": lambda cell: cell.covariates == "bounded",
        "N ≥ (d + log(1/δ))/ε²": lambda cell: has_rows(cell, 2),
    },
    **THRESHOLDING,
)
def theorem_12(cell: CellView) -> tuple[float, float]:
    """Theorem 12, with B repaired: sigmoidal neurons.

    The error is γ⁻²‖σ‖²_lip times O(ε√(B·log(1/ε))) + O(νκ√(ε·log(1/ε))), with γ the least slope σ′(w*·x).
    """
    factor = ((0.25 if cell.activation == "sigmoid" else 1) / cell.median("gamma")) ** 2
    return factor * _outlier_term(cell), factor * _noise_term(cell)


@claim(
    formula="error = O(νκ√(ε·log(1/ε))) + O(γ⁻²κνε√(B·log(1/ε)))",
    scope={"activation": ("leaky_relu", "smooth_leaky_relu")},
    axes=AXES | {"slope": 0},
    hypotheses=TO_THE_LIMIT
    | RANDOM_START
    | ONE_RUN
    | {
        "ε ≤ γ²/√(32κB)": lambda cell: (
            not cell.epsilon * sqrt(32 * cell.condition * cell.median("B")) > cell.slope**2
        )
    },
    caveats=SPECTRUM_IN_PROOF | {"the proof's N ≥ (d + log(1/δ))/ε": lambda cell: has_rows(cell, 1)},
    **THRESHOLDING,
)
def theorem_13(cell: CellView) -> tuple[float, float]:
    """Theorem 13, with B repaired: leaky ReLU neurons.

    The error is O(νκ√(ε·log(1/ε))) + O(γ⁻²κνε√(B·log(1/ε))), with γ the slope below zero.
    """
    return _noise_term(cell), cell.condition * cell.noise * _outlier_term(cell) / cell.slope**2


RELU_RATE = "error = O(νκ√(ε·log(1/ε))) + O(κνε√(B·log(1/ε)))"
THEOREM_15: dict[str, Any] = {
    "schemes": ("thresholding", "restarted_thresholding"),
    "scope": {"activation": ("relu",)},
    "hypotheses": TO_THE_LIMIT
    | RANDOM_START
    | ROWS
    | {"enough restarts, chosen on a clean test set (`restarted_thresholding`)": restarts_suffice},
    "caveats": {
        "the proof's ε ≤ 1/(64√(80·log 2))": lambda cell: cell.epsilon <= 1 / (64 * sqrt(80 * log(2)))
    },
    "could_fail": COULD_FAIL,
}


@claim(formula=RELU_RATE, axes=AXES, **THEOREM_15)
def theorem_15(cell: CellView) -> tuple[float, float]:
    """Theorem 15, with B and N repaired: ReLU neurons.

    The error is O(νκ√(ε·log(1/ε))) + O(κνε√(B·log(1/ε))).
    """
    return _noise_term(cell), cell.condition * cell.noise * _outlier_term(cell)


@claim(formula=f"{RELU_RATE} with N ∝ d/ε", axes={"epsilon": 0}, tie=ROWS_OVER_EPSILON, **THEOREM_15)
def theorem_15_samples(cell: CellView) -> Any:
    """Theorem 15's sample size, repaired to N ~ d/ε.

    The bound still holds as ε falls with N in proportion to d/ε.
    """
    return theorem_15(cell)


@dataclass(frozen=True)
class _WithNormAsB:
    cell: CellView

    def __getattr__(self, name: str) -> Any:
        return getattr(self.cell, name)

    def median(self, metric: str) -> float:
        return self.cell.median(metric) ** (0.5 if metric == "B" else 1)


def _with_printed_B(repaired: Rate, title: str) -> Rate:
    def reread(function: Any) -> Any:
        return lambda cell: function(_WithNormAsB(cell))

    return replace(
        repaired,
        name=f"{repaired.name}_printed",
        title=f"{title}, with B as printed",
        statement=f"{repaired.statement} B bounds a corrupted row's ‖x‖, and not its square.",
        formula=f"{repaired.formula} with ‖x‖ ≤ B",
        rate=reread(repaired.rate),
        hypotheses={wording: reread(holds) for wording, holds in repaired.hypotheses.items()},
    )


theorem_7_printed = _with_printed_B(theorem_7, "Theorem 7")
corollary_8_first_printed = _with_printed_B(corollary_8_first, "Corollary 8's first bound")
theorem_12_printed = _with_printed_B(theorem_12, "Theorem 12")
theorem_13_printed = _with_printed_B(theorem_13, "Theorem 13")
theorem_15_printed = _with_printed_B(theorem_15, "Theorem 15")


def _with_printed_N(repaired: Rate, title: str) -> Rate:
    """Return the statement at ε = 0, which the paper allows, and where only the tolerance is left of it."""
    about_outliers = SOME_OUTLIERS | ROWS
    return replace(
        repaired,
        name=f"{repaired.name}_printed",
        title=f"{title}'s sample size, as printed",
        statement="N ~ (d + log(1/δ))/τ rows reach the tolerance τ. Without outliers, that is the error.",
        formula="error = O((d + log(1/δ))/N)",
        rate=lambda cell: (cell.d + log(1 / cell.delta)) / cell.N,
        axes={"N": inf},
        tie=None,
        hypotheses={key: holds for key, holds in repaired.hypotheses.items() if key not in about_outliers}
        | {"ε = 0": lambda cell: cell.epsilon == 0},
    )


corollary_8_samples_printed = _with_printed_N(corollary_8_samples, "Corollary 8")
theorem_15_samples_printed = _with_printed_N(theorem_15_samples, "Theorem 15")

RUN_TIME: dict[str, Any] = {"schemes": "thresholding", "hypotheses": SETTING | ONE_RUN}


# A logarithm has an exponent near 0.05, so the usual tolerance could not tell it from its square.
@claim(
    formula="iterations = O(log(1/tolerance))",
    metrics="iterations",
    axes={"scheme_tolerance": 0},
    tolerance=0.02,
    **RUN_TIME,
)
def run_time(cell: CellView) -> float:
    """Run time against the tolerance.

    O(κ·log(1/tolerance)) iterations reach a tolerance.
    """
    return cell.condition * log(1 / cell.options["tolerance"])


@claim(formula="iterations = O(κ)", metrics="iterations", axes={"condition": inf}, **RUN_TIME)
def run_time_in_condition(cell: CellView) -> float:
    """Run time against the condition number, as the theorems state it.

    O(κ·log(1/tolerance)) iterations reach a tolerance.
    """
    return run_time(cell)


@claim(formula="iterations = O(κ²)", metrics="iterations", axes={"condition": inf}, **RUN_TIME)
def run_time_of_algorithms(cell: CellView) -> float:
    """Run time against the condition number, as Algorithms 1 and 2 state it.

    O(κ²·log(1/tolerance)) iterations reach a tolerance.
    """
    return cell.condition * run_time(cell)


# Caches bend a timing, so the tolerance is wider than for an error.
@claim(
    formula="time = O(Nd²·log(1/(νε)))",
    metrics="seconds",
    scope=LINEAR,
    axes={"epsilon": 0, "N": inf, "d": inf},
    tolerance=0.25,
    **RUN_TIME,
)
def table_1_time(cell: CellView) -> float:
    """Table 1's run time.

    It is O(Nd²·log(‖w*‖/(νε))), and so lacks the factor 1/ε² of the bound for the full solve.
    """
    return cell.N * cell.d**2 * log(cell.weight_norm / (cell.noise * cell.epsilon))


faster_than_full_solve = Comparison(
    title="Table 1's advantage over the full solve",
    statement="Gradient steps take less time than a full solve at each step.",
    metrics=("seconds",),
    pairs=(("thresholding", "full_solve"),),
    same_options=False,
    scope=LINEAR,
    untestable="Table 1 compares two upper bounds, and no timing could refute that",
)


def _alpha(cell: CellView) -> float:
    return cell.median("start_radius") / cell.weight_norm


lemma_14 = Chance(
    title="Lemma 14: a random start",
    statement="A start drawn from the ball of radius α‖w*‖ lies within √(1 − α²)‖w*‖ of w* with "
    "probability at least ½ − α√(πd/2).",
    formula="P(a good start) ≥ ½ − α√(πd/2)",
    schemes=("random_start",),
    bound="lower",
    axes=("scheme_radius", "d"),
    hypotheses=NO_INTERCEPT
    | {
        "a fixed radius": lambda cell: cell.options["radius"] is not None,
        "α ≤ 1/√(2πd)": lambda cell: _alpha(cell) <= 1 / sqrt(2 * pi * cell.d),
        "one start and one target": lambda cell: cell.options["restarts"] == cell.targets == 1,
    },
    threshold=lambda cell: sqrt(max(1 - _alpha(cell) ** 2, 0)) * cell.weight_norm,
    chance=lambda cell: max(0.5 - _alpha(cell) * sqrt(pi * cell.d / 2), 0),
)


@claim(
    formula="worst error = Ω(νε)",
    scope=LINEAR,
    axes={"epsilon": 0},
    bound="lower",
    hypotheses=NORMAL_NOISE | {"a fit to all rows": SETTING["a fit to all rows"]},
)
def gao_floor(cell: CellView) -> float:
    """Gao's minimax floor.

    In linear regression, no estimator's worst error over all attacks beats Ω(νε).
    """
    return cell.noise * cell.epsilon
