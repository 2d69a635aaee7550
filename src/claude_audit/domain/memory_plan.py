"""What could be moved out of the memory files."""

from msgspec import Struct


class Section(Struct, frozen=True):
    heading: str
    text: str  # with its subsections
    parts: tuple["Section", ...] = ()


class Move(Struct, frozen=True):
    """A section that need not load at start. No `paths`: it goes into a skill."""

    section: Section
    paths: str | None
    tokens: int
    tokens_left: int = 0  # a skill's line in the listing

    @property
    def saving(self) -> int:
        return self.tokens - self.tokens_left

    @property
    def target(self) -> str:
        return f'a rule with paths: "{self.paths}"' if self.paths else "a skill"
