"""Memory files, and the imports that fail."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from claude_audit.domain.origin import Origin, Scope

type Loading = Literal["startup", "on-demand", "never"]
type MemoryKind = Literal["instructions", "rule", "agents-md", "auto"]
type CountTokens = Callable[[str], int]


class MemoryFile(Struct, frozen=True):
    """A file of instructions, and when Claude Code sends it."""

    path: Path
    scope: Scope
    kind: MemoryKind  # an import has its importer's
    loading: Loading
    text: str = ""  # as sent
    depth: int = 0  # import hops
    reason: str = ""  # why it does not load at start
    scope_mistake: str = ""  # why a rule that was meant to be scoped is not
    oversize: bool = False
    real: Path | None = None  # with links resolved


class BrokenImport(Struct, frozen=True):
    """An `@import` that loads nothing."""

    origin: Origin
    target: str  # as written, or "…" unless that is plainly a path
    reason: str
    fix: str
