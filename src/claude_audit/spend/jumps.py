"""The largest steps in a conversation's context, and what was behind each."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from claude_audit.domain import owners
from claude_audit.domain.logs import Arrival
from claude_audit.domain.names import Names
from claude_audit.domain.spend import Ledger

OWN_OUTPUT = "the model's own output"


class Jump(NamedTuple):
    """By how much a request's context was larger than the one before."""

    position: int  # of the request in its chain, from 0
    tokens: int
    cause: str


def largest_jumps(conversation: Ledger, most: int, names: Names) -> list[Jump]:
    """Largest first."""
    pairs = enumerate(pairwise(conversation.requests), 1)
    steps = {position: request.context - previous.context for position, (previous, request) in pairs}
    growing = [position for position, tokens in steps.items() if tokens > 0]
    largest = sorted(growing, key=steps.__getitem__, reverse=True)[:most]
    return [Jump(at, steps[at], _cause(conversation, at, names)) for at in largest]


def _cause(conversation: Ledger, position: int, names: Names) -> str:
    previous = conversation.requests[position - 1]
    request = conversation.requests[position]
    if "compaction" in request.signs:
        return owners.SUMMARIES
    sizes: Counter[str] = Counter()
    for arrival in request.arrivals:
        sizes[_name(arrival, names)] += arrival.size
    growth = request.context - previous.context
    arrived: float = growth - previous.output
    if not previous.final:  # an old log lacks the output's size, so what arrived is sized by its characters
        arrived = min(arrived, sizes.total() / conversation.bytes_per_token)
    if arrived < growth / 2:
        return OWN_OUTPUT
    return max(sizes, key=sizes.__getitem__, default=owners.UNATTRIBUTED)


def _name(arrival: Arrival, names: Names) -> str:
    """With the file that it is about, where the source does not name it."""
    source = names.source(arrival.source)
    if not arrival.path or arrival.path in arrival.source:
        return source
    return f"{source} ({names.path(arrival.path)})"
