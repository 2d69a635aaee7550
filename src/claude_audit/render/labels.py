"""The names, times and remarks that several commands show."""

from collections.abc import Iterator
from pathlib import Path

from claude_audit.domain.logs import SHORT_ID
from claude_audit.domain.place import Place
from claude_audit.domain.spend import Spend
from claude_audit.words import clock, counted, day, listed

DASHES_IN_A_UUID = 4


def moment(time: float) -> str:
    """In local time, such as "3 Dec 2026 17:22"."""
    return f"{day(time)} {clock(time)}"


def from_to(start: float, end: float) -> str:
    """In local time, with the end's date only if it is another."""
    is_one_day = day(start) == day(end)
    return f"{moment(start)} to {clock(end) if is_one_day else moment(end)}"


def folder_label(folder: str | Path, place: Place) -> str:
    """From the home, if it is in it."""
    path = Path(folder)
    if path.is_relative_to(place.home):
        return Path("~", path.relative_to(place.home)).as_posix()
    return str(folder)


def session_label(session_id: str) -> str:
    """Enough for `claude-audit session ID`."""
    return session_id[:SHORT_ID] if session_id.count("-") == DASHES_IN_A_UUID else session_id


def unpriced_remark(spend: Spend) -> Iterator[str]:
    """Nothing, if every request has a price."""
    if spend.unpriced_models:
        models = listed(sorted(spend.unpriced_models))
        yield f"Not priced: {counted(spend.bill.unpriced, 'request')} to {models}."
