"""A working tree as git sees it: what it shares, and what is not on the disk."""

import os
import posixpath
from fnmatch import fnmatchcase
from pathlib import Path

from claude_audit.system.files import Refused
from claude_audit.system.git.entry import Mode
from claude_audit.system.git.ignores import Ignores
from claude_audit.system.git.index import Index
from claude_audit.system.programs import Programs

PERSONAL_NAMES = "*.local.*"
LONGEST_PATH = 4096  # no system opens a longer one
ABSENT_SUBMODULE = "its submodule is not checked out"
SPARSE = "this sparse checkout leaves it out"


class NotCheckedOut(Refused):
    """git tracks the path, and the disk does not hold it."""


class Checkout:
    """Answers for names from the root of one repository. Where git cannot be asked, nothing is tracked."""

    def __init__(self, top: Path, programs: Programs, *, is_repository: bool = True) -> None:
        self.top = top
        self.failure: OSError | None = None
        self.index = Index()
        self._programs = programs
        self._ignores: Ignores | None = None
        self._shared: dict[str, bool] = {"": True}
        self._owners: dict[str, tuple[Checkout, str]] = {"": (self, "")}
        if is_repository:
            self._ask_git()

    def _ask_git(self) -> None:
        try:
            self.index = Index.read(self._programs, self.top)
        except OSError as error:
            self.failure = error
        else:
            self._ignores = Ignores(self._programs, self.top)

    def name_of(self, path: Path) -> str | None:
        """The path from the root with forward slashes, or None if it lies outside."""
        depth = len(self.top.parts)
        if path.parts[:depth] != self.top.parts or len(str(path)) > LONGEST_PATH:
            return None
        return "/".join(path.parts[depth:])

    def shares(self, name: str) -> bool:
        """Whether every clone has this name, or will once the work is committed."""
        if name not in self._shared:
            owner, own_name = self._owner(name)
            self._shared[name] = owner._tracks(own_name) or owner._would_track(own_name)
        return self._shared[name]

    def mode(self, name: str) -> Mode | None:
        """The kind of entry that git tracks under this name."""
        owner, own_name = self._owner(name)
        entry = owner.index.entry(own_name)
        return entry.mode if entry else None

    def in_absent_submodule(self, name: str) -> bool:
        """Whether this name is, or lies in, a submodule that is not checked out."""
        owner, own_name = self._owner(f"{name}/")
        return any(map(owner._is_submodule, with_folders(own_name.rstrip("/"))))

    def is_left_out(self, name: str) -> bool:
        """Whether a sparse checkout has left this file or link off the disk."""
        return self.index.is_sparse(name) and not os.path.lexists(self.top / name)

    def _tracks(self, name: str) -> bool:
        return self.index.entry(name) is not None or self.index.has_folder(name)

    def _would_track(self, name: str) -> bool:
        if fnmatchcase(posixpath.basename(name), PERSONAL_NAMES):
            return False
        return not (self._ignores and self._ignores.match(name))

    def _is_submodule(self, name: str) -> bool:
        entry = self.index.entry(name)
        return entry is not None and entry.mode is Mode.SUBMODULE

    def _owner(self, name: str) -> tuple["Checkout", str]:
        """The innermost checkout around this name, and the name from that checkout's root."""
        folder, _, file_name = name.rpartition("/")
        if folder not in self._owners:
            owner, own_folder = self._owner(folder)
            self._owners[folder] = owner._enter(own_folder)
        owner, own_folder = self._owners[folder]
        return owner, f"{own_folder}/{file_name}".removeprefix("/")

    def _enter(self, folder: str) -> tuple["Checkout", str]:
        if self._is_submodule(folder) and is_checked_out(self.top / folder):
            return Checkout(self.top / folder, self._programs), ""
        return self, folder


def is_checked_out(submodule: Path) -> bool:
    """Whether a submodule's folder holds a repository. An absent one is an empty folder, or none."""
    return os.path.exists(submodule / ".git")


def with_folders(name: str) -> list[str]:
    """For a/b/c, that is a, a/b and a/b/c."""
    parts = name.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]
