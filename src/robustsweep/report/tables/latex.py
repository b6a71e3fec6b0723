"""Tables as LaTeX that plain pdflatex compiles, whatever their text. The source is ASCII."""

import re
import string
from collections.abc import Sequence
from functools import lru_cache

from pylatexenc.latexencode import (
    RULE_DICT,
    RULE_REGEX,
    UnicodeToLatexConversionRule,
    UnicodeToLatexEncoder,
    get_builtin_uni2latex_dict,
)

from robustsweep.report.labels import SUPERSCRIPTS
from robustsweep.report.mathematics import is_drawable, rendered

ROWS_A_PAGE = 40
LONG_TEXT = 48  # characters, past which a column wraps
# What booktabs and the AMS packages give, for a document that loads none of them.
PREAMBLE = [
    *(rf"\providecommand{{\{rule}rule}}{{\hline}}" for rule in ("top", "mid", "bottom")),
    r"\providecommand{\text}{\mbox}\providecommand{\operatorname}{\mathrm}",
    r"\providecommand{\mathbb}{\mathbf}\providecommand{\boldsymbol}{\mathbf}",
]

# pylatexenc spells many other characters with commands that need a package or another font encoding.
LATIN_LETTERS = set(map(chr, range(0xC0, 0x180))) - set("ÐðÞþĐđŊŋŉĄąĘęĮįŲųĦħĿŀŦŧ×÷")
GREEK_LETTERS = set(map(chr, [*range(0x391, 0x3AA), *range(0x3B1, 0x3CA)]))
WITHOUT_PACKAGES = {*string.punctuation, *LATIN_LETTERS, *GREEK_LETTERS, *"–—‘’“”…§†−±≤≥≠≈∈∞√‖ℓ"}
OVERRIDES = {
    # After \\ or a rule, a bracket or a star would be read as its argument.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    # LaTeX's default font would draw these as other characters, alone or in pairs.
    "-": "-{}",
    "`": r"\`{}",
    "|": r"\textbar",
    '"': r"\texttt{\char34}",
    # pylatexenc gives these the wrong accent, or takes them from a font that may exist only as a bitmap.
    "ű": r"\H{u}",
    "Ű": r"\H{U}",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "÷": r"$\div$",
    "→": r"$\to$",
    "½": "1/2",
    "†": r"\textsuperscript{$\dagger$}",
}
LOWERED = {raised: plain for plain, raised in SUPERSCRIPTS.items()}


def _superscript(digits: re.Match[str]) -> str:
    return f"$^{{{digits[0].translate(LOWERED)}}}$"


_SPELLINGS = {
    code: text for code, text in get_builtin_uni2latex_dict().items() if chr(code) in WITHOUT_PACKAGES
}
_ENCODER = UnicodeToLatexEncoder(
    conversion_rules=[
        UnicodeToLatexConversionRule(RULE_DICT, _SPELLINGS | str.maketrans(OVERRIDES)),
        UnicodeToLatexConversionRule(
            RULE_REGEX, [(re.compile(f"[{''.join(map(chr, LOWERED))}]+"), _superscript)]
        ),
    ],
    unknown_char_policy=lambda character: f"(U+{ord(character):04X})",
    unknown_char_warning=False,
)


@lru_cache(4096)
def escape(text: str) -> str:
    """Escape all but the marked formulas. A character that LaTeX's fonts lack is shown by its code point."""
    if re.fullmatch(r"[\d.]+", text, re.ASCII):  # most of a table
        return text
    return rendered(
        re.sub(r"\s+", " ", text.replace("\x7f", "(U+007F)")), _ENCODER.unicode_to_latex, _formula
    )


def _formula(formula: str) -> str:
    if not is_drawable(formula):
        return _ENCODER.unicode_to_latex(formula)
    in_ascii = re.sub(
        r"[^ -~]", lambda character: rf"\mbox{{{_ENCODER.unicode_to_latex(character[0])}}}", formula
    )
    return f"${in_ascii}$"


def tabular(header: Sequence[str], rows: Sequence[Sequence[str]], numeric: Sequence[bool], note: str) -> str:
    """Return a table for `\\input`. It uses booktabs' rules if they are loaded, and breaks between pages."""
    longest = [max((len(row[column]) for row in rows), default=0) for column in range(len(header))]
    alignment = "".join(
        "r" if right else "p{5cm}" if length > LONG_TEXT else "l"
        for right, length in zip(numeric, longest, strict=True)
    )
    lines = [r"\begingroup", *PREAMBLE]
    for start in range(0, max(len(rows), 1), ROWS_A_PAGE):
        lines += [rf"\noindent\begin{{tabular}}{{{alignment}}}", r"\toprule", _row(header), r"\midrule"]
        lines += [
            *map(_row, rows[start : start + ROWS_A_PAGE]),
            r"\bottomrule",
            r"\end{tabular}\par\smallskip",
        ]
    if note:
        lines.append(rf"\noindent{{\footnotesize {escape(note)}\par}}")
    return "\n".join([*lines, r"\endgroup"]) + "\n"


def _row(cells: Sequence[str]) -> str:
    return " & ".join(map(escape, cells)) + r" \\"
