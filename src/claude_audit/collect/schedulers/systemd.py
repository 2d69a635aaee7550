"""Enabled systemd timers, and services that keep Claude running: the user's and the system's."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from claude_audit.collect.commands.trace import Trace
from claude_audit.collect.schedulers.job import Reader, kept_alive
from claude_audit.collect.schedulers.units import Unit, assignments, is_unit, read_unit, seconds_of
from claude_audit.domain.jobs import Job
from claude_audit.formats.calendars import Cadence, every, systemd_calendar
from claude_audit.formats.shell_syntax import split_words

TIMER = ".timer"
SERVICE = ".service"
INTERVALS = ("OnUnitActiveSec", "OnUnitInactiveSec")
CALENDAR = "OnCalendar"
RESTARTS_AFTER_SUCCESS = ("always", "on-success")
# These may stand before a command or a path, and change how systemd treats it.
PREFIXES = "-@+!:"


def read(reader: Reader) -> Iterator[Job]:
    """A job for each enabled timer, and for each enabled service that runs Claude again and again."""
    place = reader.place
    for folder in (
        place.home / ".config/systemd/user",
        place.root / "etc/systemd/user",
        place.root / "etc/systemd/system",
    ):
        for link in _enabled(reader, folder):
            folders = [folder, reader.files.real(link).parent, link.parent]
            unit = read_unit(reader.files, folders, link.name)
            if link.suffix == TIMER:
                yield _timer_job(reader, unit, folders)
            elif job := _service_job(reader, unit):
                yield job


def _enabled(reader: Reader, folder: Path) -> list[Path]:
    files = reader.files
    links = {link.name: link for wants in files.children(folder, ".wants") for link in files.children(wants)}
    return [link for link in links.values() if link.suffix in (TIMER, SERVICE) and is_unit(files, link)]


def _timer_job(reader: Reader, timer: Unit, folders: list[Path]) -> Job:
    service_name = timer.last("Unit") or timer.name.removesuffix(TIMER) + SERVICE
    service = read_unit(reader.files, folders, service_name)
    trace = _trace(reader, service)
    cadence = None if trace.runs_claude is False else _cadence(reader, timer)
    job = reader.job("systemd", timer.name, timer.origin(*INTERVALS, CALENDAR), trace, cadence)
    return replace(job, service=service.path)


def _service_job(reader: Reader, service: Unit) -> Job | None:
    origin = service.origin("RestartSec", "Restart", "ExecStart")
    job = reader.job("systemd", service.name, origin, _trace(reader, service), None)
    if not job.runs_claude or not (job.restarts or service.last("Restart") in RESTARTS_AFTER_SUCCESS):
        return None
    return kept_alive(replace(job, service=service.path), seconds_of(service.last("RestartSec")))


def _cadence(reader: Reader, timer: Unit) -> Cadence | None:
    for key in INTERVALS:
        if seconds := seconds_of(timer.last(key)):
            return every(seconds)
    return reader.cadence(timer.origin(CALENDAR), systemd_calendar, timer.values(CALENDAR))


def _trace(reader: Reader, service: Unit) -> Trace:
    commands = _values(reader, service, "ExecStartPre") + _values(reader, service, "ExecStart")
    text = "\n".join(command.lstrip(PREFIXES) for command in commands)
    stated_folder = "".join(_values(reader, service, "WorkingDirectory")[-1:])
    folder = reader.tracer.scripts.locate(stated_folder.lstrip(PREFIXES), reader.place.home)
    variables = _environment(reader, service)
    trace = reader.tracer.text(text, folder, variables)
    # Environment files hold secrets, and often only root can read them. So only those that matter are opened.
    if trace.runs_claude is False:
        return trace
    return reader.tracer.text(text, folder, variables | _environment_files(reader, service))


def _values(reader: Reader, service: Unit, key: str) -> list[str]:
    home = str(reader.place.home)
    return [value.replace("%h", home).replace("%i", service.instance) for value in service.values(key)]


def _environment(reader: Reader, service: Unit) -> dict[str, str]:
    words = (word for line in _values(reader, service, "Environment") for word in split_words(line))
    pairs = (word.partition("=") for word in words)
    return {name: value for name, _, value in pairs}


def _environment_files(reader: Reader, service: Unit) -> dict[str, str]:
    scripts = reader.tracer.scripts
    variables = {}
    for name in _values(reader, service, "EnvironmentFile"):
        path = scripts.find(name.lstrip(PREFIXES), [reader.place.home])
        text = path and scripts.text(path)
        for _, key, value in assignments(text or ""):
            variables[key] = value.strip("\"'")
    return variables
