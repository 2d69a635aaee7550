"""The output of `memory`, `usage` and `session`: paragraphs, tables and charts, in three formats."""

from typing import Any, NamedTuple

from rich.cells import cell_len

from claude_audit.render.json import dump
from claude_audit.render.terminal import Screen, pad, wrap
from claude_audit.render.text import markdown, markdown_table, plain

BAR_WIDTH = 10
_EIGHTHS = " ▏▎▍▌▋▊▉"


class Table(NamedTuple):
    headers: list[str]
    rows: list[list[str]]
    right: frozenset[int] = frozenset()  # the columns of figures


class Chart(NamedTuple):
    lines: list[str]  # none of it is users' text


class Sheet(NamedTuple):
    title: str
    blocks: list[str | Table | Chart]
    data: dict[str, Any]

    def render(self, format_name: str, screen: Screen) -> str:
        if format_name == "json":
            return dump(self.data)
        if format_name == "markdown":
            return "\n\n".join([f"**{markdown(self.title)}**", *map(_as_markdown, self.blocks)])
        title = screen.paint("\n".join(wrap(plain(self.title), screen.width)), "bold")
        return "\n\n".join([title, *("\n".join(_as_lines(block, screen)) for block in self.blocks)])


def bar(value: float, largest: float, width: int = BAR_WIDTH) -> str:
    whole, part = divmod(round(8 * width * max(0, value) / largest) if largest > 0 else 0, 8)
    return ("█" * whole + _EIGHTHS[part]).rstrip()


def _as_markdown(block: str | Table | Chart) -> str:
    if isinstance(block, Table):
        rows = [[markdown(cell).replace("  ", "\u00a0\u00a0") for cell in row] for row in block.rows]
        return markdown_table(block.headers, rows, block.right)
    return "\n".join(["```text", *block.lines, "```"]) if isinstance(block, Chart) else markdown(block)


def _as_lines(block: str | Table | Chart, screen: Screen) -> list[str]:
    if not isinstance(block, Table):
        return block.lines if isinstance(block, Chart) else wrap(plain(block), screen.width)
    rows = [block.headers, *([plain(cell) for cell in row] for row in block.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    # A name that would push the figures off the screen gets a line of its own.
    room = max(12, screen.width - sum(widths[1:]) - 2 * len(widths[1:]))
    widths[0] = max((cell_len(row[0]) for row in rows if cell_len(row[0]) <= room), default=0)
    lines = []
    for name, *figures in rows:
        if cell_len(name) > widths[0]:
            lines.append(name)
            name = ""
        cells = (pad(cell, widths[n], right=n in block.right) for n, cell in enumerate([name, *figures]))
        lines.append("  ".join(cells).rstrip())
    return [screen.paint(lines[0], "bold"), *lines[1:]]
