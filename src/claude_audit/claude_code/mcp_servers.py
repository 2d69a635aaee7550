"""Where MCP servers are configured, and the keys that describe one."""

from claude_audit.claude_code.tools import MCP_PREFIX

SERVERS_FILE = ".mcp.json"
MANAGED_SERVERS_FILE = "managed-mcp.json"
# People put these in a .claude folder, where nothing reads them.
UNREAD_SERVERS_FILES = ("mcp.json", SERVERS_FILE)

SERVERS_KEY = "mcpServers"
ALWAYS_LOAD_KEY = "alwaysLoad"

STDIO = "stdio"  # also the type of a server that names none
SSE = "sse"
REMOTE_TYPES = ("http", "streamable-http", SSE, "ws")

# The ways in which an entry of allowedMcpServers or deniedMcpServers picks a server.
BY_NAME = "serverName"
BY_COMMAND = "serverCommand"
BY_URL = "serverUrl"

# Tool descriptions and server instructions are cut here.
LONGEST_MCP_TEXT = 4096


def tool_prefix(server_id: str) -> str:
    """What the names of a server's tools begin with."""
    return f"{MCP_PREFIX}{server_id}__"


def plugin_server_name(plugin: str, server: str) -> str:
    """The name by which Claude Code knows a server that a plugin brings."""
    return f"plugin:{plugin}:{server}"
