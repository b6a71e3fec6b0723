"""Tables as LaTeX that plain pdflatex compiles, whatever their text. The source is ASCII."""

import re
import unicodedata
from collections.abc import Sequence

from robustsweep.report.labels import SUPERSCRIPTS

ROWS_A_PAGE = 40
LONG_TEXT = 48  # characters, past which a column wraps

TEXT = {
    **{character: "\\" + character for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    # After \\ or a rule, a bracket or a star would be read as its argument.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "-": "-{}",
    "–": "--",
    "—": "---",
    "’": "'",
    "…": r"\dots{}",
    "§": r"\S{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "ł": r"\l{}",
    "æ": r"\ae{}",
}
GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi "
    "chi psi omega Gamma Delta Theta Lambda Pi Sigma Phi Psi Omega"
)
MATH = {
    **{
        letter: "\\" + name
        for letter, name in zip("αβγδεζηθικλμνξπρστφχψωΓΔΘΛΠΣΦΨΩ", GREEK.split(), strict=True)
    },
    "−": "-",
    "×": r"\times",
    "·": r"\cdot",
    "±": r"\pm",
    "≤": r"\le",
    "≥": r"\ge",
    "≈": r"\approx",
    "→": r"\to",
    "∞": r"\infty",
    "√": r"\surd",
    "‖": r"\|",
    "½": "1/2",
}
ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
LOWERED = {raised: plain for plain, raised in SUPERSCRIPTS.items()}


def escape(text: str) -> str:
    """A character that LaTeX's own fonts lack is shown by its code point."""
    return re.sub(f"([{''.join(map(chr, LOWERED))}]+)|.", _replacement, " ".join(text.split()))


def _replacement(match: re.Match[str]) -> str:
    if match[1]:
        return f"$^{{{match[1].translate(LOWERED)}}}$"
    character = match[0]
    if character in TEXT:
        return TEXT[character]
    if character in MATH:
        return f"${MATH[character]}$"
    if character.isascii() and character.isprintable():
        return character
    decomposed = unicodedata.normalize("NFD", character)
    letter, accent = decomposed[0], decomposed[1:]
    if letter.isascii() and letter.isalpha() and accent in ACCENTS:
        return f"\\{ACCENTS[accent]}{{{letter}}}"
    return f"(U+{ord(character):04X})"


def tabular(header: Sequence[str], rows: Sequence[Sequence[str]], numeric: Sequence[bool], note: str) -> str:
    """For `\\input`. It takes booktabs' rules where that is loaded, and a long table breaks between pages."""
    longest = [max((len(row[column]) for row in rows), default=0) for column in range(len(header))]
    alignment = "".join(
        "r" if right else "p{5cm}" if length > LONG_TEXT else "l"
        for right, length in zip(numeric, longest, strict=True)
    )
    lines = [rf"\providecommand{{\{rule}rule}}{{\hline}}" for rule in ("top", "mid", "bottom")]
    for start in range(0, max(len(rows), 1), ROWS_A_PAGE):
        lines += [rf"\noindent\begin{{tabular}}{{{alignment}}}", r"\toprule", _row(header), r"\midrule"]
        lines += [
            *map(_row, rows[start : start + ROWS_A_PAGE]),
            r"\bottomrule",
            r"\end{tabular}\par\smallskip",
        ]
    if note:
        lines.append(rf"\noindent{{\footnotesize {escape(note)}\par}}")
    return "\n".join(lines) + "\n"


def _row(cells: Sequence[str]) -> str:
    return " & ".join(map(escape, cells)) + r" \\"
