"""Reads from the headings above a text how far the orders in it would reach."""

import re
from enum import Enum, auto

from claude_audit.memory_plan.vocabulary import headings

_CODE_NAME = re.compile(r"`|\w/(?![A-Za-z])|\w/\w+/|[a-z]_[a-z]|\w\.(?!md\b)[a-z]{2,4}\b", re.ASCII)


class Reach(Enum):
    """What a heading, with those above it, says that its text is for."""

    ALL_WORK = auto()  # "Git", "Critical": how to work at all
    ALL_CODE = auto()  # "Conventions": rules, with no subject named
    UNKNOWN = auto()  # "Architecture", or words that are not known
    ONE_SUBJECT = auto()  # "Database rules", "Releasing": one part of the code, or one occasional task

    @property
    def is_wide(self) -> bool:
        return self in (Reach.ALL_WORK, Reach.ALL_CODE)


def reach_under(heading: str, above: Reach) -> Reach:
    """The reach of the text under a heading, which itself stands where the reach is `above`."""
    words = heading if "`" in heading else heading.replace("_", " ")
    if headings.RECORD.search(words):
        return Reach.ONE_SUBJECT
    if headings.CONDUCT.search(words):
        return Reach.ALL_WORK
    if above is Reach.ONE_SUBJECT:
        return above
    if headings.ALARM.search(words) or headings.COMMAND.search(words):
        return Reach.ALL_WORK
    if _names_a_task(words):
        return Reach.ONE_SUBJECT
    if above is Reach.ALL_WORK:
        return Reach.UNKNOWN if _names_a_map(words) else above
    return _by_subject(words, above)


def _by_subject(words: str, above: Reach) -> Reach:
    if _names_a_part(words):
        return Reach.ONE_SUBJECT
    if headings.RULES.search(words):
        return Reach.ALL_CODE
    return Reach.UNKNOWN if headings.REFERENCE.search(words) else above


def _names_a_task(words: str) -> bool:
    return bool(headings.TASK.search(words)) and not headings.DAILY_TASK.search(words)


def _names_a_part(words: str) -> bool:
    if headings.PART.search(words):
        return True
    return bool(_CODE_NAME.search(words)) and not headings.WIDE.search(words)


def _names_a_map(words: str) -> bool:
    return bool(headings.MAP.search(words)) and not headings.RULES.search(words)
