"""Reads MCP servers from every scope, and says which of them load."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from msgspec.structs import replace

from claude_audit.claude_code.tools import server_id
from claude_audit.collect.plugins import Plugin
from claude_audit.domain.document import Document
from claude_audit.domain.origin import Origin, Scope
from claude_audit.domain.place import Place
from claude_audit.domain.servers import McpServer
from claude_audit.domain.settings import Settings
from claude_audit.formats.loose import Key, dig, strings, typed
from claude_audit.system.files import Files

REMOTE_TYPES = ("http", "streamable-http", "sse", "ws")
UNREAD_FILES = ("mcp.json", ".mcp.json")


def read_servers(files: Files, place: Place, settings: Settings, plugins: list[Plugin]) -> list[McpServer]:
    for path in (folder / name for folder in (place.config, place.cwd / ".claude") for name in UNREAD_FILES):
        if files.kind(path):
            files.report(Origin(path), "Claude Code does not read this file", "Move the servers to .mcp.json")
    managed = files.json(place.managed / "managed-mcp.json", "managed")
    found = _servers(files, managed, "managed") if managed else _configured(files, place, settings, plugins)
    servers: dict[str, McpServer] = {}
    for server in found:
        rival = servers.get(server.name)
        # A rejected .mcp.json entry uncovers the next one of its name.
        if not rival or (rival.off and rival.scope == "project"):
            servers[server.name] = server
    own = {endpoint(server) for server in servers.values() if server.active and not server.plugin}
    return [replace(server, off=server.off or _why_off(server, settings, own)) for server in servers.values()]


def endpoint(server: McpServer) -> tuple[str, ...]:
    return tuple(
        strings(server.entry.get("url"))
        or strings(server.entry["command"]) + strings(server.entry.get("args"))
    )


def _configured(files: Files, place: Place, settings: Settings, plugins: list[Plugin]) -> Iterator[McpServer]:
    """Highest precedence first."""
    yield from _servers(files, settings.state, "local", ("projects", settings.project_key, "mcpServers"))
    rejected = settings.names("disabledMcpjsonServers") + strings(
        settings.project_state("disabledMcpjsonServers")
    )
    for folder in place.folders:
        if not (document := files.json(folder / ".mcp.json", "project")):
            continue
        if document.data and "mcpServers" not in document.data:
            cause = 'Claude Code ignores this whole file: it has no "mcpServers" key'
            files.report(Origin(document.path, 1), cause, 'Wrap the servers in "mcpServers"')
        for server in _servers(files, document, "project"):
            off = "rejected in disabledMcpjsonServers" if server.name in rejected else ""
            yield replace(server, off=off, approved=_approved(server.name, settings))
    yield from _servers(files, settings.state, "user")
    for plugin in plugins:
        approved = settings.trusted or plugin.enabled_by.scope in ("user", "managed")
        for document in plugin.documents(files, "mcpServers"):
            for server in _servers(
                files, document, "plugin", ("mcpServers",) if "mcpServers" in document.data else ()
            ):
                name = f"plugin:{plugin.name}:{server.name}"
                yield replace(
                    server,
                    name=name,
                    id=server_id(name),
                    plugin=plugin.id,
                    root=plugin.root,
                    approved=approved,
                )


def _servers(
    files: Files, document: Document, scope: Scope, keys: tuple[Key, ...] = ("mcpServers",)
) -> Iterator[McpServer]:
    for name, entry in typed(dict, document.data, *keys).items():
        origin = document.origin(*keys, name)
        kind = dig(entry, "type")
        if not (
            typed(str, entry, "url")
            if kind in REMOTE_TYPES
            else kind in (None, "stdio") and typed(str, entry, "command")
        ):
            fix = 'Give the server a "command", or a "type" and a "url"'
            files.report(origin, f"Claude Code ignores the malformed MCP server {name}", fix)
            continue
        if entry.get("disabled") is True:
            cause = f'Claude Code ignores "disabled" and loads the MCP server {name}'
            files.report(
                document.origin(*keys, name, "disabled"), cause, "Turn the server off with /mcp, or remove it"
            )
        yield McpServer(
            name, server_id(name), scope, origin, entry, always_load=entry.get("alwaysLoad") is True
        )


def _approved(name: str, settings: Settings) -> bool:
    """A repository cannot approve its own servers: its files count only once the user trusts it."""
    sources = [
        layer.data for layer in settings.layers if settings.trusted or layer.scope in ("user", "managed")
    ]
    sources.append(settings.project_state())
    everything = next(
        (v for data in sources if (v := dig(data, "enableAllProjectMcpServers")) is not None), False
    )
    return everything is True or any(name in strings(dig(data, "enabledMcpjsonServers")) for data in sources)


def _why_off(server: McpServer, settings: Settings, own_endpoints: set[tuple[str, ...]]) -> str:
    allowed = list(settings.each("allowedMcpServers"))
    if server.plugin and endpoint(server) in own_endpoints:
        return "the same as another server"
    if any(_on_list(server, found.value) for found in settings.each("deniedMcpServers")):
        return "in deniedMcpServers"
    if allowed and not any(_on_list(server, found.value) for found in allowed):
        return "not in allowedMcpServers"
    return server.turned_off(settings)


def _on_list(server: McpServer, entries: Any) -> bool:
    return any(
        dig(entry, "serverName") == server.name
        or tuple(strings(dig(entry, "serverCommand"))) == endpoint(server)
        or fnmatchcase(typed(str, server.entry, "url") or "\0", typed(str, entry, "serverUrl"))
        for entry in typed(list, entries)
    )
