"""Log grids and formulas among the options of a scheme or an attack."""

import re
from collections.abc import Mapping
from typing import Any

from robustsweep.core.errors import UserError, error_context
from robustsweep.core.expressions import Expression, is_formula, with_formulas_evaluated
from robustsweep.core.options import annotations_of, coerce, format_value
from robustsweep.sweep.study.config import as_list
from robustsweep.sweep.study.grid import Grid, log_grid, number_types
from robustsweep.sweep.study.signatures import Signature


def annotation_of(signature: Signature | None, option: str) -> Any:
    hints = {**(signature.more or {}), **annotations_of(signature.function)} if signature else {}
    return next((hint for name, hint in hints.items() if name.lower() == str(option).lower()), Any)


def _kind(value: Any) -> str | None:
    """Return `log` or `formula` for a mapping that has only this key, in any letter case."""
    key = str(next(iter(value))).lower() if isinstance(value, Mapping) and len(value) == 1 else None
    return key if key in ("log", "formula") else None


def has_log_grid(given: Any) -> bool:
    return any(_kind(value) == "log" for value in as_list(given))


def with_grids_expanded(options: Mapping[str, Any], signature: Signature | None) -> dict[str, Any]:
    """Return the options with each log grid as the list of its values. An integer option gets integers."""
    expanded = dict(options)
    for option, given in options.items():
        is_whole = number_types(annotation_of(signature, option)) == {int}
        values: list[Any] = []
        for value in as_list(given):
            if _kind(value) == "log":
                with error_context(option):
                    numbers = [float(f"{each:.12g}") for each in log_grid(value)]
                values += [
                    round(each)
                    if is_whole or (each.is_integer() and annotation_of(signature, option) is Any)
                    else each
                    for each in numbers
                ]
            else:
                values.append({"formula": str(*value.values())} if _kind(value) else value)
        is_swept = isinstance(given, list) or has_log_grid(given)
        expanded[option] = values if is_swept else values[0]
    return expanded


def checked_formula(option: str, text: str, signature: Signature, grid: Grid) -> dict[str, str]:
    """Check a formula's value in each cell, and return the formula as trials are to evaluate it."""
    annotation = annotation_of(signature, option)
    with error_context(f"{option} is {text[:80]!r}"):
        expression = Expression(text, [*grid.values, "epsilon", "delta"])
        text = expression.text
        if "delta" in expression.uses:
            if len(set(grid.deltas)) > 1:
                raise UserError(
                    "δ is an axis here, so a formula cannot use it. Let the estimator ask for `delta`."
                )
            text = re.sub(r"\bdelta\b", repr(grid.deltas[0]), text)
        formula = {"formula": f"round({text})" if number_types(annotation) == {int} else text}
        used = sorted({"p" if name == "epsilon" else name for name in expression.uses} - {"delta"})
        for cell in {repr([cell[name] for name in used]): cell for cell in grid.cells}.values():
            place = ", ".join(f"{name} = {format_value(cell[name])}" for name in used)
            with error_context(f"at {place or 'every cell'}"):
                coerce(option, with_formulas_evaluated({option: formula}, cell)[option], annotation)
    return formula


def uses_the_share(options: Mapping[str, Any], grid: Grid) -> bool:
    """Return whether a formula among these options tells its scheme the share of outliers."""
    names = [*grid.values, "epsilon"]
    return any(
        Expression(value["formula"], names).uses & {"p", "epsilon"}
        for value in options.values()
        if is_formula(value)
    )
