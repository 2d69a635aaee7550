"""The model of each subagent."""

from collections.abc import Iterator

from claude_audit.checker import AMBER, GREEN, Context
from claude_audit.checks.common import measured, rule
from claude_audit.claude_code.models import family
from claude_audit.domain.finding import Finding
from claude_audit.domain.listings import Agent
from claude_audit.domain.spend import Ledger
from claude_audit.spend.replay import on_model
from claude_audit.words import counted, listed

CHEAPER: dict[str | None, str] = {"fable": "sonnet", "opus": "sonnet", "sonnet": "haiku"}


def _fix(ctx: Context, agent: Agent, cheaper: str | None) -> str:
    if agent.origin.scope in ("user", "project"):
        choice = f'"model: {cheaper}" (or "model: inherit", if it must)' if cheaper else '"model: inherit"'
        return f"Add {choice} to {ctx.where(agent.origin.path or agent.origin)}"
    forced = " and CLAUDE_CODE_SUBAGENT_MODEL_FORCE=1" if agent.declared_model else ""
    settings = ctx.where(ctx.setup.place.user_settings)
    return f'Set CLAUDE_CODE_SUBAGENT_MODEL={cheaper}{forced} under "env" in {settings}'


def _judge(ctx: Context, agent: Agent, runs: list[Ledger]) -> Finding:
    usd, cheaper, saving = sum(entry.bill.usd or 0 for entry in runs), CHEAPER.get(family(agent.model)), 0.0
    if agent.inherits and cheaper and runs:
        saving = max(
            0, usd - (on_model(runs, ctx.setup.catalog.aliases["anthropic"][cheaper], ctx.prices) or usd)
        )
    is_own = agent.origin.scope in ("user", "project")
    flagged = agent.inherits and (not agent.declared_model if is_own else ctx.is_notable(saving))
    where = ctx.where(agent.origin)
    return ctx.finding(
        AMBER if flagged else GREEN,
        f"Agent {agent.name} {'inherits' if agent.inherits else 'runs on'} {agent.model}",
        f"{where}, {counted(len(runs), 'logged run')}" if runs or agent.built_in else where,
        subject=agent.name,
        at=agent.origin,
        fix=_fix(ctx, agent, cheaper),
        cost=measured(ctx, usd),
        saving=saving,
        saving_basis="upper-bound",
    )


@rule
def subagent_model(ctx: Context) -> Iterator[Finding]:
    runs: dict[str | None, list[Ledger]] = {}
    for entry in ctx.analysis.of_kind("subagent") if ctx.analysis else ():
        runs.setdefault(entry.chain.agent, []).append(entry)
    own = [agent for agent in ctx.setup.agents if not agent.built_in]
    models = listed(f"{agent.name} ({'inherits' if agent.inherits else agent.model})" for agent in own)
    yield ctx.finding(
        GREEN,
        f"{counted(len(own), 'custom subagent')}"
        + (f", {sum(a.inherits for a in own)} on the main model" if own else ""),
        f"{models}; " * bool(own) + f"{len(ctx.setup.agents) - len(own)} built in",
        cost=measured(ctx, sum(entry.bill.usd or 0 for entries in runs.values() for entry in entries)),
        headline=True,
    )
    for agent in ctx.setup.agents:
        yield _judge(ctx, agent, runs.get(agent.name, []))
