"""The title and the folded rows that the table, the Markdown and the page share."""

from typing import NamedTuple

from claude_audit.domain.finding import Finding, Severity
from claude_audit.domain.report import Report
from claude_audit.domain.spend import Spend
from claude_audit.words import counted, day, dollars, listed, percent

HEADERS = ["FINDING", "SEVERITY", "EVIDENCE", "COST"]
MOST_ALIKE = 3


class Row(NamedTuple):
    finding: str
    severity: Severity
    evidence: str
    cost: str
    fix: str = ""


def window_title(analysis: Spend) -> str:
    dates = " to ".join(dict.fromkeys([day(analysis.start), day(analysis.end)]))
    sessions = counted(len({session.id for session in analysis.sessions}), "session")
    return f"{sessions}, {dates} · {dollars(analysis.bill.usd)} at API prices"


def title(report: Report) -> str:
    place, analysis = report.setup.place, report.analysis
    # A clone's folder name differs from machine to machine.
    parts = (
        ["Project scope"]
        if place.project_only
        else [place.cwd.name or "/", window_title(analysis) if analysis else "no logs"]
    )
    if report.base:
        parts.append(f"against {report.base.revision}")
    if ignored := sum(finding.ignored is not None for finding in report.findings):
        parts.append(f"{ignored} ignored")
    return " · ".join(parts)


def cost_text(finding: Finding, report: Report) -> str:
    cost, spend = finding.cost, report.analysis and report.analysis.bill.usd
    if cost.usd is not None:
        share = f" ({percent(cost.usd, spend)})" if spend and cost.usd < spend and cost.usd >= 0.005 else ""
        return f"{'≤ ' if cost.basis == 'upper-bound' else ''}{dollars(cost.usd)}{share}"
    if cost.tokens is not None:
        return f"{cost.tokens:,} tokens/request"
    return "–" if finding.severity is Severity.GREEN else "UNKNOWN"


def rows(report: Report, unfold: bool) -> list[Row]:
    if unfold:
        return [_row(finding, report) for finding in report.findings]
    shown = [f for f in report.findings if f.severity is not Severity.GREEN or f.headline] or report.findings
    alike: dict[tuple[str, Severity], list[Finding]] = {}
    for finding in shown:
        alike.setdefault((finding.rule, finding.severity), []).append(finding)
    folded: list[Row] = []
    by_fix: dict[str, int] = {}
    seen: dict[tuple[str, Severity], int] = {}
    for finding in shown:
        kind = (finding.rule, finding.severity)
        seen[kind], rest = seen.get(kind, 0) + 1, alike[kind][MOST_ALIKE:]
        row = _row(finding, report)
        if seen[kind] > MOST_ALIKE and len(rest) > 1:
            if finding is rest[0]:
                names = listed(dict.fromkeys(other.subject.partition("#")[0] for other in rest))
                folded.append(
                    Row(f"and {len(rest):,} more of {finding.rule} (see --all)", row.severity, names, "–")
                )
        elif row.fix and row.fix in by_fix:
            first = folded[by_fix[row.fix]]
            text, evidence = f"{first.finding}. {row.finding}", f"{first.evidence}; {row.evidence}"
            folded[by_fix[row.fix]] = first._replace(finding=text, evidence=evidence)
        else:
            by_fix[row.fix] = len(folded)
            folded.append(row)
    return folded


def _row(finding: Finding, report: Report) -> Row:
    text = finding.finding
    if finding.ignored is not None:
        text = f"Ignored: {text} ({finding.ignored})"
    elif finding.change:
        text += " (as before)" if finding.change == "same" else f" ({finding.change})"
    return Row(text, finding.severity, finding.evidence, cost_text(finding, report), finding.fix or "")
