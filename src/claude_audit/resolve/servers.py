"""What the logs and the probe add to the list of MCP servers."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from claude_audit.claude_code.settings import Setting
from claude_audit.claude_code.tools import CONNECTOR_PREFIX
from claude_audit.claude_code.variables import FALSE_WORDS, Variable
from claude_audit.domain.logs import OfferedTools, Session
from claude_audit.domain.names import Names
from claude_audit.domain.servers import McpServer, Probe
from claude_audit.domain.settings import Settings
from claude_audit.resolve.aliases import Situation

_SCHEMA_NAME = re.compile(r'"name":"([^"]+)"')
_IS_ID = re.compile(r"[\w-]{1,100}")


class _Sent(NamedTuple):
    """What a session is sent of one server."""

    tools: Sequence[str]
    schemas: str
    instructions: str


def with_logs(servers: Sequence[McpServer], situation: Situation) -> tuple[McpServer, ...]:
    """The configured servers and those that only the newest log shows, without their secrets."""
    names = Names(servers=[server.id for server in servers])
    newest_with: dict[OfferedTools, Session] = {}
    for session in situation.sessions:
        newest_with.setdefault(session.setup.tools, session)
    found = [*servers, *_only_logged(servers, situation, names)]
    sized = (_sized(server, situation.settings, newest_with, names) for server in found)
    return tuple(replace(server, entry={}) for server in sized)


def _only_logged(servers: Sequence[McpServer], situation: Situation, names: Names) -> list[McpServer]:
    newest = situation.newest
    if not newest:
        return []
    known = {server.id for server in servers}
    logged = [*names.tools_by_server(newest.setup.tools), *dict(newest.setup.tools.instructions)]
    new = [name for name in dict.fromkeys(logged) if name not in known and _IS_ID.fullmatch(name)]
    return [_from_log(name, newest, situation.settings) for name in new]


def _from_log(server_id: str, newest: Session, settings: Settings) -> McpServer:
    if not server_id.startswith(CONNECTOR_PREFIX):
        return McpServer(server_id, server_id, "log", newest.origin, off="in the log, but in no file")
    name = "claude.ai " + server_id.removeprefix(CONNECTOR_PREFIX).replace("_", " ")
    server = McpServer(name, server_id, "account", newest.origin)
    if _connectors_are_off(settings):
        return replace(server, off="connectors are turned off")
    return replace(server, off=server.turned_off(settings))


def _connectors_are_off(settings: Settings) -> bool:
    variable = settings.variable(Variable.ENABLE_CONNECTORS)
    if variable and variable.value.lower() in FALSE_WORDS:
        return True
    return any(found.value for found in settings.each(Setting.DISABLE_CLAUDE_AI_CONNECTORS))


def _sized(
    server: McpServer, settings: Settings, newest_with: dict[OfferedTools, Session], names: Names
) -> McpServer:
    if server.probe and not server.probe.failure:
        return _with_texts(server, _as_probed(server.probe, settings))
    offers = [offered for offered in newest_with if server.id in names.tools_by_server(offered)]
    if not offers:
        return server
    schemas = (_all_schemas(offered, names.tools_by_server(offered)[server.id]) for offered in offers)
    sent = _Sent(
        tools=names.tools_by_server(offers[0])[server.id],
        schemas=next(filter(None, schemas), ""),
        instructions=dict(offers[0].instructions).get(server.id, ""),
    )
    return replace(_with_texts(server, sent), seen=newest_with[offers[0]].end)


def _as_probed(probe: Probe, settings: Settings) -> _Sent:
    denied = settings.names(Setting.PERMISSIONS, "deny")
    return _Sent(sorted(set(probe.tools).difference(denied)), probe.schemas, probe.instructions)


def _all_schemas(offered: OfferedTools, tools: Sequence[str]) -> str:
    """Nothing unless every one of the tools was loaded up front."""
    wanted = set(tools)
    lines = [line for line in offered.schemas.split("\n") if _tool_of(line) in wanted]
    return "\n".join(lines) if len(lines) >= len(wanted) else ""


def _tool_of(schema: str) -> str | None:
    name = _SCHEMA_NAME.search(schema)
    return name[1] if name else None


def _with_texts(server: McpServer, sent: _Sent) -> McpServer:
    return replace(
        server,
        tools=len(sent.tools),
        deferred_text="\n".join([*sent.tools, sent.instructions]).strip(),
        loaded_text=f"{sent.schemas}\n{sent.instructions}".strip() if sent.schemas else None,
    )
