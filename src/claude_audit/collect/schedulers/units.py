"""systemd's unit files, environment files and time spans."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from claude_audit.domain.origin import Origin, Sourced
from claude_audit.formats.calendars import DAY, HOUR, MINUTE
from claude_audit.system.files import Files

MONTH = 2_629_800
# The first prefix that fits a unit's spelling gives its seconds.
_SECONDS = {
    "ms": 0.001,
    "us": 0.000_001,
    "mo": MONTH,
    "M": MONTH,
    "m": MINUTE,
    "h": HOUR,
    "d": DAY,
    "w": 7 * DAY,
    "y": 12 * MONTH,
    "": 1,
}
_SPAN_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?)\s*([A-Za-z]*)")
_INSTANCE = re.compile(r"@(.*)\.")


class Unit(Struct):
    """A unit file with its drop-ins."""

    name: str
    path: Path | None = None
    settings: dict[str, list[Sourced[str]]] = {}

    @property
    def instance(self) -> str:
        """What follows the @ in the name of a template's instance."""
        instance = _INSTANCE.search(self.name)
        return instance[1] if instance else ""

    def values(self, key: str) -> list[str]:
        return [setting.value for setting in self.settings.get(key, [])]

    def last(self, key: str) -> str:
        return next(reversed(self.values(key)), "")

    def origin(self, *keys: str) -> Origin:
        """Where the first of these keys is set."""
        origins = (setting.origin for key in keys for setting in self.settings.get(key, []))
        return next(origins, Origin(self.path))


def is_unit(files: Files, path: Path) -> bool:
    """A link to the null device is how systemd masks one."""
    return bool(files.kind(path)) and files.real(path) != Path(os.devnull)


def read_unit(files: Files, folders: Sequence[Path], name: str) -> Unit:
    """The unit of this name, or of its template, from the first folder that has it."""
    template = _INSTANCE.sub("@.", name)
    candidates = (folder / file for file in (name, template) for folder in folders)
    unit = Unit(name, next((path for path in candidates if is_unit(files, path)), None))
    if not unit.path:
        return unit
    for path in (unit.path, *files.children(folders[0] / f"{name}.d", ".conf")):
        for number, key, value in assignments(files.text(path) or ""):
            if value:
                unit.settings.setdefault(key, []).append(Sourced(value, Origin(path, number)))
            else:  # an empty value resets a key
                unit.settings.pop(key, None)
    return unit


def assignments(text: str) -> Iterator[tuple[int, str, str]]:
    """The line, key and value of each KEY=value. A backslash continues a line."""
    parts: list[str] = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith(("#", ";")):
            continue
        parts.append(line.removesuffix("\\"))
        if line.endswith("\\"):
            continue
        key, equals, value = " ".join(parts).partition("=")
        if equals:
            yield number - len(parts) + 1, key.strip(), value.strip()
        parts = []


def seconds_of(span: str) -> int:
    """A time span such as "1h 30min", in whole seconds."""
    return round(sum(float(number) * _unit_seconds(unit) for number, unit in _SPAN_PART.findall(span)))


def _unit_seconds(unit: str) -> float:
    return next(seconds for prefix, seconds in _SECONDS.items() if unit.startswith(prefix))
