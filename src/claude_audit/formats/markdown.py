"""Markdown as Claude Code lexes it: plain CommonMark, with no tables or strike-through."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# The parser keeps several objects per line, so a long text is read in windows.
WINDOW_LINES = 4_000
LARGEST_WINDOW = 32_000
LONGEST_INLINE = 20_000


class Block(NamedTuple):
    kind: Literal["text", "heading", "html"]
    start: int  # lines, from 0; `end` is exclusive
    end: int
    content: str
    top_level: bool
    in_list: bool
    heading_level: int


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable(["inline", "text_join"])


def lines_of(text: str) -> list[str]:
    return re.split(r"\r\n?|\n", text)


def blocks(lines: list[str]) -> Iterator[Block]:
    """Text, headings and HTML, in order. Code is left out."""
    offset, size = 0, WINDOW_LINES
    while offset < len(lines):
        tokens = _parser().parse("\n".join(lines[offset : offset + size]))
        stop = size
        if offset + size < len(lines):
            # The window may have cut its last block, so the next one starts there.
            stop = max((token.map[0] for token in tokens if token.map and token.level <= 1), default=size)
            if stop == 0 and size < LARGEST_WINDOW:
                size *= 2
                continue
            stop = stop or size
        items = 0
        for index, token in enumerate(tokens):
            items += token.nesting if token.tag == "li" else 0
            if not token.map or token.map[0] >= stop:
                continue
            start, end = token.map[0] + offset, token.map[1] + offset
            if token.type == "html_block":
                yield Block("html", start, end, token.content, token.level == 0, items > 0, 0)
            elif token.type == "inline":
                opener = tokens[index - 1]
                level = int(opener.tag[1]) if opener.type == "heading_open" else 0
                kind: Literal["text", "heading"] = "heading" if level else "text"
                yield Block(kind, start, end, token.content, opener.level == 0, items > 0, level)
        offset, size = offset + stop, WINDOW_LINES


def text_runs(content: str) -> Iterator[tuple[int, str]]:
    """The runs of plain text in a block, each with its line in the block."""
    if len(content) > LONGEST_INLINE:
        # Inline parsing is quadratic at worst. No real code span or link crosses this much.
        for number, line in enumerate(content.split("\n")):
            for piece in (line[at : at + LONGEST_INLINE] for at in range(0, len(line), LONGEST_INLINE)):
                yield from ((number, run) for _, run in text_runs(piece)) if "@" in piece else ()
        return
    number, run = 0, ""
    for token in _parser().inline.parse(content, _parser(), {}, []):
        if token.type == "text":
            run += token.content
        elif token.type == "text_special" and token.content != token.markup[1:]:
            run += token.markup  # an entity, or a backslash that escapes nothing
        else:
            yield number, run
            number, run = number + token.type.endswith("break") + token.content.count("\n"), ""
    yield number, run
