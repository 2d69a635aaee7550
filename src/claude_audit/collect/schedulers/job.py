"""Decides whether a traced command runs Claude, and makes a job of it."""

import re
from collections.abc import Callable, Iterable

from claude_audit.collect.shell import Trace
from claude_audit.domain.jobs import Job, JobKind
from claude_audit.domain.origin import Origin
from claude_audit.domain.place import Place
from claude_audit.formats.calendars import Cadence, Calendar, cadence_of
from claude_audit.formats.shell_words import program_name
from claude_audit.system.files import Files

MOST_SCHEDULES = 500
UPKEEP = frozenset(
    {"doctor", "update", "upgrade", "install", "mcp", "plugin", "plugins", "auth", "config", "setup-token"}
    | {"--version", "-v", "--help", "-h"}
)
_CACHE_VARIABLE = re.compile(r"\w*PROMPT_CACH\w*|ANTHROPIC_API_KEY|ANTHROPIC_AUTH_TOKEN")
_PACKAGE = re.compile(r"@anthropic-ai/claude-code(?:@[\w.]+|/cli\.js)?$")
# In Python or JavaScript: an argument list or command string that starts with claude, or its SDK.
_CALL_IN_CODE = re.compile(
    r"""["'`/]claude(?:["']\s*,\s*\[?\s*["']| +)(?:-p\b|--(?!version|help))|claude[_-]agent[_-]sdk"""
)


def _is_claude(words: list[str]) -> bool:
    words = words[1:] if program_name(words[0]) == "node" and words[1:] else words
    is_program = program_name(words[0]) in ("claude", "claude.cmd") or _PACKAGE.search(words[0])
    return bool(is_program) and not UPKEEP.intersection(words[1:2])


def runs_claude(trace: Trace) -> bool:
    return any(_is_claude(words) for words, _ in trace.commands) or any(
        map(_CALL_IN_CODE.search, trace.other_scripts)
    )


def job_of(
    place: Place, kind: JobKind, name: str, origin: Origin, trace: Trace, cadence: Cadence | None
) -> Job:
    folders = [folder for words, folder in trace.commands if _is_claude(words)]
    own = (place.repository, place.state_folder, *place.worktrees)
    elsewhere = bool(folders) and not any(f == place.home or any(map(f.is_relative_to, own)) for f in folders)
    return Job(
        kind,
        name,
        origin,
        runs_claude(trace),
        cadence,
        program="claude" if folders else trace.program,
        elsewhere=elsewhere,
        variables={key: value for key, value in trace.variables.items() if _CACHE_VARIABLE.fullmatch(key)},
    )


def read_cadence(
    files: Files, origin: Origin, parse: Callable[[str], Calendar], expressions: Iterable[str]
) -> Cadence | None:
    calendars, distinct = [], set(expressions)
    if len(distinct) > MOST_SCHEDULES:
        files.report(origin, f"Not read: it has over {MOST_SCHEDULES} schedules", unread=True)
        return None
    for expression in distinct:
        try:
            calendars.append(parse(expression))
        except ValueError:
            files.report(
                origin, "This schedule is not understood, or never fires", "Correct the schedule", unread=True
            )
    return cadence_of(calendars)
