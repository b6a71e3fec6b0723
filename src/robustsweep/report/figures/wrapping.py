"""Wraps text to a width in a figure, and lets Matplotlib read only its marked formulas as mathematics."""

import re
import textwrap
from collections.abc import Callable
from functools import lru_cache

from matplotlib.cbook import is_math_text
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.textpath import TextToPath

from robustsweep.report.mathematics import rendered
from robustsweep.report.style import FONT, SMALL_FONT_SIZE, style

# textwrap breaks at a vertical tab as at a space, but never at a no-break space.
MAY_BREAK, NO_BREAK = "\v", "\xa0"
_PRIVATE_USE = 0xF0000
_PATHS = TextToPath()  # Matplotlib's shared one remembers formulas that were set under other settings.


@lru_cache(4096)
@style()
def text_width(text: str, size: float = SMALL_FONT_SIZE) -> float:
    """Return the width in inches of the longest line of a text, which is given as Matplotlib takes it."""
    font = FontProperties(family=FONT, size=size)
    measure = _PATHS.get_text_width_height_descent
    return max(measure(line, font, ismath=is_math_text(line))[0] for line in text.split("\n")) / 72


def wrapped(text: str, inches: float, *, most_lines: int = 3, size: float = SMALL_FONT_SIZE) -> str:
    """Wrap text to a width. If it is too long it loses its middle, since names often differ at the end."""
    spellings = {ord("$"): r"\$"}

    def as_one_character(formula: str) -> str:
        """Replace a formula by one character, so that no line breaks inside it."""
        code = _PRIVATE_USE + len(spellings)
        spellings[code] = f"${formula}$"
        return chr(code)

    def width(line: str) -> float:
        return text_width(line.translate(spellings), size)

    parts = (rendered(part, _drawable, as_one_character) for part in text.split("\n"))
    lines = [line for part in parts for line in _lines(part, inches, width)]
    if len(lines) > most_lines:
        lines = [*lines[: most_lines - 1], "…" + lines[-1]]
    return "\n".join(lines).translate(spellings)


def _lines(text: str, inches: float, width: Callable[[str], float]) -> list[str]:
    """Break one line. textwrap counts characters, so the count is lowered until the widest line fits."""
    if width(text) <= inches:
        return [text]
    marked = re.sub(r"(?=\[)|(?<=[,.:])(?=[^\d ])", MAY_BREAK, text.replace(" = ", f"{NO_BREAK}={NO_BREAK}"))
    for count in range(int(len(marked) * inches / width(text)) + 2, 0, -1):
        lines = textwrap.wrap(marked, count, replace_whitespace=False)
        lines = [line.replace(MAY_BREAK, "").replace(NO_BREAK, " ") for line in lines]
        if all(width(line) <= inches for line in lines):
            break
    return lines


@style()
def _drawable(text: str) -> str:
    """Replace the characters that the font lacks, which would all look alike, by their code points."""
    if text.isascii() and text.isprintable():
        return text
    font = get_font(findfont(FontProperties(family=FONT)))
    return "".join(each if font.get_char_index(ord(each)) else f"<U+{ord(each):04X}>" for each in text)
