"""Markdown as Claude Code lexes it: plain CommonMark, with no tables or strike-through."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

# The parser keeps several objects per line, so a long text is read in windows.
WINDOW_LINES = 4_000
LARGEST_WINDOW = 32_000
# Inline parsing is quadratic at worst. No real code span or link crosses this many characters.
LONGEST_INLINE = 20_000


class Block(NamedTuple):
    """A paragraph, a heading or a block of HTML."""

    kind: Literal["text", "heading", "html"]
    start: int  # lines, from 0; `end` is exclusive
    end: int
    content: str
    top_level: bool
    in_list: bool
    heading_level: int


class Run(NamedTuple):
    """Plain text that no markup or line break interrupts."""

    line: int  # in its block, from 0
    text: str


class _Window(NamedTuple):
    tokens: list["Token"]
    whole_lines: int  # the lines before the first block that the window's end may have cut


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable(["inline", "text_join"])


def lines_of(text: str) -> list[str]:
    """The lines as Markdown counts them, whichever way they end."""
    return re.split(r"\r\n?|\n", text)


def blocks(lines: list[str]) -> Iterator[Block]:
    """Text, headings and HTML, in order. Code is left out."""
    offset = 0
    while offset < len(lines):
        window = _window_at(lines, offset, WINDOW_LINES)
        for block in _blocks_of(window.tokens):
            if block.start < window.whole_lines:
                yield block._replace(start=block.start + offset, end=block.end + offset)
        offset += window.whole_lines


def _window_at(lines: list[str], offset: int, size: int) -> _Window:
    tokens = _parser().parse("\n".join(lines[offset : offset + size]))
    if offset + size >= len(lines):
        return _Window(tokens, size)
    starts = [token.map[0] for token in tokens if token.map and token.level <= 1]
    last_start = max(starts, default=size)
    if last_start > 0:
        return _Window(tokens, last_start)
    if size < LARGEST_WINDOW:  # one block fills the window
        return _window_at(lines, offset, 2 * size)
    return _Window(tokens, size)


def _blocks_of(tokens: list["Token"]) -> Iterator[Block]:
    open_items = 0
    for index, token in enumerate(tokens):
        if token.tag == "li":
            open_items += token.nesting
        elif token.type == "html_block":
            yield _block(token, opener=token, in_list=open_items > 0)
        elif token.type == "inline":
            yield _block(token, opener=tokens[index - 1], in_list=open_items > 0)


def _block(token: "Token", opener: "Token", in_list: bool) -> Block:
    assert token.map is not None
    start, end = token.map
    block = Block("text", start, end, token.content, opener.level == 0, in_list, heading_level=0)
    if opener.type == "html_block":
        return block._replace(kind="html")
    if opener.type == "heading_open":
        return block._replace(kind="heading", heading_level=int(opener.tag.removeprefix("h")))
    return block


def line_runs(content: str) -> list[Run]:
    """Each line of a block as it is written, markup and all."""
    return [Run(line, text) for line, text in enumerate(content.split("\n"))]


def text_runs(content: str) -> Iterator[Run]:
    """The runs of plain text in a block. Of a very long block, only those near an `@`."""
    if len(content) <= LONGEST_INLINE:
        yield from _parsed_runs(content)
        return
    for line, text in line_runs(content):
        for start in range(0, len(text), LONGEST_INLINE):
            piece = text[start : start + LONGEST_INLINE]
            if "@" in piece:
                yield from (Run(line, run.text) for run in _parsed_runs(piece))


def _parsed_runs(content: str) -> Iterator[Run]:
    line = 0
    text = ""
    for token in _parser().inline.parse(content, _parser(), {}, []):
        if token.type == "text":
            text += token.content
        elif _stays_as_written(token):
            text += token.markup
        else:
            yield Run(line, text)
            line += _line_breaks(token)
            text = ""
    yield Run(line, text)


def _stays_as_written(token: "Token") -> bool:
    """An entity, or a backslash that escapes nothing."""
    return token.type == "text_special" and token.content != token.markup[1:]


def _line_breaks(token: "Token") -> int:
    if token.type in ("softbreak", "hardbreak"):
        return 1
    return token.content.count("\n")
