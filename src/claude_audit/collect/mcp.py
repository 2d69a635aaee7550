"""Reads MCP servers from every scope, and says which of them load."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from claude_audit.claude_code import mcp_servers as mcp
from claude_audit.claude_code.folders import CLAUDE_FOLDER
from claude_audit.claude_code.settings import Setting
from claude_audit.claude_code.state import PROJECTS
from claude_audit.claude_code.tools import server_id
from claude_audit.collect.letter_case import report_other_case
from claude_audit.collect.plugins import Plugin
from claude_audit.domain.document import Document
from claude_audit.domain.origin import Origin, Scope, Sourced
from claude_audit.domain.place import Place
from claude_audit.domain.problem import Problem
from claude_audit.domain.servers import McpServer
from claude_audit.domain.settings import OWN_SCOPES, Settings
from claude_audit.formats.loose import Key, dig, strings, typed
from claude_audit.system.files import Files

type _Endpoint = tuple[str, ...]


def read_servers(files: Files, place: Place, settings: Settings, plugins: list[Plugin]) -> list[McpServer]:
    """One server for each name, with the reason where it does not load."""
    _report_unread_files(files, place)
    servers = _winners(_configured(files, place, settings, plugins))
    own_endpoints = {_endpoint(server) for server in servers if server.active and not server.plugin}
    return [replace(server, off=_why_off(server, settings, own_endpoints)) for server in servers]


def _report_unread_files(files: Files, place: Place) -> None:
    for folder in (place.config, place.cwd / CLAUDE_FOLDER):
        for name in mcp.UNREAD_SERVERS_FILES:
            if files.kind(folder / name):
                fix = f"Move the servers to {mcp.SERVERS_FILE}"
                files.report(Origin(folder / name), "Claude Code does not read this file", fix)


def _winners(configured: Iterable[McpServer]) -> list[McpServer]:
    """The first of each name. A rejected .mcp.json entry uncovers the next."""
    by_name: dict[str, McpServer] = {}
    for server in configured:
        rival = by_name.get(server.name)
        if rival is None or (rival.off and rival.scope == "project"):
            by_name[server.name] = server
    return list(by_name.values())


def _configured(files: Files, place: Place, settings: Settings, plugins: list[Plugin]) -> Iterator[McpServer]:
    """Highest precedence first. A managed file shuts out all others."""
    if managed := files.json(place.managed / mcp.MANAGED_SERVERS_FILE, "managed"):
        yield from _servers(files, managed, "managed", mcp.SERVERS_KEY)
        return
    yield from _servers(files, settings.state, "local", PROJECTS, settings.project_key, mcp.SERVERS_KEY)
    for folder in place.folders:
        yield from _project_servers(files, folder / mcp.SERVERS_FILE, settings)
    yield from _servers(files, settings.state, "user", mcp.SERVERS_KEY)
    for plugin in plugins:
        yield from _plugin_servers(files, plugin, settings)


def _project_servers(files: Files, path: Path, settings: Settings) -> Iterator[McpServer]:
    report_other_case(files, path.parent, path.name)
    document = files.json(path, "project")
    if document is None:
        return
    if document.data and mcp.SERVERS_KEY not in document.data:
        cause = f'Claude Code ignores this whole file: it has no "{mcp.SERVERS_KEY}" key'
        fix = f'Wrap the servers in "{mcp.SERVERS_KEY}"'
        files.problems.append(Problem(cause, Origin(path, 1), fix, dropped=True))
    rejected = _named_in(Setting.DISABLED_MCPJSON_SERVERS, settings)
    for server in _servers(files, document, "project", mcp.SERVERS_KEY):
        off = f"rejected in {Setting.DISABLED_MCPJSON_SERVERS}" if server.name in rejected else ""
        yield replace(server, off=off, approved=_is_approved(server.name, settings))


def _is_approved(name: str, settings: Settings) -> bool:
    """A repository cannot approve its own servers: its files count only once the user trusts it."""
    own = settings.without_untrusted()
    approves_all = own.value(Setting.ENABLE_ALL_PROJECT_MCP_SERVERS)
    if approves_all is None:
        approves_all = own.project_state(Setting.ENABLE_ALL_PROJECT_MCP_SERVERS)
    return approves_all is True or name in _named_in(Setting.ENABLED_MCPJSON_SERVERS, own)


def _named_in(setting: Setting, settings: Settings) -> list[str]:
    """The project's entry in .claude.json can hold these lists too."""
    return settings.names(setting) + strings(settings.project_state(setting))


def _plugin_servers(files: Files, plugin: Plugin, settings: Settings) -> Iterator[McpServer]:
    approved = settings.trusted or plugin.enabled_by.scope in OWN_SCOPES
    for document in plugin.documents(files, mcp.SERVERS_KEY):
        wrapper = [mcp.SERVERS_KEY] if mcp.SERVERS_KEY in document.data else []  # a plugin may leave it out
        for server in _servers(files, document, "plugin", *wrapper):
            name = mcp.plugin_server_name(plugin.name, server.name)
            yield replace(
                server, name=name, id=server_id(name), plugin=plugin.id, root=plugin.root, approved=approved
            )


def _servers(files: Files, document: Document, scope: Scope, *keys: Key) -> Iterator[McpServer]:
    """The well-formed servers in the object at `keys`."""
    for name, entry in typed(dict, document.data, *keys).items():
        origin = document.origin(*keys, name)
        if not _is_well_formed(entry):
            fix = 'Give the server a "command", or a "type" and a "url"'
            # The key of anything but an object is not known to be a server's name.
            what = f"MCP server {name}" if isinstance(entry, dict) else "entry among the MCP servers"
            files.report(origin, f"Claude Code ignores the malformed {what}", fix)
            continue
        if entry.get("disabled") is True:
            cause = f'Claude Code ignores "disabled" and loads the MCP server {name}'
            fix = "Turn the server off with /mcp, or remove it"
            files.report(document.origin(*keys, name, "disabled"), cause, fix)
        always_load = entry.get(mcp.ALWAYS_LOAD_KEY) is True
        yield McpServer(name, server_id(name), scope, origin, entry, always_load=always_load)


def _is_well_formed(entry: Any) -> bool:
    transport = dig(entry, "type")
    if transport in mcp.REMOTE_TYPES:
        return bool(typed(str, entry, "url"))
    return transport in (None, mcp.STDIO) and bool(typed(str, entry, "command"))


def _endpoint(server: McpServer) -> _Endpoint:
    """What tells one server from another, whatever they are called: its URL or its command line."""
    if url := strings(server.entry.get("url")):
        return tuple(url)
    return (*strings(server.entry["command"]), *strings(server.entry.get("args")))


def _why_off(server: McpServer, settings: Settings, own_endpoints: set[_Endpoint]) -> str:
    if server.off:
        return server.off
    if server.plugin and _endpoint(server) in own_endpoints:
        return "the same as another server"
    if _is_on_any(settings.each(Setting.DENIED_MCP_SERVERS), server):
        return f"in {Setting.DENIED_MCP_SERVERS}"
    allow_lists = list(settings.each(Setting.ALLOWED_MCP_SERVERS))
    if allow_lists and not _is_on_any(allow_lists, server):
        return f"not in {Setting.ALLOWED_MCP_SERVERS}"
    return server.turned_off(settings)


def _is_on_any(lists: Iterable[Sourced[Any]], server: McpServer) -> bool:
    return any(_picks(entry, server) for found in lists for entry in typed(list, found.value))


def _picks(entry: Any, server: McpServer) -> bool:
    if dig(entry, mcp.BY_NAME) == server.name:
        return True
    if tuple(strings(dig(entry, mcp.BY_COMMAND))) == _endpoint(server):
        return True
    url = typed(str, server.entry, "url")
    return bool(url) and fnmatchcase(url, typed(str, entry, mcp.BY_URL))
