"""Tells reference, which can be looked up, from orders, which have to be known beforehand."""

from collections.abc import Sequence
from enum import IntEnum

from claude_audit.memory_plan import forms, kinds
from claude_audit.memory_plan.orders import Orders, orders_in
from claude_audit.memory_plan.outline import Line, Outline, Section
from claude_audit.memory_plan.reach import Reach, reach_under
from claude_audit.memory_plan.vocabulary import headings

FEW_DEMANDS = 0.25  # of a text's characters


class Grade(IntEnum):
    """How readily a text leaves start-up, most readily first."""

    REFERENCE = 0  # tables, trees, fences, lists of files, logs
    DESCRIPTION = 1  # prose about the code
    EVERYDAY = 2  # reference that most sessions use, or that has a few demands of its own
    TOPIC = 3  # one subject, with orders that hold only there; or prose that may hide some
    GUIDANCE = 4  # rules: they can go only to a scoped rule, if their heading names the files
    STAYS = 5  # standing orders, and what says what the project is


def grade_section(outline: Outline, section: Section, reach: Reach) -> Grade:
    """Grade a section with all of its parts."""
    if is_fixture(section) or reach is Reach.ALL_WORK:
        return Grade.STAYS
    lines = outline.lines_in(section)
    if kinds.is_log(section.heading, lines):
        return Grade.REFERENCE
    if _has_part_on_conduct(section):
        return Grade.STAYS
    grade = _grade_by_reach(outline, section, reach)
    if grade is not Grade.STAYS or orders_in(lines).is_for_all_work:
        return grade
    is_general = headings.RULES.search(section.heading) or headings.EVERYDAY.search(section.heading)
    return Grade.TOPIC if not is_general and kinds.is_account_of_code(lines) else Grade.GUIDANCE


def _grade_by_reach(outline: Outline, section: Section, reach: Reach) -> Grade:
    if not section.parts or reach is Reach.ONE_SUBJECT:
        return grade_text(outline.lines_in(section), reach, section.heading)
    return _grade_by_parts(outline, section) if reach is Reach.UNKNOWN else Grade.STAYS


def is_fixture(section: Section) -> bool:
    """Whether a section stays in any case: an overview, or a bare heading such as an earlier pointer."""
    return _is_bare(section) or bool(headings.OVERVIEW.search(section.heading))


def grade_text(lines: Sequence[Line], reach: Reach, heading: str = "") -> Grade:
    """Grade some lines, whatever headings stand among them."""
    orders = orders_in(lines)
    if reach is Reach.ALL_WORK or orders.is_for_all_work:
        return Grade.STAYS
    if reach is Reach.ALL_CODE:
        return Grade.EVERYDAY if kinds.only_illustrates(lines) else Grade.STAYS
    is_stressed = kinds.is_stressed(lines)
    if not is_stressed and not orders.ordered and orders.demand_share <= FEW_DEMANDS:
        return _grade_without_orders(lines, orders, heading)
    if reach is Reach.UNKNOWN:
        return Grade.STAYS
    return Grade.GUIDANCE if is_stressed or kinds.is_list_of_rules(lines) else Grade.TOPIC


def _grade_without_orders(lines: Sequence[Line], orders: Orders, heading: str) -> Grade:
    if kinds.announces_rules(lines) or forms.is_procedure(lines):
        return Grade.TOPIC
    grade = _grade_by_form(lines, heading)
    if orders.demanded or headings.EVERYDAY.search(heading):
        return max(grade, Grade.EVERYDAY)
    return grade


def _grade_by_form(lines: Sequence[Line], heading: str) -> Grade:
    """Plain prose is often orders, in words that are not known as such."""
    if forms.is_mostly_structure(lines):
        return Grade.REFERENCE
    if headings.REFERENCE.search(heading) or forms.is_about_code(lines):
        return Grade.DESCRIPTION
    return Grade.TOPIC


def _grade_by_parts(outline: Outline, section: Section) -> Grade:
    """Parts with orders move one by one, so that a pointer names the subject of each."""
    if orders_in(outline.lines_in(section)).ordered:
        return Grade.STAYS
    opening = outline.opening(section)
    grades = [
        grade_section(outline, part, reach_under(part.heading, Reach.UNKNOWN))
        for part in section.parts
        if not _is_bare(part)
    ]
    if not _is_bare(opening):
        grades.append(grade_text(outline.lines_in(opening), Reach.UNKNOWN, section.heading))
    return max(grades, default=Grade.STAYS)


def _is_bare(section: Section) -> bool:
    return section.end - section.start == 1


def _has_part_on_conduct(section: Section) -> bool:
    return any(headings.CONDUCT.search(part.heading) or _has_part_on_conduct(part) for part in section.parts)
