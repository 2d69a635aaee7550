"""Charges each token's writing and every later read to what brought it into the context."""

from collections import defaultdict
from itertools import pairwise

from claude_audit.domain.logs import HOOK, SUMMARIES, Request
from claude_audit.domain.spend import (
    OUTPUT,
    PREFIX,
    REBUILDS,
    REREAD_OUTPUT,
    UNATTRIBUTED,
    UNCACHED,
    Bill,
    Jump,
    Rebuild,
    Tariff,
)


def attribute(
    requests: list[Request], tariffs: list[Tariff], rebuilds: list[Rebuild], bill: Bill
) -> dict[str, float]:
    """The sources add up to the bill.

    It walks backwards, so that `later` is what one token of the context costs in reads from here on.
    """
    sources: dict[str, float] = defaultdict(float)
    lost = {rebuild.index: rebuild.tokens for rebuild in rebuilds}
    prefix, later, reread = requests[0].context, 0.0, 0.0
    for index in range(len(requests) - 1, -1, -1):
        request, tariff, previous = requests[index], tariffs[index], requests[index - 1]
        later += tariff.read
        restarts = index == 0 or request.after_compaction
        new = request.context if restarts else request.context - previous.context
        if new <= 0:  # the context shrank, so each of its tokens survives only in part
            later *= request.context / previous.context if previous.context and not restarts else 0
            continue
        each = later + _surcharge(request, tariff, new, lost.get(index, 0)) / new
        if restarts:
            kept = min(prefix, new)
            sources[PREFIX] += kept * each
            sources[SUMMARIES] += (new - kept) * each
            later = 0
            continue
        output = previous.output if previous.output < new else new
        reread += output * each
        usd, arrivals = (new - output) * each, request.arrivals
        if not (arrivals and previous.final):  # without the output's size, the growth cannot be split
            sources[UNATTRIBUTED] += usd
        elif len(arrivals) == 1:
            for name in arrivals:
                sources[name] += usd
        else:
            per_byte = usd / sum(arrivals.values())
            for name, size in arrivals.items():
                sources[name] += size * per_byte
    _split_off_start_hooks(requests, sources)
    sources[REREAD_OUTPUT] = reread
    sources[OUTPUT] = bill.dollars[3]
    sources[REBUILDS] = sum(rebuild.usd for rebuild in rebuilds)
    # What is left was paid above the read price for tokens that were not new, and in no rebuild.
    if abs(rest := sum(bill.dollars) - sum(sources.values())) > 1e-9:
        sources[UNCACHED] = rest
    return sources


def _surcharge(request: Request, tariff: Tariff, new: int, lost: int) -> float:
    """What the request's `new` tokens cost above the read price. A rebuild has taken its writes first."""
    write = request.write
    unread = write + request.input - lost
    new = new if new < unread else unread
    written = write - lost if write > lost else 0
    written = written if written < new else new
    price = tariff.write_5m + (tariff.write_1h - tariff.write_5m) * request.write_1h / write if write else 0
    return written * price + (new - written) * tariff.input - new * tariff.read


def _split_off_start_hooks(requests: list[Request], sources: dict[str, float]) -> None:
    """The first request shows no growth, so its hook text is sized by the chain's own tokens per byte."""
    hooks = {name: size for name, size in requests[0].arrivals.items() if name.startswith(HOOK)}
    if not hooks or not requests[0].context:
        return
    steps = [
        (growth(p, r), sum(r.arrivals.values())) for p, r in pairwise(requests[:20]) if p.final and r.arrivals
    ]
    if size := sum(size for _, size in steps):
        share_per_byte = min(sum(tokens for tokens, _ in steps) / size, 1) / requests[0].context
        usd_per_byte = sources[PREFIX] * min(share_per_byte, 1 / sum(hooks.values()))
        for name, size in hooks.items():
            sources[name] += size * usd_per_byte
            sources[PREFIX] -= size * usd_per_byte


def growth(previous: Request, request: Request) -> int:
    """The size of what came between two requests."""
    return 0 if request.after_compaction else max(0, request.context - previous.context - previous.output)


def largest_jumps(requests: list[Request], most: int) -> list[Jump]:
    jumps = []
    for index, (previous, request) in enumerate(pairwise(requests), 1):
        cause = max(request.arrivals, key=request.arrivals.__getitem__, default=UNATTRIBUTED)
        if previous.output > growth(previous, request):
            cause = "the model's own output"
        elif not previous.final:
            cause += ", or unlogged output"
        if request.context > previous.context:
            jumps.append(Jump(index, request.context - previous.context, cause))
    return sorted(jumps, key=lambda jump: -jump.tokens)[:most]
