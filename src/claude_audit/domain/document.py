"""Parsed JSON or YAML that can still say on which line a key stands."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from claude_audit.domain.origin import Origin, Scope
from claude_audit.formats.loose import Key

type _Members = dict[Key, tuple[int, Any]]  # key -> (its line, a handle on its value)

_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_skip_value = json.JSONDecoder().raw_decode


class Document:
    def __init__(
        self, path: Path, text: str, data: Any, scope: Scope | None = None, *, is_yaml: bool = False
    ) -> None:
        self.path = path
        self.text = text
        self.data = data
        self.scope = scope
        self._is_yaml = is_yaml
        self._members: dict[Any, _Members] = {}
        self._top: Any = None

    def origin(self, *keys: Key) -> Origin:
        return Origin(self.path, self.line(*keys), keys, scope=self.scope, kind="setting")

    def line(self, *keys: Key) -> int | None:
        """The line of the deepest of `keys` that exists."""
        if self._top is None:
            start = len(self.text) - len(self.text.lstrip())
            self._top = (
                yaml.compose(self.text, yaml.CSafeLoader)
                if self._is_yaml
                else (start, 1 + self.text.count("\n", 0, start))
            )
        line, value = None, self._top
        for key in keys:
            if value not in self._members:
                self._members[value] = _yaml_members(value) if self._is_yaml else self._json_members(*value)
            if key not in self._members[value]:
                break
            line, value = self._members[value][key]
        return line

    def _json_members(self, start: int, line: int) -> _Members:
        """Of the value that starts at this offset, on this line."""
        text = self.text
        members: _Members = {}
        if text[start : start + 1] not in ("{", "["):
            return members
        at = self._next_value(start + 1)
        line += text.count("\n", start, at)
        while text[at] not in "}]":
            key: Key = len(members)
            value_at = at
            if text[start] == "{":
                key, end = _skip_value(text, at)
                value_at = self._next_value(end)
            members[key] = (line, (value_at, line + text.count("\n", at, value_at)))
            following = self._next_value(_skip_value(text, value_at)[1])
            line, at = line + text.count("\n", at, following), following
        return members

    def _next_value(self, at: int) -> int:
        gap = _BETWEEN_VALUES.match(self.text, at)
        return gap.end() if gap else at


def _yaml_members(node: yaml.Node | None) -> _Members:
    if isinstance(node, yaml.MappingNode):
        named = (pair for pair in node.value if isinstance(pair[0], yaml.ScalarNode))
        return {key.value: (key.start_mark.line + 1, value) for key, value in named}
    if isinstance(node, yaml.SequenceNode):
        return {index: (item.start_mark.line + 1, item) for index, item in enumerate(node.value)}
    return {}
