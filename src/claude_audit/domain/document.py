"""Parsed JSON or YAML that can still say on which line a key stands."""

from functools import cached_property
from pathlib import Path
from typing import Any

from claude_audit.domain.origin import Origin, Scope
from claude_audit.formats.key_lines import JsonLines, YamlLines
from claude_audit.formats.loose import Key


class Document:
    """A file's data, with the text that it was parsed from."""

    def __init__(
        self, path: Path, text: str, data: Any, scope: Scope | None = None, *, is_yaml: bool = False
    ) -> None:
        self.path = path
        self.text = text
        self.data = data
        self.scope = scope
        self._is_yaml = is_yaml

    def origin(self, *keys: Key) -> Origin:
        """Where the value at `keys` is set."""
        return Origin(self.path, self.line(*keys), keys, scope=self.scope, kind="setting")

    def line(self, *keys: Key) -> int | None:
        """The line of the deepest of `keys` that exists."""
        return self._lines.line(*keys)

    @cached_property
    def _lines(self) -> JsonLines | YamlLines:
        return YamlLines(self.text) if self._is_yaml else JsonLines(self.text)
