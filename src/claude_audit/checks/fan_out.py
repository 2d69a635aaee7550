"""Agents that are started in numbers, or by other agents."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from claude_audit.checker import AMBER, GREEN, Context, Finding, Fix, Spend
from claude_audit.checks.common import as_cause, look_at, measured, rule
from claude_audit.checks.edits import setting_fix, variable_fix
from claude_audit.claude_code.settings import Setting
from claude_audit.claude_code.variables import Variable
from claude_audit.domain.spend import Ledger, usd_of
from claude_audit.spend import fan_out
from claude_audit.spend.fan_out import FanOut
from claude_audit.spend.unlogged import missing_agent_logs
from claude_audit.words import counted, joined

NO_NESTING = "1"
SMALL = "small"


@rule
def agent_fan_out(ctx: Context) -> Iterator[Finding]:
    if not ctx.analysis:
        return
    rows = list(_rows(ctx, ctx.analysis))
    yield from rows
    if not rows:
        agents = counted(len(ctx.analysis.of_kind("subagent")), "logged agent")
        yield ctx.finding(GREEN, "No agents were started in numbers", agents)


def _rows(ctx: Context, spend: Spend) -> Iterator[Finding]:
    most = ctx.thresholds["max_agents"]
    if nested := fan_out.nested_agents(spend):
        yield _nested(ctx, nested)
    for name, found in fan_out.large_workflows(spend, most).items():
        yield _workflow(ctx, name, found)
    bursts = fan_out.bursts(spend, most)
    if bursts.runs:
        yield _bursts(ctx, bursts)
    if missing := missing_agent_logs(spend):
        text = "Agents' logs are gone: the total is a lower bound"
        yield ctx.finding(AMBER, text, f"{counted(missing, 'agent')} with no log", subject="missing logs")


def _row(ctx: Context, agents: list[Ledger], text: str, figure: str, subject: str, fix: Fix | str) -> Finding:
    """`fix` is plain words where it is in force already, and says where."""
    usd = usd_of(agents)
    dearest = look_at((agent.session, agent.usd) for agent in agents)
    cost = measured(ctx, usd)
    if isinstance(fix, str):
        return ctx.finding(GREEN, text, joined(figure, fix, by="; "), subject=subject, cost=cost)
    evidence = joined(figure, dearest, by="; ")
    return ctx.finding(ctx.grade(usd), text, evidence, subject=subject, fix=as_cause(fix, usd), cost=cost)


def _nested(ctx: Context, agents: list[Ledger]) -> Finding:
    limit = ctx.setup.chosen.get(Variable.MAX_SPAWN_DEPTH)
    fix: Fix | str = replace(
        variable_fix(ctx, Variable.MAX_SPAWN_DEPTH, NO_NESTING), trade_off="agents then do their own work"
    )
    if limit and str(limit.value) == NO_NESTING:
        fix = f"now ruled out in {ctx.where(limit.origin)}"
    depth = max(agent.chain.depth for agent in agents)
    text = f"Agents started {counted(len(agents), 'nested agent')} of their own"
    return _row(ctx, agents, text, f"down to depth {depth}", "nested", fix)


def _workflow(ctx: Context, name: str, found: FanOut) -> Finding:
    guideline = ctx.setup.chosen.get(Setting.WORKFLOW_SIZE_GUIDELINE)
    fix: Fix | str = replace(
        setting_fix(ctx, Setting.WORKFLOW_SIZE_GUIDELINE, SMALL),
        trade_off="advice to Claude, and no cap: a saved workflow's script must be cut by hand",
    )
    if guideline and guideline.value == SMALL and ctx.setup.client.knows(Setting.WORKFLOW_SIZE_GUIDELINE):
        fix = Fix(action=f"Cut the workflow {name} down: fewer agents, or a cheaper model for each")
        last_run = max(agent.end for agent in found.agents)
        if guideline.origin.path and ctx.setup.changed.get(guideline.origin.path, 0) > last_run:
            fix = f"small ones are now asked for in {ctx.where(guideline.origin)}"
    text = f"The workflow {name} ran {counted(len(found.agents), 'agent')}"
    figure = f"{counted(len(found.runs), 'run')} on {found.agents[0].requests[0].model}"
    return _row(ctx, found.agents, text, figure, name, fix)


def _bursts(ctx: Context, found: FanOut) -> Finding:
    kind = Counter(agent.chain.agent or "unnamed" for agent in found.agents).most_common(1)[0][0]
    text = f"{counted(len(found.agents), 'agent')} were started in {counted(len(found.runs), 'burst')}"
    fix = Fix(action=f"Tell Claude how many {kind} agents to use, and give each several items of the work")
    return _row(ctx, found.agents, text, f"up to {found.largest} at a time, mostly {kind}", "bursts", fix)
