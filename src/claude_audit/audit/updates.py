"""One update of Claude Code serves every fix that needs one."""

from claude_audit.claude_code.versions import version_numbers
from claude_audit.domain.finding import Finding
from claude_audit.domain.sentences import update_words


def with_one_update(findings: list[Finding]) -> list[Finding]:
    """Every fix that asks for an update names the newest version that any of them needs."""
    needed = [finding.needs_version for finding in findings if finding.needs_version]
    if not needed:
        return findings
    newest = max(needed, key=version_numbers)
    return [_asking_for(newest, finding) for finding in findings]


def _asking_for(version: str, finding: Finding) -> Finding:
    if not finding.fix or not finding.needs_version:
        return finding
    fix = finding.fix.replace(update_words(finding.needs_version), update_words(version))
    return finding.model_copy(update={"fix": fix})
