"""YAML and Markdown frontmatter, as Claude Code reads them."""

import json
import re
from typing import Any, ClassVar, NamedTuple

import yaml

from claude_audit.formats.loose import typed

DEEPEST_YAML = 100
UTF16 = "UTF-16 or binary content, where UTF-8 is expected"

_FENCE = "---"
_OPENING = re.compile(r"---\s*\n")
_LEADING_BLANKS = "\ufeff \t\r\n"
# A fence and then a key. A fence alone may be a horizontal rule.
_MEANT_HEADER = re.compile(r"---[ \t]*\n(?P<header>(?:#[^\n]*\n|\n)*+[\w-]+:.*?)(?:---|\Z)", re.DOTALL)
_PLAIN_LINE = re.compile(r"^(?P<key>[A-Za-z_-]+):[ \t]+(?P<value>\S.*)$", re.MULTILINE)
_NEEDS_QUOTES = re.compile(r"[{}\[\]*&#!|>%@`]|: ")
_TAB_INDENT = re.compile(r"^\t+", re.MULTILINE)
# Every level of nesting takes at least one of these.
_NESTING_SIGNS = "[{-:?"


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
        """Leaves merge keys as they are."""


def _resolve_as(kind: str, pattern: str, first_characters: list[str]) -> None:
    _Loader.add_implicit_resolver(
        f"tag:yaml.org,2002:{kind}", re.compile(f"(?:{pattern})$"), first_characters
    )


_resolve_as("null", r"~|null|Null|NULL|", [*"~nN", ""])
_resolve_as("bool", r"true|True|TRUE|false|False|FALSE", [*"tTfF"])
_resolve_as("float", r"[-+]?[0-9]+(?:\.[0-9]*)?", [*"-+0123456789"])


def load_yaml(text: str) -> Any:
    """The data that the text holds, with every number a float. Raises ParseError."""
    try:
        _refuse_deep_nesting(text)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise ParseError("invalid YAML", line) from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError):
        # Explicit tags such as `!!int x` fail with plain Python errors.
        raise ParseError("invalid YAML") from None


def _refuse_deep_nesting(text: str) -> None:
    """The C composer would overflow its stack."""
    if sum(map(text.count, _NESTING_SIGNS)) <= DEEPEST_YAML:
        return
    depth = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > DEEPEST_YAML:
            raise ParseError(f"over {DEEPEST_YAML} levels of nesting")


class Page(NamedTuple):
    """A Markdown file, split into its frontmatter and its body."""

    fields: dict[Any, Any]
    header: str | None  # the frontmatter's text
    body: str
    body_line: int = 1
    broken: bool = False  # the YAML is beyond repair, so there are no fields

    def line(self, key: str) -> int | None:
        """The line of the file on which a top-level key of the frontmatter stands."""
        rows = (self.header or "").split("\n")
        for number, row in enumerate(rows, start=2):
            if row.startswith(f"{key}:"):
                return number
        return None


class MissedHeader(NamedTuple):
    """What was meant as frontmatter, and why it is none."""

    text: str
    mistake: str


def split_page(text: str) -> Page:
    """Frontmatter ends at the next `---`, even in mid-line, and goes whether it parses or not."""
    opening = _OPENING.match(text)
    if not opening or _FENCE not in text[opening.end() :]:
        return Page({}, None, text)
    header, _, rest = text[opening.end() :].partition(_FENCE)
    header = header.replace("\r\n", "\n")
    body = rest.lstrip()
    body_line = text.count("\n", 0, len(text) - len(body)) + 1
    try:
        fields = _load_header(header)
    except ParseError:
        return Page({}, header, body, body_line, broken=True)
    return Page(typed(dict, fields), header, body, body_line)


def missed_header(page: Page) -> MissedHeader | None:
    """Text that was plainly meant as frontmatter, in a file in which Claude Code finds none."""
    if page.header is not None:
        return None
    text = page.body.lstrip(_LEADING_BLANKS)
    meant = _MEANT_HEADER.match(re.sub(r"\r\n?", "\n", text))
    if not meant:
        return None
    if text != page.body:
        return MissedHeader(meant["header"], "its frontmatter is not on the first line")
    if not _OPENING.match(text):
        return MissedHeader(meant["header"], "its lines end in CR alone, which hides its frontmatter")
    return MissedHeader(meant["header"], "its frontmatter never closes")


def _load_header(header: str) -> Any:
    try:
        return load_yaml(header)
    except ParseError:
        return load_yaml(_repaired(header))


def _repaired(header: str) -> str:
    """Claude Code's second try: quote risky one-line values, and turn tab indents into spaces."""
    quoted = _PLAIN_LINE.sub(_with_quoted_value, header)
    return _TAB_INDENT.sub(lambda tabs: tabs[0].expandtabs(2), quoted)


def _with_quoted_value(line: re.Match[str]) -> str:
    value = line["value"]
    is_quoted = value[0] in "\"'" and value.rstrip().endswith(value[0])
    if is_quoted or not _NEEDS_QUOTES.search(value):
        return line[0]
    return f"{line['key']}: {json.dumps(value, ensure_ascii=False)}"
