"""Finds what can leave a section that has to stay: blocks of reference, and blocks with a condition."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from claude_audit.memory_plan import vocabulary
from claude_audit.memory_plan.bonds import tagged_blocks
from claude_audit.memory_plan.grading import (
    Grade,
    announces_rules,
    grade_text,
    has_standing_order,
    is_alarm,
    is_example,
    is_fixture,
    is_mostly_structure,
    is_order,
)
from claude_audit.memory_plan.outline import Line, Section, length
from claude_audit.memory_plan.pages import Page

LONGEST_LEAD_IN = 200  # characters, where no colon marks it
SHORTEST_PASSAGE = 150  # characters: a shorter one saves too little to be worth counting

_BULLET = re.compile(r"[-*+] ")
_OPENS_STRUCTURE = re.compile(r"[-*+] |[0-9]+[.)] |\||```|~~~")
_NUMBERED_OR_TAGGED = re.compile(r" {0,2}(?:[0-9]+[.)] |</?[A-Za-z])")
_ENDS_IN_COLON = re.compile(r"[:：][*_\s]*$")
_LABEL = re.compile(r"\*\*([^*]+)\*\*")
_CONDITION = re.compile(r"""\s*<[\w:-]+\s[^<>]*\b(?:if|when)=(["'])(?P<condition>.+)\1[^<>]*>\s*$""")
_SUMMARY = re.compile(r"\s*<details[^<>]*>\s*<summary[^<>]*>(?P<label>.*)</summary>\s*$")
_ONLY_A_CLOSING_TAG = re.compile(r"\s*</[\w:-]+>\s*$")


def reference_passages(page: Page, opening: Section, above: Sequence[str]) -> Iterator[Section]:
    """Runs of whole blocks with no order in them, in a section's own text. Among rules, only examples."""
    lines = page.outline.lines_in(opening)
    headings = [*above, opening.heading]
    if is_order(lines[0]) or is_fixture(opening, lines) or any(map(is_alarm, headings)):
        return
    if vocabulary.PROCEDURE_HEADING.search(opening.heading):  # its blocks are its steps
        return
    among_rules = any(map(announces_rules, headings))
    blocks = _blocks(page, opening)
    if among_rules:
        blocks = blocks[1:]  # the first one states the rule, even if it does so in code
    for can_go, group in groupby(blocks, lambda block: _can_go(page, block, among_rules)):
        run = list(group)
        passage = run[0]._replace(end=run[-1].end)
        if can_go and length(page.outline.lines_in(passage)) >= SHORTEST_PASSAGE:
            yield passage


def conditional_bodies(page: Page) -> Iterator[Section]:
    """All that stands between two tags that say when it applies. The tags stay, around the pointer."""
    lines = page.outline.lines
    if not page.outline.sections:
        return
    for block in tagged_blocks(lines):
        whole = Section(heading="", level=0, start=block.start, end=block.end)
        if not page.bonds.allow(whole) or not _ONLY_A_CLOSING_TAG.match(lines[block.end - 1].text):
            continue
        opening_lines = _length_of_condition(page.outline.lines_in(whole))
        if opening_lines:
            yield whole._replace(start=block.start + opening_lines, end=block.end - 1)


def _length_of_condition(block: Sequence[Line]) -> int:
    """How many lines at the top of a block say when to read it; 0 if none does, or if that is always."""
    condition = _CONDITION.match(block[0].text)
    if condition:
        return 0 if vocabulary.ALL_WORK.search(condition["condition"]) else 1
    for count in (1, 2):
        summary = _SUMMARY.match("".join(line.text for line in block[:count]))
        if summary and not announces_rules(summary["label"]) and grade_text(block) < Grade.GUIDANCE:
            return count
    return 0


def _blocks(page: Page, opening: Section) -> list[Section]:
    """Paragraphs; and tables, lists and fences, each with its lead-in."""
    blocks: list[Section] = []
    previous: list[Line] = []
    for paragraph in _paragraphs(page, opening):
        lines = page.outline.lines_in(paragraph)
        if previous and _belong_together(previous, lines):
            blocks[-1] = blocks[-1]._replace(end=paragraph.end)
        else:
            blocks.append(paragraph)
        previous = lines
    return blocks


def _paragraphs(page: Page, opening: Section) -> Iterator[Section]:
    below_heading = range(opening.start + 1, opening.end)
    starts = [number for number in below_heading if _starts_paragraph(page, number)]
    for start, stop in pairwise([*starts, opening.end]):
        yield page.outline.trimmed(Section(opening.heading, 0, start, stop))


def _starts_paragraph(page: Page, number: int) -> bool:
    line = page.outline.lines[number]
    if line.kind in ("blank", "comment") or line.text[0].isspace() or page.bonds.is_tied(number):
        return False
    return page.outline.lines[number - 1].kind in ("blank", "heading")


def _belong_together(first: Sequence[Line], second: Sequence[Line]) -> bool:
    if _ENDS_IN_COLON.search(first[-1].text):
        return True
    if _BULLET.match(second[0].text) and any(_BULLET.match(line.text) for line in first):
        return True
    is_short = length(first) <= LONGEST_LEAD_IN
    return is_short and first[-1].kind == "text" and bool(_OPENS_STRUCTURE.match(second[0].text))


def _can_go(page: Page, block: Section, among_rules: bool) -> bool:
    lines = page.outline.lines_in(block)
    if page.has_import_in(block) or grade_text(lines) > Grade.EVERYDAY or has_standing_order(lines):
        return False
    if any(line.kind == "text" and _NUMBERED_OR_TAGGED.match(line.text) for line in lines):
        return False
    label = _label(lines[0])
    if announces_rules(label) or vocabulary.VERDICT.search(label):
        return False
    if among_rules:
        return is_example(lines)
    # Plain prose beside orders is often more orders, in words that are not known as such.
    return bool(label) or is_mostly_structure(lines)


def _label(line: Line) -> str:
    """What a block calls itself, in bold or before a colon."""
    bold = _LABEL.match(line.text)
    if bold:
        return bold[1]
    return line.text if _ENDS_IN_COLON.search(line.text) else ""
