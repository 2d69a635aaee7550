"""What cutting a conversation short would cost and save."""

from msgspec import Struct


class Restart(Struct, frozen=True):
    """What starting again involves, in tokens."""

    cached: int  # the part of a prefix that other sessions keep warm
    summary: int  # written by a compaction
    kept: int  # in the context after one, besides the prefix
    measured: bool  # from the user's own compactions


class CutAdvice(Struct, frozen=True):
    peak: int  # the largest context
    window: int | None  # the cheapest autoCompactWindow, if any wins
    saving: float
    compactions: int
    break_even: int | None  # the context from which compacting pays
    horizon: int  # ... within so many requests, the median rest of a session


class Payback(Struct, frozen=True):
    """After how many more requests a cut of one session has paid for itself. None: never."""

    clear: int | None
    compact: int | None


class Jump(Struct, frozen=True):
    index: int
    tokens: int
    cause: str
