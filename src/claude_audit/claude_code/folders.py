"""Where Claude Code keeps its files, and how it names its folders."""

import re
import string
import struct
from pathlib import Path

CLAUDE_FOLDER = ".claude"
CREDENTIALS_FILE = ".credentials.json"
STATE_FILE = ".claude.json"
SETTINGS_FILE = "settings.json"
LOCAL_SETTINGS_FILE = "settings.local.json"
PROJECTS_FOLDER = "projects"

# Below the root of the file system, by `sys.platform`.
MANAGED_FOLDERS = {"darwin": "Library/Application Support/ClaudeCode", "win32": "Program Files/ClaudeCode"}
DEFAULT_MANAGED_FOLDER = "etc/claude-code"
MANAGED_SETTINGS_FILE = "managed-settings.json"
MANAGED_DROP_IN_FOLDER = "managed-settings.d"

LONGEST_SLUG = 200
_BASE_36_DIGITS = string.digits + string.ascii_lowercase


def slug(path: Path) -> str:
    """The folder name that Claude Code gives a project. A long one is cut, and ends in a hash."""
    units = _utf16_units(str(path))
    name = re.sub(r"[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    if len(name) <= LONGEST_SLUG:
        return name
    return f"{name[:LONGEST_SLUG]}-{_base_36(_hash(units))}"


def _utf16_units(text: str) -> list[int]:
    """What JavaScript takes for the characters of a string."""
    data = text.encode("utf-16-le", "surrogatepass")
    return [unit for (unit,) in struct.iter_unpack("<H", data)]


def _hash(units: list[int]) -> int:
    """The absolute value of a signed 32-bit string hash."""
    unsigned = 0
    for unit in units:
        unsigned = (unsigned * 31 + unit) % 2**32
    return min(unsigned, 2**32 - unsigned)


def _base_36(number: int) -> str:
    higher, digit = divmod(number, 36)
    if not higher:
        return _BASE_36_DIGITS[digit]
    return _base_36(higher) + _BASE_36_DIGITS[digit]
