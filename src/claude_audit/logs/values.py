"""Takes single values out of a record, whose shape and content cannot be trusted."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from msgspec import Raw
from msgspec.json import Decoder

from claude_audit.claude_code.records import Record
from claude_audit.logs.stream import NOT_DECODED

LATEST_TIME = 2**35
_NAME = re.compile(r"\w[\w:.@/ -]{0,99}")
_PATH = re.compile(r"(?!\w\w+:/)[^\0\n?]{1,1000}")  # and no URL


def time_of(timestamp: str | None) -> float:
    """0 if it is no valid time."""
    try:
        time = datetime.fromisoformat(timestamp or "").timestamp()
    except (ValueError, OverflowError, OSError):
        return 0
    return time if 0 < time < LATEST_TIME else 0


def stamp(record: Record) -> tuple[float, str]:
    """The time and the id of an event that the record shows."""
    return time_of(record.timestamp), record.uuid or ""


def as_name(value: Any) -> str:
    """The value if it has the form of a name, else nothing."""
    return value if isinstance(value, str) and _NAME.fullmatch(value) and "//" not in value else ""


def as_path(value: Any) -> str:
    """The value if it has the form of a path, else nothing."""
    return value if isinstance(value, str) and _PATH.fullmatch(value) else ""


def part_decoder[T](shape: type[T]) -> Callable[[Raw | bytes], T]:
    """Decodes a part that was left raw. A part of another shape gives an empty value."""
    decode = Decoder(shape, strict=False).decode

    def decode_part(part: Raw | bytes) -> T:
        try:
            return decode(part)
        except NOT_DECODED:
            return shape()

    return decode_part
