"""What to move out of the start-up memory files, and where to."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from claude_audit.domain.fix import MoveLines

# "file": a section goes to a file that a pointer names. "block": some of its lines do. "rule": either goes
# to a scoped rule. "import": an import becomes a pointer.
type MoveKind = Literal["file", "rule", "block", "import"]
# The share of requests in which a rule with these patterns would have been loaded, if the logs show it.
type LoadedShare = Callable[[Sequence[str]], float | None]


class Limits(NamedTuple):
    """A plan has to get under `limit`, and gets under `aim` where plain reference is enough."""

    limit: int
    aim: int


class RuleScope(Struct, frozen=True):
    """The patterns of a `paths:`, and the share of requests in which their rule would have been loaded."""

    patterns: tuple[str, ...]
    share: float

    @property
    def pattern(self) -> str:
        """All of them in one value, as `paths:` also takes them."""
        return ", ".join(self.patterns)


class Move(Struct, frozen=True, kw_only=True):
    """One step of a plan."""

    kind: MoveKind
    source: Path  # the start-up file whose tokens go
    headings: tuple[str, ...]  # of the sections, or of a block's; for an import, the imported file's name
    tokens: int  # that no longer load at start
    edit: MoveLines
    pointer_tokens: int = 0
    scope: RuleScope | None = None
    is_block: bool = False  # some lines of a section, whose heading and other lines stay
    is_topic: bool = False  # it may hold orders, so its pointer says to read it before work on its subject
    order_lines: tuple[int, ...] = ()  # of `source`, from 1: the orders that are known to go with it

    @property
    def shrinks_by(self) -> int:
        """What the first request loses."""
        return self.tokens - self.pointer_tokens

    @property
    def saves(self) -> int:
        """What the average request loses: a scoped rule comes back once a matching file is touched."""
        if self.scope:
            return round(self.tokens * (1 - self.scope.share)) - self.pointer_tokens
        return self.shrinks_by

    @property
    def rests_on_pointer(self) -> bool:
        """Whether its orders reach Claude only if Claude follows the pointer."""
        return self.is_topic and not self.scope


class MemoryPlan(Struct, frozen=True):
    """The moves that bring some files from `tokens` down to `limits`, or as near as is safe."""

    tokens: int
    limits: Limits
    moves: tuple[Move, ...] = ()

    @property
    def moved(self) -> int:
        """What the moves take off the first request."""
        return sum(move.shrinks_by for move in self.moves)

    @property
    def tokens_after(self) -> int:
        """What still loads at start after the moves."""
        return max(0, self.tokens - self.moved)

    @property
    def shortfall(self) -> int:
        """What is still over the limit after the moves."""
        return max(0, self.tokens_after - self.limits.limit)
