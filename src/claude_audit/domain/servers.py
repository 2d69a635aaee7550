"""MCP servers."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from claude_audit.claude_code.mcp_servers import tool_prefix
from claude_audit.claude_code.state import DISABLED_MCP_SERVERS
from claude_audit.domain.origin import Origin, Scope
from claude_audit.domain.settings import Settings
from claude_audit.formats.loose import strings


class Probe(Struct, frozen=True):
    """A server's own answer, or why there is none."""

    tools: tuple[str, ...] = ()
    schemas: str = ""
    instructions: str = ""
    failure: str = ""


class McpServer(Struct, frozen=True):
    """A server that a file configures or a log shows."""

    name: str
    id: str  # as in tool names
    scope: Scope
    origin: Origin
    entry: dict[str, Any] = {}  # holds secrets: never shown
    off: str = ""  # why it does not load
    approved: bool = True  # the user has agreed to its being started
    plugin: str | None = None  # the id of the plugin that brings it
    root: Path | None = None  # the plugin's folder
    probe: Probe | None = None
    tools: int | None = None
    deferred_text: str | None = None  # what it adds to a request in each state
    loaded_text: str | None = None
    seen: float | None = None  # the time of the log that shows its tools
    always_load: bool = False  # its tools are sent up front, even where others are deferred

    @property
    def active(self) -> bool:
        """It loads in the next session."""
        return not self.off

    def turned_off(self, settings: Settings) -> str:
        """Why it is off, by the switches that reach every kind of server."""
        if self.name in strings(settings.project_state(DISABLED_MCP_SERVERS)):
            return "turned off with /mcp"
        if any(map(self._is_denied_by, settings.deny_rules)):
            return "denied in permissions"
        return ""

    def _is_denied_by(self, rule: str) -> bool:
        """The rule takes away all of its tools."""
        prefix = tool_prefix(self.id)
        if rule.endswith("*"):
            return prefix.startswith(rule.removesuffix("*"))
        return prefix == f"{rule}__"
