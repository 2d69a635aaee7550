"""Where logs are kept, and which of them are this project's."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from claude_audit.claude_code.folders import LONGEST_SLUG, PROJECTS_FOLDER, slug
from claude_audit.domain.logs import Session
from claude_audit.domain.place import Place
from claude_audit.system.files import Files

APPLICATION_DATA = (".config", "Library/Application Support", "AppData/Roaming")
DESKTOP_SESSIONS = "Claude/local-agent-mode-sessions"
DEEPEST_DESKTOP_SESSION = 5

_DRIVE = re.compile(r"[A-Za-z](?::|--)")
_IS_SLUG = re.compile(r"-|[A-Za-z]--")


class ProjectLogs:
    """Sessions that were started in the folder, below it, or in its git worktrees."""

    def __init__(self, place: Place, renamed: str | None = None) -> None:
        inside = place.cwd.relative_to(place.repository)
        self._folders = [place.cwd, *(tree / inside for tree in place.worktrees)]
        self._paths = [_comparable(folder.as_posix()) for folder in self._folders]
        self._renamed = renamed
        self._slugs = tuple(_comparable(slug(folder)[:LONGEST_SLUG]) for folder in self._folders)
        self._verdicts: dict[tuple[str | None, str], bool] = {}

    def may_hold(self, log_folder: Path) -> bool:
        """Folder names are lossy, so this only picks candidates: each session's own cwd decides."""
        return _comparable(log_folder.name).startswith(self._slugs) or log_folder.name == self._renamed

    def owns(self, session: Session) -> bool:
        place = (session.cwd, os.path.basename(os.path.dirname(session.path)))
        if place not in self._verdicts:
            self._verdicts[place] = self._owns(*place)
        return self._verdicts[place]

    def _owns(self, cwd: str | None, log_folder: str) -> bool:
        if cwd is None:
            return self.may_hold(Path(log_folder)) or not _IS_SLUG.match(log_folder)
        started_in = PurePosixPath(_comparable(cwd))
        if any(map(started_in.is_relative_to, self._paths)):
            return True
        fits_its_folder = _comparable(slug(Path(cwd))) == _comparable(log_folder)
        return not fits_its_folder and self._was_moved_here(PurePosixPath(cwd.replace("\\", "/")), log_folder)

    def _was_moved_here(self, old: PurePosixPath, log_folder: str) -> bool:
        """A moved log keeps its old cwd, in a folder that is named for the new one."""
        if not _IS_SLUG.match(log_folder):
            return True  # it was copied out, and then named with --logs
        # A session in a subfolder keeps the last parts of its path.
        tails = [old.parts[start:] for start in range(1, len(old.parts) + 1)]
        names = {_comparable(slug(folder.joinpath(*tail))) for folder in self._folders for tail in tails}
        return _comparable(log_folder) in names


def _comparable(name: str) -> str:
    """Windows paths, and the folders named for them, come in either letter case."""
    return name.replace("\\", "/").lower() if _DRIVE.match(name) else name


def log_folders(files: Files, place: Place) -> list[Path]:
    """One for each folder in which a session of this machine was started."""
    folders = files.children(place.config / PROJECTS_FOLDER)
    for application_data in APPLICATION_DATA:
        top = place.home / application_data / DESKTOP_SESSIONS
        for config in _desktop_configs(files, top, DEEPEST_DESKTOP_SESSION):
            folders += files.children(config / PROJECTS_FOLDER)
    return folders


def _desktop_configs(files: Files, folder: Path, levels: int) -> Iterator[Path]:
    """Desktop's agent mode gives each session a config folder of its own."""
    entries = files.entries(folder)
    if ".claude" in entries:
        yield folder / ".claude"
    elif levels:
        for name, is_folder in entries.items():
            if is_folder:
                yield from _desktop_configs(files, folder / name, levels - 1)
