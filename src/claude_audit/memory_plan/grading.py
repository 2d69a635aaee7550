"""Tells reference, which can be looked up, from orders, which have to be known beforehand."""

import re
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum

from claude_audit.memory_plan import vocabulary
from claude_audit.memory_plan.outline import Line, Section, each_section, length

# Shares of a text's characters.
NEARLY_ALL = 0.8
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
_SOURCE_FENCE = re.compile(
    r"\s*(?:`{3,}|~{3,})\s*(?!(?:bash|sh|shell|zsh|console|powershell|markdown|md|text|txt)\b)[a-z]"
)
_STEP_IN_CODE = re.compile(r"\s*(?:[0-9]+\. |\[ \] )")
_DATE = re.compile(r"20[0-9]{2}[-/.年][0-9]{1,2}")


class Grade(IntEnum):
    """How readily a text leaves start-up, most readily first."""

    REFERENCE = 0  # tables, trees, fences, lists of files, logs
    DESCRIPTION = 1  # prose about the code
    EVERYDAY = 2  # reference that most sessions use, or that has a few constraints of its own
    TOPIC = 3  # one task or one part of the code, with a few orders that hold only there
    GUIDANCE = 4  # how to work: it can go only to a rule for the folder that its heading names
    STAYS = 5  # standing orders, and what says what the project is


def grade_section(section: Section, lines: Sequence[Line], *, under_rules: bool) -> Grade:
    """Grade a section by its `lines`. `under_rules`: a heading above it announces rules."""
    if is_fixture(section, lines):
        return Grade.STAYS
    named_reference = bool(vocabulary.REFERENCE_HEADING.search(section.heading))
    by_text = grade_text(lines, named_reference=named_reference)
    if any(announces_rules(part.heading) for part in each_section([section])):
        return max(by_text, Grade.GUIDANCE)
    if under_rules and not named_reference and not is_example(lines):
        return max(by_text, Grade.GUIDANCE)
    if under_rules or vocabulary.EVERYDAY_HEADING.search(section.heading):
        return max(by_text, Grade.EVERYDAY)
    if by_text is not Grade.STAYS and is_log(section.heading, lines):
        return Grade.REFERENCE
    return by_text


def is_fixture(section: Section, lines: Sequence[Line]) -> bool:
    """Whether a section stays in any case: an overview, or a bare heading such as an earlier pointer."""
    return len(lines) == 1 or bool(vocabulary.OVERVIEW_HEADING.search(section.heading))


def grade_text(lines: Sequence[Line], *, named_reference: bool = False) -> Grade:
    """One order keeps a text at start-up. Prose that shows no sign of being reference is guidance."""
    if any(map(is_order, lines)):
        return Grade.STAYS
    constraints = share(list(sentences(lines)), is_constraint)
    if constraints > FEW_CONSTRAINTS:
        return Grade.GUIDANCE
    grade = _grade_by_form(lines, named_reference)
    return max(grade, Grade.EVERYDAY) if constraints else grade


def is_log(name: str, lines: Sequence[Line]) -> bool:
    """Whether a text records the past. Its name or its dated headings say so."""
    headings = [line for line in lines if line.kind == "heading"]
    dated = len(headings) > 2 and share(headings, _has_date) > MOSTLY
    if not dated and not vocabulary.LOG.search(name):
        return False
    if announces_rules(name) or any(map(_is_loud, lines)):
        return False
    return share(lines, is_order) <= FEW_ORDERS


def announces_rules(heading: str) -> bool:
    """Whether a heading or a file name says that rules follow."""
    return bool(vocabulary.RULES_HEADING.search(heading.replace("_", " ")))


def is_alarm(heading: str) -> bool:
    """Whether a heading stresses what follows."""
    return bool(vocabulary.ALARM_HEADING.search(heading))


def is_order(line: Line) -> bool:
    """Whether a line tells its reader what to do. In code, only a loud order counts."""
    if _is_loud(line):
        return True
    return line.kind in ("text", "heading") and bool(vocabulary.ORDER.search(line.text))


def has_standing_order(lines: Sequence[Line]) -> bool:
    """Whether an order or a constraint is about what all work involves, such as commits or secrets."""
    demands = (said for said in sentences(lines) if is_order(said) or is_constraint(said))
    return any(vocabulary.ALL_WORK.search(demand.text) for demand in demands)


def is_mostly_structure(lines: Sequence[Line]) -> bool:
    """Whether tables, trees, fences and lists of names make up most of a text."""
    return share(lines, _is_structure) >= MOSTLY


def is_example(lines: Sequence[Line]) -> bool:
    """Whether a text is nearly all source code or a tree. Commands and templates are there to be followed."""
    code = [line.text for line in lines if line.kind == "code"]
    is_shown = any(_SOURCE_FENCE.match(text) or _TREE_BRANCH.search(text) for text in code)
    return is_shown and share(lines, _is_code) >= NEARLY_ALL


def _grade_by_form(lines: Sequence[Line], named_reference: bool) -> Grade:
    if is_mostly_structure(lines):
        return Grade.REFERENCE
    if named_reference or share(lines, _is_technical) >= TECHNICAL:
        return Grade.DESCRIPTION
    return Grade.GUIDANCE


def share(lines: Sequence[Line], test: Callable[[Line], bool]) -> float:
    """The part of a text's characters that stand in lines which pass `test`."""
    sent = [line for line in lines if line.kind not in ("blank", "comment")]
    return length([line for line in sent if test(line)]) / (length(sent) or 1)


def _is_loud(line: Line) -> bool:
    """Whether a line holds an order that its author stressed."""
    return line.kind != "comment" and bool(vocabulary.LOUD_ORDER.search(line.text))


def is_constraint(line: Line) -> bool:
    """Whether a line says how something must or should be."""
    return line.kind == "text" and bool(vocabulary.CONSTRAINT.search(line.text))


def sentences(lines: Sequence[Line]) -> Iterator[Line]:
    """Each sentence as a line of its own, so that a long line does not count as one order."""
    for line in lines:
        for sentence in _SENTENCE_END.split(line.text):
            yield Line(line.kind, sentence)


def _is_code(line: Line) -> bool:
    return line.kind == "code"


def _is_structure(line: Line) -> bool:
    if line.kind == "code":
        return not _STEP_IN_CODE.match(line.text)
    return bool(_TABLE_ROW.match(line.text) or _ENTRY.match(line.text) or _TREE_BRANCH.search(line.text))


def _is_technical(line: Line) -> bool:
    return _is_structure(line) or bool(_IDENTIFIER.search(line.text))


def _has_date(line: Line) -> bool:
    return bool(_DATE.search(line.text))
