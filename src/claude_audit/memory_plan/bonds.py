"""Runs of lines that only make sense together, so that no move may cut into them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from claude_audit.memory_plan.outline import Line, Outline, Section, each_section
from claude_audit.memory_plan.vocabulary import headings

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
            *_steps(outline),
        ]
        self._tied_to_previous = _lines_in((bond.start + 1, bond.end) for bond in bonds)
        self._fixed = _lines_in((bond.start, bond.end) for bond in bonds if bond.fixed)
        self._row_at = _rows_by_line(outline)

    def allow(self, section: Section) -> bool:
        """Whether the section can leave the file without cutting into any of them."""
        if self.is_tied(section.start) or self.is_tied(section.end):
            return False
        numbers = range(section.start, section.end)
        touched_rows = {self._row_at[number] for number in numbers if number in self._row_at}
        takes_whole_rows = all(section.start <= row.start and row.end <= section.end for row in touched_rows)
        return takes_whole_rows and self._fixed.isdisjoint(numbers)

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


def _steps(outline: Outline) -> Iterator[Bond]:
    """Sections that call themselves steps, with all that is in them."""
    for row in (outline.chapters, *(parent.parts for parent in each_section(outline.chapters))):
        steps = list(filter(_is_step, row))
        if len(steps) > 1:
            yield Bond(steps[0].start, steps[-1].end)


def _numbered_rows(outline: Outline) -> Iterator[Sequence[Section]]:
    """Sections that are only numbered may be steps too, and so may what stands between them."""
    numbered = list(filter(_is_numbered, outline.chapters))
    has_overview = any(headings.OVERVIEW.search(section.heading) for section in numbered)
    if len(numbered) <= LONGEST_PROCEDURE and not has_overview:
        yield _first_to_last_number(outline.chapters)
    for parent in each_section(outline.chapters):
        if not headings.CATALOGUE.search(parent.heading):
            yield _first_to_last_number(parent.parts)


def _first_to_last_number(row: Sequence[Section]) -> Sequence[Section]:
    places = [place for place, section in enumerate(row) if _is_step(section) or _is_numbered(section)]
    return row[places[0] : places[-1] + 1] if len(places) > 1 else ()


def _rows_by_line(outline: Outline) -> dict[int, Bond]:
    """The own text of a numbered section is bound to its row. Its parts can go without leaving a gap."""
    rows: dict[int, Bond] = {}
    for row in _numbered_rows(outline):
        openings = [outline.opening(section) for section in row]
        for opening in openings:
            lines = range(opening.start, opening.end)
            rows.update(dict.fromkeys(lines, Bond(openings[0].start, openings[-1].end)))
    return rows


def _is_step(section: Section) -> bool:
    return bool(headings.STEP.search(section.heading))


def _is_numbered(section: Section) -> bool:
    return bool(_HEADING_NUMBER.match(section.heading))
