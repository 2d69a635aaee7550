"""The title and the rows that the table, the Markdown and the page share."""

from collections import Counter
from collections.abc import Iterator

from claude_audit.domain.finding import Finding, Severity
from claude_audit.domain.report import Report
from claude_audit.domain.spend import Spend
from claude_audit.render.folding import Folded, Room, fold
from claude_audit.render.layout import HEADERS, Row, table_lines
from claude_audit.render.terminal import Screen
from claude_audit.words import counted, date_span, dollars, joined, listed, percent

__all__ = ["HEADERS", "Row", "cost_text", "rows", "title", "window_title"]

# A report fits one screen: 40 lines at 100 columns, with its title and its final line.
USUAL_SCREEN = Screen(width=100)
MOST_TABLE_LINES = 34
# Tried in turn until the table fits.
ROOMS = (Room(alike=3, amber=99), Room(alike=2, amber=99), *(Room(1, amber) for amber in range(8, 0, -1)))
NO_COST = "–"


def window_title(spend: Spend) -> str:
    sessions = counted(len({session.id for session in spend.sessions}), "session")
    return f"{sessions}, {date_span(spend.start, spend.end)} · {dollars(spend.bill.usd)} at API prices"


def title(report: Report) -> str:
    place = report.setup.place
    ignored = sum(finding.ignored is not None for finding in report.findings)
    # A clone's folder name differs from machine to machine.
    subject = ["Project scope"] if place.project_only else [place.cwd.name or "/", *_spend_parts(report)]
    return joined(
        *subject,
        f"against {report.base.revision}" if report.base else None,
        f"{ignored} ignored" if ignored else None,
        by=" · ",
    )


def _spend_parts(report: Report) -> Iterator[str]:
    spend = report.analysis
    if report.setup.plan.on_subscription and report.setup.plan.name:
        yield f"{report.setup.plan.name} plan"
    yield window_title(spend) if spend else "no logs"
    if report.machine and report.machine is not spend and report.machine.usd:
        share = percent(spend.usd if spend else 0, report.machine.usd)
        yield f"{share} of this machine's {dollars(report.machine.usd)}"


def cost_text(finding: Finding, report: Report) -> str:
    cost = finding.cost
    if cost.usd is not None:
        bound = "≤ " if cost.basis == "upper-bound" else ""
        return bound + _with_share(cost.usd, cost.of_usd, report)
    if cost.tokens is not None:
        return f"{cost.tokens:,} tokens/request"
    return "UNKNOWN" if finding.is_flagged else NO_COST


def _with_share(usd: float, of_usd: float | None, report: Report) -> str:
    """A subscriber does not pay these dollars, so the share leads."""
    whole = of_usd or (report.analysis.usd if report.analysis else 0)
    if not 0.005 <= usd < whole:
        return dollars(usd)
    share = percent(usd, whole)
    return f"{share} ({dollars(usd)})" if report.setup.plan.on_subscription else f"{dollars(usd)} ({share})"


def rows(report: Report, unfold: bool) -> list[Row]:
    """The same in every format and at every width."""
    if unfold:
        return [_row(finding, report) for finding in report.findings]
    for room in ROOMS:
        shown = _rows_of(fold(report, room), report)
        if len(table_lines(shown, USUAL_SCREEN)) <= MOST_TABLE_LINES:
            break
    return shown


def _rows_of(folded: Folded, report: Report) -> list[Row]:
    shown = []
    for severity in Severity:
        own = [finding for finding in folded.shown if finding.severity is severity]
        hidden = [finding for finding in folded.hidden if finding.severity is severity]
        shown += [_row(finding, report) for finding in own]
        shown += _sums(hidden, severity)
    return shown


def _sums(hidden: list[Finding], severity: Severity) -> Iterator[Row]:
    others = [finding for finding in hidden if not finding.in_doubt]
    if others:
        yield Row(f"and {len(others):,} more (see --all)", severity, _by_rule(others), NO_COST)
    if doubted := len(hidden) - len(others):
        text = f"{counted(doubted, 'check')} cannot pass with an input unread"
        yield Row(text, severity, "UNKNOWN (see --all)", NO_COST)


def _by_rule(findings: list[Finding]) -> str:
    numbers = Counter(finding.rule for finding in findings)
    return listed((f"{rule} ({number:,})" for rule, number in numbers.items()), most=2)


def _row(finding: Finding, report: Report) -> Row:
    return Row(
        _text(finding), finding.severity, finding.evidence, cost_text(finding, report), finding.fix or ""
    )


def _text(finding: Finding) -> str:
    if finding.ignored is not None:
        return f"Ignored: {finding.finding} ({finding.ignored})"
    if finding.change == "same":
        return f"{finding.finding} (as before)"
    return f"{finding.finding} ({finding.change})" if finding.change else finding.finding
