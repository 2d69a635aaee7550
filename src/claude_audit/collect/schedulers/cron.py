"""The user's crontab and the system's."""

import re
from collections.abc import Iterator
from pathlib import Path

from claude_audit.collect.schedulers.job import job_of, read_cadence
from claude_audit.collect.shell import Trace
from claude_audit.domain.jobs import Job
from claude_audit.domain.origin import Origin
from claude_audit.domain.place import Place
from claude_audit.formats.calendars import Calendar, cron_calendar
from claude_audit.system.files import Files, cause_of
from claude_audit.system.programs import Programs

MOST_LINES = 1000
_VARIABLE = re.compile(r"""([A-Za-z_]\w*)\s*=\s*["']?(.*?)["']?""")
_UNESCAPED_PERCENT = re.compile(r"(?<!\\)%")


def user_jobs(files: Files, place: Place, programs: Programs) -> Iterator[Job]:
    source = Origin(note="crontab")
    try:
        text = programs.crontab()
    except OSError as error:
        files.report(source, f"Not read: {cause_of(error)}", unread=True)
    else:
        yield from _jobs(files, place, source, text, names_user=False)


def system_jobs(files: Files, place: Place) -> Iterator[Job]:
    etc = place.root / "etc"

    def installed(folder: str) -> list[Path]:
        return [path for path in files.children(etc / folder) if re.fullmatch(r"[\w-]+", path.name)]

    for path in (etc / "crontab", *installed("cron.d")):
        yield from _jobs(files, place, Origin(path), files.text(path) or "", names_user=True)
    for period in ("hourly", "daily", "weekly", "monthly"):
        for path in installed(f"cron.{period}"):
            trace = Trace(files, place, place.home, {}).call([str(path)])
            cadence = read_cadence(files, Origin(path), _calendar, [f"@{period}"])
            yield job_of(place, "cron", place.show(path), Origin(path), trace, cadence)


def _jobs(files: Files, place: Place, source: Origin, text: str, *, names_user: bool) -> Iterator[Job]:
    """Lines are split here: python-crontab cuts a command at " #", even inside quotes."""
    variables: dict[str, str] = {}
    numbered = enumerate(map(str.strip, text.split("\n")), 1)
    lines = [(number, line) for number, line in numbered if line and not line.startswith("#")]
    if len(lines) > MOST_LINES:
        files.report(source, f"Not read: it has over {MOST_LINES:,} entries", unread=True)
        return
    for number, line in lines:
        if assignment := _VARIABLE.fullmatch(line):
            variables[assignment[1]] = assignment[2]
            continue
        origin = Origin(source.path, number, note=source.note)
        time_fields = 1 if line.startswith("@") else 5
        *fields, command = line.removeprefix("-").split(None, time_fields + names_user)
        schedule = " ".join(fields[:time_fields])
        reported = len(files.problems)
        cadence = None if schedule == "@reboot" else read_cadence(files, origin, _calendar, [schedule])
        if len(files.problems) == reported:  # the words of a broken line may be anything
            trace = Trace(files, place, place.home, variables).run(_UNESCAPED_PERCENT.split(command)[0])
            yield job_of(place, "cron", place.where(origin), origin, trace, cadence)


def _calendar(schedule: str) -> Calendar:
    if schedule.startswith("@"):
        from crontab import SPECIALS

        schedule = SPECIALS.get(schedule[1:].lower(), "")
    return cron_calendar(schedule)
