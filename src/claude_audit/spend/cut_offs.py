"""Finds each time that the plan cut work off. Retries and parallel sessions log it again and again."""

from msgspec import Struct

from claude_audit.claude_code.limits import FIVE_HOURS, WEEK, WEEKLY_LIMITS
from claude_audit.domain.events import LimitHit
from claude_audit.domain.logs import Session
from claude_audit.domain.spend import Spend

# Replies that were under way still arrive after a refusal, and two clients may round a reset differently.
SLACK_SECONDS = 600


class CutOff(Struct, frozen=True):
    """The refusals of one exhausted limit, oldest first."""

    session: Session  # that was refused first
    hits: list[LimitHit]

    @property
    def first(self) -> LimitHit:
        return self.hits[0]

    @property
    def time(self) -> float:
        return self.first.time

    @property
    def is_weekly(self) -> bool:
        """Where the log does not name the limit, a reset that has a date is too far off for five hours."""
        if self.first.limit:
            return self.first.limit.startswith(WEEKLY_LIMITS)
        return " " in (self.first.resets or "")


def cut_offs(spend: Spend) -> list[CutOff]:
    """Oldest first."""
    found: list[CutOff] = []
    for session, hit in spend.events_of(LimitHit):
        earlier = next((one for one in reversed(found) if _repeats(hit, one, spend)), None)
        if earlier:
            earlier.hits.append(hit)
        else:
            found.append(CutOff(session, [hit]))
    return found


def _repeats(hit: LimitHit, cut_off: CutOff, spend: Spend) -> bool:
    """The reset tells two cut-offs apart. Where it cannot, work that went on between them does."""
    first = cut_off.first
    if first.resets_at and hit.resets_at:
        return abs(hit.resets_at - first.resets_at) <= SLACK_SECONDS
    elapsed = hit.time - first.time
    if elapsed >= WEEK:
        return False
    if first.resets and hit.resets:
        if _hour(first.resets) != _hour(hit.resets):
            return False
        if elapsed < FIVE_HOURS or (cut_off.is_weekly and hit.resets == first.resets):
            return True
    return not _has_work(spend, cut_off.hits[-1].time + SLACK_SECONDS, hit.time)


def _hour(resets: str) -> str:
    """The client drops the date of a reset as it draws near."""
    return resets.split()[-1]


def _has_work(spend: Spend, start: float, end: float) -> bool:
    ledgers = (ledger for ledger in spend.ledgers if ledger.start < end and ledger.end > start)
    return any(start < request.time < end for ledger in ledgers for request in ledger.requests)
