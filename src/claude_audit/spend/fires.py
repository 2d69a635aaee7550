"""What a scheduled job's logged fires cost."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from claude_audit.domain.events import Fire
from claude_audit.domain.jobs import Job
from claude_audit.domain.spend import Ledger, Spend
from claude_audit.formats.calendars import DAY
from claude_audit.spend.billing import bills_by

# A headless session counts as a job's fire if its first reply comes this soon after one.
START_SECONDS = 90


class Fires(NamedTuple):
    number: int
    usd: float
    missed_usd: float  # the part that a warm cache would have spared


def logged_fires(job: Job, analysis: Spend) -> Fires:
    if job.kind in ("task", "loop"):
        fires = [fire for _, fire in analysis.events_of(Fire) if fire.job == job.name]
        bills = bills_by(analysis.ledgers, lambda _, request: job.name if request.job == job.name else None)
        missed = sum(rebuild.usd for rebuild in analysis.rebuilds if rebuild.request.job == job.name)
        return Fires(len(fires), sum(bill.dollars.total for bill in bills.values()), missed)
    times = job.cadence.times if job.cadence and job.kind != "workflow" and not job.elsewhere else frozenset()
    starts = [entry for entry in analysis.of_kind("main") if times and _started_by(entry, times)]
    paths = {entry.session.path for entry in starts}
    usd = sum(entry.bill.usd or 0 for entry in analysis.ledgers if entry.session.path in paths)
    missed = sum(entry.chain.requests[0].write * (entry.carry[0] - entry.tariffs[0].read) for entry in starts)
    return Fires(len(starts), usd, missed)


def _started_by(entry: Ledger, times: frozenset[int]) -> bool:
    if not entry.session.headless:
        return False
    start = datetime.fromtimestamp(entry.chain.requests[0].time)
    second = start.hour * 3600 + start.minute * 60 + start.second
    return any((second - delay) % DAY in times for delay in range(START_SECONDS))


def sessions_of_jobs(jobs: Iterable[Job], spend: Spend) -> set[str]:
    """The paths of the headless sessions that are some job's fire."""
    clocks = [job.cadence.times for job in jobs if job.runs_claude and job.cadence and job.kind != "workflow"]
    mains = spend.of_kind("main")
    return {entry.session.path for times in clocks if times for entry in mains if _started_by(entry, times)}
