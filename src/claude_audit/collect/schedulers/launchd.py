"""launchd agents and daemons."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from claude_audit.collect.schedulers.job import job_of, read_cadence
from claude_audit.collect.shell import Trace
from claude_audit.domain.jobs import Job
from claude_audit.domain.origin import Origin
from claude_audit.domain.place import Place
from claude_audit.formats.calendars import cron_calendar, every
from claude_audit.formats.loose import dig, strings, typed
from claude_audit.system.files import Files

_CRON_FIELDS = ("Minute", "Hour", "Day", "Month", "Weekday")


def read(files: Files, place: Place) -> Iterator[Job]:
    system = place.root / "Library"
    for folder in (place.home / "Library/LaunchAgents", system / "LaunchAgents", system / "LaunchDaemons"):
        for path in files.children(folder, ".plist"):
            plist = _plist(files, path)
            interval, calendar = typed(int, plist, "StartInterval"), dig(plist, "StartCalendarInterval")
            if (interval <= 0 and calendar is None) or dig(plist, "Disabled") is True:
                continue
            variables = {
                k: v for k, v in typed(dict, plist, "EnvironmentVariables").items() if isinstance(v, str)
            }
            words = strings(dig(plist, "ProgramArguments"))
            trace = Trace(
                files, place, place.expand(typed(str, plist, "WorkingDirectory"), place.home), variables
            )
            trace.call((strings(dig(plist, "Program")) or words[:1]) + words[1:])
            entries = calendar if isinstance(calendar, list) else [calendar]
            lines = (" ".join(_field(dig(entry, field)) for field in _CRON_FIELDS) for entry in entries)
            cadence = (
                every(interval) if interval > 0 else read_cadence(files, Origin(path), cron_calendar, lines)
            )
            yield job_of(place, "launchd", path.stem, Origin(path), trace, cadence)


def _field(value: Any) -> str:
    return str(value) if isinstance(value, int) else "*"


def _plist(files: Files, path: Path) -> Any:
    import plistlib

    data = files.data(path)
    try:
        return plistlib.loads(data) if data else None
    except Exception as error:  # plistlib lets through whatever its parsers raise
        origin = Origin(path, getattr(error, "lineno", None))
        files.report(
            origin, "Not read: it is no valid property list", "Repair it; write & as &amp;", unread=True
        )
        return None
