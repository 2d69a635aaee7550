"""Slash commands that the client carries out by itself. They are logged as skills are, and are none."""

LOCAL_COMMANDS = frozenset(
    {"clear", "compact", "config", "context", "cost", "exit", "login", "mcp", "model", "resume", "usage"}
)
