"""Runs of lines that only make sense together, so that no move may cut into them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from claude_audit.memory_plan import vocabulary
from claude_audit.memory_plan.outline import Line, Outline, Section, each_section

# A file with more numbered chapters than this, or with an overview among them, numbers its topics.
LONGEST_PROCEDURE = 7

_FENCE = re.compile(r"[\s>*+-]*(`{3,}|~{3,})")
_OPENING_TAG = re.compile(r"\s*<([A-Za-z][\w:-]*)(?:\s[^<>]*)?(?<!/)>")
_CLOSING_TAG = re.compile(r"</([A-Za-z][\w:-]*)>")
_MARK = re.compile(r"\s*<!--\s*(?P<slash>/?)(?P<name>[\w-]*)")
_OPENING_MARK = re.compile(r"(?<![a-z])(?:begin|start)(?![a-z])", re.IGNORECASE)
_CLOSING_MARK = re.compile(r"(?<![a-z])end(?![a-z])", re.IGNORECASE)
_LIST_NUMBER = re.compile(r" {0,2}([0-9]{1,3})[.)] ")
_HEADING_NUMBER = re.compile(r"\W*(?:[0-9]{1,2}(?![0-9]|\.[0-9])|[①-⑳])")
_LINK_DEFINITION = re.compile(r" {0,3}\[[^\]]+\]: ")


class Bond(NamedTuple):
    """Lines from 0; `end` is exclusive. A bond that is `fixed` cannot move even as a whole."""

    start: int
    end: int
    fixed: bool = False


class Bonds:
    """Fences, tagged and generated blocks, numbered sequences, and link definitions."""

    def __init__(self, outline: Outline) -> None:
        bonds = [
            *_fences(outline.lines),
            *tagged_blocks(outline.lines),
            *_generated_blocks(outline.lines),
            *_continued_lists(outline.lines),
            *_link_definitions(outline.lines),
            *_numbered_sections(outline),
        ]
        self._tied_to_previous = _lines_in((bond.start + 1, bond.end) for bond in bonds)
        self._fixed = _lines_in((bond.start, bond.end) for bond in bonds if bond.fixed)

    def allow(self, section: Section) -> bool:
        """Whether the section can leave the file without cutting into any of them."""
        if self.is_tied(section.start) or self.is_tied(section.end):
            return False
        return self._fixed.isdisjoint(range(section.start, section.end))

    def is_tied(self, number: int) -> bool:
        """Whether a line has to stay with the one before it."""
        return number in self._tied_to_previous


def _lines_in(spans: Iterable[tuple[int, int]]) -> set[int]:
    lines: set[int] = set()
    reached = 0
    for start, end in sorted(spans):
        lines.update(range(max(start, reached), end))
        reached = max(reached, end)
    return lines


def _fences(lines: list[Line]) -> Iterator[Bond]:
    """A fence that is never closed runs on for as long as the code does."""
    marker = ""
    for number, line in enumerate(lines):
        if line.kind not in ("code", "blank"):
            marker = ""
        elif marker:
            yield Bond(number - 1, number + 1)
            if line.text.strip().startswith(marker) and not line.text.strip().strip(marker):
                marker = ""
        elif opening := _FENCE.match(line.text):
            marker = opening[1]


def tagged_blocks(lines: list[Line]) -> Iterator[Bond]:
    """XML-like blocks, from the line of the opening tag to that of the closing one."""
    opened: dict[str, list[int]] = {}
    for number, line in enumerate(lines):
        if line.kind != "text":
            continue
        if opening := _OPENING_TAG.match(line.text):
            opened.setdefault(opening[1], []).append(number)
        for name in _CLOSING_TAG.findall(line.text):
            if opened.get(name):
                yield Bond(opened[name].pop(), number + 1)


def _generated_blocks(lines: list[Line]) -> Iterator[Bond]:
    """A tool owns what stands between its two comments, and would write it back."""
    opened: list[int] = []
    by_name: dict[str, int] = {}
    for number, line in enumerate(lines):
        mark = _MARK.match(line.text)
        if line.kind != "comment" or not mark:
            continue
        if mark["slash"] and mark["name"] in by_name:
            yield Bond(by_name[mark["name"]], number + 1, fixed=True)
        elif opened and _CLOSING_MARK.search(line.text):
            yield Bond(opened.pop(), number + 1, fixed=True)
        elif _OPENING_MARK.search(line.text):
            opened.append(number)
        by_name[mark["name"]] = number


def _continued_lists(lines: list[Line]) -> Iterator[Bond]:
    """Each item is bound to the one before it, even where a heading stands between them."""
    line_of_item: dict[int, int] = {}
    for number, line in enumerate(lines):
        item = _LIST_NUMBER.match(line.text)
        if not item or line.kind != "text":
            continue
        position = int(item[1])
        if position - 1 in line_of_item:
            yield Bond(line_of_item[position - 1], number + 1)
        line_of_item = {position: number}


def _link_definitions(lines: list[Line]) -> Iterator[Bond]:
    """Any part of the file may use them."""
    for number, line in enumerate(lines):
        if _LINK_DEFINITION.match(line.text):
            yield Bond(number, number + 1, fixed=True)


def _numbered_sections(outline: Outline) -> Iterator[Bond]:
    chapters = outline.chapters
    yield from _sequence([section for section in chapters if _is_step(section)])
    numbered = [section for section in chapters if _is_numbered(section)]
    has_overview = any(vocabulary.OVERVIEW_HEADING.search(section.heading) for section in numbered)
    if len(numbered) <= LONGEST_PROCEDURE and not has_overview:
        yield from _sequence(numbered)
    for parent in each_section(chapters):
        yield from _sequence([part for part in parent.parts if _is_step(part)])
        if not vocabulary.CATALOGUE_HEADING.search(parent.heading):
            yield from _sequence([part for part in parent.parts if _is_step(part) or _is_numbered(part)])


def _sequence(steps: Sequence[Section]) -> Iterator[Bond]:
    if len(steps) > 1:
        yield Bond(steps[0].start, steps[-1].end)


def _is_step(section: Section) -> bool:
    return bool(vocabulary.STEP.search(section.heading))


def _is_numbered(section: Section) -> bool:
    return bool(_HEADING_NUMBER.match(section.heading))
