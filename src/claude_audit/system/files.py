"""All reading goes through `Files`: it owns the scope, links, size limits and special files."""

import json
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Literal

from claude_audit.domain.document import Document
from claude_audit.domain.origin import Origin, Scope
from claude_audit.domain.problem import Problem
from claude_audit.formats.syntax import UTF16, ParseError, json_mistake, load_yaml

type Kind = Literal["file", "folder", "special"]

MIB = 2**20
LARGEST_FILE = 4 * MIB
LARGEST_WALK = 50_000
CREDENTIALS = ".credentials.json"


class Refused(OSError):
    """The audit will not read this file. The message says why."""


class TooLarge(Refused):
    pass


def open_regular(path: Path | str, buffering: int = -1) -> BinaryIO:
    """Open a plain file. A FIFO would block, and a device may never end."""
    mode, names = os.lstat(path).st_mode, [os.fspath(path)]
    if stat.S_ISLNK(mode):
        mode = os.stat(path).st_mode
        names.append(os.path.realpath(path))
    if any(os.path.basename(name).lower() == CREDENTIALS for name in names):
        raise Refused("it is Claude Code's credentials file, which the audit never opens")
    if not stat.S_ISREG(mode):
        raise Refused("it is not a regular file")
    return open(path, "rb", buffering)


def cause_of(error: OSError) -> str:
    return str(error) if isinstance(error, Refused) else (error.strerror or "it cannot be read").lower()


class Files:
    """The files on disk. What is absent or out of scope gives None; a failure also leaves a problem."""

    def __init__(self, in_scope: Callable[[Path], bool] = lambda _: True) -> None:
        self.in_scope = in_scope
        self.problems: list[Problem] = []
        self.changed: dict[Path, float] = {}

    def report(self, origin: Origin, cause: str, fix: str | None = None, *, unread: bool = False) -> None:
        self.problems.append(Problem(cause, origin, fix, unread))

    def report_failure(self, path: Path, error: OSError) -> None:
        self.report(Origin(path), f"Not read: {cause_of(error)}", unread=True)

    def report_encoding(self, path: Path) -> None:
        self.report(Origin(path), f"This file is misread: it has {UTF16}", "Use UTF-8", unread=True)

    @contextmanager
    def quietly(self) -> Iterator[None]:
        """For a look at files that are no input of Claude Code: what goes wrong inside is not reported."""
        reported = len(self.problems)
        try:
            yield
        finally:
            del self.problems[reported:]

    def real(self, path: Path) -> Path:
        return Path(os.path.realpath(path))

    def kind(self, path: Path) -> Kind | None:
        try:
            kind = self._kind(path)
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None
        except OSError as error:
            if self.in_scope(path) and len(os.fsencode(path.name)) < 256:
                self.report_failure(path, error)
            return None
        return kind if kind and self.in_scope(path) else None

    def entries(self, folder: Path) -> dict[str, bool]:
        """The sorted names in a folder, each with whether it is a folder itself and no link."""
        try:
            return dict(sorted(self._entries(folder))) if self.kind(folder) == "folder" else {}
        except OSError as error:
            self.report_failure(folder, error)
            return {}

    def children(self, folder: Path, suffix: str = "") -> list[Path]:
        return [folder / name for name in self.entries(folder) if name.endswith(suffix)]

    def walk(self, top: Path, suffix: str) -> Iterator[Path]:
        """Files at any depth, in order. Links are followed, and each folder is entered once."""
        pending, entered = [top], set()
        for _ in range(LARGEST_WALK):
            if not pending:
                return
            path = pending.pop()
            if (kind := self.kind(path)) != "folder":
                if kind and path.name.endswith(suffix):
                    yield path
            elif (real := self.real(path)) not in entered:
                entered.add(real)
                pending += reversed(self.children(path))
        self.report_failure(top, Refused(f"it holds over {LARGEST_WALK:,} entries"))

    def read(self, path: Path, limit: int = LARGEST_FILE) -> bytes | None:
        """Like `data`, but raises OSError."""
        if self.kind(path) in (None, "folder"):
            return None
        return self._read(path, limit)

    def data(self, path: Path, limit: int = LARGEST_FILE) -> bytes | None:
        try:
            return self.read(path, limit)
        except OSError as error:
            self.report_failure(path, error)
            return None

    def text(self, path: Path, limit: int = LARGEST_FILE) -> str | None:
        data = self.data(path, limit)
        if data and b"\0" in data:
            self.report_encoding(path)
            return ""
        return None if data is None else data.decode("utf-8-sig", "replace")

    def json(self, path: Path, scope: Scope | None = None, limit: int = LARGEST_FILE) -> Document | None:
        text = self.text(path, limit)
        if text is None or not text.strip():
            return None
        try:
            data = json.loads(text)
        except (ValueError, RecursionError) as error:
            mistake = json_mistake(text, error)
        else:
            if isinstance(data, dict):
                return Document(path, text, data, scope)
            mistake = ParseError("a top level that is no object", 1)
        self.report(
            Origin(path, mistake.line),
            f"Claude Code ignores this whole file: it has {mistake.cause}",
            f"Repair the JSON ({mistake.cause})",
        )
        return None

    def yaml(self, path: Path) -> Document | None:
        if (text := self.text(path)) is None:
            return None
        try:
            return Document(path, text, load_yaml(text), is_yaml=True)
        except ParseError as mistake:
            self.report(Origin(path, mistake.line), f"Not read: it has {mistake.cause}", unread=True)
            return None

    # Another source of files overrides `real` and these three.

    def _kind(self, path: Path) -> Kind | None:
        mode = os.stat(path).st_mode
        return "file" if stat.S_ISREG(mode) else "folder" if stat.S_ISDIR(mode) else "special"

    def _entries(self, folder: Path) -> list[tuple[str, bool]]:
        with os.scandir(folder) as entries:
            return [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries]

    def _read(self, path: Path, limit: int) -> bytes:
        with open_regular(path) as file:
            status = os.fstat(file.fileno())
            check_size(status.st_size, limit)
            self.changed[path] = status.st_mtime
            return file.read(status.st_size)


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"it is over the limit of {limit // MIB} MiB")
