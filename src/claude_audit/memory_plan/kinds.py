"""Tells kinds of text apart by their orders, their form and their headings together."""

from collections.abc import Sequence
from itertools import groupby

from claude_audit.memory_plan import forms
from claude_audit.memory_plan.orders import orders_in
from claude_audit.memory_plan.outline import Line, unwrapped
from claude_audit.memory_plan.reach import Reach, reach_under
from claude_audit.memory_plan.vocabulary import headings

# Shares of a text's characters.
FEW_ORDERS = 0.1
MOST_ORDERS_IN_AN_ACCOUNT = 0.25
MOSTLY_ORDERS = 0.5
NEARLY_ALL_DEMANDS = 0.8

# In characters.
SHORTEST_ACCOUNT = 500
SHORTEST_COMPENDIUM = 5_000


def is_list_of_rules(lines: Sequence[Line]) -> bool:
    orders = orders_in(lines)
    return orders.order_share > MOSTLY_ORDERS or orders.demand_share > NEARLY_ALL_DEMANDS


def is_stressed(lines: Sequence[Line]) -> bool:
    """Whether the author wants a text in sight: it has a loud ban, or a heading such as "critical"."""
    titles = [line.text for line in unwrapped(lines).values() if line.kind == "heading"]
    return orders_in(lines).bans_loudly or any(map(headings.ALARM.search, titles))


def announces_rules(lines: Sequence[Line]) -> bool:
    """Whether a heading or a label among some lines says that rules follow."""
    titles = filter(None, map(_title, unwrapped(lines).values()))
    return any(map(_is_title_of_rules, titles))


def only_illustrates(lines: Sequence[Line]) -> bool:
    """An example of what not to do is itself the rule."""
    shows_a_fault = any("❌" in line.text for line in lines)
    return forms.is_example(lines) and not orders_in(lines).ordered and not shows_a_fault


def is_log(name: str, lines: Sequence[Line]) -> bool:
    """Whether a text records the past. Its name or its dated headings say so."""
    looks_like_one = headings.LOG.search(name) or forms.is_diary(lines)
    if not looks_like_one or headings.RULES.search(name):
        return False
    orders = orders_in(lines)
    return orders.order_share <= FEW_ORDERS and not orders.is_loud and not orders.is_standing


def is_account_of_code(lines: Sequence[Line]) -> bool:
    """A long text full of names from the code is about one part, whatever words its heading has."""
    orders = orders_in(lines)
    if orders.text < SHORTEST_ACCOUNT or not forms.is_about_code(lines) or forms.is_procedure(lines):
        return False
    if orders.is_for_all_work or is_stressed(lines) or is_list_of_rules(lines):
        return False
    return orders.order_share <= MOST_ORDERS_IN_AN_ACCOUNT and _orders_name_code(lines)


def is_compendium(lines: Sequence[Line]) -> bool:
    """Whether a list that is called rules has grown into long notes on the code, with few orders."""
    orders = orders_in(lines)
    is_long = orders.text >= SHORTEST_COMPENDIUM
    return is_long and orders.order_share <= FEW_ORDERS and forms.is_about_code(lines)


def _title(line: Line) -> str:
    return line.text if line.kind == "heading" else forms.label(line)


def _is_title_of_rules(title: str) -> bool:
    return bool(headings.RULES.search(title)) or reach_under(title, Reach.UNKNOWN).is_wide


def _orders_name_code(lines: Sequence[Line]) -> bool:
    """An order whose paragraph names no piece of code may hold for anything."""
    paragraphs = (list(group) for _, group in groupby(lines, lambda line: line.kind == "blank"))
    return all(forms.names_code(paragraph) for paragraph in paragraphs if orders_in(paragraph).ordered)
