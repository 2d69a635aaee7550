"""Claude Code's own durable tasks, and those of the Desktop app."""

from collections.abc import Iterator

from claude_audit.collect.schedulers.job import read_cadence
from claude_audit.domain.jobs import Job
from claude_audit.domain.origin import Origin
from claude_audit.domain.place import Place
from claude_audit.domain.settings import Settings
from claude_audit.formats.calendars import DAY, cron_calendar
from claude_audit.formats.loose import dig, typed
from claude_audit.system.files import Files

# Tasks without maxAgeMs were made before the lifetime grew to 30 days.
OLD_LIFETIME_MS = 7 * DAY * 1000


def durable_tasks(files: Files, place: Place, settings: Settings, now: float) -> Iterator[Job]:
    if not (document := files.json(place.cwd / ".claude/scheduled_tasks.json")):
        return
    for index, task in enumerate(typed(list, document.data, "tasks")):
        origin = document.origin("tasks", index, "cron")
        recurring = dig(task, "recurring") is True
        cadence = (
            read_cadence(files, origin, cron_calendar, [typed(str, task, "cron")]) if recurring else None
        )
        created = typed(int, task, "createdAt")
        expires = created + (typed(int, task, "maxAgeMs") or OLD_LIFETIME_MS)
        off = (
            "expired" if recurring and created and expires < now * 1000 and not dig(task, "permanent") else ""
        )
        if settings.switch("CLAUDE_CODE_DISABLE_CRON"):
            off = "CLAUDE_CODE_DISABLE_CRON is set"
        name = typed(str, task, "id") or f"task {index + 1}"
        yield Job("task", name, origin, True, None if off else cadence, "claude", off)


def desktop_tasks(files: Files, place: Place) -> Iterator[Job]:
    """Only the prompt is on disk. The app keeps the schedule to itself."""
    for folder in files.children(place.config / "scheduled-tasks"):
        if files.kind(folder / "SKILL.md"):
            yield Job(
                "desktop",
                folder.name,
                Origin(folder / "SKILL.md"),
                True,
                None,
                "claude",
                interval_unknown=True,
            )
