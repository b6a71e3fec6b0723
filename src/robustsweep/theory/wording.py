"""Numbers, axes and lists as they stand in the judge's sentences."""

import math
from collections.abc import Iterable

from robustsweep.cube.schema import option_of

_SYMBOLS = {"epsilon": "ε", "delta": "δ"}


def symbol(axis: str) -> str:
    _, name = option_of(axis) or ("", axis)
    return _SYMBOLS.get(name, name)


def setting_text(value: object) -> str:
    """Format a setting's value. NaN stands for one that was left unset."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    return "default" if math.isnan(value) else f"{value:,.12g}" if value >= 1 else f"{value:.12g}"


def exponent_text(value: float, digits: int = 2) -> str:
    return f"{value:z.{digits}f}".replace("-", "−")


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    """Join the distinct items, as in `a, b and c`."""
    *others, last = list(dict.fromkeys(items)) or [""]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."
