"""The report as GitHub Actions annotations."""

from claude_audit.domain.finding import Finding, Severity
from claude_audit.domain.report import Report
from claude_audit.render.rows import cost_text
from claude_audit.render.text import plain

LEVELS = {Severity.RED: "error", Severity.AMBER: "warning", Severity.GREEN: "notice"}


def render(report: Report) -> str:
    """A workflow command for each flagged finding and for the size of the change, then the final line."""
    lines = [_annotation(finding, report) for finding in report.findings if _is_annotated(finding)]
    return "\n".join([*lines, plain(report.leverage.text)])


def repository_path(finding: Finding, report: Report) -> str | None:
    """The finding's file from the repository's root, if it has one there."""
    top = report.setup.place.repository
    if finding.path is None or not finding.path.is_relative_to(top):
        return None
    return finding.path.relative_to(top).as_posix()


def message(finding: Finding, report: Report) -> str:
    """A whole row as one line of plain text."""
    sentences = [f"{finding.finding} ({finding.evidence})."]
    if finding.cost.basis:
        sentences.append(f"Cost: {cost_text(finding, report)}.")
    if finding.fix:
        sentences.append(f"{finding.fix}.")
    return plain(" ".join(sentences))


def _is_annotated(finding: Finding) -> bool:
    return finding.is_flagged or (finding.rule == "startup-change" and finding.headline)


def _annotation(finding: Finding, report: Report) -> str:
    level = "notice" if finding.change == "same" else LEVELS[finding.severity]
    properties = {}
    if path := repository_path(finding, report):
        properties["file"] = path
        properties["line"] = str(finding.line or 1)
    properties["title"] = f"claude-audit {finding.rule}"
    fields = ",".join(f"{name}={_escape_property(value)}" for name, value in properties.items())
    text = message(finding, report).replace("%", "%25")
    return f"::{level} {fields}::{text}"


def _escape_property(value: str) -> str:
    for character in "%\r\n:,":
        value = value.replace(character, f"%{ord(character):02X}")
    return plain(value)
