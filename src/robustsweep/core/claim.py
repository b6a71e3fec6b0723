"""What a claim is: data that says which numbers of a cube a theorem bounds, and when."""

import inspect
import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

from robustsweep.core.errors import UserError, unknown_name_error

# The judge's `CellView`. Claims are imported by trial jobs, which must not load xarray.
CellView: TypeAlias = Any
Formula = Callable[[CellView], float]
Conditions = Mapping[str, Callable[[CellView], bool]]

# The summary of a metric's size over seeds that a comparison ranks by. A number is a quantile's level.
RiskStatistic: TypeAlias = Literal["mean", "rmse", "median"] | float
RISK_NAMES = {"mean": "mean {}", "rmse": "root mean squared {}", "median": "median {}"}

_PROXY = "this metric only bounds the claim's own from above, and so could not refute it"


@dataclass(frozen=True, kw_only=True)
class Claim:
    """What all kinds of claim share.

    Attributes:
        metrics: The cube variables that it speaks of. Empty means the model's errors.
        schemes: The estimators or scheme names that it speaks of. Empty means all.
        scope: Settings, and the values of each that it speaks of. Other cells are passed over.
        hypotheses: Cells that miss one are marked, and count neither for nor against.
        caveats: Conditions that are reported when missed, but not enforced.
        formula: The claim in a few symbols, for its conclusion. By default the function's source.
        untestable: Why no study could refute it, if that is so. It is then measured, but not decided.
    """

    title: str
    statement: str
    name: str = ""
    metrics: tuple[str, ...] = ()
    schemes: tuple[str, ...] = ()
    scope: Mapping[str, Collection[object]] = field(default_factory=dict)
    hypotheses: Conditions = field(default_factory=dict)
    caveats: Conditions = field(default_factory=dict)
    bound: Literal["upper", "lower"] = "upper"
    formula: str = ""
    untestable: str = ""


@dataclass(frozen=True)
class Tie:
    """A path through the grid: `setting` moves with the axis so that `value` stays fixed."""

    __module__ = "robustsweep"  # so that pickles name no private module

    setting: str
    label: str
    value: Formula


@dataclass(frozen=True, kw_only=True)
class Rate(Claim):
    """The (1 − δ) quantile is at most `allowance` + O(`rate`), or at least Ω(`rate`).

    Attributes:
        rate: One term, or a sum or tuple of terms that each hide their own constant.
        axes: Where the bound bites: each axis and its limit, 0 or infinity.
        statistic: What the rate bounds: the `quantile` of the metric's size, or the size of its `mean`, as
            for a bias. None means the mean for a metric that is 0 or 1, and otherwise the quantile.
        delta: The failure probability. None means the study's.
        tolerance: Exponents closer than this count as equal.
        allowance: By metric, a term of the bound that hides no constant.
        meets_floor: At fixed N the error meets the sampling floor along its axes, as it does along ε.
        proxy: The metric only bounds the claim's own from above, so it cannot refute it.
        could_fail: By axis, conditions of which some cell must meet each, or the test could not have failed.
        samples: The N that it asks for, up to a constant, given a cell and a target error.
    """

    rate: Callable[[Any], float | tuple[float, ...]]
    axes: Mapping[str, float]
    statistic: Literal["quantile", "mean"] | None = None
    delta: float | None = None
    tolerance: float = 0.1
    allowance: Mapping[str, Formula] = field(default_factory=dict)
    meets_floor: bool = False
    proxy: bool = False
    could_fail: Mapping[str, Conditions] = field(default_factory=dict)
    tie: Tie | None = None
    samples: Callable[[Any, float], float] | None = None

    def __post_init__(self) -> None:
        if self.proxy and not self.untestable:
            object.__setattr__(self, "untestable", _PROXY)

    def __call__(self, cell: Any) -> float | tuple[float, ...]:
        """A decorated function can still be called, also by another claim."""
        return self.rate(cell)


@dataclass(frozen=True, kw_only=True)
class Paired(Claim):
    """A claim about the ratio of two cells' risks, on the same seeds.

    Attributes:
        margin: A ratio between 1/(1 + margin) and 1 + margin is a negligible difference.
        left_open: What its source leaves to the implementer in a cell, if anything. The claim can then be
            reproduced there or not, but not violated.
    """

    statistic: RiskStatistic = "mean"
    margin: float = 0.1
    left_open: Callable[[Any], str] | None = None


@dataclass(frozen=True, kw_only=True)
class Comparison(Paired):
    """On the same data, the first estimator of each pair has the smaller metric.

    Attributes:
        same_options: Only schemes on which the config sets the same options are paired.
    """

    pairs: tuple[tuple[str, str], ...]
    same_options: bool = True


@dataclass(frozen=True, kw_only=True)
class Direction(Paired):
    """On the same seeds, the metric is larger, or smaller, at the far end of each axis."""

    axes: tuple[str, ...]
    rises: bool


@dataclass(frozen=True, kw_only=True)
class Chance(Claim):
    """With probability at least `chance`, the metric is at most `threshold`. No constant is hidden.

    With no threshold, the metric is 1. With no axes, every cell is judged.
    """

    axes: tuple[str, ...] = ()
    threshold: Formula | None
    chance: Formula | float
    tolerance: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Trend(Claim):
    """The metric, which is not random, only rises or only falls along an axis."""

    axes: tuple[str, ...]
    rises: bool


def claim(
    function: Callable[[Any], Any] | None = None,
    /,
    *,
    metrics: str | Sequence[str] = (),
    schemes: str | Sequence[str] = (),
    axes: Mapping[str, float] | None = None,
    bound: Literal["upper", "lower"] = "upper",
    hypotheses: Conditions | None = None,
    delta: float | None = None,
    **more: Any,
) -> Any:
    """Turn a rate function into a claim that a study can name as `module:function`.

    The function is given a cell, and returns the rate without its constant. The first line of its
    docstring is the claim's title, and the rest its statement.

        @claim(metrics="weight_error", schemes="oracle", axes={"N": math.inf})
        def root_n(cell):
            "Least squares has the parametric rate."
            return cell.noise * math.sqrt(cell.d / cell.N)

    Args:
        metrics: The cube variables that it bounds. By default the model's errors.
        schemes: The estimators or scheme names that it speaks of. By default all.
        axes: Each axis to judge it along, and its limit. By default N → ∞ and epsilon → 0.
        bound: A lower bound speaks of the worst attack, so only a line with no outliers can refute it.
        hypotheses: Each one's wording, and a function that says whether a cell meets it.
        delta: The failure probability. By default the study's.
        more: Further fields of `Rate`, such as `statistic`, `scope`, `caveats` and `tolerance`.
    """
    axes = {"N": math.inf, "epsilon": 0} if axes is None else axes
    if not isinstance(axes, Mapping) or not axes or any(end not in (0, math.inf) for end in axes.values()):
        raise UserError(f'claim: axes is {axes!r}. Give each one\'s limit: {{"N": math.inf, "epsilon": 0}}.')
    if bound not in ("upper", "lower"):
        raise UserError(f"claim: {unknown_name_error('bound', bound, ['upper', 'lower'])}")
    if more.get("statistic") not in (None, "quantile", "mean"):
        raise UserError(f"claim: {unknown_name_error('statistic', more['statistic'], ['quantile', 'mean'])}")
    if delta is not None and not 0 < delta < 1:
        raise UserError(f"claim: delta is {delta!r}, but should lie between 0 and 1.")
    if delta is not None and "delta" in axes:
        raise UserError("claim: delta is given, but it is also an axis. Keep one.")
    hypotheses = _checked("claim", hypotheses)
    fields = Rate.__dataclass_fields__.keys() - {"rate"}
    if unknown := more.keys() - fields:
        raise UserError(f"claim: {unknown_name_error('argument', min(unknown), sorted(fields))}")

    def decorate(rate: Callable[[Any], Any]) -> Rate:
        if not callable(rate):
            raise UserError(f"claim: name each argument, as in @claim(metrics={rate!r}).")
        return Rate(
            rate=rate,
            metrics=_names(metrics),
            schemes=_names(schemes),
            axes=axes,
            bound=bound,
            hypotheses=hypotheses,
            delta=delta,
            **(_wording(rate) | more),
        )

    return decorate if function is None else decorate(function)


def beats(
    winner: str,
    loser: str | Sequence[str],
    *,
    metrics: str | Sequence[str] = (),
    statistic: RiskStatistic = "mean",
    margin: float = 0.1,
    hypotheses: Conditions | None = None,
) -> Comparison:
    """The claim that one scheme has a smaller risk than others on the same data.

        mine_wins = beats("mine", ["mm", "lts"])

    Args:
        winner: A scheme's or an estimator's name, as is each `loser`.
        statistic: The risk: the `mean`, `rmse` or `median` of the errors, or a quantile's level, such
            as 0.9. A failed trial is an infinite error.
        margin: Risks within this share of each other count as level.
    """
    losers = _names(loser)
    if not losers or not all(isinstance(name, str) for name in (winner, *losers)):
        raise UserError('beats: name the schemes as in the config, such as beats("mine", "theirs").')
    if winner in losers:
        raise UserError(f"beats: {winner} is on both sides. Name the winner first, and then its rivals.")
    if not margin >= 0:
        raise UserError(f"beats: margin is {margin!r}, but should be 0 or more, such as 0.1 for 10%.")
    if statistic not in RISK_NAMES and not (isinstance(statistic, float) and 0 < statistic < 1):
        raise UserError(
            f"beats: statistic is {statistic!r}, but should be mean, rmse, median or a level such as 0.9."
        )
    title = f"{winner} beats {' and '.join(losers)}"
    return Comparison(
        name=re.sub(r"\W+", "_", title),
        title=title,
        statement=f"On the same data, {winner} has the smaller {risk_name(statistic)}, by over {margin:.0%}.",
        pairs=tuple((winner, name) for name in losers),
        metrics=_names(metrics),
        statistic=statistic,
        margin=margin,
        same_options=False,
        hypotheses=_checked("beats", hypotheses),
    )


def risk_name(statistic: RiskStatistic, metric: str = "error") -> str:
    return (
        RISK_NAMES[statistic].format(metric)
        if isinstance(statistic, str)
        else f"{statistic:g} quantile of {metric}"
    )


def with_probability(
    chance: float,
    *,
    metrics: str | Sequence[str] = (),
    schemes: str | Sequence[str] = (),
    tolerance: float = 0.0,
    hypotheses: Conditions | None = None,
) -> "ChanceOfOne":
    """The claim that a metric is 1, as coverage is, with at least this probability in every cell.

    Above a function of the cell, it claims that the metric's size is at most that function's value:

        @with_probability(0.95, schemes="mine")
        def small(cell):
            return 3 * cell.noise * math.sqrt(cell.d / cell.N)

    Args:
        tolerance: How far below `chance` the probability may lie. An exact 95% can only be shown with one.
    """
    if not isinstance(chance, int | float) or not 0 < chance < 1:
        raise UserError(f"with_probability: the probability is {chance!r}, but should be one such as 0.95.")
    if not 0 <= tolerance < chance:
        raise UserError(f"with_probability: tolerance is {tolerance!r}, but should be one such as 0.02.")
    title = f"{' and '.join(_names(metrics)) or 'The error'} is 1 with probability {chance:g}"
    return ChanceOfOne(
        name=re.sub(r"\W+", "_", title),
        title=title,
        statement=f"{title} or more.",
        metrics=_names(metrics),
        schemes=_names(schemes),
        threshold=None,
        chance=float(chance),
        tolerance=tolerance,
        hypotheses=_checked("with_probability", hypotheses),
    )


class ChanceOfOne(Chance):
    """The claim that a metric is 1. As a decorator, it takes the decorated function as its threshold."""

    def __call__(self, threshold: Formula) -> Chance:
        return replace(Chance(**vars(self)), threshold=threshold, **_wording(threshold))


def _wording(function: Callable[..., Any]) -> dict[str, Any]:
    title, _, rest = (inspect.getdoc(function) or function.__name__).partition("\n")
    statement = " ".join(rest.split()) or title
    return {"name": function.__name__, "title": title.removesuffix("."), "statement": statement}


def _checked(caller: str, hypotheses: Conditions | None) -> Conditions:
    hypotheses = hypotheses or {}
    if not isinstance(hypotheses, Mapping) or not all(map(callable, hypotheses.values())):
        raise UserError(f'{caller}: write hypotheses as {{"p > 1/2": lambda cell: cell.p > 0.5}}.')
    return hypotheses


def _names(names: str | Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
