"""What Claude Code makes of a memory file's text: what it strips, imports and scopes."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from claude_audit.formats.globs import expand_braces
from claude_audit.formats.loose import strings
from claude_audit.formats.markdown import Block, blocks, lines_of, text_runs
from claude_audit.formats.syntax import Page, split_page

BOM = "\ufeff"
MOST_AT_SIGNS = 20_000
AUTO_MEMORY_LINES = 200
AUTO_MEMORY_CHARACTERS = 25_000

_IMPORT = re.compile(r"(?<![^\s\ufeff])@((?:[^\s\\\ufeff]|\\ )+)")
_VALID_START = re.compile(r"[A-Za-z0-9._/-]|~/")
_MENTION = re.compile(r"""@["']?([\w./~-]{1,300}\.[A-Za-z0-9]{1,10})""")
_PATTERN = re.compile(r"(?:\{[^{}]*+\}|[^,])++")  # a comma in braces does not end one
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_SCOPING_KEY = re.compile(r"^(paths?|globs?|applyTo):(.*(?:\n[ \t-].*)*)", re.MULTILINE | re.IGNORECASE)


class Reference(NamedTuple):
    target: str
    line: int
    is_import: bool  # if not, it only looks like one
    meant: bool = True  # not a by-product of the scan of list items


class MemoryText(NamedTuple):
    text: str  # as sent
    references: list[Reference] | None  # None: past the limit
    page: Page


def parse_memory(raw: str) -> MemoryText:
    page = split_page(raw.removeprefix(BOM))
    body = raw if page.header is None else page.body  # a BOM shields a comment right after it
    scannable = body.count("@") <= MOST_AT_SIGNS
    references: list[Reference] = []
    if ("@" in body and scannable) or "<!--" in body:
        lines: list[Any] = lines_of(body)
        has_comment = False
        for block in blocks(list(lines)):
            rest = _without_comments(block)
            if "@" in block.content and scannable:
                references += _references(block, rest, page.body_line + block.start)
            if rest is not None and block.top_level:
                has_comment = True
                _replace_block(lines, block, rest)
        if has_comment:
            body = "\n".join(line for line in lines if line is not None)
    return MemoryText(body.removeprefix(BOM).strip(), references if scannable else None, page)


def _without_comments(block: Block) -> str | None:
    """What is left of a block that starts with a comment. None for any other block."""
    if block.kind != "html" or not block.content.lstrip().startswith("<!--"):
        return None
    closed, end, after = block.content.rpartition("-->")
    return _COMMENT.sub("", closed + end) + after if end else None


def _replace_block(lines: list[str | None], block: Block, rest: str) -> None:
    end = block.end
    while not rest.strip() and end < len(lines) and lines[end] == "":
        end += 1
    lines[block.start : end] = [None] * (end - block.start)
    if rest.strip():
        lines[block.start] = rest.removesuffix("\n")


def _references(block: Block, comment_rest: str | None, first_line: int) -> Iterator[Reference]:
    if block.kind == "html":
        scanned = block.content if comment_rest is None else comment_rest
        runs, imports_count = list(enumerate(scanned.split("\n"))), comment_rest is not None
    else:
        runs, imports_count = list(text_runs(block.content)), True
    # A list item's raw text is scanned too, code spans and all.
    raw = list(enumerate(block.content.split("\n"))) if block.in_list and block.kind == "text" else []
    for index, (offset, run) in enumerate(runs + raw if imports_count else []):
        for match in _IMPORT.finditer(run):
            target = match[1].partition("#")[0].replace("\\ ", " ")
            if (bare := target.rstrip(".,;:!?)]}")).lower().endswith(".md"):
                target = bare
            if _VALID_START.match(target):
                yield Reference(target, first_line + offset, is_import=True, meant=index < len(runs))
    for offset, run in runs:
        yield from (
            Reference(match[1], first_line + offset, is_import=False) for match in _MENTION.finditer(run)
        )


def scoping_patterns(paths: Any) -> list[str]:
    """The patterns of a `paths:` value. With none, the file always loads."""
    written = [part.strip() for item in strings(paths) for part in _PATTERN.findall(item)]
    try:
        written = [pattern for part in written for pattern in expand_braces(part)]
    except ValueError:
        return written  # too many to be all `**`
    patterns = list(filter(None, (pattern.removesuffix("/**") for pattern in written)))
    return [] if all(pattern == "**" for pattern in patterns) else patterns


def scope_mistake(page: Page) -> str:
    """Why a rule that always loads looks as if it was meant not to."""
    late = page.header is None
    header = split_page(page.body.lstrip(BOM + " \t\r\n")).header if late else page.header
    key = _SCOPING_KEY.search(header or "")
    if not key or not key[2].strip(" \t\n\"'[]*/-") or page.fields.get("alwaysApply") is True:
        return ""
    if late:
        return "its frontmatter is not on the first line"
    if key[1] != "paths":
        return f"Claude Code reads paths:, not {key[1]}:"
    return "its frontmatter is invalid YAML" if "paths" not in page.fields else "paths: holds no pattern"


def capped(text: str) -> str:
    """The part of MEMORY.md that is sent."""
    text = "\n".join(text.split("\n", AUTO_MEMORY_LINES)[:AUTO_MEMORY_LINES])
    if len(text) <= AUTO_MEMORY_CHARACTERS:
        return text
    line_end = text.rfind("\n", 0, AUTO_MEMORY_CHARACTERS + 1)
    return text[: line_end if line_end > 0 else AUTO_MEMORY_CHARACTERS]
