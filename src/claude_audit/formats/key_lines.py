"""Finds the line on which a key of valid JSON or YAML stands."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import yaml

from claude_audit.formats.loose import Key

_TOKEN_START = re.compile(r"[^\s,:]")
_decode_value = json.JSONDecoder().raw_decode


class _Member[Value](NamedTuple):
    """A key of an object, or an item of a list."""

    key: Key
    line: int
    value: Value


class KeyLines[Value: Hashable](ABC):
    """Looks into an object or a list only when asked, and only once."""

    def __init__(self, top: Value) -> None:
        self._top = top
        self._members: dict[Value, dict[Key, _Member[Value]]] = {}

    def line(self, *keys: Key) -> int | None:
        """The line of the deepest of `keys` that exists."""
        line = None
        value = self._top
        for key in keys:
            if value not in self._members:
                self._members[value] = {member.key: member for member in self._members_of(value)}
            member = self._members[value].get(key)
            if member is None:
                break
            line = member.line
            value = member.value
        return line

    @abstractmethod
    def _members_of(self, value: Value) -> Iterator[_Member[Value]]: ...


class _Position(NamedTuple):
    offset: int
    line: int


class JsonLines(KeyLines[_Position]):
    """The lines of a JSON text."""

    def __init__(self, text: str) -> None:
        self._text = text
        super().__init__(self._next_token(_Position(offset=0, line=1), search_from=0))

    def _members_of(self, value: _Position) -> Iterator[_Member[_Position]]:
        bracket = self._text[value.offset : value.offset + 1]
        if bracket not in ("{", "["):
            return
        start = self._next_token(value, value.offset + 1)
        index = 0
        while self._text[start.offset] not in "}]":
            member = self._pair_at(start) if bracket == "{" else _Member(index, start.line, start)
            yield member
            _, end = _decode_value(self._text, member.value.offset)
            start = self._next_token(member.value, end)
            index += 1

    def _pair_at(self, start: _Position) -> _Member[_Position]:
        key, end = _decode_value(self._text, start.offset)
        return _Member(key, start.line, self._next_token(start, end))

    def _next_token(self, known: _Position, search_from: int) -> _Position:
        """Lines are counted on from a known position, so that a long file is passed over once."""
        token = _TOKEN_START.search(self._text, search_from)
        offset = token.start() if token else len(self._text)
        return _Position(offset, known.line + self._text.count("\n", known.offset, offset))


class YamlLines(KeyLines[yaml.Node | None]):
    """The lines of a YAML text."""

    def __init__(self, text: str) -> None:
        super().__init__(yaml.compose(text, yaml.CSafeLoader))

    def _members_of(self, value: yaml.Node | None) -> Iterator[_Member[yaml.Node | None]]:
        if isinstance(value, yaml.MappingNode):
            for key, item in value.value:
                if isinstance(key, yaml.ScalarNode):
                    yield _Member(key.value, key.start_mark.line + 1, item)
        elif isinstance(value, yaml.SequenceNode):
            for index, item in enumerate(value.value):
                yield _Member(index, item.start_mark.line + 1, item)
