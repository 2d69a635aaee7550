"""Reads the dates and spans of the command line. A time without a zone is local."""

import re
from datetime import datetime, timedelta
from math import inf

from claude_audit.domain.logs import Window
from claude_audit.domain.problem import UsageError

DEFAULT_SPAN = "30d"
SPAN_UNITS = {"h": 3600, "d": 86_400, "w": 7 * 86_400}
A_DATE = "a date such as 2026-12-01 or 2026-12-01T17:30"

_SPAN = re.compile(r"([0-9]{1,6})([hdw])")
_HAS_TIME = re.compile(r"[0-9][Tt ][0-9]")


def window_of(since: str | None, until: str | None) -> Window:
    """A span ends at `until`, or else at the newest request."""
    end = _end(until) if until else inf
    since = since or DEFAULT_SPAN
    if since.lower() == "all":
        return Window(end=end)
    span = _SPAN.fullmatch(since.lower())
    if span:
        return Window(end=end, span=int(span[1]) * SPAN_UNITS[span[2]])
    start = moment_of(since, f"--since takes a span such as 30d, {A_DATE}, or all.")
    if start >= end:
        raise UsageError("--since must be earlier than --until.")
    return Window(start=start, end=end)


def window_around(moment: float, since: str | None, until: str | None) -> Window:
    """For `compare`, whose span counts back from its date. With no `since`, all logs are looked at."""
    window = window_of(since or "all", until)
    start = max(window.start, moment - window.span)
    if not start < moment < window.end:
        raise UsageError("DATE must lie between --since and --until.")
    return Window(start=start, end=window.end)


def moment_of(text: str, refusal: str, days_later: int = 0) -> float:
    """A date without a time means the start of that day."""
    try:
        return (datetime.fromisoformat(text) + timedelta(days=days_later)).timestamp()
    except (ValueError, OverflowError, OSError):
        raise UsageError(refusal) from None


def _end(until: str) -> float:
    """A date without a time includes that day."""
    days_later = 0 if _HAS_TIME.search(until) else 1
    return moment_of(until, f"--until takes {A_DATE}.", days_later)
