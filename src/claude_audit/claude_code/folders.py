"""Where Claude Code keeps its files, and how it names its folders."""

import re
from pathlib import Path

LONGEST_SLUG = 200


def slug(path: Path) -> str:
    """The folder name that Claude Code gives a project. It works on UTF-16 units."""
    data = str(path).encode("utf-16-le", "surrogatepass")
    units = [low | high << 8 for low, high in zip(data[::2], data[1::2], strict=True)]
    name = re.sub(r"[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    if len(name) <= LONGEST_SLUG:
        return name
    digest = 0
    for unit in units:
        digest = (digest * 31 + unit) % 2**32
    digest, suffix = min(digest, 2**32 - digest), ""
    while digest:
        digest, digit = divmod(digest, 36)
        suffix = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + suffix
    return f"{name[:LONGEST_SLUG]}-{suffix or 0}"


MANAGED_FOLDERS = {"darwin": "Library/Application Support/ClaudeCode", "win32": "Program Files/ClaudeCode"}
