"""A repository's blobs and trees, each read when it is first asked for."""

import os
import re
from functools import cached_property
from itertools import count
from pathlib import Path

from claude_audit.system.files import LARGEST_FILE, MIB, Refused, TooLarge, check_size
from claude_audit.system.git.batch import Batch
from claude_audit.system.git.entry import Entry, Mode
from claude_audit.system.programs import Programs

LARGEST_TREE = 256 * MIB

_HEADER = re.compile(rb"[0-9a-f]+ \w+ (?P<size>\d+)\n")


class NotFetched(Refused):
    """The clone lacks the object: it is partial or shallow. The audit never fetches."""

    def __init__(self) -> None:
        super().__init__("this clone has not fetched it")


class Tree:
    """One folder at one revision."""

    def __init__(self, content: bytes, id_bytes: int) -> None:
        # Each row is "MODE NAME\0ID". A folder can have very many, so no step here loops in Python.
        fields = re.split(rb"(?s) ([^\0]++)\0(.{%d})" % id_bytes, content)
        self._modes = fields[:-1:3]
        self._names = os.fsdecode(b"\0".join([*fields[1::3], b""])).split("\0")[:-1]
        self._ids = fields[2::3]

    def entry(self, name: str) -> Entry | None:
        """What the folder holds under this name."""
        position = self._positions.get(name)
        if position is None:
            return None
        return Entry(Mode.parse(self._modes[position]), self._ids[position].hex())

    def names(self) -> dict[str, bool]:
        """Each name, with whether it is a folder on disk."""
        is_folder = {mode: Mode.parse(mode).is_folder for mode in set(self._modes)}
        return dict(zip(self._names, map(is_folder.__getitem__, self._modes), strict=True))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return dict(zip(self._names, count()))


class Objects:
    """The objects of one repository. A read raises NotFetched or TooLarge."""

    def __init__(self, programs: Programs, repository: Path) -> None:
        self._git = Batch(programs, repository, "cat-file", "--batch")
        self._trees: dict[str, Tree] = {}

    def blob(self, object_id: str, limit: int = LARGEST_FILE) -> bytes:
        """The content of a file, or the target of a link."""
        return self._read(object_id, limit)

    def tree(self, object_id: str) -> Tree:
        """The tree of this id, or the root tree of this commit."""
        if object_id not in self._trees:
            content = self._read(f"{object_id}^{{tree}}", LARGEST_TREE)
            self._trees[object_id] = Tree(content, id_bytes=len(object_id) // 2)
        return self._trees[object_id]

    def close(self) -> None:
        """End the git process. A later read starts another."""
        self._git.close()

    def _read(self, name: str, limit: int) -> bytes:
        answer = self._git.ask(f"{name}\n".encode())
        header = _HEADER.fullmatch(answer.readline())
        if header is None:
            self.close()  # some versions of git die here, and others go on
            raise NotFetched
        size = int(header["size"])
        try:
            check_size(size, limit)
        except TooLarge:
            self.close()
            raise
        content = answer.read(size)
        answer.readline()
        return content
