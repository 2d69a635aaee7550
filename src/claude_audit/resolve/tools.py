"""Gateways, tool deferral, and what logs add to the list of MCP servers."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from claude_audit.claude_code.variables import FALSE_WORDS
from claude_audit.domain.logs import LoggedServer, Session
from claude_audit.domain.origin import DEFAULT, Sourced
from claude_audit.domain.servers import McpServer
from claude_audit.domain.settings import Settings
from claude_audit.domain.setup import Deferral, Gateway
from claude_audit.resolve.models import Models

CONNECTOR = "claude_ai_"
_GATEWAY_VARIABLE = re.compile(
    r"ANTHROPIC_(?:\w+_)?BASE_URL|ANTHROPIC_(?:AUTH_TOKEN|CUSTOM_HEADERS|UNIX_SOCKET)|(?i:(?:HTTPS?|ALL)_PROXY)"
)
# The path must hold no "@": in an unescaped password, what looks like the host is the user name.
_URL = re.compile(
    r"((?:https?|socks\w{0,2})://)(?:[^/?#]*@)?((?:[\w.-]+|\[[0-9a-f:]+\])(?::[0-9]{1,5})?)(?:[/?#][^@]*)?",
    re.IGNORECASE,
)


def gateways(settings: Settings) -> tuple[Gateway, ...]:
    found = []
    for name in sorted(filter(_GATEWAY_VARIABLE.fullmatch, settings.variable_names())):
        if variable := settings.variable(name):
            url = (
                _URL.fullmatch(variable.value.strip()) if name.upper().endswith(("_URL", "_PROXY")) else None
            )
            host = (url[1] + url[2]).lower() if url else None
            if host not in ("https://api.anthropic.com", "https://api.anthropic.com:443"):
                found.append(Gateway(variable.origin, host))
    return tuple(sorted(found, key=lambda gateway: not gateway.is_base_url))


def deferral(models: Models, model: Sourced[str], found: Sequence[Gateway]) -> Deferral:
    """The first condition that holds decides."""
    settings, client, provider, newest = models.settings, models.client, models.provider, models.newest
    variable = settings.variable("ENABLE_TOOL_SEARCH")
    wish = variable.value.strip().lower() if variable else ""
    base_url = next((gateway.origin for gateway in found if gateway.is_base_url), None)
    support = models.catalog.model(model.value).traits.defers_tools
    insisted = variable and variable.origin.scope == "managed"

    if (betas := settings.switch("CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS")) and not insisted:
        return Deferral(False, betas, "experimental betas are disabled", "variable")
    for denied in settings.each("permissions", "deny"):
        if "ToolSearch" in denied.value:
            return Deferral(False, denied.origin, "ToolSearch is denied", "permission")
    if variable and (wish in FALSE_WORDS or wish == "auto:100"):
        return Deferral(False, variable.origin, "ENABLE_TOOL_SEARCH turns it off", "variable")
    if support == "never" or (support == "not-on-vertex" and provider.value == "vertex"):
        return Deferral(False, model.origin, f"{model.value} is too old for it", "model")
    if base_url and newest and newest.observed.deferral_refused:
        return Deferral(False, newest.origin, "the gateway refused it", "gateway")
    by_size = variable if wish.startswith("auto") and wish != "auto:0" else None
    if undecided := by_size or (provider if provider.value == "foundry" else None):
        reason = f"{undecided.origin.key} leaves it to each session"
        if newest and newest.observed.deferral is not None:
            return Deferral(newest.observed.deferral, newest.origin, reason, "auto" if by_size else None)
        return Deferral(None, undecided.origin, reason, "auto" if by_size else None)
    if variable:
        return Deferral(True, variable.origin)
    if not client.has("deferral-by-default"):
        return Deferral(False, client.origin, f"Claude Code {client.version} is too old for it", "upgrade")
    if base_url and client.has("gateway-stops-deferral"):
        return Deferral(
            False, base_url, f"Claude Code {client.version} turns it off behind a gateway", "old-gateway"
        )
    if provider.value == "vertex" and client.has("vertex-stops-deferral"):
        return Deferral(
            False, provider.origin, f"Claude Code {client.version} turns it off on Vertex", "upgrade"
        )
    return Deferral(True, DEFAULT)


def with_logs(
    servers: Sequence[McpServer], settings: Settings, sessions: list[Session]
) -> tuple[McpServer, ...]:
    """`sessions` are newest first."""
    known = {server.id for server in servers}
    only_logged = (
        _from_log(name, sessions[0], settings)
        for s in sessions[:1]
        for name in s.observed.servers
        if name not in known
    )
    return tuple(_with_tools(server, settings, sessions) for server in (*servers, *only_logged))


def _from_log(server_id: str, newest: Session, settings: Settings) -> McpServer:
    if not server_id.startswith(CONNECTOR):
        return McpServer(server_id, server_id, "log", newest.origin, off="in the log, but in no file")
    name = "claude.ai " + server_id.removeprefix(CONNECTOR).replace("_", " ")
    server, switch = (
        McpServer(name, server_id, "account", newest.origin),
        settings.variable("ENABLE_CLAUDEAI_MCP_SERVERS"),
    )
    all_off = any(found.value for found in settings.each("disableClaudeAiConnectors"))
    if all_off or (switch and switch.value.lower() in FALSE_WORDS):
        return replace(server, off="connectors are turned off")
    return replace(server, off=server.turned_off(settings))


def _with_tools(server: McpServer, settings: Settings, sessions: list[Session]) -> McpServer:
    logged = [(s, s.observed.servers[server.id]) for s in sessions if server.id in s.observed.servers]
    logged = [(session, sent) for session, sent in logged if sent.tools]
    if server.probe and not server.probe.failure:
        tools = set(server.probe.tools).difference(settings.names("permissions", "deny"))
        sent, seen = LoggedServer(tools, server.probe.schemas, server.probe.instructions), None
    elif logged:
        whole = (sent.schemas for _, sent in logged if sent.schemas.count("\n") + 1 >= len(sent.tools))
        sent, seen = replace(logged[0][1], schemas=next(filter(None, whole), "")), logged[0][0].end
    else:
        return server
    return replace(
        server,
        tools=len(sent.tools),
        deferred_text="\n".join([*sorted(sent.tools), sent.instructions]).strip(),
        loaded_text=f"{sent.schemas}\n{sent.instructions}".strip() if sent.schemas else None,
        seen=seen,
    )
