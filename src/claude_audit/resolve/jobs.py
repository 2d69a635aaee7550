"""The cache lifetime of each job, and the jobs that only logs know of."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from claude_audit.domain.events import WAKE_UPS, BackgroundJob, Fire, LoopCreated, LoopEnded, WakeUp
from claude_audit.domain.jobs import Job
from claude_audit.domain.logs import Session, ttl_used
from claude_audit.domain.spend import Spend
from claude_audit.formats.calendars import Cadence, cadence_of, cron_calendar
from claude_audit.resolve.aliases import Situation
from claude_audit.resolve.cache import main_ttl
from claude_audit.words import counted


def with_logs(jobs: Sequence[Job], situation: Situation, model: str, spend: Spend | None) -> tuple[Job, ...]:
    durable = {job.name for job in jobs if job.kind == "task"}
    on_disk = (replace(job, ttl=_ttl(job, situation, model)) if job.runs_claude else job for job in jobs)
    return (*on_disk, *(_logged(spend, durable) if spend else ()))


def _ttl(job: Job, situation: Situation, model: str) -> str | None:
    settings, sessions = situation.settings, situation.sessions
    if job.kind == "workflow":  # a runner has the repository's settings and nothing else of this machine's
        layers = tuple(layer for layer in settings.layers if layer.scope == "project")
        settings, sessions = replace(settings, layers=layers, shell={}), []
    elif "ANTHROPIC_API_KEY" in job.variables:  # the log may be a subscriber's
        sessions = []
    settings = replace(settings, shell={**settings.shell, **job.variables})
    return main_ttl(Situation(settings, situation.catalog, situation.client, sessions), model).value


def _logged(spend: Spend, known: set[str]) -> Iterator[Job]:
    loops: dict[str, tuple[Session, Cadence | None]] = {}
    for session, fire in spend.events_of(Fire):
        loops[fire.job] = (session, _cron_cadence(fire.cron))
    for session, created in spend.events_of(LoopCreated):
        loops[created.job] = (session, _cron_cadence(created.cron) if created.recurring else None)
    if wake_ups := spend.events_of(WakeUp):
        loops[WAKE_UPS] = (wake_ups[-1].session, Cadence(dict(Counter(e.delay for _, e in wake_ups))))
    ended = {event.job for _, event in spend.events_of(LoopEnded)}
    for name, (session, cadence) in loops.items():
        if name not in known and cadence:
            off = "ended" if name in ended else ""
            ttl = ttl_used(session.conversation)
            yield Job("loop", name, session.origin, True, cadence, "claude", off, ttl=ttl)
    if background := spend.events_of(BackgroundJob):
        name = counted(len(background), "background job")
        yield Job("background", name, background[-1].session.origin, False, None)


def _cron_cadence(cron: str | None) -> Cadence | None:
    try:
        return cadence_of([cron_calendar(cron or "")])
    except ValueError:
        return None
