"""The report as GitHub Actions annotations."""

from claude_audit.domain.finding import Finding, Severity
from claude_audit.domain.report import Report
from claude_audit.render.rows import cost_text
from claude_audit.render.text import plain


def repository_path(finding: Finding, report: Report) -> str | None:
    top = report.setup.place.repository
    return (
        finding.path.relative_to(top).as_posix()
        if finding.path and finding.path.is_relative_to(top)
        else None
    )


def message(finding: Finding, report: Report) -> str:
    cost = f" Cost: {cost_text(finding, report)}." if finding.cost.basis else ""
    return plain(
        f"{finding.finding} ({finding.evidence}).{cost}" + (f" {finding.fix}." if finding.fix else "")
    )


def render(report: Report) -> str:
    lines = []
    for finding in report.findings:
        if finding.severity is Severity.GREEN and not (finding.rule == "startup-change" and finding.headline):
            continue
        level = {"RED": "error", "AMBER": "warning"}.get(finding.severity, "notice")
        path = repository_path(finding, report)
        properties = {"file": path, "line": str(finding.line or 1)} if path else {}
        properties["title"] = f"claude-audit {finding.rule}"
        fields = ",".join(f"{name}={_escape_property(value)}" for name, value in properties.items())
        text = message(finding, report).replace("%", "%25")
        lines.append(f"::{'notice' if finding.change == 'same' else level} {fields}::{text}")
    return "\n".join([*lines, plain(report.leverage.text)])


def _escape_property(value: str) -> str:
    for character in "%\r\n:,":
        value = value.replace(character, f"%{ord(character):02X}")
    return plain(value)
