"""What a piece of Python says, apart from its layout: a canonical form, and the outer names that it uses."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any

Dotted = tuple[str, ...]  # a name and the attributes after it, such as ("np", "linalg", "norm")

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_WITHOUT_NODES_IN_SCOPE = (ast.Name, ast.Constant, *FUNCTIONS, ast.Lambda, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_LAYOUT_FIELDS = ("ctx", "kind", "type_comment")
_OLD_COUNTS = ("level", "is_async", "simple", "value")  # the fields of Python 3.11 that can be 0 or False


def canonical(node: Any) -> Any:
    """Return nested lists, without docstrings.

    `ast.dump` and `ast.unparse` change between Python versions.
    """
    if isinstance(node, list):
        return [canonical(item) for item in node]
    if isinstance(node, ast.Constant):
        return [ascii(node.value)]
    if not isinstance(node, ast.AST):
        return node
    fields = {name: value for name, value in ast.iter_fields(node) if name not in _LAYOUT_FIELDS}
    if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
        fields["body"] = without_docstring(node.body)
    if isinstance(node, ast.JoinedStr):
        fields["values"] = _merged_text(node.values)
    # New versions add fields that are None, empty or 0 unless new syntax is used.
    used = sorted(name for name, value in fields.items() if value or (value == 0 and name in _OLD_COUNTS))
    return [type(node).__name__, *([name, canonical(fields[name])] for name in used)]


def without_docstring(body: list[ast.stmt]) -> list[ast.stmt]:
    match body:
        case [ast.Expr(value=ast.Constant(value=str())), *rest]:
            return rest
    return body


def _merged_text(parts: list[ast.expr]) -> list[ast.expr]:
    """Join an f-string's pieces of text, which some versions of Python split or leave empty."""
    merged: list[ast.expr] = []
    for part in parts:
        if isinstance(part, ast.Constant) and merged and isinstance(merged[-1], ast.Constant):
            merged[-1] = ast.Constant(f"{merged[-1].value!s}{part.value!s}")
        elif not (isinstance(part, ast.Constant) and part.value == ""):
            merged.append(part)
    return merged


def dotted(node: ast.AST) -> Dotted | None:
    if isinstance(node, ast.Name):
        return (node.id,)
    if isinstance(node, ast.Attribute) and (base := dotted(node.value)):
        return (*base, node.attr)
    return None


def in_same_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Yield these nodes and those below them, but nothing inside a nested function or class."""
    waiting = list(nodes)[::-1]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, ast.comprehension):
            waiting += reversed([node.iter, *node.ifs])
        elif not isinstance(node, _WITHOUT_NODES_IN_SCOPE):
            waiting += reversed([*ast.iter_child_nodes(node)])


def assigned_names(nodes: Iterable[ast.AST]) -> set[str]:
    """Return the names that these nodes bind in their own scope, other than by importing."""
    names = set()
    for node in in_same_scope(nodes):
        match node:
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.MatchMapping(rest=str(name)):
                names.add(name)
            case ast.alias():
                pass
            case _ if isinstance(getattr(node, "name", None), str):  # def, class, except … as, and patterns
                names.add(node.name)  # type: ignore[attr-defined]
    return names


def outer_uses(node: ast.AST, local: frozenset[str] = frozenset()) -> Iterator[Dotted]:
    """Find each use of a name that is not local, so that a variable `model` is not taken for the module's."""
    if path := dotted(node):
        if path[0] not in local and not (len(path) == 1 and isinstance(node.ctx, ast.Store)):  # type: ignore[attr-defined]
            yield path
        return
    outside, inside, own = list(ast.iter_child_nodes(node)), list[ast.AST](), local
    if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        outside.append(ast.Name(node.target.id, ast.Load()))
    elif isinstance(node, (*FUNCTIONS, ast.Lambda)):
        inside = list(node.body) if isinstance(node.body, list) else [node.body]
        outside = [child for child in outside if child not in inside]
        own = _function_locals(node.args, inside, local)
    elif isinstance(node, _COMPREHENSIONS):
        first = node.generators[0]
        outside, inside = [first.iter], [child for child in outside if child is not first] + list(first.ifs)
        own = local | assigned_names(each.target for each in node.generators)
    for children, names in ((outside, local), (inside, own)):
        for child in children:
            yield from outer_uses(child, names)


def _function_locals(
    arguments: ast.arguments, body: list[ast.AST], enclosing: frozenset[str]
) -> frozenset[str]:
    parameters = {each.arg for each in ast.iter_child_nodes(arguments) if isinstance(each, ast.arg)}
    # A name that is declared global, or imported, stands for something outside the function.
    outer = set()
    for node in in_same_scope(body):
        if isinstance(node, ast.Global):
            outer.update(node.names)
        elif isinstance(node, ast.alias):
            outer.add(node.asname or node.name.partition(".")[0])
    return (enclosing | parameters | assigned_names(body)) - outer
