"""The report as a terminal table."""

from itertools import accumulate, zip_longest

from rich.cells import cell_len

from claude_audit.domain.report import Report
from claude_audit.render.rows import HEADERS, rows, title
from claude_audit.render.terminal import Screen, pad, wrap
from claude_audit.render.text import plain

GAP = 2
NARROWEST = 16


def render(report: Report, screen: Screen, unfold: bool) -> str:
    shown = rows(report, unfold)
    cells = [[plain(text) for text in (row.finding, row.severity, row.evidence, row.cost)] for row in shown]
    widths = _widths([HEADERS, *cells], screen.width)
    lines = [screen.paint(line, "bold") for line in wrap(plain(title(report)), screen.width)]
    lines += ["", *_row_lines(HEADERS, widths, ["bold"] * 4, screen)]
    for row, texts in zip(shown, cells, strict=True):
        lines += _row_lines(texts, widths, ["", row.severity, "", ""], screen)
        if row.fix:
            lines += _indented(plain(row.fix), "→ ", "fix", screen)
    # The last line stays one line, for `tail -1`.
    return "\n".join([*lines, "", screen.paint(plain(report.leverage.text), "bold")])


def _widths(cells: list[list[str]], total: int) -> list[int]:
    finding, severity, evidence, cost = (max(map(cell_len, column)) for column in zip(*cells, strict=True))
    if total < 110:  # "610 tokens/request" takes two lines
        cost = max(cell_len(line) for row in cells for line in wrap(row[3], 14))
    room = max(2 * NARROWEST, total - severity - cost - 3 * GAP)
    finding = min(finding, max(room // 2, room - evidence))
    return [finding, severity, min(evidence, room - finding), cost]


def _indented(text: str, mark: str, style: str, screen: Screen) -> list[str]:
    lines = wrap(text, screen.width - 2 - len(mark))
    return [
        f"  {' ' * len(mark) if number else mark}{screen.paint(line, style)}"
        for number, line in enumerate(lines)
    ]


def _row_lines(texts: list[str], widths: list[int], styles: list[str], screen: Screen) -> list[str]:
    columns = [wrap(text, width) for text, width in zip(texts, widths, strict=True)]
    below: list[str] = []
    if any(cell_len(line) > widths[2] for line in columns[2]):
        columns[2], below = ["↓"], _indented(texts[2], "", "", screen)
    starts = [0, *accumulate(width + GAP for width in widths)]
    lines = []
    for parts in zip_longest(*columns, fillvalue=""):
        line, used = "", 0
        for text, start, style in zip(parts, starts, styles, strict=False):
            if text and used > max(0, start - 1):  # a long word took this cell's place
                lines.append(line)
                line, used = "", 0
            if text:
                line, used = line + pad("", start - used) + screen.paint(text, style), start + cell_len(text)
        lines.append(line)
    return lines + below
