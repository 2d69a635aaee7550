"""Starts reading the logs. It imports little, so that the workers run while the rest is loaded."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from claude_audit.audit.options import Options
from claude_audit.collect.place import locate
from claude_audit.domain.logs import Session
from claude_audit.domain.origin import Origin
from claude_audit.domain.place import Place
from claude_audit.domain.problem import Problem
from claude_audit.logs.pool import Reading, read_window
from claude_audit.logs.sessions import find_sessions, log_folders, project_folders
from claude_audit.system.files import Files
from claude_audit.words import counted


class LogReading:
    def __init__(self, place: Place, reading: Reading, problems: list[Problem]) -> None:
        self.place = place
        self.newest = reading.newest
        self.in_background = reading.in_background
        self._sessions = list(reading.newest)
        self._rest = reading.rest
        self._listing_problems = problems

    def __iter__(self) -> Iterator[Session]:
        """Each session as soon as it has been read."""
        yield from list(self._sessions)
        for session in self._rest:
            self._sessions.append(session)
            yield session

    @property
    def problems(self) -> list[Problem]:
        """One for each cause, however many files have it."""
        causes: dict[tuple[str, bool], list[tuple[str, int]]] = {}
        for skipped in (s for session in self for s in session.skipped if not s.harmless):
            causes.setdefault((skipped.cause, skipped.lines > 0), []).append((skipped.path, skipped.lines))
        problems = list(self._listing_problems)
        for (cause, in_part), logs in sorted(causes.items()):
            what = counted(len(logs), "log")
            if in_part:
                what = f"{counted(sum(lines for _, lines in logs), 'line')} of {what}"
            problems.append(
                Problem(f"Skipped {what}: {cause}", Origin(Path(min(logs)[0])), unread=not in_part)
            )
        return [replace(problem, input="logs") for problem in problems]


@contextmanager
def start_reading(options: Options, *, with_logs: bool = True) -> Iterator[LogReading]:
    place = locate(
        options.directory, options.home, options.root, options.shell, options.platform, options.project_only
    )
    files, folders = Files(), None
    if not with_logs:
        tops = []
    elif options.logs:
        tops = [
            files.real(path) if files.kind(path) == "folder" else path.absolute() for path in options.logs
        ]
    elif options.all_projects:
        tops = files.children(place.config / "projects")
    else:
        tops = log_folders(files, place, options.shell.get("CLAUDE_CODE_PROJECT_DIR_NAME"))
        folders = project_folders(place)
    with read_window(find_sessions(files, tops), folders, options.window) as reading:
        yield LogReading(place, reading, files.problems)
