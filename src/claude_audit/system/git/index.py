"""git's index: the names that a checkout tracks."""

import os
from bisect import bisect_left
from pathlib import Path

from claude_audit.system.git.entry import Entry, Mode
from claude_audit.system.programs import Programs

_SPARSE_TAG = b"S"
_AFTER_SLASH = b"0"  # the next byte, so `a0` sorts just after all of `a/`


class Index:
    """Looks names up by bisection, since parsing every row of a large repository would be slow.

    A name is a path from the repository's root, with forward slashes. The root's own name is empty.
    """

    def __init__(self, listing: bytes = b"") -> None:
        self._rows = listing.split(b"\0")[:-1]  # each is "TAG MODE ID STAGE\tNAME", sorted by name

    @classmethod
    def read(cls, programs: Programs, repository: Path) -> "Index":
        """The index of the checkout at `repository`. Raises OSError if git cannot give it."""
        return cls(programs.git(repository, "ls-files", "-z", "-t", "--stage"))

    def entry(self, name: str) -> Entry | None:
        """The tracked file, link or submodule of this name."""
        row = self._row(name)
        if row is None:
            return None
        _tag, mode, object_id, _rest = row.split(b" ", 3)
        return Entry(Mode.parse(mode), object_id.decode())

    def is_sparse(self, name: str) -> bool:
        """Whether a sparse checkout may leave this entry off the disk."""
        row = self._row(name)
        return row is not None and row.startswith(_SPARSE_TAG)

    def has_folder(self, name: str) -> bool:
        """Whether anything below this name is tracked."""
        return bool(self._below(name))

    def has_sparse_folder(self, name: str) -> bool:
        """Whether a sparse checkout may leave anything below this name off the disk."""
        return any(self._rows[position].startswith(_SPARSE_TAG) for position in self._below(name))

    def sparse_children(self, name: str) -> dict[str, bool]:
        """The names in this folder that are or hold sparse entries, each with whether it is a folder."""
        children = {}
        for position in self._below(name):
            row = self._rows[position]
            if row.startswith(_SPARSE_TAG):
                rest = os.fsdecode(_name_in(row)).removeprefix(f"{name}/")
                child, slash, _ = rest.partition("/")
                children[child] = bool(slash)
        return children

    def _row(self, name: str) -> bytes | None:
        wanted = os.fsencode(name)
        position = self._position(wanted)
        if position < len(self._rows) and _name_in(self._rows[position]) == wanted:
            return self._rows[position]
        return None

    def _below(self, name: str) -> range:
        if not name:
            return range(len(self._rows))
        folder = os.fsencode(name)
        return range(self._position(folder + b"/"), self._position(folder + _AFTER_SLASH))

    def _position(self, name: bytes) -> int:
        return bisect_left(self._rows, name, key=_name_in)


def _name_in(row: bytes) -> bytes:
    return row.partition(b"\t")[2]
