"""Finds the sentences that tell Claude what to do."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from claude_audit.memory_plan.outline import Line, unwrapped
from claude_audit.memory_plan.vocabulary import sentences

REMEMBERED_LINES = 20_000  # a line is read again for its block and for each section above it

_SENTENCE_END = re.compile(r"[.;] |[。；]")


class Orders(NamedTuple):
    """How much of a text tells its reader what to do. Sizes are in characters."""

    text: int = 0
    ordered: int = 0
    demanded: int = 0  # orders, and milder demands
    is_loud: bool = False  # the author stressed one
    bans_loudly: bool = False
    is_for_all_work: bool = False  # one is about what any task involves, such as commits or secrets

    @property
    def order_share(self) -> float:
        return self.ordered / (self.text or 1)

    @property
    def demand_share(self) -> float:
        return self.demanded / (self.text or 1)

    @property
    def is_standing(self) -> bool:
        """Whether Claude has to know one of them beforehand, whatever the text is about."""
        return self.is_for_all_work or self.bans_loudly


def orders_in(lines: Sequence[Line]) -> Orders:
    """The orders in some lines, taken together."""
    return _sum([_in_line(line) for line in unwrapped(lines).values()])


def is_order(line: Line) -> bool:
    return orders_in([line]).ordered > 0


@lru_cache(REMEMBERED_LINES)
def _in_line(line: Line) -> Orders:
    """Each sentence counts by itself, so that a long line is not all one order."""
    return _sum([_in_sentence(Line(line.kind, text)) for text in _SENTENCE_END.split(line.text)])


def _in_sentence(sentence: Line) -> Orders:
    text = sentence.text
    is_prose = sentence.kind == "text"
    is_loud = bool(sentences.LOUD_ORDER.search(text))
    pattern = sentences.ORDER_IN_CODE if sentence.kind == "code" else sentences.ORDER
    is_order = is_loud or bool(pattern.search(text))
    is_demand = is_order or (is_prose and bool(sentences.DEMAND.search(text)))
    return Orders(
        text=len(text),
        ordered=len(text) if is_order else 0,
        demanded=len(text) if is_demand else 0,
        is_loud=is_loud,
        bans_loudly=is_loud and bool(sentences.LOUD_BAN.search(text)),
        is_for_all_work=is_order and bool(sentences.ALL_WORK.search(text)),
    )


def _sum(parts: Sequence[Orders]) -> Orders:
    return Orders(
        text=sum(part.text for part in parts),
        ordered=sum(part.ordered for part in parts),
        demanded=sum(part.demanded for part in parts),
        is_loud=any(part.is_loud for part in parts),
        bans_loudly=any(part.bans_loudly for part in parts),
        is_for_all_work=any(part.is_for_all_work for part in parts),
    )
