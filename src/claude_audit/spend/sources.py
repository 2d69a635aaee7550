"""Charges each token's writing and every later read to what brought it into the context."""

from collections import defaultdict
from itertools import pairwise

from claude_audit.domain import owners
from claude_audit.domain.bills import Bill, Tariff
from claude_audit.domain.cuts import Jump
from claude_audit.domain.logs import Request
from claude_audit.domain.names import Names
from claude_audit.domain.spend import Rebuild

ROUNDING = 1e-9  # dollars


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


def attribute(
    requests: list[Request], token_costs: list[float], rebuilds: list[Rebuild], bill: Bill
) -> dict[str, float]:
    """The sources of one chain. They add up to its bill."""
    sources: dict[str, float] = defaultdict(float)
    prefix = requests[0].context
    sources[owners.PREFIX] = prefix * token_costs[0]
    for (previous, request), each in zip(pairwise(requests), token_costs[1:], strict=True):
        if "compaction" in request.signs:
            kept = min(prefix, request.context)
            sources[owners.PREFIX] += kept * each
            sources[owners.SUMMARIES] += (request.context - kept) * each
        elif each:
            _charge_growth(sources, previous, request, each)
    _split_off_start_hooks(requests, sources)
    sources[owners.OUTPUT] = bill.dollars.output
    sources[owners.REBUILDS] = sum(rebuild.usd for rebuild in rebuilds)
    # What is left was paid above the read price for tokens that were not new, and in no rebuild.
    rest = bill.dollars.total - sum(sources.values())
    if abs(rest) > ROUNDING:
        sources[owners.UNCACHED] = rest
    return sources


def _charge_growth(sources: dict[str, float], previous: Request, request: Request, each: float) -> None:
    new = request.context - previous.context
    output = min(previous.output, new)
    sources[owners.REREAD_OUTPUT] += output * each
    usd = (new - output) * each
    if not (request.arrivals and previous.final):  # without the output's size, the growth cannot be split
        sources[owners.UNATTRIBUTED] += usd
        return
    per_byte = usd / sum(arrival.size for arrival in request.arrivals)
    for arrival in request.arrivals:
        sources[arrival.source] += arrival.size * per_byte


def _split_off_start_hooks(requests: list[Request], sources: dict[str, float]) -> None:
    """The first request shows no growth, so its hook text is sized by the chain's own tokens per byte."""
    hooks = [arrival for arrival in requests[0].arrivals if arrival.source.startswith(owners.HOOK)]
    if not hooks or not requests[0].context:
        return
    steps = [
        (growth(p, r), sum(a.size for a in r.arrivals))
        for p, r in pairwise(requests[:20])
        if p.final and r.arrivals
    ]
    if size := sum(size for _, size in steps):
        share_per_byte = min(sum(tokens for tokens, _ in steps) / size, 1) / requests[0].context
        usd_per_byte = sources[owners.PREFIX] * min(share_per_byte, 1 / sum(hook.size for hook in hooks))
        for hook in hooks:
            sources[hook.source] += hook.size * usd_per_byte
            sources[owners.PREFIX] -= hook.size * usd_per_byte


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
