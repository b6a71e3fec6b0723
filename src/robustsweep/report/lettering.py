"""Fits text to a width in a figure, and keeps it from being read as mathematics."""

import re
from functools import cache

from matplotlib.ft2font import FT2Font, LoadFlags

from robustsweep.report.style import SMALL_FONT_SIZE, font

LINE_HEIGHT = 1.25 * SMALL_FONT_SIZE / 72  # inches


@cache
def _font() -> FT2Font:
    face = FT2Font(font().fname)
    face.set_size(72, 72)
    return face


@cache
def _advance(character: str) -> float:
    """A character's width, in inches for each point of font size."""
    return _font().load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 65536 / 72**2


def width(text: str, size: float = SMALL_FONT_SIZE) -> float:
    """In inches. Adding up the glyphs is far quicker than asking a renderer."""
    return size * max(sum(map(_advance, line)) for line in text.split("\n"))


def height(text: str) -> float:
    return LINE_HEIGHT * (text.count("\n") + 1) if text else 0.0


def fitted(text: str, inches: float, *, most_lines: int = 3, size: float = SMALL_FONT_SIZE) -> str:
    """`text` wrapped and escaped for Matplotlib. One that is too long loses its middle lines."""
    lines = [line for part in text.split("\n") for line in _wrap(_drawable(part), inches, size)]
    if len(lines) > most_lines:
        lines = [*lines[: most_lines - 1], "…" + lines[-1]]
    return "\n".join(lines).replace("$", r"\$")


def _drawable(text: str) -> str:
    """Characters that the font lacks would all look alike, so they are shown by their code points."""
    return "".join(each if _font().get_char_index(ord(each)) else f"<U+{ord(each):04X}>" for each in text)


def _wrap(text: str, inches: float, size: float) -> list[str]:
    lines = [""]
    for phrase in re.split(r"(?<=[^=] )(?!= )|(?=\[)|(?<=,)(?=[^\d ])", text):
        pieces = [phrase] if width(phrase, size) <= inches else re.findall(r"[^_ ]{1,6}[_ ]?|.", phrase)
        for piece in pieces:
            if lines[-1] and width(lines[-1] + piece.rstrip(), size) > inches:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]
