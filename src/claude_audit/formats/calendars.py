"""Cron and systemd calendars, and the gaps between their fires."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from itertools import pairwise, takewhile
from typing import Any

from msgspec import Struct

DAY = 86_400
# Fixed, so that gaps do not depend on the clock. The span holds two leap days.
EPOCH = datetime(2027, 1, 3)
LONG_SPAN = timedelta(days=2300)
WEEKLY_SPAN = timedelta(days=15)


class Cadence(Struct, frozen=True):
    gaps: Mapping[int, float]  # seconds -> how many such gaps end on a day with fires
    times: frozenset[int] = frozenset()  # seconds after midnight, where the clock sets them

    @property
    def shortest(self) -> int:
        return min(self.gaps)

    @property
    def longest(self) -> int:
        return max(self.gaps)

    def per_day(self, over: float = 0, up_to: float = float("inf")) -> float:
        return sum(count for gap, count in self.gaps.items() if over < gap <= up_to)


class Calendar(Struct, frozen=True):
    times: frozenset[int]  # seconds after midnight
    days: Iterator[datetime]
    weekly: bool


def every(seconds: int) -> Cadence:
    return Cadence({seconds: max(DAY / seconds, 1)})


def cron_calendar(expression: str) -> Calendar:
    """Raises ValueError for an expression that is wrong or can never fire."""
    from cronsim import CronSim, CronSimError

    if len(expression.split()) != 5:
        raise ValueError("not five fields")
    try:
        return _calendar(CronSim(expression, EPOCH))
    except CronSimError as error:
        raise ValueError("bad cron expression") from error


def systemd_calendar(expression: str) -> Calendar:
    from oncalendar import BaseIterator, OnCalendarError

    words = expression.split()
    if len(words) > 1 and words[-1][0].isalpha():
        words.pop()  # a time zone shifts the fires and leaves the gaps alone
    try:
        return _calendar(BaseIterator(" ".join(words), EPOCH))
    except OnCalendarError as error:
        raise ValueError("bad calendar expression") from error


def _calendar(fires: Any) -> Calendar:
    """Split an iterator into times and days: stepping through each fire of a year takes seconds."""
    times = frozenset(
        h * 3600 + m * 60 + s for h in fires.hours for m in fires.minutes for s in fires.seconds
    )
    fires.hours = fires.minutes = fires.seconds = {0}
    weekly = len(fires.days) == 31 and len(fires.months) == 12 and all(type(d) is int for d in fires.weekdays)
    return Calendar(times, fires, weekly)


def cadence_of(calendars: Iterable[Calendar]) -> Cadence | None:
    """The gaps of a job that fires on all of `calendars`."""
    calendars = list(calendars)
    end = EPOCH + (WEEKLY_SPAN if all(calendar.weekly for calendar in calendars) else LONG_SPAN)
    due: dict[int, list[frozenset[int]]] = {}
    for calendar in calendars:
        for day in takewhile(lambda day: day <= end, calendar.days):
            due.setdefault(day.toordinal(), []).append(calendar.times)
    days = [(day, tuple(due[day])) for day in sorted(due)]
    fires = {kind: sorted(frozenset[int]().union(*kind)) for kind in {kind for _, kind in days}}
    gaps = Counter(
        (later - day) * DAY + fires[later_kind][0] - fires[kind][-1]
        for (day, kind), (later, later_kind) in pairwise(days)
    )
    for kind, repeats in Counter(kind for _, kind in days[1:]).items():
        for earlier_time, time in pairwise(fires[kind]):
            gaps[time - earlier_time] += repeats
    if not gaps:
        return None
    times = frozenset[int]().union(*fires.values())
    return Cadence({gap: count / (len(days) - 1) for gap, count in gaps.items()}, times)
