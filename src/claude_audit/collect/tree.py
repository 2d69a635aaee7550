"""A bounded look at the project's folders: for nested memory files, and for `paths:` proposals."""

from collections import deque
from pathlib import Path

from claude_audit.domain.tree import ProjectTree
from claude_audit.system.files import Files

MOST_FOLDERS = 400
NOT_SOURCE = frozenset({"node_modules", "vendor", "venv", "target", "dist", "build", "__pycache__"})
MEMORY_NAMES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")


def read_tree(files: Files, cwd: Path) -> ProjectTree:
    """Breadth first, so that the limit drops the deepest folders."""
    reported = len(files.problems)
    folders: list[str] = []
    extensions: set[str] = set()
    nested: list[Path] = []
    pending = deque([""])
    while pending and len(folders) < MOST_FOLDERS:
        relative = pending.popleft()
        folder = cwd / relative
        entries = files.entries(folder)
        if entries:
            folders.append(relative.rstrip("/"))
        for name, is_folder in entries.items():
            if is_folder and name not in NOT_SOURCE and not name.startswith("."):
                pending.append(f"{relative}{name}/")
            elif not is_folder and "." in name[1:]:
                extension = name.rpartition(".")[2]
                if extension not in extensions and files.in_scope(folder / name):
                    extensions.add(extension)
        if relative:
            nested += [folder / name for name in MEMORY_NAMES if name in entries]
            if ".claude" in entries:
                nested += [folder / ".claude/CLAUDE.md", *files.walk(folder / ".claude/rules", ".md")]
    del files.problems[reported:]  # a source folder that cannot be listed changes nothing at start
    return ProjectTree(frozenset(filter(None, folders)), frozenset(extensions), tuple(nested))
