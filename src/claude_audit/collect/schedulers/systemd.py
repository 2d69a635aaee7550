"""Enabled systemd timers, the user's and the system's."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from claude_audit.collect.schedulers.job import job_of, read_cadence, runs_claude
from claude_audit.collect.shell import Trace, split_commands
from claude_audit.domain.jobs import Job
from claude_audit.domain.origin import Origin
from claude_audit.domain.place import Place
from claude_audit.formats.calendars import DAY, Cadence, every, systemd_calendar
from claude_audit.system.files import Files

type Unit = dict[str, list[tuple[str, Origin]]]

# The first prefix that fits a unit's spelling gives its seconds.
_UNITS = {"ms": 0.001, "us": 1e-6, "mo": 2_629_800, "M": 2_629_800, "m": 60, "h": 3600, "d": DAY}
_UNITS |= {"w": 7 * DAY, "y": 31_557_600, "": 1}


def read(files: Files, place: Place) -> Iterator[Job]:
    for folder in (
        place.home / ".config/systemd/user",
        place.root / "etc/systemd/user",
        place.root / "etc/systemd/system",
    ):
        links = {
            link.name: link
            for wants in files.children(folder, ".wants")
            for link in files.children(wants, ".timer")
        }
        for name, link in links.items():
            if _is_unit(files, link):
                yield _job(files, place, name, [folder, files.real(link).parent, link.parent])


def _is_unit(files: Files, path: Path) -> bool:
    """A link to the null device is how systemd masks one."""
    return bool(files.kind(path)) and files.real(path) != Path(os.devnull)


def _job(files: Files, place: Place, name: str, folders: list[Path]) -> Job:
    timer = _unit(files, folders, name)
    service = _unit(files, folders, _last(timer, "Unit") or name.removesuffix(".timer") + ".service")

    def values(key: str) -> list[str]:
        return [value.replace("%h", str(place.home)) for value, _ in service.get(key, [])]

    words = (word for value in values("Environment") for command in split_commands(value) for word in command)
    variables = {key: value for key, _, value in (word.partition("=") for word in words)}
    folder = place.expand("".join(values("WorkingDirectory")[-1:]).lstrip("-"), place.home)
    trace = Trace(files, place, folder, variables)
    for command in values("ExecStartPre") + values("ExecStart"):
        trace.run(command.lstrip("-@+!:"))
    triggers = [
        *timer.get("OnUnitActiveSec", []),
        *timer.get("OnUnitInactiveSec", []),
        *timer.get("OnCalendar", []),
    ]
    origin = triggers[0][1] if triggers else Origin(folders[0] / name)
    return job_of(
        place, "systemd", name, origin, trace, _cadence(files, timer, origin) if runs_claude(trace) else None
    )


def _cadence(files: Files, timer: Unit, origin: Origin) -> Cadence | None:
    if span := _last(timer, "OnUnitActiveSec") or _last(timer, "OnUnitInactiveSec"):
        parts = re.findall(r"([0-9]{1,9}(?:\.[0-9]+)?)\s*([A-Za-z]*)", span)
        seconds = sum(
            float(n) * next(size for p, size in _UNITS.items() if unit.startswith(p)) for n, unit in parts
        )
        if seconds >= 1:
            return every(round(seconds))
    return read_cadence(files, origin, systemd_calendar, (value for value, _ in timer.get("OnCalendar", [])))


def _unit(files: Files, folders: list[Path], name: str) -> Unit:
    """A unit file with its drop-ins. An empty value resets a key."""
    candidates = (folder / file for file in (name, re.sub(r"@.*\.", "@.", name)) for folder in folders)
    main = next((path for path in candidates if _is_unit(files, path)), None)
    unit: Unit = {}
    for path in [main, *files.children(folders[0] / f"{name}.d", ".conf")] if main else []:
        key = ""
        for number, line in enumerate(map(str.strip, (files.text(path) or "").split("\n")), 1):
            if key:  # the previous line ended in a backslash
                value, origin = unit[key].pop()
                unit[key].append((f"{value[:-1]} {line}", origin))
            elif "=" in line and line[0] not in "#;":
                key, _, value = map(str.strip, line.partition("="))
                unit[key] = [*unit.get(key, []), (value, Origin(path, number))] if value else []
            key = key if line.endswith("\\") else ""
    return unit


def _last(unit: Unit, key: str) -> str:
    return unit[key][-1][0] if unit.get(key) else ""
