"""A repository's blobs and trees, each read when it is first asked for."""

import os
import re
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
        rows = re.findall(rb"(?s)([0-7]+) ([^\0]+)\0(.{%d})" % id_bytes, content)
        self._rows: dict[str, tuple[bytes, bytes]] = {
            os.fsdecode(name): (mode, raw_id) for mode, name, raw_id in rows
        }

    def entry(self, name: str) -> Entry | None:
        """What the folder holds under this name."""
        if name not in self._rows:
            return None
        mode, raw_id = self._rows[name]
        return Entry(Mode.parse(mode), raw_id.hex())

    def names(self) -> dict[str, bool]:
        """Each name, with whether it is a folder on disk."""
        modes = {mode for mode, _ in self._rows.values()}
        folder_modes = {mode for mode in modes if Mode.parse(mode) in (Mode.FOLDER, Mode.SUBMODULE)}
        return {name: mode in folder_modes for name, (mode, _) in self._rows.items()}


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
