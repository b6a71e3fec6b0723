"""Decides whether a top-level statement only defines a name, or may have an effect on import.

The second kind counts for every function of the module. Whatever is not known to be harmless is of that kind.
"""

import ast
from fnmatch import fnmatchcase

from robustsweep.sweep.fingerprint.statements import ParsedModule
from robustsweep.sweep.fingerprint.syntax import FUNCTIONS

# These neither change their arguments or any shared state, nor call a function that they are given.
_HARMLESS = (
    *(
        f"builtins.{name}"
        for name in ("bool", "int", "float", "str", "len", "range", "dict", "list", "tuple")
    ),
    *(
        f"builtins.{name}"
        for name in ("set", "frozenset", "object", "property", "staticmethod", "classmethod")
    ),
    *("builtins.Exception", "builtins.*Error", "builtins.*Warning"),
    *("robustsweep.Model", "robustsweep.Estimator", "robustsweep.claim"),
    *(f"functools.{name}" for name in ("partial", "cache", "lru_cache", "cached_property")),
    *("dataclasses.*", "typing.*", "enum.*", "abc.*", "collections.namedtuple", "contextlib.contextmanager"),
    *("math.*", "pathlib.Path", "re.compile", "logging.getLogger", "annotated_types.*", "pydantic.Field"),
    *(f"numpy.{name}" for name in ("array", "arange", "linspace", "geomspace", "logspace", "zeros", "ones")),
    *("numpy.eye", "numpy.errstate", "numpy.vectorize", "numpy.random.default_rng"),
    *("numba.jit", "numba.njit", "jax.jit", "torch.no_grad", "sklearn.base.*"),
)
# Harmless with one argument. A second would be written to.
_HARMLESS_UFUNCS = ("numpy.sqrt", "numpy.log", "numpy.exp", "scipy.special.*")


def only_defines(node: ast.stmt, module: ParsedModule) -> bool:
    """Say whether a statement that is no import has no effect beyond defining names."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            applied, evaluated = node.decorator_list, [node.args, *filter(None, [node.returns])]
        case ast.ClassDef(keywords=[]) if all(only_defines(member, module) for member in node.body):
            # A base class of the user's own may keep a registry of its subclasses.
            applied, evaluated = [*node.decorator_list, *node.bases], []
        case ast.Assign(targets=targets) if all(map(_is_names, targets)):
            applied, evaluated = [], [node.value]
        case ast.AnnAssign(target=ast.Name()):
            applied, evaluated = [], [node.annotation, *filter(None, [node.value])]
        case ast.Pass() | ast.Expr(value=ast.Constant()):
            return True
        case _:
            return False
    calls = [each if isinstance(each, ast.Call) else ast.Call(each, [], []) for each in applied]
    return all(_is_harmless(each, module) for each in [*calls, *evaluated])


def _is_names(target: ast.expr) -> bool:
    return isinstance(target, ast.Name) or (
        isinstance(target, ast.Tuple) and all(map(_is_names, target.elts))
    )


def _is_harmless(node: ast.AST, module: ParsedModule) -> bool:
    """Say whether evaluating an expression changes nothing."""
    if isinstance(node, (ast.Lambda, *FUNCTIONS)):
        return _is_harmless(node.args, module)
    if isinstance(node, ast.NamedExpr | ast.GeneratorExp):
        return False
    if isinstance(node, ast.Call):
        name = module.absolute(node.func) or ""
        one_argument = len(node.args) == 1 and not node.keywords
        harmless = _HARMLESS + _HARMLESS_UFUNCS if one_argument else _HARMLESS
        if not any(fnmatchcase(name, pattern) for pattern in harmless):
            return False
    return all(_is_harmless(child, module) for child in ast.iter_child_nodes(node))
