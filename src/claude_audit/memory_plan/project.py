"""What a plan is made from."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from claude_audit.domain.memory import CountTokens, MemoryFile
from claude_audit.domain.place import Place
from claude_audit.domain.tree import ProjectTree
from claude_audit.memory_plan.scopes import LoadedShare


class Project(NamedTuple):
    place: Place
    memory: Sequence[MemoryFile]
    sources: Mapping[Path, str]  # each start-up file's text on disk
    tree: ProjectTree
    count: CountTokens
    loaded_share: LoadedShare
