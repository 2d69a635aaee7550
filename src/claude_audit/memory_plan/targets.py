"""Names the files that sections move to, and words the lines that lead there."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from claude_audit.claude_code.folders import CLAUDE_FOLDER
from claude_audit.claude_code.memory_files import AGENTS_FILE, RULES_FOLDER
from claude_audit.domain.memory import MemoryFile
from claude_audit.domain.place import Place
from claude_audit.domain.tree import DOCS_FOLDER

LONGEST_NAME = 30
# Where letter case is ignored, these would be memory files.
RESERVED_NAMES = ("claude", "agents")

_RELATIVE_LINK = re.compile(r"\]\((?![a-z]+:|[/#])")


class Targets:
    """Hands out file names that neither exist nor were handed out before."""

    def __init__(self, place: Place, taken: Iterable[Path]) -> None:
        self._place = place
        self._taken = {_comparable(path) for path in taken}
        self._numbers: dict[Path, Iterator[int]] = {}  # each name goes on from its last number

    def owner(self, file: MemoryFile) -> Path | None:
        """The folder whose sessions load a file, if the file is that folder's own."""
        real = file.real or file.path
        folder = next((folder for folder in self._place.folders if file.path.is_relative_to(folder)), None)
        if folder and real.is_relative_to(folder) and not self._is_shared(real):
            return folder
        return None

    def docs_folder(self, file: MemoryFile) -> Path | None:
        """Where a file's sections go. Personal text must not land where it could be committed."""
        place = self._place
        if file.scope == "user":
            return place.config / DOCS_FOLDER
        owner = self.owner(file)
        if not owner:
            return None
        if file.scope != "local":
            return owner / CLAUDE_FOLDER / DOCS_FOLDER
        return None if place.project_only else place.config / DOCS_FOLDER

    def rules_folder(self, file: MemoryFile) -> Path | None:
        """Where a file's scoped rules go, if it can have any.

        A scoped rule of the user's is reported never to load, and other tools that read AGENTS.md load none.
        """
        real = file.real or file.path
        if file.scope != "project" or real.name == AGENTS_FILE or self.owner(file) != self._place.cwd:
            return None
        return self._place.cwd / CLAUDE_FOLDER / RULES_FOLDER

    def new_file(self, folder: Path, heading: str) -> Path:
        """A free name in `folder`, made from a heading."""
        stem = _file_stem(heading)
        numbers = self._numbers.setdefault(folder / stem, count(1))
        candidates = (folder / _numbered(stem, number) for number in numbers)
        path = next(path for path in candidates if _comparable(path) not in self._taken)
        self._taken.add(_comparable(path))
        return path

    def name_for(self, file: MemoryFile, target: Path) -> str:
        """How `file` names `target`, so that the name holds wherever `file` loads."""
        place = self._place
        owner = self.owner(file)
        if file.scope != "user" and owner and target.is_relative_to(owner) and not self._is_outer(owner):
            return target.relative_to(owner).as_posix()
        if target.is_relative_to(place.home):
            return f"~/{target.relative_to(place.home).as_posix()}"
        return target.as_posix()

    def _is_outer(self, folder: Path) -> bool:
        return not folder.is_relative_to(self._place.repository)

    def _is_shared(self, real: Path) -> bool:
        """Whether a file belongs to a dependency, whose next update would undo an edit."""
        return not {"node_modules", "vendor"}.isdisjoint(os.path.relpath(real, self._place.cwd).split(os.sep))


def link_note(text: str, source: Path, target: Path) -> str:
    """What the new file has to say so that the moved text's relative links can still be followed."""
    if not _RELATIVE_LINK.search(text):
        return ""
    base = Path(os.path.relpath(source.parent, target.parent)).as_posix()
    return f"Relative links in this file start from `{base}/`.\n\n"


def _file_stem(heading: str) -> str:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", heading).lower())
    stem = "-".join(words) or "section"
    if len(stem) > LONGEST_NAME:
        stem = stem[:LONGEST_NAME].rsplit("-", 1)[0]
    return f"{stem}-notes" if stem in RESERVED_NAMES else stem


def _numbered(stem: str, number: int) -> str:
    return f"{stem}.md" if number == 1 else f"{stem}-{number}.md"


def _comparable(path: Path) -> str:
    """Some file systems ignore letter case and Unicode form."""
    return unicodedata.normalize("NFKC", str(path)).casefold()
