"""Hooks."""

from zlib import crc32

from msgspec import Struct

from claude_audit.domain.origin import Origin


class Hook(Struct, frozen=True):
    event: str
    program: str
    origin: Origin
    trims_output: bool
    enabled: bool = True


def fingerprint(command: str) -> int:
    """Ties a command in a log to its hook, without keeping a text that may hold a secret."""
    return crc32(command.strip().encode(errors="replace"))
