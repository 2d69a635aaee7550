"""The names of tools."""

import re
from collections.abc import Collection

SHELL_TOOLS = frozenset({"Bash", "PowerShell"})
AGENT_TOOLS = frozenset({"Agent", "Task"})
FILE_TOOLS = frozenset({"Read", "Edit", "Write", "MultiEdit"})
READ = "Read"
SKILL = "Skill"
TOOL_SEARCH = "ToolSearch"
WEB_SEARCH = "WebSearch"
WORKFLOW = "Workflow"
CRON_CREATE = "CronCreate"
SCHEDULE_WAKE_UP = "ScheduleWakeup"
MONITOR = "Monitor"
CODE_MODE = "REPL"

WAKE_UP_SECONDS = range(60, 3601)

MCP_PREFIX = "mcp__"
CONNECTOR_PREFIX = "claude_ai_"  # servers that come with the account
# Servers that the Desktop app, an editor or the browser extension brings.
CLIENT_SERVER = re.compile(r"ccd_.*|ide|claude-in-chrome|computer-use|Claude_(?:Preview|in_Chrome)")

# A name that ends in a bracket gives an id that ends in "_", and so three in a row.
_LIKELY_SERVER = re.compile(r"(.+?_)__(?!_)|(.+?)__")


def server_id(name: str) -> str:
    """An MCP server's name as it stands in tool names."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def server_of(tool: str, known: Collection[str]) -> str:
    """The id of a tool's server. An id may itself hold "__", so the known ones are tried first."""
    name = tool.removeprefix(MCP_PREFIX)
    fitting = [server for server in known if name.startswith(f"{server}__")]
    if fitting:
        return max(fitting, key=len)
    likely = _LIKELY_SERVER.match(name)
    return (likely[1] or likely[2]) if likely else name
