"""Mathematics in labels. A user marks it with dollar signs in a `label`, and all other text stays text.

Inside the report, a formula stands between two Unicode noncharacters, so a dollar sign there is always text.
"""

import re
import textwrap
from collections.abc import Callable
from functools import lru_cache

from robustsweep.core.errors import UserError

_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
FORMULA = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}")
# Matplotlib accepts these, but LaTeX would take them for a comment, a column, a character code or a command.
_UNSAFE = re.compile(r"(?<!\\)[%#&]|\^\^|\\\\|\\text\s*\{[^}]*[\\_^{]")


def marked(label: str) -> str:
    r"""Return a label that the user typed, with its formulas marked. `\$` is a dollar sign."""
    parts = [part.replace(r"\$", "$") for part in re.split(r"(?<!\\)\$", label)]
    if len(parts) % 2 == 0:
        raise UserError(rf"the label {label!r} has a $ without its pair. Write \$ for a dollar sign.")
    return "".join(as_marked(part) if number % 2 else part for number, part in enumerate(parts))


def as_marked(formula: str) -> str:
    return f"{_OPEN}{formula}{_CLOSE}"


def check_label(label: str) -> None:
    """Refuse a formula that a figure could not draw. That also keeps LaTeX's other commands out of tables."""
    if not label.strip() or not label.isprintable():
        raise UserError(
            f"the label {label!r} should be one line of text. In YAML, put it in single quotes: "
            "double quotes read a backslash as an escape."
        )
    for formula in FORMULA.findall(marked(label)):
        if (fault := _fault(formula)) is not None:
            raise UserError(
                f"cannot read ${formula}$ in the label {label!r}. {fault}. A formula may hold what "
                r"Matplotlib's mathtext knows, such as \hat\beta_{\mathrm{MM}} or \leq. "
                r"Write \$ for a dollar sign."
            )


def is_drawable(formula: str) -> bool:
    return _fault(formula) is None


@lru_cache(1024)
def _fault(formula: str) -> str | None:
    """Return why a formula cannot be drawn, or None if it can."""
    from matplotlib.mathtext import MathTextParser  # slow to import, and most configs have no formula

    from robustsweep.report.style import style

    if not formula.strip():
        return "It is empty"
    if "$" in formula or _UNSAFE.search(formula):
        return "LaTeX would read it differently"
    try:
        with style():
            MathTextParser("path").parse(f"${formula}$")
    except ValueError as error:  # Its own message has several lines, and the parser's has one.
        return textwrap.shorten(getattr(error.__context__, "msg", "It is not valid"), 60)
    return None


def rendered(text: str, plain: Callable[[str], str], formula: Callable[[str], str]) -> str:
    parts = enumerate(FORMULA.split(text))
    return "".join(formula(part) if number % 2 else plain(part) for number, part in parts)


def as_plain_text(text: str) -> str:
    """Return text for the page and the terminal, with each formula in Unicode or else as its source."""
    if _OPEN not in text:
        return text
    from robustsweep.report.unicode_math import as_unicode  # slow to import

    return rendered(text, str, lambda formula: as_unicode(formula) or f"${formula}$")
