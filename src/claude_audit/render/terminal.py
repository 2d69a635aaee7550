"""Layout for a terminal. Lines break only at spaces, so no number or path is ever cut."""

import re
from typing import NamedTuple

from rich.cells import cell_len

STYLES = {"bold": "1", "dim": "2", "RED": "1;31", "AMBER": "1;33", "GREEN": "32", "fix": "36"}
# A figure stays with its unit.
_BREAK = re.compile(r" (?!(?:s|min|h|d)\b|\(<?\d+%\))")


class Screen(NamedTuple):
    """What the terminal can show."""

    width: int = 100
    colour: bool = False

    def paint(self, text: str, style: str) -> str:
        """The text in one of STYLES, if the screen has colour."""
        if not (self.colour and style and text):
            return text
        return f"\x1b[{STYLES[style]}m{text}\x1b[0m"


def wrap(text: str, width: int) -> list[str]:
    """A word that is wider than `width` gets a line of its own."""
    lines: list[str] = []
    for word in _BREAK.split(text):
        if lines and cell_len(lines[-1]) + 1 + cell_len(word) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def pad(text: str, width: int, *, right: bool = False) -> str:
    """Fills up to `width` cells, of which a wide character takes two."""
    space = " " * (width - cell_len(text))
    return space + text if right else text + space
