"""The rates of robust mean estimation. Each bound in ε also has the sampling term σ√((d + log(1/δ))/N)."""

import json
from math import inf, isclose, log, sqrt
from typing import Any

from robustsweep import Tie, claim

# Cubes of earlier releases have no `law`.
NORMAL_MODEL = {
    "a fit to all rows": lambda cell: not cell.oracle,
    "normal rows": lambda cell: getattr(cell, "law", "normal") == "normal",
}
# The constants of the upper bounds grow without limit as ε nears ½.
SETTING = NORMAL_MODEL | {"0 < ε ≤ 1/3": lambda cell: 0 < cell.epsilon <= 1 / 3}

# At fixed N the sampling term grows with d, and a bias of order √ε·(d/N)^¼ passes the stopping rule.
# Both respect the theorem, yet would look like a wrong exponent. Along this path both are O(ε).
ROWS_KEEP_PACE = Tie("N", "Nε²/d", lambda cell: cell.N * cell.epsilon**2 / cell.d)


def _knows_epsilon(cell: Any) -> bool:
    return cell.options["epsilon"] is None or isclose(cell.options["epsilon"], cell.epsilon)


@claim(
    formula="error = O(σε√d)",
    schemes="median",
    axes={"epsilon": 0, "d": inf},
    hypotheses=SETTING
    | {"N ≥ (1 + log(1/δ))/ε²": lambda cell: cell.N * cell.epsilon**2 >= 1 + log(1 / cell.delta)},
)
def median_rate(cell: Any) -> float:
    """The coordinate median's bias grows with the dimension.

    The error is O(σε√d).
    """
    return cell.sigma * cell.epsilon * sqrt(cell.d)


FILTERS: dict[str, Any] = {
    "schemes": ("filter", "que"),
    "tie": ROWS_KEEP_PACE,
    "formula": "error = O(σε√log(1/ε)) with N ∝ d/ε²",
}
FILTER_SETTING = SETTING | {
    "N ≥ (d + log(1/δ))/ε²": lambda cell: cell.N * cell.epsilon**2 >= cell.d + log(1 / cell.delta),
    "the true ε as the assumed one": _knows_epsilon,
    "√(2·log(1/δ)) ≤ slack ≤ 10": lambda cell: sqrt(2 * log(1 / cell.delta)) <= cell.options["slack"] <= 10,
    "α ≥ 4": lambda cell: cell.estimator != "que" or cell.options["alpha"] >= 4,
}


@claim(axes={"epsilon": 0}, hypotheses=FILTER_SETTING, **FILTERS)
def filter_rate(cell: Any) -> float:
    """The filters' rate in ε.

    With N in proportion to d/ε², the error is O(σε√log(1/ε)). The theorems are proved for stricter forms of
    these algorithms than the practical ones that are run here.
    """
    return cell.sigma * cell.epsilon * sqrt(log(1 / cell.epsilon))


def _shell_is_visible(cell: Any) -> bool:
    """A nearer cluster is partly kept. Its bias grows as √d until it is seen, yet stays within the bound."""
    return cell.attack_name != "shell" or json.loads(cell.attack_options)["radius"] * sqrt(cell.d) >= 4


@claim(
    axes={"d": inf},
    hypotheses=FILTER_SETTING | {"the cluster of shell at least 4σ away": _shell_is_visible},
    **FILTERS,
)
def filter_dimension(cell: Any) -> float:
    """The filters' error is dimension-free.

    With N in proportion to d/ε², the bound O(σε√log(1/ε)) does not grow with d.
    """
    return filter_rate(cell)


@claim(
    axes={"epsilon": 0},
    formula="worst error = Ω(σε)",
    bound="lower",
    hypotheses=NORMAL_MODEL | {"0 < ε < 1/2": lambda cell: 0 < cell.epsilon < 0.5},
)
def minimax_floor(cell: Any) -> float:
    """The minimax floor of a Gaussian mean.

    No estimator's worst error over all attacks beats Ω(σε).
    """
    return cell.sigma * cell.epsilon


def _is_tuned_to_delta(cell: Any) -> bool:
    """Return whether the scheme is meant for this δ. A fixed number k of blocks serves down to about e⁻ᵏ."""
    if cell.estimator == "median_of_means":
        return cell.options["blocks"] >= log(1 / cell.delta)
    return isclose(cell.options.get("delta", cell.delta), cell.delta)


@claim(
    formula="error = O(σ√(d·log(1/δ)/N))",
    schemes=("sample_mean", "median_of_means", "tuned_median_of_means", "catoni"),
    axes={"delta": 0, "N": inf},
    hypotheses={"no outliers": lambda cell: cell.epsilon == 0, "tuning to δ": _is_tuned_to_delta},
    caveats={"N ≥ 8·log(1/δ)": lambda cell: 8 * log(1 / cell.delta) <= cell.N},
)
def sub_gaussian(cell: Any) -> float:
    """Sub-Gaussian deviations.

    With probability 1 − δ the error is O(σ√(d·log(1/δ)/N)), however heavy the tails. That is a theorem for
    median of means and Catoni's estimator, and false for the sample mean.
    """
    return cell.sigma * sqrt(cell.d * log(1 / cell.delta) / cell.N)
