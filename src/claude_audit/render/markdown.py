"""The report as Markdown, ready to paste."""

from claude_audit.domain.finding import Severity
from claude_audit.domain.report import Report
from claude_audit.render.rows import HEADERS, Row, rows, title
from claude_audit.render.text import markdown, markdown_table


def render(report: Report, unfold: bool) -> str:
    """The title, the table and the final line."""
    table = markdown_table(HEADERS, [_cells(row) for row in rows(report, unfold)])
    return "\n\n".join([f"**{markdown(title(report))}**", table, markdown(report.leverage.text)])


def _cells(row: Row) -> list[str]:
    finding = markdown(row.finding)
    if row.fix:
        finding += f"<br>→ {markdown(row.fix)}"
    severity = f"**{row.severity}**" if row.severity is Severity.RED else row.severity
    return [finding, severity, markdown(row.evidence), markdown(row.cost)]
