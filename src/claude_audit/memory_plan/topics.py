"""Tells a section whose orders hold for one task or one part of the code from one with standing orders."""

import re
from collections.abc import Sequence

from claude_audit.memory_plan import vocabulary
from claude_audit.memory_plan.grading import (
    FEW_CONSTRAINTS,
    FEW_ORDERS,
    announces_rules,
    has_standing_order,
    is_alarm,
    is_constraint,
    is_order,
    sentences,
    share,
)
from claude_audit.memory_plan.outline import Line, length

FEW_ORDERS_IN_A_TASK = 0.25  # of its characters: steps are worded as orders
SHORTEST_ACCOUNT = 1_500  # characters

_CODE_NAME = re.compile(r"`|\w/(?![A-Za-z])|\w/\w+/|[a-z]_[a-z]|\w\.(?!md\b)[a-z]{2,4}\b", re.ASCII)
_FOLDER_OR_TYPE = re.compile(r"[\w.-]/(?:[\s`)）*]|$)|\w/[\w.-]+/|`[\w.-]+/|\*\.[a-z]")


def is_topic(heading: str, lines: Sequence[Line], above: Sequence[str]) -> bool:
    """Whether a pointer that says when to read the section would deliver its few orders in time.

    `above` holds the headings that it stands under.
    """
    has_loud_ban = any(vocabulary.LOUD_BAN.search(line.text) for line in lines)
    if has_loud_ban or any(map(is_alarm, above)):
        return False
    if _names_a_task(heading):
        return _is_mostly_steps(lines)
    return _is_about_one_part(heading, lines, above)


def is_for_some_files(heading: str, lines: Sequence[Line]) -> bool:
    """Whether a heading spells out the folder or the file type that its orders hold for."""
    return bool(_FOLDER_OR_TYPE.search(heading)) and not has_standing_order(lines)


def _is_mostly_steps(lines: Sequence[Line]) -> bool:
    """What must be so at some step is a part of the task, even if it is about a commit."""
    said = list(sentences(lines))
    orders = [sentence for sentence in said if is_order(sentence)]
    return not has_standing_order(orders) and share(said, is_order) <= FEW_ORDERS_IN_A_TASK


def _is_about_one_part(heading: str, lines: Sequence[Line], above: Sequence[str]) -> bool:
    said = list(sentences(lines))
    inner = [line.text for line in lines if line.kind == "heading"]
    if any(map(announces_rules, [*above, heading, *inner])) or _is_wide(heading) or has_standing_order(lines):
        return False
    if share(said, is_order) > FEW_ORDERS or share(said, is_constraint) > FEW_CONSTRAINTS:
        return False
    return _names_a_part(heading) or any(map(_holds_parts, above)) or _is_account_of_code(said)


def _names_a_task(heading: str) -> bool:
    """A "release checklist" is a task. "Release rules" may hold at any time."""
    subject = vocabulary.PROCEDURE_HEADING.sub("", heading)
    if announces_rules(subject) or vocabulary.DAILY_TASK_HEADING.search(subject):
        return False
    return bool(vocabulary.TASK_HEADING.search(subject))


def _is_wide(heading: str) -> bool:
    return bool(vocabulary.WIDE_HEADING.search(heading) or vocabulary.EVERYDAY_HEADING.search(heading))


def _names_a_part(heading: str) -> bool:
    return bool(_CODE_NAME.search(heading) or vocabulary.PART_HEADING.search(heading))


def _holds_parts(heading: str) -> bool:
    """What stands under "Architecture" is about one part each."""
    return bool(vocabulary.REFERENCE_HEADING.search(heading)) or _names_a_part(heading)


def _is_account_of_code(said: Sequence[Line]) -> bool:
    """Whether a long text has orders, and each of them names the piece of code that it is about."""
    orders = [sentence for sentence in said if is_order(sentence)]
    names_code = all("`" in order.text for order in orders)
    return bool(orders) and names_code and length(said) >= SHORTEST_ACCOUNT
