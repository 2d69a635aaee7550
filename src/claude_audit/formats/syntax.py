"""YAML and frontmatter as Claude Code reads them, and the names of common JSON mistakes."""

import json
import re
from typing import Any, ClassVar, NamedTuple

import yaml

DEEPEST_YAML = 100
UTF16 = "UTF-16 or binary content, where UTF-8 is expected"

_OPENING = re.compile(r"---\s*\n")
_PLAIN_LINE = re.compile(r"^([A-Za-z_-]+):[ \t]+(\S.*)$", re.MULTILINE)
_NEEDS_QUOTES = re.compile(r"[{}\[\]*&#!|>%@`]|: ")
_TAG = "tag:yaml.org,2002:"


class ParseError(Exception):
    """Names the kind of mistake and never quotes the text, which may hold a secret."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.line = line


class _Loader(yaml.CSafeLoader):
    """YAML 1.2: `on` and dates stay strings, and no merge key can multiply the input."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        pass


for _name, _pattern, _first in (
    ("null", r"~|null|Null|NULL|", [*"~nN", ""]),
    ("bool", r"true|True|TRUE|false|False|FALSE", list("tTfF")),
    ("float", r"[-+]?[0-9]+(?:\.[0-9]*)?", list("-+0123456789")),
):
    _Loader.add_implicit_resolver(_TAG + _name, re.compile(f"(?:{_pattern})$"), _first)


def load_yaml(text: str) -> Any:
    try:
        depth = 0
        for event in yaml.parse(text, _Loader):  # the C composer would overflow its stack
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > DEEPEST_YAML:
                raise ParseError(f"over {DEEPEST_YAML} levels of nesting")
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError) as error:
        # Explicit tags such as `!!int x` fail with plain Python errors.
        mark = getattr(error, "problem_mark", None)
        raise ParseError("invalid YAML", mark and mark.line + 1) from None


def json_mistake(text: str, error: Exception) -> ParseError:
    if not isinstance(error, json.JSONDecodeError):
        return ParseError("nesting or a number past the parser's limit")
    before, after = text[: error.pos].rstrip(), text[error.pos :].lstrip()
    if after.startswith(("//", "/*", "#")):
        cause = "a comment"
    elif (before.endswith(",") and after.startswith(("}", "]"))) or "trailing comma" in error.msg:
        return ParseError("a trailing comma", before.count("\n") + 1)
    elif after.startswith(("'", "“", "”", "„")):
        cause = "quotes that are not plain double quotes"
    elif "escape" in error.msg:
        cause = "a backslash that is not doubled"
    else:
        cause = "a syntax error"
    return ParseError(cause, error.lineno)


class Page(NamedTuple):
    """A Markdown file, split. `fields` is empty where the YAML is beyond repair."""

    fields: dict[Any, Any]
    header: str | None
    body: str
    body_line: int = 1
    broken: bool = False

    def line(self, key: str) -> int | None:
        rows = enumerate((self.header or "").split("\n"), 2)
        return next((number for number, row in rows if row.startswith(f"{key}:")), None)


def split_page(text: str) -> Page:
    """Frontmatter ends at the next `---`, even in mid-line, and goes whether it parses or not."""
    opening = _OPENING.match(text)
    end = text.find("---", opening.end()) if opening else -1
    if not opening or end < 0:
        return Page({}, None, text)
    header, body = text[opening.end() : end].replace("\r\n", "\n"), text[end + 3 :].lstrip()
    body_line = text.count("\n", 0, len(text) - len(body)) + 1
    try:
        fields = load_yaml(header)
    except ParseError:
        try:
            fields = load_yaml(_repaired(header))
        except ParseError:
            return Page({}, header, body, body_line, broken=True)
    return Page(fields if isinstance(fields, dict) else {}, header, body, body_line)


def _repaired(header: str) -> str:
    """Claude Code's second try: quote risky one-line values, and turn tab indents into spaces."""

    def quote(line: re.Match[str]) -> str:
        key, value = line[1], line[2]
        quoted = value[0] in "\"'" and value.rstrip()[-1] == value[0]
        if quoted or not _NEEDS_QUOTES.search(value):
            return line[0]
        return f"{key}: {json.dumps(value, ensure_ascii=False)}"

    return re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), _PLAIN_LINE.sub(quote, header))
