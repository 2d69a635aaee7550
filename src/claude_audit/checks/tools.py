"""MCP servers, tool deferral and gateways."""

import shlex
from collections.abc import Iterator

from claude_audit.checker import AMBER, GREEN, RED, Context
from claude_audit.checks.common import remove, rule
from claude_audit.claude_code.versions import SPANS
from claude_audit.domain import owners
from claude_audit.domain.finding import Cost, Finding
from claude_audit.domain.logs import Session
from claude_audit.domain.servers import McpServer
from claude_audit.spend.carrying import Carrying, carriers
from claude_audit.words import counted, day, listed

GATEWAY_CURES = ("gateway", "old-gateway")


def _tools(server: McpServer) -> str:
    return "UNKNOWN tools" if server.tools is None else counted(server.tools, "tool")


def _sessions_with(ctx: Context, server: McpServer) -> list[Session]:
    return ctx.analysis.sessions_with(server.id) if ctx.analysis else []


def _carried(ctx: Context, server: McpServer) -> tuple[Cost, float | None]:
    """What a server's definitions cost, each session by its own state, and what deferral would have saved."""
    sessions = _sessions_with(ctx, server)
    up_front = {s.path for s in sessions if f'"mcp__{server.id}__' in s.setup.tools.schemas}
    deferred = {s.path for s in sessions} - up_front
    in_full = Carrying(entry for entry in carriers(ctx.analysis, "user") if entry.session.path in up_front)
    names = ctx.setup.count(server.deferred_text or "")
    schemas = ctx.setup.count(server.loaded_text or "") if up_front else 0
    usd = (in_full.usd(schemas) or 0) + (
        Carrying(entry for entry in carriers(ctx.analysis, "user") if entry.session.path in deferred).usd(
            names
        )
        or 0
    )
    tokens = ctx.setup.server_tokens(server)
    cost = Cost(usd=usd or None, tokens=tokens, basis="measured" if usd else "counted" if tokens else None)
    return cost, in_full.usd(max(0, schemas - names))


def _deferral_fix(ctx: Context) -> str | None:
    deferral, where = ctx.setup.deferral, ctx.where(ctx.setup.deferral.origin)
    base_url = next((ctx.where(gateway.origin) for gateway in ctx.setup.gateways if gateway.is_base_url), "")
    fixes = {
        "variable": remove(ctx, deferral.origin),
        "permission": f"Remove ToolSearch from permissions.deny in {where}",
        "model": f"Choose a newer model in {where}",
        "auto": "Unset ENABLE_TOOL_SEARCH, so that tools are always deferred",
        "upgrade": "Update Claude Code (claude update), so that tools load only when they are used",
        "old-gateway": f"Update Claude Code to {SPANS['gateway-stops-deferral'][1]} or later (claude update)",
        "gateway": "Make the gateway pass defer_loading and beta headers on, "
        f"or remove ANTHROPIC_BASE_URL from {base_url}",
    }
    return fixes.get(deferral.cure or "")


@rule
def tool_deferral(ctx: Context) -> Iterator[Finding]:
    deferral = ctx.setup.deferral
    active = sorted(
        (server for server in ctx.setup.mcp_servers if server.active), key=lambda s: -(s.tools or 0)
    )
    carried = {server.id: _carried(ctx, server) for server in active}
    evidence = counted(len(active), "MCP server") + (": " if active else "")
    evidence += listed((f"{server.name} ({_tools(server)})" for server in active), 4)
    if seen := max((server.seen or 0 for server in active), default=0):
        evidence += f", as logged on {day(seen)}"
    logged = ctx.setup.newest and ctx.setup.newest.setup.deferral
    if deferral.value and not logged and any(gateway.is_base_url for gateway in ctx.setup.gateways):
        evidence += "; no log shows whether the gateway accepts it"
    if deferral.value is not True:
        evidence = f"{deferral.reason} ({ctx.where(deferral.origin)}); {evidence}"
    calls = (
        sum(n for call, n in ctx.analysis.calls.items() if call.startswith(owners.MCP)) if ctx.analysis else 0
    )
    if calls and not active:
        evidence += f", but {counted(calls, 'MCP call')} in the logs"
    costs = [cost for cost, _ in carried.values()]
    usd, known = sum(cost.usd or 0 for cost in costs), all(cost.tokens is not None for cost in costs)
    tokens = sum(cost.tokens or 0 for cost in costs) if known else 0
    yield ctx.finding(
        GREEN if deferral.value else RED if deferral.value is False and (active or calls) else AMBER,
        f"Tool deferral is { {True: 'ACTIVE', False: 'NOT ACTIVE', None: 'UNKNOWN'}[deferral.value] }",
        evidence,
        subject="deferral",
        at=deferral.origin,
        fix=_deferral_fix(ctx),
        cost=Cost(
            usd=usd or None, tokens=tokens or None, basis="measured" if usd else "counted" if tokens else None
        ),
        saving=sum(saving or 0 for _, saving in carried.values()),
        saving_basis="counted",
        headline=True,
    )
    for server in ctx.setup.mcp_servers:
        cost, saving = carried.get(server.id, (Cost(), None))
        where, eager = ctx.where(server.origin), server.active and server.always_load and deferral.value
        state = (
            "loads every tool up front"
            if eager
            else "loads"
            if server.approved
            else "loads once it is approved"
        )
        yield ctx.finding(
            AMBER if eager else GREEN,
            f"MCP server {server.name} {state if server.active else f'is off: {server.off}'}",
            f"{where}, {_tools(server)}",
            subject=server.name,
            at=server.origin,
            fix=f'Remove "alwaysLoad" from {server.name} in {where}',
            cost=cost,
            saving=saving,
            saving_basis="counted",
        )


@rule
def gateway(ctx: Context) -> Iterator[Finding]:
    for found in ctx.setup.gateways:
        stops_deferral = found.is_base_url and ctx.setup.deferral.cure in GATEWAY_CURES
        kind = "proxy" if found.origin.key.upper().endswith("_PROXY") else "gateway"
        where = ctx.where(found.origin) if found.origin.path else f"1 variable in {found.origin.note}"
        yield ctx.finding(
            RED if stops_deferral else AMBER,
            f"{found.origin.key} sets a {kind}"
            + (", and deferral is off because of it" if stops_deferral else ""),
            f"{found.host}, set in {ctx.where(found.origin)}" if found.host else where,
            subject=found.origin.key,
            at=found.origin,
            fix=_deferral_fix(ctx) if stops_deferral else None,  # a gateway is there for a reason
        )
    if not ctx.setup.gateways:
        yield ctx.finding(GREEN, "No gateway or proxy is set", "0 variables", headline=True)


def _removal(ctx: Context, server: McpServer) -> str:
    name = shlex.quote(server.name)
    if server.scope == "user":
        return f"Run claude mcp remove {name} -s user, and add it only in the projects that use it"
    if server.scope == "local":
        return f"Run claude mcp remove {name} -s local"
    if server.scope == "project":
        return f'Add "{server.name}" to disabledMcpjsonServers in .claude/settings.local.json'
    if server.scope == "managed":
        return f"Ask your administrator to remove {server.name} from {ctx.where(server.origin)}"
    return f"Turn {server.name} off for this project with /mcp"


@rule
def mcp_server_use(ctx: Context) -> Iterator[Finding]:
    if not ctx.analysis:
        return
    judged = [
        (s, sessions) for s in ctx.setup.mcp_servers if s.active and (sessions := _sessions_with(ctx, s))
    ]
    for server, sessions in judged:
        calls, (cost, _) = ctx.analysis.server_calls(server.id), _carried(ctx, server)
        usage = (
            "is never called here"
            if calls == 0
            else f"has {counted(calls, 'call')}"
            if calls
            else "has UNKNOWN calls"
        )
        yield ctx.finding(
            GREEN if calls != 0 else RED if ctx.is_costly(cost.usd) else AMBER,
            f"MCP server {server.name} {usage}",
            f"{ctx.where(server.origin)}, {_tools(server)}, loaded in {counted(len(sessions), 'session')}",
            subject=server.name,
            at=server.origin,
            fix=_removal(ctx, server),
            cost=cost,
            saving=cost.usd,
            saving_basis="counted",
        )
    if not judged:
        yield ctx.finding(
            GREEN, "The logs show no configured MCP server", counted(len(ctx.analysis.sessions), "session")
        )
