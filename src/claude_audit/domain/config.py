"""The project's .claude-audit.toml."""

from msgspec import Struct

from claude_audit.claude_code.models import Price
from claude_audit.domain.origin import Origin


class Ignore(Struct, frozen=True):
    rule: str
    subject: str
    reason: str
    origin: Origin


class Config(Struct, frozen=True):
    thresholds: dict[str, dict[str, float]] = {}
    prices: dict[str, Price] = {}
    ignores: tuple[Ignore, ...] = ()
