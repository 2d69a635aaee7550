"""The project's .claude-audit.toml."""

from pathlib import Path

from msgspec import Struct

from claude_audit.claude_code.models import Price
from claude_audit.domain.origin import Origin


class Ignore(Struct, frozen=True):
    """Turns the findings of one rule GREEN, where `subject` matches theirs as a glob."""

    rule: str
    subject: str
    reason: str
    origin: Origin

    @property
    def pattern(self) -> str:
        """The subject in the spelling of findings: forward slashes, and no leading ./"""
        return self.subject.replace("\\", "/").removeprefix("./")


class Config(Struct, frozen=True):
    """What the file changes. With no file, all is empty."""

    thresholds: dict[str, dict[str, float]] = {}  # by rule, then by name
    prices: dict[str, Price] = {}  # by model
    ignores: tuple[Ignore, ...] = ()
    path: Path | None = None
