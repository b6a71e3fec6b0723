"""Writes a fitted rate as the source of a claim."""

import json
import keyword
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from robustsweep.theory.fitted_rates import FittedRate

_DENOMINATORS = (1, 2, 3, 4, 5)
_USUAL_LIMITS = {"N": "math.inf", "d": "math.inf", "epsilon": "0"}


def claim_names(rates: Sequence[FittedRate]) -> list[str]:
    """Return a different function name for each rate."""
    has_one_metric = len({rate.metric for rate in rates}) == 1
    names: list[str] = []
    for rate in rates:
        words = [rate.scheme.rpartition(":")[2], "" if has_one_metric else rate.metric, *rate.fixed.values()]
        stem = name = "rate_of_" + "_".join(re.findall(r"[A-Za-z0-9]+", " ".join(words)))
        while name in names:
            name = f"{stem}_{len(names) + 1}"
        names.append(name)
    return names


def claim_source(rate: FittedRate, name: str, scope: dict[str, Any]) -> str:
    """Return a `@claim` in which each exponent is the simplest fraction inside its interval."""
    terms = rate.terms
    axes = ", ".join(f"{json.dumps(axis)}: {_limit(axis, terms)}" for axis in rate.settings)
    arguments = [f"schemes={_text(rate.scheme)}", f"metrics={_text(rate.metric)}", f"axes={{{axes}}}"]
    if scope:
        arguments.append(f"scope={ {setting: [value] for setting, value in scope.items()}!r}")
    products = [
        " * ".join(_power(axis, value, *term["intervals"][axis]) for axis, value in term["exponents"].items())
        for term in terms
    ]
    return (
        f"@claim({', '.join(arguments)})\n"
        f"def {name}(cell):\n"
        f"    {_text(f'The fitted rate of {rate.scheme}.')}\n"
        f"    return {' + '.join(product or '1' for product in dict.fromkeys(products))}"
    )


def _text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _limit(axis: str, terms: list[dict[str, Any]]) -> str:
    """Return an axis's usual limit, or else the one toward which the error grows."""
    falls = any(term["exponents"].get(axis, 0) < 0 for term in terms)
    return _USUAL_LIMITS.get(axis, "0" if falls else "math.inf")


def _power(axis: str, value: float, low: float, high: float) -> str:
    base = (
        f"cell.{axis}"
        if axis.isidentifier() and not keyword.iskeyword(axis)
        else f"getattr(cell, {_text(axis)})"
    )
    fractions = (Fraction(round(value * denominator), denominator) for denominator in _DENOMINATORS)
    simplest = next((each for each in fractions if low <= each <= high and abs(each - value) <= 0.25), None)
    if simplest is None:
        return f"{base} ** {value:.2f}"
    if simplest == 1:
        return base
    return f"{base} ** ({simplest})" if simplest.denominator == 3 else f"{base} ** {float(simplest):g}"
