"""Tells reference, which can be looked up, from orders, which have to be known beforehand."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import groupby

from claude_audit.memory_plan import forms
from claude_audit.memory_plan.orders import Orders, orders_in
from claude_audit.memory_plan.outline import Line, Outline, Section, unwrapped
from claude_audit.memory_plan.reach import Reach, reach_under
from claude_audit.memory_plan.vocabulary import headings

# Shares of a text's characters.
FEW_ORDERS = 0.1
FEW_DEMANDS = 0.25
MOST_ORDERS_IN_AN_ACCOUNT = 0.25
MOST_ORDERS_IN_A_TOPIC = 0.5
MOST_DEMANDS_IN_A_TOPIC = 0.8

# In characters.
SHORTEST_ACCOUNT = 500
SHORTEST_COMPENDIUM = 5_000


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
    if is_fixture(section):
        return Grade.STAYS
    lines = outline.lines_in(section)
    if reach is Reach.ALL_WORK:
        return Grade.STAYS
    if _is_log(section.heading, lines):
        return Grade.REFERENCE
    if _has_part_on_conduct(section):
        return Grade.STAYS
    grade = _grade_by_reach(outline, section, reach)
    if grade is not Grade.STAYS or orders_in(lines).is_for_all_work:
        return grade
    is_general = headings.RULES.search(section.heading) or headings.EVERYDAY.search(section.heading)
    return Grade.TOPIC if not is_general and is_account_of_code(lines) else Grade.GUIDANCE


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
        return Grade.EVERYDAY if _only_illustrates(lines, orders) else Grade.STAYS
    is_stressed = orders.bans_loudly or _sounds_an_alarm(lines)
    if not is_stressed and not orders.ordered and orders.demand_share <= FEW_DEMANDS:
        return _grade_without_orders(lines, orders, heading)
    if reach is Reach.UNKNOWN:
        return Grade.STAYS
    return Grade.GUIDANCE if is_stressed or _is_a_list_of_rules(orders) else Grade.TOPIC


def _grade_without_orders(lines: Sequence[Line], orders: Orders, heading: str) -> Grade:
    if _announces_rules(lines) or forms.is_procedure(lines):
        return Grade.TOPIC
    grade = _grade_by_form(lines, heading)
    if orders.demanded or headings.EVERYDAY.search(heading):
        return max(grade, Grade.EVERYDAY)
    return grade


def _is_a_list_of_rules(orders: Orders) -> bool:
    return orders.order_share > MOST_ORDERS_IN_A_TOPIC or orders.demand_share > MOST_DEMANDS_IN_A_TOPIC


def _sounds_an_alarm(lines: Sequence[Line]) -> bool:
    return any(
        headings.ALARM.search(line.text) for line in unwrapped(lines).values() if line.kind == "heading"
    )


def _announces_rules(lines: Sequence[Line]) -> bool:
    """Whether a heading or a label among some lines says that rules follow."""
    titles = [
        line.text if line.kind == "heading" else forms.label(line) for line in unwrapped(lines).values()
    ]
    return any(
        reach_under(title, Reach.UNKNOWN).is_wide or headings.RULES.search(title) for title in titles if title
    )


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


def _only_illustrates(lines: Sequence[Line], orders: Orders) -> bool:
    """An example of what not to do is itself the rule."""
    shows_a_fault = any("❌" in line.text for line in lines)
    return forms.is_example(lines) and not orders.ordered and not shows_a_fault


def _is_log(name: str, lines: Sequence[Line]) -> bool:
    """Whether a text records the past. Its name or its dated headings say so."""
    if headings.RULES.search(name) or not (headings.LOG.search(name) or forms.is_diary(lines)):
        return False
    orders = orders_in(lines)
    return orders.order_share <= FEW_ORDERS and not orders.is_loud and not orders.is_standing


def is_account_of_code(lines: Sequence[Line]) -> bool:
    """A long text full of names from the code is about one part, whatever words its heading has."""
    if forms.is_procedure(lines):
        return False
    orders = orders_in(lines)
    if orders.is_standing or orders.text < SHORTEST_ACCOUNT or orders.order_share > MOST_ORDERS_IN_AN_ACCOUNT:
        return False
    if _is_a_list_of_rules(orders):
        return False
    return forms.is_about_code(lines) and not _sounds_an_alarm(lines) and _orders_name_code(lines)


def is_compendium(lines: Sequence[Line]) -> bool:
    """Whether a list that is called rules has grown into long notes on the code, with few orders."""
    orders = orders_in(lines)
    return (
        orders.text >= SHORTEST_COMPENDIUM and orders.order_share <= FEW_ORDERS and forms.is_about_code(lines)
    )


def _orders_name_code(lines: Sequence[Line]) -> bool:
    """An order whose paragraph names no piece of code may hold for anything."""
    paragraphs = (list(group) for _, group in groupby(lines, lambda line: line.kind == "blank"))
    return all(forms.names_code(paragraph) for paragraph in paragraphs if orders_in(paragraph).ordered)
