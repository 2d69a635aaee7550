"""Finds what can leave a section that has to stay: the paragraphs, tables and lists around its orders."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from claude_audit.memory_plan import forms
from claude_audit.memory_plan.grading import Grade, grade_text, is_fixture
from claude_audit.memory_plan.kinds import is_account_of_code, is_compendium
from claude_audit.memory_plan.orders import is_order
from claude_audit.memory_plan.outline import Line, Section, length
from claude_audit.memory_plan.pages import Page
from claude_audit.memory_plan.reach import Reach, reach_under
from claude_audit.memory_plan.vocabulary import headings, sentences

# In characters.
LONGEST_LEAD_IN = 200  # where no colon marks it
LONGEST_WHOLE_LIST = 5_000
SHORTEST_PASSAGE = 150  # a shorter one saves too little to be worth counting

_BULLET = re.compile(r"[-*+] ")
_OPENS_STRUCTURE = re.compile(r"[-*+] |[0-9]+[.)] |\||```|~~~")
_TAG = re.compile(r" {0,2}</?[A-Za-z]")


class Passage(NamedTuple):
    """Some lines of a section's own text."""

    section: Section
    grade: Grade


def passages(page: Page, opening: Section, reach: Reach) -> Iterator[Passage]:
    """The runs of reference in a section's own text, and the longer runs that take in its local orders."""
    if reach is Reach.ALL_WORK or _is_one_piece(page, opening):
        return
    if reach is Reach.ALL_CODE and is_compendium(page.outline.lines_in(opening)):
        reach = Reach.UNKNOWN
    pieces = [piece for block in _blocks(page, opening) for piece in _pieces(page, block)]
    if reach is Reach.ALL_CODE:
        pieces = pieces[1:]  # the first one states the rule, even if it does so in code
    blocks = [Passage(piece, _grade(page, piece, reach)) for piece in pieces]
    for grade in (Grade.EVERYDAY, Grade.TOPIC):
        for run in _runs(blocks, grade):
            if length(page.outline.lines_in(run.section)) >= SHORTEST_PASSAGE:
                yield run


def _is_one_piece(page: Page, opening: Section) -> bool:
    """An overview, a procedure, and what spells out its heading's order or alarm are not taken apart."""
    if is_fixture(opening) or is_order(page.outline.lines[opening.start]):
        return True
    return bool(headings.PROCEDURE.search(opening.heading) or headings.ALARM.search(opening.heading))


def _runs(blocks: Sequence[Passage], grade: Grade) -> Iterator[Passage]:
    """The longest runs whose hardest block to move has this grade."""
    for can_go, group in groupby(blocks, lambda block: block.grade <= grade):
        run = list(group)
        if can_go and any(block.grade is grade for block in run):
            yield Passage(run[0].section._replace(end=run[-1].section.end), grade)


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
    if forms.ends_in_colon(first[-1]):
        return True
    if _BULLET.match(second[0].text) and any(_BULLET.match(line.text) for line in first):
        return True
    is_short = length(first) <= LONGEST_LEAD_IN
    return is_short and first[-1].kind == "text" and bool(_OPENS_STRUCTURE.match(second[0].text))


def _pieces(page: Page, block: Section) -> list[Section]:
    """A very long list of bullets is a row of notes, which can go one by one."""
    lines = page.outline.lines_in(block)
    if length(lines) <= LONGEST_WHOLE_LIST:
        return [block]
    items = [number for number in range(block.start + 1, block.end) if _starts_item(page, number)]
    spans = pairwise([block.start, *items, block.end])
    return [page.outline.trimmed(block._replace(start=start, end=end)) for start, end in spans]


def _starts_item(page: Page, number: int) -> bool:
    line = page.outline.lines[number]
    return line.kind == "text" and bool(_BULLET.match(line.text)) and not page.bonds.is_tied(number)


def _grade(page: Page, block: Section, reach: Reach) -> Grade:
    lines = page.outline.lines_in(block)
    label = forms.label(lines[0])
    is_tagged = any(line.kind == "text" and _TAG.match(line.text) for line in lines)
    if is_tagged or page.has_import_in(block) or sentences.VERDICT.search(label):
        return Grade.STAYS
    own_reach = _reach_of_block(label, reach)
    grade = grade_text(lines, own_reach)
    if grade <= Grade.EVERYDAY:
        return Grade.EVERYDAY
    if own_reach is not Reach.UNKNOWN:
        return grade
    is_one_subject = is_account_of_code(lines) and not headings.EVERYDAY.search(block.heading)
    return Grade.TOPIC if is_one_subject else Grade.STAYS


def _reach_of_block(label: str, reach: Reach) -> Reach:
    """A label can widen the reach. It cannot narrow it, as it leaves with its block."""
    labelled = reach_under(label, reach)
    return labelled if labelled.is_wide else reach
