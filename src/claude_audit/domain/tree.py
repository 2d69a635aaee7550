"""The project's folders and files."""

from pathlib import Path

from msgspec import Struct


class ProjectTree(Struct, frozen=True):
    """What a `paths:` pattern could match. Folders are relative to the cwd."""

    folders: frozenset[str] = frozenset()
    extensions: frozenset[str] = frozenset()
    nested_memory: tuple[Path, ...] = ()
