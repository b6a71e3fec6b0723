"""Numbers, settings and users' names as text."""

import math
import re
from collections.abc import Iterable, Mapping
from hashlib import sha256
from numbers import Real

from robustsweep.cube.schema import option_of

AXIS_LABELS = {
    "p": "Share of clean rows, p",
    "epsilon": "Share of outliers, ε = 1 − p",
    "N": "Sample size, N",
    "d": "Dimension, d",
    "delta": "Failure probability, δ",
    "log_inverse_delta": "log(1/δ)",
    "iteration": "Iteration",
}
_STATISTICS = {"sd": "standard deviation", "rmse": "root mean square"}
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def number(value: float, digits: int = 3, *, zeros: bool = False) -> str:
    """Format a number as `20,000`, `0.0123`, `1.2×10⁻⁵` or `∞`, and NaN as nothing. `zeros` gives `0.100`."""
    if math.isnan(value):
        return ""
    if math.isinf(value):
        text = "∞" if value > 0 else "-∞"
    elif value and not 1e-4 <= abs(value) < 1e7:
        text = power_of_ten(value, digits)
    elif abs(value) >= 10**digits - 0.5 or value == round(value):
        text = f"{round(value):,}"
    else:
        text = f"{value:#.{digits}g}".removesuffix(".") if zeros else f"{value:.{digits}g}"
    return text.replace("-", "−")


def exponent(value: float) -> str:
    """Format an exponent to two decimals."""
    return f"{value:z.2f}".replace("-", "−") if abs(value) < 100 else number(value)


def power_of_ten(value: float, digits: int = 3) -> str:
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return re.sub("^(-?)1×", r"\1", f"{float(mantissa):g}×10") + str(int(exponent)).translate(SUPERSCRIPTS)


def setting(value: object) -> str:
    """Format a setting as the user wrote it. NaN stands for one that was left unset."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    return number(float(value), digits=6) or "default"


def settings(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {setting(value)}" for name, value in values.items())


def axis_name(dimension: str) -> str:
    """Return an axis's name for the middle of a sentence."""
    if held := option_of(dimension):
        return "the {}'s {}".format(*held)
    return {"epsilon": "ε", "delta": "δ", "log_inverse_delta": "log(1/δ)"}.get(dimension, dimension)


def axis_label(dimension: str) -> str:
    if held := option_of(dimension):
        return "The {}'s {}".format(*held)
    return AXIS_LABELS.get(dimension, dimension)


def statistic_name(statistic: str | float, *, is_relative: bool = False) -> str:
    name = _STATISTICS.get(statistic, statistic) if isinstance(statistic, str) else f"{statistic:g} quantile"
    return f"ratio of {name}s" if is_relative else name


def uncapitalised(label: str) -> str:
    """Return a label for the middle of a sentence. An abbreviation such as MSE keeps its capitals."""
    return label[0].lower() + label[1:] if label[1:2].islower() else label


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def seed_count(counts: Iterable[int]) -> str:
    """Say how many seeds the cells that were run have, as `30 seeds` or `20 to 1,000 seeds`."""
    present = [int(count) for count in counts if count] or [0]
    most = counted(max(present), "seed")
    return f"{min(present):,} to {most}" if min(present) < max(present) else most


def file_stem(name: str) -> str:
    """Return a name that is safe on any file system, and differs for different names."""
    safe = re.sub(r"[^A-Za-z0-9_.-]+", "_", name)[:150].lstrip("-.")
    return name if safe == name else f"{safe}_{sha256(name.encode()).hexdigest()[:8]}"
