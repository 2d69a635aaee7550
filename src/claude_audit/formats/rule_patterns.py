"""The patterns of a rule's `paths:`, which read as those of a .gitignore do."""

from collections.abc import Iterable

from claude_audit.formats.globs import matches


def matches_any(patterns: Iterable[str], path: str) -> bool:
    """Whether a pattern matches a file, or a folder that holds it. `path` is relative to the project."""
    return any(matches(_spelled_out(pattern), path) for pattern in patterns)


def _spelled_out(pattern: str) -> str:
    """A pattern with no slash matches at any depth. The last `**` may stand for nothing."""
    anchored = pattern.removeprefix("./").strip("/")
    if "/" in pattern.rstrip("/"):
        return f"{anchored}/**"
    return f"**/{anchored}/**"
