"""Writes a formula in Unicode, where that keeps its meaning.

pylatexenc drops macros that it does not know, and flattens others such as fractions. So it is given only the
formulas in which every macro is a symbol, an accent on one symbol, a font or a space.
"""

import re
from functools import lru_cache, partial
from typing import Any

from pylatexenc import latex2text, latexwalker, macrospec

_ACCENTS = {
    **dict.fromkeys(["hat", "widehat"], "\N{COMBINING CIRCUMFLEX ACCENT}"),
    **dict.fromkeys(["tilde", "widetilde"], "\N{COMBINING TILDE}"),
    **dict.fromkeys(["bar", "overline"], "\N{COMBINING OVERLINE}"),
    "check": "\N{COMBINING CARON}",
    "dot": "\N{COMBINING DOT ABOVE}",
    "ddot": "\N{COMBINING DIAERESIS}",
    "vec": "\N{COMBINING RIGHT ARROW ABOVE}",
}
_FAITHFUL = {*_ACCENTS, "mathrm", "mathbf", "mathbb", "mathcal", "mathit", "mathsf", "text", "sqrt"}
_MACRO = re.compile(r"\\([A-Za-z]+|.)")
_MISREAD = re.compile(r"\\sqrt\s*\[|''|--|`")  # a root's index, and what would be read as a quote or a dash


class _WideAccent(Exception):
    """An accent stands over several symbols, which Unicode cannot show."""


def _accented(accent: str, node: Any, l2tobj: latex2text.LatexNodes2Text) -> str:
    argument = node.nodeargd.argnlist[0]
    base = l2tobj.nodelist_to_text(getattr(argument, "nodelist", [argument])).strip()
    if len(base) != 1:
        raise _WideAccent
    return base + accent


_PARSED = latexwalker.get_default_latex_context_db()
_PARSED.add_context_category("accents", [macrospec.MacroSpec(name, "{") for name in _ACCENTS], prepend=True)
_TEXTS = latex2text.get_default_latex_context_db()
_TEXTS.add_context_category(
    "accents",
    [latex2text.MacroTextSpec(name, partial(_accented, accent)) for name, accent in _ACCENTS.items()],
    prepend=True,
)


def _converted(formula: str) -> str:
    converter = latex2text.LatexNodes2Text(_TEXTS, keep_braced_groups=True)
    return converter.latex_to_text(f"${formula}$", latex_context=_PARSED)


def _is_faithful(macro: str) -> bool:
    if macro in _FAITHFUL:
        return True
    parsed = _PARSED.get_macro_spec(macro)
    has_arguments = bool(parsed and getattr(parsed.args_parser, "argspec", True))
    return not has_arguments and _converted(rf"(\{macro})") != "()"


@lru_cache(1024)
def as_unicode(formula: str) -> str | None:
    r"""Return the formula in Unicode, or None if that would lose a part of it.

    >>> as_unicode(r"\widetilde{\mu}_{\mathrm{MM}}"), as_unicode("N^{a+b}"), as_unicode(r"\det A")
    ('μ̃_MM', 'N^{a+b}', None)
    """
    if _MISREAD.search(formula) or not all(map(_is_faithful, _MACRO.findall(formula))):
        return None
    try:
        text = _converted(formula)
    except _WideAccent:
        return None
    # The braces of a subscript or a superscript are needed only if its end would be unclear.
    return re.sub(r"(?<=[_^])\{(\w+)\}(?!\w)", r"\1", text)
