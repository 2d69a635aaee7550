"""Where a value came from, and what went wrong on the way."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

type Area = Literal["memory", "tools", "model", "hooks", "subagents", "scheduled", "cache"]
type Scope = Literal["managed", "local", "project", "user", "plugin", "account", "log"]

AREAS: tuple[Area, ...] = ("memory", "tools", "model", "hooks", "subagents", "scheduled", "cache")
SHELL = "the shell"


class Origin(Struct, frozen=True):
    """A line of a file, or a `note` such as "the shell". `key` is the setting or variable."""

    path: Path | None = None
    line: int | None = None
    key: str = ""
    note: str = ""
    scope: Scope | None = None

    @property
    def is_setting(self) -> bool:
        """The user chose it: it is no default and was not read off a log."""
        return bool(self.key)


DEFAULT = Origin(note="the default")


class Sourced[T](Struct, frozen=True):
    value: T
    origin: Origin = DEFAULT


class Problem(Struct, frozen=True):
    """An input that the audit cannot read, or that Claude Code ignores or misreads."""

    cause: str
    origin: Origin
    fix: str | None = None
    # The audit could not see the content, so no pass in these areas can be trusted.
    unread: bool = False
    areas: tuple[Area, ...] = ()
    crashed: bool = False  # a fault of the audit or of a checker, not of the input


class UsageError(Exception):
    """A bad option or config. Its message is safe to print."""
