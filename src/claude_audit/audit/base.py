"""Judges a change against a git revision."""

from collections.abc import Sequence

from msgspec.structs import replace

from claude_audit.audit.judge import Case, Verdict, judge
from claude_audit.audit.project import Project
from claude_audit.checker import GREEN
from claude_audit.domain.comparison import Comparison
from claude_audit.domain.finding import Finding
from claude_audit.domain.logs import Session
from claude_audit.system.repository import at_revision


def judge_change(case: Case, project: Project, sessions: Sequence[Session], revision: str) -> Verdict:
    assert project.shared
    with at_revision(project.place, project.shared, project.programs, revision) as files:
        facts = project.facts_in(project.scoped(files))
    of_logs = [problem for problem in case.setup.problems if problem.input == "logs"]
    facts = replace(facts, problems=(*facts.problems, *of_logs))
    # One tokenizer for both, or a change of model would read as a change of every file.
    before = replace(project.setup(facts, sessions, case.spend), tokenizer=case.setup.tokenizer)
    earlier = judge(replace(case, setup=before))
    verdict = judge(replace(case, base=Comparison(revision, before.startup_tokens())))
    return replace(verdict, findings=_compared(verdict.findings, earlier.findings))


def _compared(findings: list[Finding], earlier: list[Finding]) -> list[Finding]:
    before = {(finding.rule, finding.subject): finding for finding in earlier}

    def change(finding: Finding) -> str | None:
        if finding.severity is GREEN:
            return None
        if not (old := before.get((finding.rule, finding.subject))) or old.severity is GREEN:
            return "new"
        # Jobs are priced in start-up tokens, but a longer CLAUDE.md makes no schedule worse.
        grew = finding.area != "scheduled" and (finding.cost.tokens or 0) > (old.cost.tokens or float("inf"))
        return "worse" if finding.severity.rank < old.severity.rank or grew else "same"

    return [finding.model_copy(update={"change": change(finding)}) for finding in findings]
