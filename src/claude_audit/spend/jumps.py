"""The largest steps in a conversation's context, and what was behind each."""

from collections import defaultdict
from itertools import pairwise

from claude_audit.domain import owners
from claude_audit.domain.cuts import Jump
from claude_audit.domain.logs import Request
from claude_audit.domain.names import Names


def growth(previous: Request, request: Request) -> int:
    """The size of what came between two requests."""
    if "compaction" in request.signs:
        return 0
    return max(0, request.context - previous.context - previous.output)


def largest_jumps(requests: list[Request], most: int, names: Names) -> list[Jump]:
    jumps = []
    for index, (previous, request) in enumerate(pairwise(requests), 1):
        sizes: dict[str, int] = defaultdict(int)
        for arrival in request.arrivals:
            sizes[names.source(arrival.source)] += arrival.size
        cause = max(sizes, key=sizes.__getitem__, default=owners.UNATTRIBUTED)
        if previous.output > growth(previous, request):
            cause = "the model's own output"
        elif not previous.final:
            cause += ", or unlogged output"
        if request.context > previous.context:
            jumps.append(Jump(index, request.context - previous.context, cause))
    return sorted(jumps, key=lambda jump: -jump.tokens)[:most]
