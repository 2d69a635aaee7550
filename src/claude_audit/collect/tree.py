"""Walks the project's folders: for nested memory files, and for what a `paths:` pattern would match."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

from claude_audit.domain.tree import ProjectTree
from claude_audit.system.files import Files

MOST_FOLDERS = 50_000
NOT_SOURCE = frozenset({"node_modules", "vendor", "venv", "target", "dist", "build", "__pycache__"})
MEMORY_NAMES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")


def read_tree(files: Files, cwd: Path) -> ProjectTree:
    """Breadth first, so that the limit drops the deepest folders."""
    names: dict[str, list[str]] = {}
    nested: list[Path] = []
    pending = deque([""])
    with files.quietly():  # a source folder that cannot be listed changes nothing at start
        while pending and len(names) < MOST_FOLDERS:
            relative = pending.popleft()
            entries = files.entries(cwd / relative)
            names[relative] = [name for name, is_folder in entries.items() if not is_folder]
            pending += (f"{relative}{name}/" for name in _source_folders(entries))
            if relative:
                nested += _memory_files(files, cwd / relative, entries)
    return ProjectTree(names, tuple(nested), complete=not pending)


def _source_folders(entries: dict[str, bool]) -> Iterator[str]:
    for name, is_folder in entries.items():
        if is_folder and name not in NOT_SOURCE and not name.startswith("."):
            yield name


def _memory_files(files: Files, folder: Path, entries: dict[str, bool]) -> list[Path]:
    found = [folder / name for name in MEMORY_NAMES if name in entries]
    if ".claude" in entries:
        found += [folder / ".claude/CLAUDE.md", *files.walk(folder / ".claude/rules", ".md")]
    return found
