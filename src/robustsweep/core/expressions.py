"""Formulas of a study's settings, such as `10 * d / epsilon**2`, for a setting, an option or an axis."""

import ast
import math
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

import simpleeval

from robustsweep.core.errors import UserError, unknown_name_error
from robustsweep.core.shares import complement

FUNCTIONS: dict[str, Any] = {
    **{name: getattr(math, name) for name in ("sqrt", "exp", "log", "log2", "log10", "ceil", "floor")},
    **{function.__name__: function for function in (min, max, abs, round)},
}
CONSTANTS = {"pi": math.pi, "e": math.e}
_LONGEST = 300
_SYNTAX = (
    ast.BinOp,
    ast.UnaryOp,
    ast.Call,
    ast.Name,
    ast.Load,
    ast.Constant,
    ast.IfExp,
    ast.Compare,
    ast.cmpop,
)
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.USub, ast.UAdd)
# With floats, a huge power overflows at once, where integers would fill the memory.
_OPERATORS = simpleeval.DEFAULT_OPERATORS | {ast.Pow: math.pow}


def is_formula(value: Any) -> bool:
    """Return whether an option's value is a formula, which is written as `{formula: "1 / sqrt(N)"}`."""
    return isinstance(value, Mapping) and list(value) == ["formula"]


def with_formulas_evaluated(options: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options of a scheme or an attack in one cell.

    >>> with_formulas_evaluated({"lam": {"formula": "2 * epsilon / N"}, "steps": 3}, {"p": 0.9, "N": 2})
    {'lam': 0.1, 'steps': 3}
    """
    if not any(map(is_formula, options.values())):
        return dict(options)
    settings = {**settings, "epsilon": complement(settings["p"])}
    return {
        name: _parsed(value["formula"], tuple(settings))(settings) if is_formula(value) else value
        for name, value in options.items()
    }


@cache
def _parsed(text: str, names: tuple[str, ...]) -> "Expression":
    return Expression(text, names)


class Expression:
    def __init__(self, text: str, names: Collection[str]) -> None:
        """Parse and check a formula, which may use the settings in `names`."""
        self.text = " ".join(text.split())
        if len(self.text) > _LONGEST:
            raise UserError(f"it is longer than {_LONGEST} characters. Shorten it.")
        try:
            self._tree = ast.parse(self.text.replace("ε", "epsilon"), mode="eval").body
        except (SyntaxError, ValueError):
            raise UserError("it is neither a number nor a formula such as 10 * d / epsilon**2.") from None
        nodes = list(ast.walk(self._tree))
        for node in nodes:
            if isinstance(node, ast.BitXor):
                raise UserError("^ is not a power here. Write **.")
            if not isinstance(node, _SYNTAX + _ARITHMETIC):
                raise UserError(
                    f"a formula holds only numbers, settings, + - * / ** and {', '.join(FUNCTIONS)}."
                )
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        for function in called:
            if ast.unparse(function) not in FUNCTIONS:
                raise unknown_name_error("function", ast.unparse(function), FUNCTIONS)
        used = {node.id for node in nodes if isinstance(node, ast.Name) and node not in called}
        if unknown := used.difference(names, CONSTANTS):
            raise unknown_name_error("setting", min(unknown), names)
        self.uses = used.intersection(names)
        self._evaluator = simpleeval.SimpleEval(operators=_OPERATORS, functions=FUNCTIONS)

    def __call__(self, settings: Mapping[str, Any]) -> float:
        self._evaluator.names = {**CONSTANTS, **settings}
        try:
            value = self._evaluator.eval(self.text, self._tree)
            if isinstance(value, int | float) and math.isfinite(value):
                return value
        except (ArithmeticError, TypeError, ValueError, simpleeval.InvalidExpression) as error:
            raise UserError(f"it cannot be evaluated ({error}).") from None
        raise UserError(f"it gives {str(value)[:40]}, which is not a finite number.")
