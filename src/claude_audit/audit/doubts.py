"""No rule passes while one of its own inputs is unread."""

from collections.abc import Mapping, Sequence

from claude_audit.domain.finding import Finding, Rule, Severity
from claude_audit.domain.origin import Area
from claude_audit.domain.problem import Input, Problem

# For a rule whose page does not say what it reads.
USUAL_INPUTS: dict[Area | None, tuple[Input, ...]] = {
    "memory": ("memory", "settings"),
    "tools": ("servers", "plugins", "settings"),
    "model": ("settings",),
    "hooks": ("hooks", "plugins", "settings"),
    "subagents": ("agents", "plugins", "settings"),
    "scheduled": ("jobs",),
    "cache": ("logs",),
    None: (),
}


def with_doubts(
    findings: list[Finding], problems: Sequence[Problem], rules: Mapping[str, Rule]
) -> list[Finding]:
    """A GREEN finding turns AMBER if an input that it rests on could not be read."""
    unread = [problem for problem in problems if problem.unread]
    return [_doubted(one) if _is_in_doubt(one, rules.get(one.rule), unread) else one for one in findings]


def _is_in_doubt(finding: Finding, rule: Rule | None, unread: list[Problem]) -> bool:
    if finding.is_flagged or not rule:
        return False
    reads = USUAL_INPUTS[rule.area] if rule.reads is None else rule.reads
    own = [problem for problem in unread if problem.input in reads]
    # A row on one file that was read still holds. One on the whole does not.
    is_on_one_file = finding.path is not None and not finding.headline
    if is_on_one_file:
        return any(problem.origin.path == finding.path for problem in own)
    return bool(own)


def _doubted(finding: Finding) -> Finding:
    evidence = f"{finding.evidence}; UNKNOWN: not all inputs were read"
    return finding.model_copy(update={"severity": Severity.AMBER, "evidence": evidence, "in_doubt": True})
