"""Decides whether a user's statement could carry something from one trial to the next."""

import ast

from robustsweep.sweep.fingerprint.statements import ParsedModule, Statement

_HOLD_STATE = {"subprocess", "ctypes", "multiprocessing", "concurrent", "secrets"}
_GENERATORS = {"default_rng", "RandomState", "Random", "SeedSequence", "seed"}
_IMMUTABLE = (ast.Constant, ast.Tuple, ast.UnaryOp, ast.BinOp, ast.unaryop, ast.operator, ast.Load)


def may_keep_state(statement: Statement, module: ParsedModule) -> bool:
    """Say whether a statement may hold state, as plain functions, constants and imports do not."""
    if any(loaded[0] in _HOLD_STATE for _, _, loaded in statement.imports):
        return True
    match statement.node:
        case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
            return not _is_immutable(value)
        case ast.FunctionDef(decorator_list=[], args=arguments) as function:
            defaults = filter(None, [*arguments.defaults, *arguments.kw_defaults])
            own = {name for name, found in module.definitions.items() if not found[0].is_import}
            return (
                not all(map(_is_immutable, defaults))
                or any(isinstance(node, ast.Global) or _is_unseeded(node) for node in ast.walk(function))
                # An attribute of a function, as in `fit.calls += 1`.
                or any(path[0] in own and (path[1:] or path[0] == function.name) for path in statement.uses)
            )
    return not statement.is_import


def _is_immutable(value: ast.expr) -> bool:
    return all(isinstance(node, _IMMUTABLE) for node in ast.walk(value))


def _is_unseeded(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=[], keywords=[]):
            return name in _GENERATORS
    return False
