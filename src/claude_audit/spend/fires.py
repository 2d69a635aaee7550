"""What a scheduled job's logged fires cost."""

from datetime import datetime
from typing import NamedTuple

from claude_audit.domain.jobs import Job
from claude_audit.domain.spend import Account, Analysis
from claude_audit.formats.calendars import DAY
from claude_audit.spend.ledger import bill_of

# A headless session counts as a job's fire if its first reply comes this soon after one.
START_SECONDS = 90


class Fires(NamedTuple):
    number: int
    usd: float
    missed_usd: float  # the part that a warm cache would have spared


def logged_fires(job: Job, analysis: Analysis) -> Fires:
    if job.kind in ("task", "loop"):
        sessions = {s.path: loop.fires for s in analysis.sessions if (loop := s.observed.loops.get(job.name))}
        accounts = [entry for entry in analysis.accounts if entry.session.path in sessions]
        turns = (
            p for e in accounts for p in zip(e.chain.requests, e.tariffs, strict=True) if p[0].job == job.name
        )
        missed = sum(r.usd for entry in accounts for r in entry.rebuilds if r.request.job == job.name)
        return Fires(sum(sessions.values()), bill_of(turns).usd or 0, missed)
    times = job.cadence.times if job.cadence and job.kind != "workflow" and not job.elsewhere else frozenset()
    starts = [entry for entry in analysis.of_kind("main") if times and _started_by(entry, times)]
    paths = {entry.session.path for entry in starts}
    usd = sum(entry.bill.usd or 0 for entry in analysis.accounts if entry.session.path in paths)
    missed = sum(entry.chain.requests[0].write * (entry.carry[0] - entry.tariffs[0].read) for entry in starts)
    return Fires(len(starts), usd, missed)


def _started_by(entry: Account, times: frozenset[int]) -> bool:
    if not entry.session.headless:
        return False
    start = datetime.fromtimestamp(entry.chain.requests[0].time)
    second = start.hour * 3600 + start.minute * 60 + start.second
    return any((second - delay) % DAY in times for delay in range(START_SECONDS))
