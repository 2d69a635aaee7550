"""Applies the config's ignores, and finds those that match nothing."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from claude_audit.domain.config import Ignore
from claude_audit.domain.finding import Finding, Severity
from claude_audit.domain.origin import Area
from claude_audit.domain.place import Place
from claude_audit.domain.problem import Problem


def with_ignores(findings: list[Finding], ignores: Sequence[Ignore], place: Place) -> list[Finding]:
    """An ignored finding turns GREEN, and keeps the reason."""
    return [_after_ignores(finding, ignores, place) for finding in findings]


def stale_ignores(
    ignores: Sequence[Ignore], findings: list[Finding], place: Place
) -> list[tuple[Problem, Area]]:
    """A rule that yielded nothing, for want of logs or by --only, cannot show that its ignore is stale."""
    if place.project_only:  # it may be for a personal file or server, which this scope does not see
        return []
    areas = {finding.rule: finding.area for finding in findings}
    stale = []
    for ignore in ignores:
        if ignore.rule in areas and not any(_covers(ignore, finding, place) for finding in findings):
            cause = f"The ignore of {ignore.rule} for {ignore.subject} matches nothing"
            stale.append((Problem(cause, ignore.origin, "Remove the ignore"), areas[ignore.rule]))
    return stale


def _after_ignores(finding: Finding, ignores: Sequence[Ignore], place: Place) -> Finding:
    for ignore in ignores:
        if _covers(ignore, finding, place):
            update = {"severity": Severity.GREEN, "ignored": ignore.reason, "headline": False}
            return finding.without_fix().model_copy(update=update)
    return finding


def _covers(ignore: Ignore, finding: Finding, place: Place) -> bool:
    if finding.rule != ignore.rule or not finding.is_flagged:
        return False
    names = [finding.subject, finding.subject.partition("#")[0]]
    if finding.path:
        names.append(place.show(finding.path))
    return any(name == ignore.pattern or fnmatchcase(name, ignore.pattern) for name in names)
