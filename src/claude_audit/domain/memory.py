"""Memory files, and what could be moved out of them."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from claude_audit.domain.origin import Origin, Scope

type Loading = Literal["startup", "on-demand", "never"]
type MemoryKind = Literal["instructions", "rule", "agents-md", "auto"]
type CountTokens = Callable[[str], int]

# One byte more, and Claude Code drops the file with its imports.
LARGEST_MEMORY_FILE = 4 * 2**20


class MemoryFile(Struct, frozen=True):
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
    origin: Origin
    target: str
    reason: str
    fix: str
