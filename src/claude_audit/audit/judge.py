"""Runs the checkers, applies ignores and the base, and sorts."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from claude_audit.audit.leverage import highest_leverage
from claude_audit.audit.registry import crash
from claude_audit.audit.workspace import Workspace
from claude_audit.checker import AMBER, GREEN, Context
from claude_audit.checks.inputs import problem_finding
from claude_audit.collect.config import require_known
from claude_audit.domain.config import Ignore
from claude_audit.domain.finding import Finding
from claude_audit.domain.origin import AREAS
from claude_audit.domain.place import Place
from claude_audit.domain.problem import Problem, UsageError
from claude_audit.domain.report import Comparison, Report
from claude_audit.domain.setup import Setup


def audit(workspace: Workspace) -> Report:
    options, rules = workspace.options, workspace.registry.rules
    for name in options.only:
        try:
            require_known(name, [*AREAS, *rules], "area or rule")
        except UsageError as error:
            raise UsageError(f"--only: {error}") from None
    workspace.thresholds  # noqa: B018  (a bad config is refused before the slow part)
    workspace.count_early()
    setup, base, earlier = workspace.setup, None, None
    if options.base:
        base_setup = workspace.base_setup(options.base)
        base = Comparison(options.base, base_setup.startup_tokens())
        earlier, _ = _run_checkers(workspace, base_setup, None)
    findings, crashed = _run_checkers(workspace, setup, base)
    if earlier is not None:
        findings = _compared(findings, earlier)
    findings.sort(key=lambda f: (f.severity.rank, -(f.cost.usd or 0), -(f.cost.tokens or 0)))
    return Report(
        setup=setup,
        analysis=workspace.analysis,
        base=base,
        rules=rules,
        findings=findings,
        leverage=highest_leverage(findings, workspace.analysis),
        crashed=crashed,
    )


def _run_checkers(workspace: Workspace, setup: Setup, base: Comparison | None) -> tuple[list[Finding], bool]:
    rules, checkers, load_crashes = workspace.registry
    only, ignores = workspace.options.only, workspace.config.ignores
    context = Context(
        rule=rules["input-problem"],
        setup=setup,
        analysis=workspace.analysis,
        prices=workspace.prices,
        base=base,
        all_thresholds=workspace.thresholds,
    )
    findings: list[Finding] = []
    crashes = list(load_crashes)
    for name, rule in rules.items():
        if not only or name in only or rule.area in (None, *only):
            try:
                findings += [
                    Finding.model_validate(f) for f in checkers[name].check(replace(context, rule=rule))
                ]
            except Exception as error:
                crashes.append(replace(crash(f"The checker {name}", error), input="memory"))
    findings = _with_doubts(findings, setup.problems)
    findings += [problem_finding(context, problem) for problem in _stale(ignores, findings, setup.place)]
    findings = [_after_ignores(finding, ignores, setup.place) for finding in findings]
    findings = [finding for finding in findings if not only or finding.rule in only or finding.area in only]
    findings += [problem_finding(context, problem) for problem in crashes]
    return findings, bool(crashes) or any(problem.crashed for problem in setup.problems)


def _with_doubts(findings: list[Finding], problems: Sequence[Problem]) -> list[Finding]:
    """An area's summary is never GREEN while one of its inputs is unread."""
    doubted = {problem.area for problem in problems if problem.unread}
    return [
        f.model_copy(
            update={"severity": AMBER, "evidence": f"{f.evidence}; UNKNOWN: not all inputs were read"}
        )
        if f.severity is GREEN and f.headline and f.area in doubted
        else f
        for f in findings
    ]


def _covers(ignore: Ignore, finding: Finding, place: Place) -> bool:
    if finding.rule != ignore.rule or finding.severity is GREEN:
        return False
    names = [
        finding.subject,
        finding.subject.partition("#")[0],
        *([place.show(finding.path)] if finding.path else []),
    ]
    pattern = ignore.subject.replace("\\", "/").removeprefix("./")
    return any(name == pattern or fnmatchcase(name, pattern) for name in names)


def _stale(ignores: Sequence[Ignore], findings: list[Finding], place: Place) -> list[Problem]:
    """A rule that yielded nothing, for want of logs or by --only, cannot show that its ignore is stale."""
    areas = {finding.rule: finding.area for finding in findings}
    return [
        Problem(
            f"The ignore of {i.rule} for {i.subject} matches nothing",
            i.origin,
            "Remove the ignore",
        )
        for i in ignores
        if i.rule in areas and not any(_covers(i, finding, place) for finding in findings)
    ]


def _after_ignores(finding: Finding, ignores: Sequence[Ignore], place: Place) -> Finding:
    if not (ignore := next((ignore for ignore in ignores if _covers(ignore, finding, place)), None)):
        return finding
    no_fix = dict.fromkeys(("fix", "saving_usd", "saving_basis"))
    return finding.model_copy(
        update={"severity": GREEN, "ignored": ignore.reason, "headline": False, **no_fix}
    )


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
