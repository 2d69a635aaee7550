"""Scheduled jobs, and the gaps between their fires."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from claude_audit.domain.origin import Origin
from claude_audit.formats.calendars import Cadence

type JobKind = Literal["cron", "systemd", "launchd", "workflow", "task", "loop", "desktop", "background"]


class Job(Struct, frozen=True):
    kind: JobKind
    name: str
    origin: Origin
    runs_claude: bool
    cadence: Cadence | None  # None: it does not recur, or the interval is unknown
    program: str = ""
    off: str = ""  # why it no longer fires
    interval_unknown: bool = False
    elsewhere: bool = False  # it plainly runs in another project
    variables: Mapping[str, str] = {}  # its own, as far as they bear on the cache
    ttl: str | None = None
