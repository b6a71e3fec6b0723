"""Numbers, settings and users' names as text."""

import math
import re
from collections.abc import Mapping
from hashlib import sha256
from numbers import Real

AXIS_LABELS = {
    "p": "Share of clean rows, p",
    "epsilon": "Share of outliers, ε = 1 − p",
    "N": "Sample size, N",
    "d": "Dimension, d",
    "iteration": "Iteration",
}
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def number(value: float, digits: int = 3, *, zeros: bool = False) -> str:
    """`20,000`, `0.0123`, `1.2×10⁻⁵` or `∞`, and nothing for NaN. `zeros` keeps those of `0.100`."""
    if math.isnan(value):
        return ""
    if math.isinf(value):
        text = "∞" if value > 0 else "-∞"
    elif value and not 1e-4 <= abs(value) < 1e7:
        text = power_of_ten(value, digits)
    elif abs(value) >= 10**digits - 0.5 or value == round(value):
        text = f"{round(value):,}"
    else:
        text = f"{value:{'#' * zeros}.{digits}g}".removesuffix(".")
    return text.replace("-", "−")


def exponent(value: float) -> str:
    """To two decimals."""
    return f"{value:z.2f}".replace("-", "−") if abs(value) < 100 else number(value)


def power_of_ten(value: float, digits: int = 3) -> str:
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return re.sub("^(-?)1×", r"\1", f"{float(mantissa):g}×10") + str(int(exponent)).translate(SUPERSCRIPTS)


def setting(value: object) -> str:
    """A setting as the user wrote it. None is stored as NaN."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    return number(float(value), digits=6) or "default"


def settings(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {setting(value)}" for name, value in values.items())


def axis_name(dimension: str) -> str:
    return "ε" if dimension == "epsilon" else re.sub("^(scheme|attack)_", r"the \1's ", dimension)


def axis_label(dimension: str) -> str:
    return AXIS_LABELS.get(dimension) or re.sub("^the ", "The ", axis_name(dimension))


def uncapitalised(label: str) -> str:
    """For the middle of a sentence. An abbreviation such as MSE keeps its capitals."""
    return label[0].lower() + label[1:] if label[1:2].islower() else label


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def family_of(label: str, option: str) -> str:
    """The label without that option."""
    others = re.sub(rf"(?<=[\[, ]){re.escape(option)}=[^,\]]*(, ?)?", "", label)
    return re.sub(r"(\[\]|, ?(?=\]))", "", others)


def file_stem(name: str) -> str:
    """A name that is safe on any file system, and differs for different names."""
    safe = re.sub(r"[^A-Za-z0-9_.-]+", "_", name)[:150].lstrip("-.")
    return name if safe == name else f"{safe}_{sha256(name.encode()).hexdigest()[:8]}"
