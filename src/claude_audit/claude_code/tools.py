"""The names of tools."""

import re


def server_id(name: str) -> str:
    """An MCP server's name as it stands in tool names."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)
