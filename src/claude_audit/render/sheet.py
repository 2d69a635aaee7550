"""The output of every command but the audit: paragraphs, tables and charts, and the same as data."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

BAR_WIDTH = 10
EIGHTHS = 8
_PARTS_OF_A_CELL = " ▏▎▍▌▋▊▉"


class Table(NamedTuple):
    """Its first column names each row."""

    headers: list[str]
    rows: list[list[str]]
    right: frozenset[int] = frozenset()  # the columns of figures
    notes: Mapping[int, str] = MappingProxyType({})  # a sentence to stand below a row, by the row's index


class Chart(NamedTuple):
    """Lines that are shown as they are, so none of it may be users' text."""

    lines: list[str]


type Block = str | Table | Chart


class Sheet(NamedTuple):
    """`data` is what `--format json` prints."""

    title: str
    blocks: Sequence[Block]
    data: dict[str, Any]


def figures(first: int, last: int) -> frozenset[int]:
    """The columns from `first` to `last`, for `Table.right`."""
    return frozenset(range(first, last + 1))


def is_bar(cell: str) -> bool:
    """Whether `bar` could have made it."""
    return not cell.strip("█" + _PARTS_OF_A_CELL)


def bar(value: float, largest: float, width: int = BAR_WIDTH) -> str:
    """A bar that takes `width` cells for the largest value."""
    if largest <= 0:
        return ""
    eighths = round(EIGHTHS * width * max(0, value) / largest)
    whole, part = divmod(eighths, EIGHTHS)
    return ("█" * whole + _PARTS_OF_A_CELL[part]).rstrip()
