"""A setup beside the one at a git revision."""

from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from claude_audit.domain.origin import Origin
from claude_audit.domain.setup import Setup

type DearerKind = Literal[
    "model", "agent-model", "effort", "fast-mode", "always-load", "hook-text", "hook-model", "hook-unknown"
]


class FileChange(NamedTuple):
    """The tokens that one file adds to every request, on each side."""

    before: int
    after: int

    @property
    def added(self) -> int:
        """Negative for a trim."""
        return self.after - self.before


class Loosening(Struct, frozen=True):
    """One way in which the change's config lets more pass than the base's."""

    kind: Literal["threshold", "ignore", "price"]
    subject: str  # a rule, or for a price the model
    name: str = ""  # of a threshold
    before: float = 0
    after: float = 0
    line: int | None = None  # of an ignore


class Dearer(Struct, frozen=True):
    """A choice that makes sessions cost more, though it may add no start-up token."""

    kind: DearerKind
    origin: Origin
    name: str = ""  # of the agent, the server or the hook's event
    before: str = ""  # the model or the effort
    after: str = ""
    price_ratio: float | None = None  # of the two models, where both have a price


class Unmeasured(Struct, frozen=True):
    """A start-up input that the change touches, and whose size is UNKNOWN."""

    path: Path
    cause: str
    not_fetched: bool = False  # it is the base's side that this clone lacks


class Comparison(Struct, frozen=True):
    """What is known of the base, and of the change besides its tokens."""

    revision: str
    tokens: dict[Path, int]  # start-up tokens per file at the revision
    config: Path | None = None  # the file that holds the loosenings, or that the change removed
    loosenings: tuple[Loosening, ...] = ()
    dearer: tuple[Dearer, ...] = ()
    unmeasured: tuple[Unmeasured, ...] = ()

    def changes(self, setup: Setup) -> dict[Path, FileChange]:
        """Each file whose tokens differ, largest change first."""
        now = setup.startup_tokens()
        changes = {}
        for path in sorted({*self.tokens, *now}):
            change = FileChange(self.tokens.get(path, 0), now.get(path, 0))
            if change.added:
                changes[path] = change
        return dict(sorted(changes.items(), key=lambda item: -abs(item[1].added)))

    def counted_growth(self, setup: Setup) -> int:
        """The start-up tokens that the change adds, in the inputs that could be measured."""
        return sum(setup.startup_tokens().values()) - sum(self.tokens.values())

    def added_tokens(self, setup: Setup) -> int | None:
        """The start-up tokens that the change adds. None if a part of it could not be measured."""
        return None if self.unmeasured else self.counted_growth(setup)
