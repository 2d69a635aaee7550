"""The memory files that claudeMdExcludes keeps from loading."""

import re
from pathlib import Path

from claude_audit.claude_code.settings import Setting
from claude_audit.domain.origin import Origin
from claude_audit.domain.settings import Settings
from claude_audit.formats.globs import expand_braces, matches
from claude_audit.formats.loose import strings
from claude_audit.system.files import Files

_MAY_MATCH_FROM_ROOT = re.compile(r"[/*{]|[A-Za-z]:")


class Excludes:
    """The patterns of every scope together. Those that cannot work are reported."""

    def __init__(self, files: Files, settings: Settings) -> None:
        self._patterns: list[str] = []
        for layer in settings.layers:
            for index, pattern in enumerate(strings(layer.data.get(Setting.CLAUDE_MD_EXCLUDES))):
                self._patterns += _expanded(files, pattern, layer.origin(Setting.CLAUDE_MD_EXCLUDES, index))

    def match(self, path: Path, real: Path) -> bool:
        """Either a link's name or its target can match."""
        return any(matches(pattern, name.as_posix()) for pattern in self._patterns for name in {path, real})


def _expanded(files: Files, pattern: str, origin: Origin) -> list[str]:
    if not _MAY_MATCH_FROM_ROOT.match(pattern):
        cause = f"A pattern in {Setting.CLAUDE_MD_EXCLUDES} matches nothing: paths are matched from the root"
        files.report(origin, cause, "Start the pattern with **/")
    try:
        return expand_braces(pattern)
    except ValueError as error:
        files.report(
            origin, f"A pattern in {Setting.CLAUDE_MD_EXCLUDES} was not applied: {error}", unread=True
        )
        return []
