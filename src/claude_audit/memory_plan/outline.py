"""A memory file as it stands on disk: its lines by kind, and its sections."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from claude_audit.formats.markdown import Block, blocks, lines_of
from claude_audit.formats.syntax import split_page

type LineKind = Literal["blank", "heading", "text", "code", "comment"]

# In characters.
LONGEST_HEADING = 60
SHORTEST_WRAPPED = 50

_HASHES = re.compile(r" {0,3}#{1,6}(?:\s|$)")
_OPENS_A_LINE = re.compile(r"\s*(?:[-*+] |[0-9]+[.)] |[|<>├└│]|\*\*[^*]+(?:[:：]\*\*|\*\*[:：]))")
_DIVIDER = re.compile(r"[\s*_=-]*")


class Line(NamedTuple):
    """One line of a file, and what Markdown makes of it."""

    kind: LineKind
    text: str


class Section(NamedTuple):
    """A heading and all that stands below it. Lines count from 0, and `end` is exclusive."""

    heading: str
    level: int
    start: int
    end: int
    parts: tuple["Section", ...] = ()


class Outline(NamedTuple):
    """A file's lines, and its outermost sections."""

    lines: list[Line]
    sections: tuple[Section, ...]

    @property
    def title(self) -> Section | None:
        """The section that names the file, if one does."""
        if not self.sections:
            return None
        first = self.sections[0]
        return first if first.level == 1 or len(self.sections) == 1 else None

    @property
    def below_title(self) -> list[tuple[Section, ...]]:
        """The rows of neighbouring sections that are not the title: its parts, and those after it."""
        if self.title:
            return [self.title.parts, self.sections[1:]]
        return [self.sections]

    @property
    def chapters(self) -> tuple[Section, ...]:
        """The largest sections below the title."""
        if self.title and self.title.parts:
            return self.title.parts + self.sections[1:]
        return self.sections

    def lines_in(self, section: Section) -> list[Line]:
        return self.lines[section.start : section.end]

    def opening(self, section: Section) -> Section:
        """A section up to its first subheading."""
        if not section.parts:
            return section
        return self.trimmed(section._replace(end=section.parts[0].start, parts=()))

    def trimmed(self, section: Section) -> Section:
        """A section without the blank lines and comments at its end."""
        return section._replace(end=_end_of_text(self.lines, section.end))

    def sent_text(self, section: Section) -> str:
        """What Claude Code sends of a section."""
        return "\n".join(line.text for line in self.lines_in(section) if line.kind != "comment").strip()


def read_outline(source: str) -> Outline:
    """Outline Markdown. The frontmatter keeps its lines, as blank ones, so that line numbers hold."""
    body = split_page(source).body
    frontmatter_lines = len(lines_of(source.removesuffix(body))) - 1
    texts = [""] * frontmatter_lines + lines_of(source)[frontmatter_lines:]
    found = list(blocks(texts))
    lines = _by_kind(texts, found)
    headings = [block for block in found if _starts_section(block, texts)]
    return Outline(lines, _sections(lines, headings, len(lines)))


def each_section(sections: Sequence[Section]) -> Iterator[Section]:
    """Sections at every depth, in the order of the file."""
    for section in sections:
        yield section
        yield from each_section(section.parts)


def length(lines: Sequence[Line]) -> int:
    """The characters in some lines."""
    return sum(len(line.text) for line in lines)


def unwrapped(lines: Sequence[Line]) -> dict[int, Line]:
    """What is sent of some lines, each by its place among them. One that an editor wrapped is made whole."""
    pieces: dict[int, list[str]] = {}
    first = 0
    for number, line in enumerate(lines):
        if number and _runs_on(lines[number - 1], line):
            pieces[first].append(line.text.strip())
        elif line.kind not in ("blank", "comment"):
            first = number
            pieces[first] = [line.text]
    return {number: Line(lines[number].kind, _as_read(" ".join(texts))) for number, texts in pieces.items()}


def _as_read(text: str) -> str:
    """Without what no reader sees: decomposed accents, no-break spaces, and spaces at the end."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").rstrip()


def _runs_on(line: Line, following: Line) -> bool:
    is_prose = line.kind == "text" and following.kind == "text"
    return is_prose and len(line.text) >= SHORTEST_WRAPPED and not _OPENS_A_LINE.match(following.text)


def _starts_section(block: Block, texts: list[str]) -> bool:
    # An underlined heading can be any text that happens to stand above dashes, so it is never shown.
    return block.kind == "heading" and block.top_level and bool(_HASHES.match(texts[block.start]))


def _by_kind(texts: list[str], found: list[Block]) -> list[Line]:
    kinds: dict[int, LineKind] = {}
    for block in found:
        kinds.update(dict.fromkeys(range(block.start, block.end), _kind_of(block, texts)))
    return [Line(kinds.get(number) or _kind_between_blocks(text), text) for number, text in enumerate(texts)]


def _kind_of(block: Block, texts: list[str]) -> LineKind:
    if _starts_section(block, texts):
        return "heading"
    content = block.content.strip()
    if block.kind == "html" and block.top_level and content.startswith("<!--") and content.endswith("-->"):
        return "comment"
    return "text"


def _kind_between_blocks(text: str) -> LineKind:
    return "blank" if _DIVIDER.fullmatch(text) else "code"


def _sections(lines: list[Line], headings: Sequence[Block], end: int) -> tuple[Section, ...]:
    groups = _grouped(headings)
    stops = [group[0].start for group in groups[1:]] + [end]
    return tuple(_section(lines, group, stop) for group, stop in zip(groups, stops, strict=False))


def _grouped(headings: Sequence[Block]) -> list[list[Block]]:
    """Each outermost heading, followed by the deeper ones below it."""
    groups: list[list[Block]] = []
    for heading in headings:
        if groups and heading.heading_level > groups[-1][0].heading_level:
            groups[-1].append(heading)
        else:
            groups.append([heading])
    return groups


def _section(lines: list[Line], headings: list[Block], stop: int) -> Section:
    heading, *deeper = headings
    end = _end_of_text(lines, stop)
    return Section(
        heading=_as_read(heading.content)[:LONGEST_HEADING],
        level=heading.heading_level,
        start=heading.start,
        end=end,
        parts=_sections(lines, deeper, end),
    )


def _end_of_text(lines: list[Line], end: int) -> int:
    """A comment at the end of a section is mostly about the next one."""
    while lines[end - 1].kind in ("blank", "comment"):
        end -= 1
    return end
