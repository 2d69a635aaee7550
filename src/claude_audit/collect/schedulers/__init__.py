"""Reads scheduled work, one module per scheduler."""

from collections.abc import Iterator

from claude_audit.collect.schedulers import cron, launchd, systemd, tasks, workflows
from claude_audit.domain.jobs import Job
from claude_audit.domain.place import Place
from claude_audit.domain.settings import Settings
from claude_audit.system.files import Files
from claude_audit.system.programs import Programs


def read_jobs(
    files: Files, place: Place, settings: Settings, crontab: Programs | None, now: float
) -> Iterator[Job]:
    yield from tasks.durable_tasks(files, place, settings, now)
    yield from workflows.read(files, place)
    if place.project_only:
        return
    if crontab:
        yield from cron.user_jobs(files, place, crontab)
    yield from cron.system_jobs(files, place)
    yield from systemd.read(files, place)
    yield from launchd.read(files, place)
    yield from tasks.desktop_tasks(files, place)
