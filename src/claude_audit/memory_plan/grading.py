"""Tells reference, which can be looked up, from orders, which have to be known beforehand."""

import re
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum

from claude_audit.memory_plan import vocabulary
from claude_audit.memory_plan.outline import Line, Section, each_section

# Shares of a text's characters.
MOSTLY = 0.5
TECHNICAL = 0.3
FEW_CONSTRAINTS = 0.25
FEW_ORDERS = 0.1

_TABLE_ROW = re.compile(r"\s*\||(?:[^|]*\|){3}")
_TREE_BRANCH = re.compile(r"[├└│]")
_ENTRY = re.compile(
    r"\s*(?:[-*+]|[0-9]+\.)\s+\**(?:`|\[[^ x]|[\w.-]*[/.][A-Za-z_*{]|[\w.-]+/|[^*]+\*\*\s*[-:：–—(（])"
)
_IDENTIFIER = re.compile(r"`|[a-z][/_.][a-z]{2}|[a-z]{2}[A-Z][a-z]")
_SENTENCE_END = re.compile(r"[.;] |[。；]")
_DATE = re.compile(r"20[0-9]{2}[-/.年][0-9]{1,2}")


class Grade(IntEnum):
    """How readily a text leaves start-up, most readily first."""

    REFERENCE = 0  # tables, trees, fences, lists of files, logs
    DESCRIPTION = 1  # prose about the code
    EVERYDAY = 2  # reference that most sessions use, or that has a few constraints of its own
    GUIDANCE = 3  # how to work: it can go only to a rule for the folder that its heading names
    STAYS = 4  # standing orders, and what says what the project is


def grade_section(section: Section, lines: Sequence[Line], *, under_rules: bool) -> Grade:
    """Grade a section by its `lines`. `under_rules`: a heading above it announces rules."""
    is_only_a_heading = len(lines) == 1  # such as the pointer of an earlier move
    if is_only_a_heading or vocabulary.OVERVIEW_HEADING.search(section.heading):
        return Grade.STAYS
    named_reference = bool(vocabulary.REFERENCE_HEADING.search(section.heading))
    by_text = grade_text(lines, named_reference=named_reference)
    if any(announces_rules(part.heading) for part in each_section([section])):
        return max(by_text, Grade.GUIDANCE)
    if under_rules and not named_reference and _share(lines, _is_code) < MOSTLY:
        return max(by_text, Grade.GUIDANCE)
    if under_rules or vocabulary.EVERYDAY_HEADING.search(section.heading):
        return max(by_text, Grade.EVERYDAY)
    if by_text is not Grade.STAYS and is_log(section.heading, lines):
        return Grade.REFERENCE
    return by_text


def grade_text(lines: Sequence[Line], *, named_reference: bool = False) -> Grade:
    """One order keeps a text at start-up. Prose that shows no sign of being reference is guidance."""
    if any(map(is_order, lines)):
        return Grade.STAYS
    constraints = _share(list(_sentences(lines)), _is_constraint)
    if constraints > FEW_CONSTRAINTS:
        return Grade.GUIDANCE
    grade = _grade_by_form(lines, named_reference)
    return max(grade, Grade.EVERYDAY) if constraints else grade


def is_log(name: str, lines: Sequence[Line]) -> bool:
    """Whether a text records the past. Its name or its dated headings say so."""
    headings = [line for line in lines if line.kind == "heading"]
    dated = len(headings) > 2 and _share(headings, _has_date) > MOSTLY
    if not dated and not vocabulary.LOG.search(name):
        return False
    if announces_rules(name) or any(map(_is_loud, lines)):
        return False
    return _share(lines, is_order) <= FEW_ORDERS


def announces_rules(heading: str) -> bool:
    """Whether a heading or a file name says that rules follow."""
    return bool(vocabulary.RULES_HEADING.search(heading.replace("_", " ")))


def is_order(line: Line) -> bool:
    """Whether a line tells its reader what to do. In code, only a loud order counts."""
    if _is_loud(line):
        return True
    return line.kind in ("text", "heading") and bool(vocabulary.ORDER.search(line.text))


def _grade_by_form(lines: Sequence[Line], named_reference: bool) -> Grade:
    if _share(lines, _is_structure) >= MOSTLY:
        return Grade.REFERENCE
    if named_reference or _share(lines, _is_technical) >= TECHNICAL:
        return Grade.DESCRIPTION
    return Grade.GUIDANCE


def _share(lines: Sequence[Line], test: Callable[[Line], bool]) -> float:
    sent = [line for line in lines if line.kind not in ("blank", "comment")]
    whole = sum(len(line.text) for line in sent)
    return sum(len(line.text) for line in sent if test(line)) / (whole or 1)


def _is_loud(line: Line) -> bool:
    return line.kind != "comment" and bool(vocabulary.LOUD_ORDER.search(line.text))


def _is_constraint(line: Line) -> bool:
    return line.kind == "text" and bool(vocabulary.CONSTRAINT.search(line.text))


def _sentences(lines: Sequence[Line]) -> Iterator[Line]:
    for line in lines:
        for sentence in _SENTENCE_END.split(line.text):
            yield Line(line.kind, sentence)


def _is_code(line: Line) -> bool:
    return line.kind == "code"


def _is_structure(line: Line) -> bool:
    if line.kind == "code":
        return True
    return bool(_TABLE_ROW.match(line.text) or _ENTRY.match(line.text) or _TREE_BRANCH.search(line.text))


def _is_technical(line: Line) -> bool:
    return _is_structure(line) or bool(_IDENTIFIER.search(line.text))


def _has_date(line: Line) -> bool:
    return bool(_DATE.search(line.text))
