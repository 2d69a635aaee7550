"""The cache lifetime of each job, and the jobs that only logs know of."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from claude_audit.domain.jobs import Job
from claude_audit.domain.logs import WAKE_UPS, LoggedLoop, Session, ttl_used
from claude_audit.formats.calendars import Cadence, cadence_of, cron_calendar
from claude_audit.resolve.cache import main_ttl
from claude_audit.resolve.models import Models
from claude_audit.words import counted


def with_logs(jobs: Sequence[Job], models: Models, model: str, sessions: list[Session]) -> tuple[Job, ...]:
    durable = {job.name for job in jobs if job.kind == "task"}
    on_disk = (replace(job, ttl=_ttl(job, models, model)) if job.runs_claude else job for job in jobs)
    return (*on_disk, *_logged(sessions, durable))


def _ttl(job: Job, models: Models, model: str) -> str | None:
    settings, newest = models.settings, models.newest
    if job.kind == "workflow":  # a runner has the repository's settings and nothing else of this machine's
        layers = tuple(layer for layer in settings.layers if layer.scope == "project")
        settings, newest = replace(settings, layers=layers, shell={}), None
    elif "ANTHROPIC_API_KEY" in job.variables:  # the log may be a subscriber's
        newest = None
    settings = replace(settings, shell={**settings.shell, **job.variables})
    return main_ttl(Models(settings, models.catalog, models.client, newest), model).value


def _logged(sessions: list[Session], known: set[str]) -> Iterator[Job]:
    loops: dict[str, tuple[Session, list[LoggedLoop]]] = {}
    for session in sessions:
        for name, loop in session.observed.loops.items():
            loops.setdefault(name, (session, []))[1].append(loop)
    for name, (session, records) in loops.items():
        if name not in known and (cadence := _cadence(name, records)):
            off = "ended" if records[0].ended else ""
            yield Job(
                "loop", name, session.origin, True, cadence, "claude", off, ttl=ttl_used(session.conversation)
            )
    if busy := [session for session in sessions if session.observed.background_jobs]:
        name = counted(sum(session.observed.background_jobs for session in busy), "background job")
        yield Job("background", name, busy[0].origin, False, None)


def _cadence(name: str, records: list[LoggedLoop]) -> Cadence | None:
    if name == WAKE_UPS:
        delays = Counter(delay for loop in records for delay in loop.delays)
        return Cadence(dict(delays)) if delays else None
    try:
        return cadence_of([cron_calendar(records[0].cron or "")]) if records[0].recurring else None
    except ValueError:
        return None
