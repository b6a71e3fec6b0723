"""The claims of Bulusu, Joseph, Gursoy and Varshney (NeurIPS 2022), with the norms of their §5."""

from collections.abc import Callable
from dataclasses import replace
from math import inf, isnan, log, sqrt

from robustsweep.core.claim import CellView, Comparison, Direction, Trend, claim
from robustsweep.models.relu_network.estimators.filters import largest_batch

MEDIAN = ("gd_median_printed", "gd_median")
GD = (*MEDIAN, "gd_oracle", "gd_unfiltered", "gd_trimmed")
FILTERS = ("oracle", "unfiltered", "median", "trimmed")
SGD = tuple(f"sgd_{name}" for name in FILTERS)
# Each scheme with a filter, and the same descent with none.
FILTERED = {f"{by}_{name}": f"{by}_unfiltered" for by in ("gd", "sgd") for name in ("median", "trimmed")}
N_AND_D = {"N": inf, "d": inf}


def sampling_error(cell: CellView) -> float:
    """Theorem 1's N, solved for the error."""
    return sqrt(log(cell.d / cell.delta) / (cell.p * cell.N))


def smallest_batch(error: float, delta: float) -> float:
    """The lower side of (11), with constant 1."""
    return log(1 / delta) / error**2


def _batch_for_N(cell: CellView) -> float:
    """The N_B that (11) asks for at the error that this N is promised."""
    return smallest_batch(sampling_error(cell) / cell.options["zeta"], cell.delta)


def _batch_is_small_enough(cell: CellView) -> bool:
    return not cell.median("batch_size") > largest_batch(cell.p, cell.options["delta"], cell.options["zeta"])


def _truth_is_in_reach(cell: CellView) -> bool:
    """Assumptions 1 and 2, in all but δ/2 of the seeds. Standardising moves D_r to the data."""
    reach = inf if cell.options["standardise"] else cell.options["r"]
    needed = cell.values("r_needed")
    return (~(needed <= reach)).sum() <= cell.delta / 2 * len(needed)


def _is_square(cell: CellView) -> bool:
    return isnan(cell.m) or cell.m == cell.d


def _is_printed_form(cell: CellView) -> bool:
    options = cell.options
    is_at_limit = options["step"] == "newton" or (options["step"] == "fixed" and options["tolerance"])
    is_close = (options["tolerance"] or 0) <= 1e-5
    return not options["standardise"] and bool(is_at_limit) and is_close and not options["step_size"]


def _has_batches(cell: CellView) -> bool:
    """Proposition 2's |X₊| ≥ N_B·log(1/δ)/ζ², and enough rows for the error that N_B allows."""
    return cell.options["batch_size"] <= _batch_for_N(cell)


def _runs_as_in_section_5(cell: CellView) -> bool:
    options = cell.options
    return not options["standardise"] and (options["step"], options["r"]) == ("diminishing", 3)


def _our_choices(cell: CellView) -> str:
    """§5 gives no batch size, and its SGD step has one sample, which leaves nothing to filter."""
    is_open = {"batch size": cell.estimator in FILTERED, "samples per step": cell.estimator in SGD}
    return " and ".join(choice for choice in is_open if is_open[choice])


SETTING: dict[str, Callable[[CellView], bool]] = {
    "p > 2/3": lambda cell: cell.p > 2 / 3,
    "N ≥ log(d/δ)/p²": lambda cell: log(cell.d / cell.delta) / cell.p**2 <= cell.N,
    "b ≥ 0 and v* in D_r": _truth_is_in_reach,
    "a fit to all rows": lambda cell: not cell.oracle,
    "convergence": lambda cell: cell.capped <= cell.delta / 2,
    # `gd_median_printed` computes the limit of those steps by Newton's method.
    "raw samples, and the step 1/L run to its limit (`gd_median_printed`)": _is_printed_form,
}
WINDOW = {
    "N_B ≥ log(1/δ)/error², in (11)": lambda cell: not cell.median("batch_size") < _batch_for_N(cell),
    "N_B within the upper bound of (11)": _batch_is_small_enough,
}
BATCHES: dict[str, Callable[[CellView], bool]] = {
    "N_B > log(1/δ)": lambda cell: cell.options["batch_size"] > smallest_batch(1, cell.delta),
    "N_B within the upper bound of (11)": _batch_is_small_enough,
    "enough samples for the error that N_B allows": _has_batches,
}
SAMPLING_RATE = "error = O(√(log(d/δ)/(pN)))"
BATCH_RATE = "error = O(√(log(1/δ)/N_B))"
OUTLIER_TERM = {"covariance_error": lambda cell: 1 - cell.p}


@claim(
    schemes=MEDIAN,
    axes=N_AND_D,
    formula="error = O(√(log(d/δ)/(pN))) + O(√(log(1/δ)/N_B))",
    hypotheses=SETTING | WINDOW,
    allowance=OUTLIER_TERM,
    samples=lambda cell, error: (1 / cell.p + 1 / error**2) / cell.p,
)
def theorem_1(cell: CellView) -> tuple[float, float]:
    """Theorem 1, with (11) repaired.

    With a batch size in the window (11), both errors are O(√(log(d/δ)/(pN))) + O(√(log(1/δ)/N_B)), plus
    1 − p for the covariance.
    """
    # The lower side of (11) hides a constant of its own, so more rows promise nothing at a fixed batch size.
    return sampling_error(cell), sqrt(log(1 / cell.delta) / cell.median("batch_size"))


def _batch_is_as_printed(cell: CellView) -> bool:
    delta, zeta = cell.options["delta"], cell.options["zeta"]
    return cell.median("batch_size") <= log(2 * (1 - delta) / (1 + zeta)) / log(2 / cell.p)


theorem_1_printed = replace(
    theorem_1,
    name="theorem_1_printed",
    title="Theorem 1, with (11) as printed",
    statement="The same errors, with N_B ≤ log(2(1 − δ)/(1 + ζ)) / log(2/p). That is below 1 for every p.",
    formula=SAMPLING_RATE,
    rate=sampling_error,
    hypotheses=SETTING | {"N_B within the printed upper bound of (11)": _batch_is_as_printed},
)


@claim(
    schemes=MEDIAN,
    axes={"scheme_batch_size": inf},
    formula=BATCH_RATE,
    hypotheses=SETTING | BATCHES,
    allowance=OUTLIER_TERM,
    meets_floor=True,
)
def theorem_1_batch(cell: CellView) -> float:
    """Theorem 1 along the batch size, with (11) repaired.

    The lower side of (11), solved for the error: with enough samples both errors are O(√(log(1/δ)/N_B)),
    plus 1 − p for the covariance.
    """
    return sqrt(log(1 / cell.delta) / cell.options["batch_size"])


@claim(schemes=MEDIAN, axes=N_AND_D, formula=SAMPLING_RATE, hypotheses=SETTING, allowance=OUTLIER_TERM)
def abstract_rate(cell: CellView) -> float:
    """The abstract's unconditional rate.

    For every p > 2/3, with no word of the window (11), both errors are O(√(log(d/δ)/(pN))). The covariance
    is granted Theorem 1's further 1 − p.
    """
    return sampling_error(cell)


# Õ hides logarithms, and caches bend a timing, so the tolerance is wider than for an error.
@claim(formula="time = Õ(d²N)", metrics="seconds", schemes=MEDIAN, axes=N_AND_D, tolerance=0.25)
def theorem_1_time(cell: CellView) -> float:
    """Theorem 1's running time.

    The algorithm takes Õ(d²N) time.
    """
    return cell.d**2 * cell.N


@claim(formula="memory = Õ(dN + d²)", metrics="peak_bytes", schemes="gd_median_metered", axes=N_AND_D)
def theorem_1_space(cell: CellView) -> float:
    """Theorem 1's space.

    The algorithm takes Õ(dN + d²) memory.
    """
    return cell.d * cell.N + cell.d**2


NESTED = "an extreme over sets that grow with r could not move the other way"

proposition_1_smoothness = Trend(
    title="Proposition 1: smoothness",
    statement="The smoothness constant L of the likelihood on D_r grows with r.",
    metrics=("L",),
    schemes=("gd_median_printed",),
    axes=("scheme_r",),
    rises=True,
    untestable=NESTED,
)

proposition_1_convexity = Trend(
    title="Proposition 1: strong convexity",
    statement="The strong convexity constant η of the likelihood on D_r shrinks with r.",
    metrics=("eta",),
    schemes=("gd_median_printed",),
    axes=("scheme_r",),
    rises=False,
    untestable=NESTED,
)


# A logarithm has an exponent near 0.05, so the usual tolerance could not tell it from its square.
@claim(
    metrics="iterations",
    schemes=GD,
    axes={"scheme_tolerance": 0},
    hypotheses={
        "raw samples": lambda cell: not cell.options["standardise"],
        "the fixed step 1/L": lambda cell: cell.options["step"] == "fixed" and not cell.options["step_size"],
        "b ≥ 0 and v* in D_r": _truth_is_in_reach,
        "convergence": SETTING["convergence"],
    },
    formula="iterations = O(log(1/tolerance))",
    tolerance=0.02,
)
def proposition_2(cell: CellView) -> float:
    """Proposition 2: linear convergence.

    At the fixed step 1/L, O(log(1/tolerance)) iterations reach a tolerance.
    """
    return log(1 / cell.options["tolerance"])


@claim(
    formula="‖v − v*‖ = O(√(log(1/δ)/N_B))",
    metrics="natural_parameter_error",
    schemes=MEDIAN,
    axes={"scheme_batch_size": inf},
    hypotheses=SETTING | BATCHES,
    meets_floor=True,
)
def proposition_2_error(cell: CellView) -> float:
    """Proposition 2: the statistical error.

    With a batch size within (10) and enough batches, each column's ‖v − v*‖ is O(√(log(1/δ)/N_B)).
    """
    return sqrt(log(1 / cell.delta) / cell.options["batch_size"])


@claim(
    metrics="latent_total_variation",
    schemes=MEDIAN,
    axes=N_AND_D | {"condition": inf},
    hypotheses=SETTING
    | WINDOW
    | {
        "a square W with d > 1": lambda cell: _is_square(cell) and cell.d > 1,
        "p > 1 − 1/(2κd)": lambda cell: cell.p > 1 - 1 / (2 * cell.condition * cell.d),
        "a bound of at most 1/2": lambda cell: cell.condition * cell.d * sampling_error(cell) <= 0.5,
    },
    formula="total variation ≤ κd(1 − p) + O(κd√(log(d/δ)/(pN)))",
    allowance={"latent_total_variation": lambda cell: cell.condition * cell.d * (1 - cell.p)},
    proxy=True,
)
def corollary_1(cell: CellView) -> float:
    """Corollary 1 on the latent Gaussians, with (11) repaired.

    The total variation is at most κd(1 − p) + O(κd√(log(d/δ)/(pN))). It is measured between the latent
    Gaussians, which bounds that between the networks' outputs from above.
    """
    return cell.condition * cell.d * sampling_error(cell)


@claim(
    metrics="bias_error",
    axes={"N": inf, "p": 0},
    formula="bias error = Ω(1/√(pN))",
    bound="lower",
    hypotheses={
        "W = σI": lambda cell: _is_square(cell) and cell.condition == 1,
        "b ≥ 0": lambda cell: cell.bias in ("rectified", "zero") and cell.bias_shift >= 0,
        "δ ≤ 1/3": lambda cell: cell.delta <= 1 / 3,
    },
    samples=lambda cell, error: 1 / (cell.p * error**2),
)
def theorem_2(cell: CellView) -> float:
    """Theorem 2's lower bound.

    No estimator's bias error beats Ω(1/√(pN)) with probability 2/3.
    """
    return 1 / sqrt(cell.p * cell.N)


SOME_OUTLIERS = {"p < 1": lambda cell: cell.p < 1}
# Standardising is this package's choice, and must not count against the authors.
SECTION_5 = {"§5's raw samples and steps (`standardise: false`)": _runs_as_in_section_5}

gd_beats_sgd = Comparison(
    title="§5: GD beats SGD",
    statement="Each GD scheme has smaller errors than its SGD counterpart.",
    pairs=tuple((f"gd_{name}", f"sgd_{name}") for name in FILTERS),
    hypotheses=SECTION_5,
    left_open=lambda _: "samples per SGD step",
)

filters_help = Comparison(
    title="§5: filters help",
    statement="With outliers, the median and the trimmed mean have smaller errors than no filter.",
    pairs=tuple(FILTERED.items()),
    hypotheses=SOME_OUTLIERS | SECTION_5,
    left_open=_our_choices,
)

median_beats_trimmed = Comparison(
    title="§5: the median beats the trimmed mean",
    statement="With outliers, the median has smaller errors than the trimmed mean.",
    pairs=(("gd_median", "gd_trimmed"), ("sgd_median", "sgd_trimmed")),
    hypotheses=SOME_OUTLIERS,
    untestable="the result depends on the share that is trimmed, which the paper does not give",
)

sgd_is_faster = Comparison(
    title="§5: SGD is faster",
    statement="Each SGD scheme takes less time than its GD counterpart.",
    metrics=("seconds",),
    pairs=tuple((f"sgd_{name}", f"gd_{name}") for name in FILTERS),
    untestable="Table 1 times the authors' own code",
)

errors_fall_with_p = Direction(
    title="§5: errors fall with p",
    statement="Every scheme but the oracles improves as the share of clean rows grows.",
    formula="that errors fall as p grows",
    schemes=(*FILTERED, "gd_unfiltered", "sgd_unfiltered"),
    axes=("p",),
    rises=False,
    hypotheses=SECTION_5,
    left_open=_our_choices,
)

errors_fall_with_N = Direction(
    title="§5: errors fall with N",
    statement="The oracles and the schemes with a filter improve with the number of samples.",
    formula="that errors fall as N grows",
    schemes=(*FILTERED, "gd_oracle", "sgd_oracle"),
    axes=("N",),
    rises=False,
    hypotheses=SECTION_5,
    left_open=_our_choices,
)

errors_rise_with_d = Direction(
    title="§5: errors rise with d",
    statement="The errors of the GD schemes grow with the dimension, if only slightly.",
    formula="that errors rise as d grows",
    schemes=("gd_median", "gd_trimmed", "gd_oracle", "gd_unfiltered"),
    axes=("d",),
    rises=True,
    hypotheses=SECTION_5,
    left_open=_our_choices,
)
