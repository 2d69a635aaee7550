"""MCP servers."""

from pathlib import Path
from typing import Any

from msgspec import Struct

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
    name: str
    id: str  # as in tool names
    scope: Scope
    origin: Origin
    entry: dict[str, Any] = {}  # holds secrets: never shown
    off: str = ""  # why it does not load
    approved: bool = True
    plugin: str | None = None
    root: Path | None = None  # the plugin's folder
    probe: Probe | None = None
    tools: int | None = None
    deferred_text: str | None = None  # what it adds to a request in each state
    loaded_text: str | None = None
    seen: float | None = None  # the time of the log that shows its tools
    always_load: bool = False  # its tools are sent up front, even where others are deferred

    @property
    def active(self) -> bool:
        return not self.off

    def turned_off(self, settings: Settings) -> str:
        """Why it is off, by the switches that reach every kind of server."""
        if self.name in strings(settings.project_state("disabledMcpServers")):
            return "turned off with /mcp"
        whole = f"mcp__{self.id}"
        rules = settings.names("permissions", "deny")
        if any(
            rule == whole or (rule.endswith("*") and f"{whole}__".startswith(rule[:-1])) for rule in rules
        ):
            return "denied in permissions"
        return ""
