"""Chooses the findings that get a row of their own."""

from collections import Counter
from typing import NamedTuple

from claude_audit.domain.finding import Finding, Severity
from claude_audit.domain.report import Report

SMALL_SHARE = 0.01


class Room(NamedTuple):
    """How much may be shown."""

    alike: int  # rows of one rule and severity
    amber: int


class Folded(NamedTuple):
    shown: list[Finding]
    hidden: list[Finding]  # flagged ones, which a row sums up


def fold(report: Report, room: Room) -> Folded:
    """The final line's finding always keeps its row."""
    flagged = _one_for_each_fix([finding for finding in report.findings if finding.is_flagged])
    folded = Folded([], [])
    alike: Counter[tuple[str, Severity]] = Counter()
    amber = 0
    for finding in flagged:
        kind = (finding.rule, finding.severity)
        is_amber = finding.severity is Severity.AMBER
        has_room = alike[kind] < room.alike and not (is_amber and amber >= room.amber)
        if _must_show(finding, report) or (has_room and not _is_slight(finding, report)):
            folded.shown.append(finding)
            alike[kind] += 1
            amber += is_amber
        else:
            folded.hidden.append(finding)
    return Folded([*folded.shown, *_summaries(report)] or report.findings, folded.hidden)


def _one_for_each_fix(findings: list[Finding]) -> list[Finding]:
    """Of those that share a fix, the first and so the worst."""
    first: dict[object, Finding] = {}
    for finding in findings:
        fix = repr(finding.edits) if finding.edits else finding.fix
        first.setdefault(fix or id(finding), finding)
    return list(first.values())


def _must_show(finding: Finding, report: Report) -> bool:
    is_final = (finding.rule, finding.subject) == (report.leverage.rule, report.leverage.subject)
    return is_final or (finding.headline and not finding.in_doubt)


def _is_slight(finding: Finding, report: Report) -> bool:
    """An AMBER row that cost under 1%, or that only passes on another row's doubt."""
    if finding.severity is not Severity.AMBER:
        return False
    usd = finding.cost.usd
    is_small = usd is not None and report.analysis is not None and usd < SMALL_SHARE * report.analysis.usd
    return is_small or finding.in_doubt


def _summaries(report: Report) -> list[Finding]:
    """The GREEN rows that answer a question of their own. None stands below a flagged row of its rule."""
    flagged_rules = {finding.rule for finding in report.findings if finding.is_flagged}
    green = (finding for finding in report.findings if finding.headline and not finding.is_flagged)
    return [finding for finding in green if finding.rule not in flagged_rules or report.base]
