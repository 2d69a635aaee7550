"""What went wrong with an input."""

from typing import Literal

from msgspec import Struct

from claude_audit.domain.origin import Area, Origin

type Input = Literal["settings", "plugins", "memory", "skills", "agents", "servers", "hooks", "jobs", "logs"]

# The area in which a problem with each kind of input is shown.
AREA_OF_INPUT: dict[Input, Area] = {
    "settings": "model",
    "plugins": "tools",
    "memory": "memory",
    "skills": "memory",
    "agents": "subagents",
    "servers": "tools",
    "hooks": "hooks",
    "jobs": "scheduled",
    "logs": "cache",
}


class Problem(Struct, frozen=True):
    """An input that the audit cannot read, or that Claude Code ignores or misreads."""

    cause: str
    origin: Origin
    fix: str | None = None
    unread: bool = False  # the audit could not see the content, so no rule that reads this input can pass
    input: Input = "settings"
    dropped: bool = False  # Claude Code ignores the whole file
    crashed: bool = False  # a fault of the audit or of a checker, not of the input

    @property
    def area(self) -> Area:
        return AREA_OF_INPUT[self.input]


class UsageError(Exception):
    """A bad option or config. Its message is safe to print."""
