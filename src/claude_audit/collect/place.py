"""Finds the folders around a session: its ancestors, its repository and the user's config."""

from collections.abc import Mapping
from pathlib import Path

from claude_audit.claude_code.folders import MANAGED_FOLDERS
from claude_audit.domain.place import NO_HOME, Place
from claude_audit.system.files import Files


def locate(
    cwd: Path,
    home: Path | None,
    root: Path | None,
    shell: Mapping[str, str],
    platform: str,
    project_only: bool,
) -> Place:
    files = Files()
    cwd = files.real(cwd)
    system_root = Path(shell.get("SYSTEMDRIVE", "C:") + "/" if platform == "win32" else "/")
    folders = (
        cwd,
        *(folder for folder in cwd.parents if not root or folder.is_relative_to(files.real(root))),
    )
    git_root = next((folder for folder in folders if _is_checkout(files, folder)), None)
    common = _common_git_folder(files, git_root) if git_root else None
    home = files.real(home) if home and not project_only else NO_HOME
    moved = shell.get("CLAUDE_CONFIG_DIR")
    config = files.real(cwd / moved) if moved else home / ".claude"
    root = files.real(root) if root else system_root
    return Place(
        cwd=cwd,
        folders=folders,
        root=root,
        home=home,
        config=config,
        state_file=(config if moved else home) / ".claude.json",
        managed=NO_HOME if project_only else root / MANAGED_FOLDERS.get(platform, "etc/claude-code"),
        git_root=git_root,
        main_checkout=common.parent if common and common.name == ".git" and not project_only else git_root,
        worktrees=tuple(_worktrees(files, common)) if common else (),
        platform=platform,
        project_only=project_only,
    )


def _is_checkout(files: Files, folder: Path) -> bool:
    return files.kind(folder / ".git") in ("file", "folder")


def _pointer(files: Files, path: Path) -> Path | None:
    """The path that one of git's one-line files names."""
    name = (files.text(path) or "").removeprefix("gitdir:").strip()
    return files.real(path.parent / name) if name and "\0" not in name else None


def _common_git_folder(files: Files, git_root: Path) -> Path | None:
    own = _pointer(files, git_root / ".git")
    return _pointer(files, own / "commondir") if own else git_root / ".git"


def _worktrees(files: Files, common: Path) -> list[Path]:
    pointers = (_pointer(files, entry / "gitdir") for entry in files.children(common / "worktrees"))
    return [pointer.parent for pointer in pointers if pointer]
