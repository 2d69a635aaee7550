"""Says of each finding whether the change brought it, made it worse, or left it as it was."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from claude_audit.domain.finding import Finding

type Verdict = Literal["new", "worse", "same"]


class Growth(Struct, frozen=True, kw_only=True):
    """What is known of the change, apart from its findings."""

    is_over_threshold: bool  # start-up tokens as a whole grew by more than the gate allows
    size_rules: Collection[str] = ()
    grown: Collection[Path] = ()  # files that add more start-up tokens than they did
    added: Collection[Path] = ()  # files that the base lacks
    removed: Collection[Path] = ()


def verdicts(findings: Sequence[Finding], earlier: Iterable[Finding], growth: Growth) -> list[Verdict | None]:
    """One for each finding, against the base's findings. A GREEN one has none."""
    flagged = [finding for finding in earlier if finding.is_flagged and not finding.in_doubt]
    counterparts = _Counterparts(flagged, growth)
    return [_verdict(finding, counterparts, growth) for finding in findings]


class _Counterparts:
    """Finds what a finding was at the base: under the same subject, or in a file that has since moved."""

    def __init__(self, earlier: list[Finding], growth: Growth) -> None:
        self._by_identity = {(finding.rule, finding.subject): finding for finding in earlier}
        self._in_removed_files = [finding for finding in earlier if finding.path in growth.removed]
        self._added = growth.added

    def take(self, finding: Finding) -> Finding | None:
        same_subject = self._by_identity.get((finding.rule, finding.subject))
        if same_subject or finding.path not in self._added:
            return same_subject
        moved = [old for old in self._in_removed_files if _kind(old) == _kind(finding)]
        if not moved:
            return None
        closest = min(moved, key=lambda old: abs(_tokens(old) - _tokens(finding)))
        self._in_removed_files.remove(closest)
        return closest


def _kind(finding: Finding) -> tuple[str, str]:
    """A finding's identity without its file."""
    _file, _, detail = finding.subject.partition("#")
    return finding.rule, detail


def _tokens(finding: Finding) -> int:
    return finding.cost.tokens or 0


def _verdict(finding: Finding, counterparts: _Counterparts, growth: Growth) -> Verdict | None:
    if not finding.is_flagged:
        return None
    if finding.in_doubt:
        return "same"  # the unread input has a row of its own, which is new if the change brought it
    is_size = finding.rule in growth.size_rules and finding.cost.tokens is not None
    if is_size and not growth.is_over_threshold:
        return "same"
    old = counterparts.take(finding)
    if old is None:
        return "new"
    if finding.severity.rank < old.severity.rank:
        return "worse"
    # A job is priced in start-up tokens too, but a longer CLAUDE.md makes no schedule worse.
    tokens_are_its_own = is_size or finding.path in growth.grown
    if growth.is_over_threshold and tokens_are_its_own and _tokens(finding) > _tokens(old):
        return "worse"
    return "same"
