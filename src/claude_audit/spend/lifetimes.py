"""What a token costs from when it enters a context until it leaves."""

from claude_audit.domain.bills import Tariff
from claude_audit.domain.logs import Request
from claude_audit.domain.spend import Rebuild


def lifetime_costs(requests: list[Request], tariffs: list[Tariff], rebuilds: list[Rebuild]) -> list[float]:
    """What one new token of each request cost: its write, and its reads until it left the context.

    It walks backwards, so that `later` is the cost of the reads from here on.
    """
    lost = {rebuild.index: rebuild.tokens for rebuild in rebuilds}
    costs = [0.0] * len(requests)
    later = 0.0
    for index in reversed(range(len(requests))):
        request = requests[index]
        tariff = tariffs[index]
        later += tariff.read
        starts_afresh = index == 0 or "compaction" in request.signs
        before = 0 if starts_afresh else requests[index - 1].context
        new = request.context - before
        if new > 0:
            costs[index] = later + _first_sending(request, tariff, new, lost.get(index, 0)) / new
        if not before:
            later = 0
        elif new < 0:  # the context shrank, so each of its tokens survives only in part
            later *= request.context / before
    return costs


def _first_sending(request: Request, tariff: Tariff, new: int, lost: int) -> float:
    """What the request's `new` tokens cost above the read price. A rebuild has taken its writes first."""
    if not lost and new <= request.write:  # the usual case
        return new * (tariff.unread(request) - tariff.read)
    unread = min(new, request.write + request.input - lost)
    written = min(max(request.write - lost, 0), unread)
    return written * tariff.unread(request) + (unread - written) * tariff.input - unread * tariff.read
