"""Inputs that cannot be trusted: unread or misread files, and logs that disagree with them."""

from collections.abc import Iterator
from pathlib import Path

from claude_audit.checker import AMBER, Context
from claude_audit.checks.common import rule
from claude_audit.claude_code.models import canonical
from claude_audit.domain.finding import Finding
from claude_audit.domain.logs import Session, ttl_used
from claude_audit.domain.origin import Area, Origin
from claude_audit.domain.problem import Problem
from claude_audit.domain.setup import Setup
from claude_audit.words import counted, listed


def _resolved_problems(ctx: Context) -> Iterator[Problem]:
    """Those that show only once the setup is resolved."""
    for model, requests in sorted(ctx.analysis.unpriced_models.items()) if ctx.analysis else ():
        fix = f'Add a [prices."{model}"] table to .claude-audit.toml'
        yield Problem(
            f"No price is known for {model}",
            Origin(note=f"{counted(requests, 'request')} not priced"),
            fix,
            input="logs",
        )


def problem_finding(ctx: Context, problem: Problem, area: Area | None = None) -> Finding:
    origin, where = problem.origin, ctx.where(problem.origin)
    is_file = origin.path is not None and not origin.note
    return ctx.finding(
        AMBER,
        problem.cause,
        f"{where}: UNKNOWN" if problem.unread or not (is_file or any(map(str.isdigit, where))) else where,
        at=origin,
        detail=problem.cause,
        area=area or problem.area,
        fix=f"{problem.fix} in {where}" if problem.fix and (is_file or origin.line) else problem.fix,
    )


@rule
def input_problem(ctx: Context) -> Iterator[Finding]:
    for problem in (*ctx.setup.problems, *_resolved_problems(ctx)):
        yield problem_finding(ctx, problem)


def _differences(setup: Setup, session: Session) -> Iterator[tuple[Area, str, str, str]]:
    """The area, what differs, what the log shows and what the files predict."""
    observed, first, show = session.setup, session.conversation[0], setup.place.show
    if observed.memory is not None:
        logged = {setup.place.expand(path, setup.place.cwd) for path in observed.memory}
        predicted = {
            file.path: file
            for file in setup.startup_memory
            if file.kind != "auto" and file.scope != "managed"
        }
        missing = [path for path, file in predicted.items() if logged.isdisjoint((path, file.real))]
        # A logged file that was not read at all may have been deleted since.
        extra = [file.path for file in setup.memory if file.path in logged and file.loading != "startup"]
        if missing:
            yield "memory", "Memory files", f"not {listed(map(show, missing))}", "that it loads"
        if extra:
            yield "memory", "Memory files", listed(map(show, extra)), "that it does not load"
    if None not in (observed.deferral, setup.deferral.value) and observed.deferral != setup.deferral.value:
        yield "tools", "Tool deferral", *(("on", "off") if observed.deferral else ("off", "on"))
    unknown = [server.name for server in setup.mcp_servers if server.scope == "log"]
    if unknown and setup.changed.get(setup.place.state_file, 0) < first.time:
        yield "tools", "MCP servers", listed(unknown), "no such server"
    if (
        setup.model.origin.is_chosen
        and not setup.switches
        and canonical(first.model) != canonical(setup.model.value)
    ):
        yield "model", "The model", first.model, setup.model.value
    if (ttl := ttl_used(session.conversation)) and setup.cache_ttl.value not in (ttl, None):
        yield "cache", "The cache TTL", ttl, str(setup.cache_ttl.value)


@rule
def setup_drift(ctx: Context) -> Iterator[Finding]:
    setup, session = ctx.setup, ctx.setup.newest
    if not session or not session.cwd or Path(session.cwd) != setup.place.cwd:
        return
    # Claude Code rewrites these two itself during a session.
    own = {setup.place.state_file, *(file.path for file in setup.memory if file.kind == "auto")}
    if any(time > session.conversation[0].time for path, time in setup.changed.items() if path not in own):
        return
    for area, what, logged, predicted in _differences(setup, session):
        yield ctx.finding(
            AMBER,
            f"{what}: the newest log differs from the files",
            f"{ctx.where(session.origin)} shows {logged}; the files predict {predicted}",
            subject=what.lower(),
            detail=logged,
            area=area,
            at=session.origin,
            fix="Look for flags or variables in the alias, script or editor that starts Claude Code",
        )
