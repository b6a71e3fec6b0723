"""Splits a rate into its terms, since each term of a big-O sum hides a constant of its own.

The rate function is run on numbers that remember what was added. So `a + b`, `c * sqrt(a + b)` and
`max(a, b)` have the same terms as the tuple that a user could have written.
"""

import builtins
import math
from collections.abc import Callable, Iterable, Sequence
from numbers import Real
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.core.claim import Rate
from robustsweep.cube.cells import CellView

_POWERS = {"sqrt": 1 / 2, "cbrt": 1 / 3, "square": 2, "float": 1, "abs": 1}
_SUMS = {"add", "sum", "fsum", "hypot", "max", "maximum", "fmax"}


class _OutsideDomain(ValueError):
    """A function of `math` was given an argument outside its domain."""


class _Sum(float):
    """A number, with terms whose sum is within a constant factor of it."""

    terms: tuple[float, ...]
    __array_ufunc__ = None  # so that NumPy's scalars defer to the methods below

    def __new__(cls, value: Any, terms: Iterable[float] = ()) -> "_Sum":
        number, parts = super().__new__(cls, value), tuple(terms)
        number.terms = parts if parts and min(parts) >= 0 else (float(value),)
        return number

    def __add__(self, other: Any) -> Any:
        return _Sum(float(self) + float(other), self.terms + _parts(other))

    def __mul__(self, other: Any) -> Any:
        return _Sum(float(self) * float(other), (a * b for a in self.terms for b in _parts(other)))

    def __truediv__(self, other: Any) -> Any:
        return _Sum(float(self) / float(other), (term / float(other) for term in self.terms))

    def __pow__(self, other: Any, modulus: None = None) -> Any:
        power = float(other)
        return _Sum(float(self) ** power, (term**power for term in self.terms if power > 0))

    def __sub__(self, other: Any) -> Any:
        return _Sum(float(self) - float(other))

    def __rsub__(self, other: Any) -> Any:
        return _Sum(float(other) - float(self))

    def __rtruediv__(self, other: Any) -> Any:
        return _Sum(float(other) / float(self))

    def __rpow__(self, other: Any, modulus: None = None) -> Any:
        return _Sum(float(other) ** float(self))

    def __neg__(self) -> Any:
        return _Sum(-float(self))

    __radd__, __rmul__ = __add__, __mul__


def _parts(value: Any) -> tuple[float, ...]:
    return value.terms if isinstance(value, _Sum) else (float(value),)


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return float(value) if isinstance(value, _Sum) else value


class _Tracing:
    """A cell or a module, whose numbers and functions keep track of terms."""

    def __init__(self, original: Any) -> None:
        self.__original = original

    def __getattr__(self, name: str) -> Any:
        return _traced(getattr(self.__original, name))


def _traced(value: Any) -> Any:
    if isinstance(value, Real) and not isinstance(value, bool):
        return _Sum(value)
    if isinstance(value, dict):
        return {key: _traced(each) for key, each in value.items()}
    if isinstance(value, ModuleType | CellView):
        return _Tracing(value)
    if isinstance(value, Rate):
        return _traced(value.rate)
    if isinstance(value, FunctionType) and not (value.__module__ or "").startswith(("numpy", "scipy")):
        return lambda *arguments, **keywords: _rebound(value)(*arguments, **keywords)
    return _traced_library_call(value) if callable(value) and not isinstance(value, type) else value


def _traced_library_call(function: Callable[..., Any]) -> Callable[..., Any]:
    name = getattr(function, "__name__", "")

    def call(*arguments: Any, **keywords: Any) -> Any:
        if name in _SUMS and len(arguments) == 1:
            arguments = (list(arguments[0]),)
        try:
            result = function(*_plain(arguments), **keywords)
        except ValueError as error:
            if getattr(function, "__module__", None) == "math":
                raise _OutsideDomain from error
            raise
        if not isinstance(result, Real):
            return result
        if name in _SUMS:
            added = arguments[0] if len(arguments) == 1 else arguments
            return _Sum(result, (term for each in added for term in _parts(each)))
        power = arguments[1] if name in ("pow", "power") else _POWERS.get(name, 0)
        if power > 0 and isinstance(arguments[0], _Sum):
            return _Sum(result, (abs(term) ** float(power) for term in arguments[0].terms))
        return _Sum(result)

    return call


_BUILTINS = vars(builtins) | {
    "__import__": lambda *arguments: _Tracing(__import__(*arguments)),
    **{each.__name__: _traced_library_call(each) for each in (abs, float, max, pow)},
}


def _rebound(function: FunctionType) -> FunctionType:
    """Return a copy of the function that sees the tracing form of each function and module that it names."""

    def seen(value: Any) -> Any:
        return _traced(value) if callable(value) or isinstance(value, ModuleType) else value

    known = function.__globals__
    names = {name: seen(known[name]) for name in _names_in(function.__code__) if name in known}
    closure = tuple(CellType(seen(cell.cell_contents)) for cell in function.__closure__ or ())
    copy = FunctionType(
        function.__code__, names | {"__builtins__": _BUILTINS}, None, function.__defaults__, closure
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _as_written(claim: Rate, cell: CellView) -> Array:
    """Return the rate's value, or NaN where the formula has none, as with log(1/ε) at ε = 0."""
    try:
        return np.atleast_1d(np.asarray(claim.rate(cell), dtype=float))
    except ArithmeticError:
        return np.array([np.nan])
    except ValueError:
        if _leaves_a_domain(claim, cell):
            return np.array([np.nan])
        raise


def _leaves_a_domain(claim: Rate, cell: CellView) -> bool:
    """Return whether the rate's `ValueError` comes from `math`, and not from a mistake in the rate."""
    try:
        _traced(claim)(cell)
    except Exception as error:
        return isinstance(error, _OutsideDomain)
    return False


def _split(claim: Rate, cell: CellView, written: Array) -> Array:
    try:
        result = _traced(claim)(_Tracing(cell))
        values = result if isinstance(result, tuple | list) else [result]
        if all(math.isclose(*pair) for pair in zip(values, written, strict=True)):
            return np.array([term for value in values for term in _parts(value)])
    except Exception:  # the function needs plain numbers, as for range(cell.d), so it stays as written
        pass
    return written


class Terms:
    """A claim's terms in each cell, computed once."""

    def __init__(self, claim: Rate) -> None:
        self._claim = claim
        self._found: dict[int, tuple[Array, Array]] = {}

    def at(self, cells: Sequence[CellView]) -> Array:
        """Return shape (cells, terms). A formula whose branches differ in their terms is not split."""
        for cell in cells:
            if cell.index not in self._found:
                written = _as_written(self._claim, cell)
                split = _split(self._claim, cell, written) if np.isfinite(written).all() else written
                self._found[cell.index] = split, written
        for form in zip(*(self._found[cell.index] for cell in cells), strict=True):
            width = {len(terms) for terms in form if np.isfinite(terms).all()} or {1}
            if len(width) == 1:
                return np.array([np.resize(terms, *width) for terms in form])
        return np.array([[terms.sum()] for terms in form])
