"""A claim in a few symbols or words, for the sentence that concludes on it."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

from robustsweep.core.claim import Chance, Claim, Comparison, Rate


def formula_of(claim: Claim, scheme: str, metrics: Sequence[str]) -> str:
    if claim.formula:
        return claim.formula
    quantity = " and ".join(filter(None, metrics)) or " and ".join(claim.metrics) or "error"
    if isinstance(claim, Rate) and (rate := _returned_by(claim.rate)):
        return f"{quantity} = {'O' if claim.bound == 'upper' else 'Ω'}({rate})"
    if isinstance(claim, Chance) and isinstance(chance := claim.chance, float):
        limit = claim.threshold and _returned_by(claim.threshold)
        if limit or claim.threshold is None:
            return f"P({quantity} {f'≤ {limit}' if limit else '= 1'}) ≥ {chance}"
    if isinstance(claim, Comparison):
        return f"that {scheme or claim.pairs[0][0]} has the smaller {quantity}"
    return f"“{claim.statement.removesuffix('.')}”"


def _returned_by(function: Callable[..., Any]) -> str | None:
    """Return the source of a function that is one expression. The terms of a tuple are shown as a sum."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, TypeError, SyntaxError):
        return None
    definition: Any = tree.body[0]
    if function.__name__ == "<lambda>":
        found = [node for node in ast.walk(tree) if isinstance(node, ast.Lambda)]
        definition, body = (found[0], found[0].body) if len(found) == 1 else (None, None)
    else:
        steps = [node for node in getattr(definition, "body", []) if not isinstance(node, ast.Expr)]
        body = steps[0].value if len(steps) == 1 and isinstance(steps[0], ast.Return) else None
    if body is None or not definition.args.args:
        return None
    text = " + ".join(map(ast.unparse, body.elts if isinstance(body, ast.Tuple) else [body]))
    text = re.sub(rf"\b({definition.args.args[0].arg}|math|np|numpy)\.", "", text)
    return re.sub(r"\bepsilon\b", "ε", text).replace(" ** ", "^").replace(" * ", "·").replace(" / ", "/")
