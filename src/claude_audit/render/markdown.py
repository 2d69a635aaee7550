"""The report as Markdown, ready to paste."""

from claude_audit.domain.report import Report
from claude_audit.render.rows import HEADERS, rows, title
from claude_audit.render.text import markdown, markdown_table


def render(report: Report, unfold: bool) -> str:
    cells = [
        [
            markdown(row.finding) + (f"<br>→ {markdown(row.fix)}" if row.fix else ""),
            f"**{row.severity}**" if row.severity == "RED" else row.severity,
            markdown(row.evidence),
            markdown(row.cost),
        ]
        for row in rows(report, unfold)
    ]
    return "\n\n".join(
        [f"**{markdown(title(report))}**", markdown_table(HEADERS, cells), markdown(report.leverage.text)]
    )
