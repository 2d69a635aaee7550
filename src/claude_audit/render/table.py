"""The report as a terminal table."""

from claude_audit.domain.report import Report
from claude_audit.render.layout import table_lines
from claude_audit.render.rows import rows, title
from claude_audit.render.terminal import Screen, wrap
from claude_audit.render.text import plain


def render(report: Report, screen: Screen, unfold: bool) -> str:
    """The final line stays one line at any width, for `tail -1`."""
    heading = [screen.paint(line, "bold") for line in wrap(plain(title(report)), screen.width)]
    table = table_lines(rows(report, unfold), screen)
    return "\n".join([*heading, "", *table, "", screen.paint(plain(report.leverage.text), "bold")])
