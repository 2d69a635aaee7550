"""Finds the tagged blocks that say themselves when they apply."""

import re
from collections.abc import Iterator, Sequence

from claude_audit.memory_plan.bonds import tagged_blocks
from claude_audit.memory_plan.grading import Grade, grade_text
from claude_audit.memory_plan.outline import Line, Section
from claude_audit.memory_plan.pages import Page
from claude_audit.memory_plan.reach import Reach, reach_under
from claude_audit.memory_plan.vocabulary import sentences

_CONDITION = re.compile(r"""\s*<[\w:-]+\s[^<>]*\b(?:if|when)=(["'])(?P<condition>.+)\1[^<>]*>\s*$""")
_SUMMARY = re.compile(r"\s*<details[^<>]*>\s*<summary[^<>]*>(?P<label>.*)</summary>\s*$")
_ONLY_A_CLOSING_TAG = re.compile(r"\s*</[\w:-]+>\s*$")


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
        return 0 if sentences.ALL_WORK.search(condition["condition"]) else 1
    for count in (1, 2):
        summary = _SUMMARY.match("".join(line.text for line in block[:count]))
        if summary and _is_reference(block, summary["label"]):
            return count
    return 0


def _is_reference(block: Sequence[Line], label: str) -> bool:
    return grade_text(block, reach_under(label, Reach.UNKNOWN)) <= Grade.EVERYDAY
