"""Cut or continue: what compacting sooner, or starting again, would have cost and saved."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from itertools import accumulate
from math import ceil
from statistics import median

from claude_audit.claude_code.cache import COMPACTION_MARGIN
from claude_audit.domain.cuts import CutAdvice, Payback, Restart
from claude_audit.domain.logs import ttl_used
from claude_audit.domain.spend import Ledger, Spend

WINDOWS = (100_000, 125_000, 150_000, 200_000, 250_000, 300_000, 400_000, 500_000, 700_000)


def restart_of(analysis: Spend, assumed: Mapping[str, float]) -> Restart:
    """The user's own figures where the logs have them, else the thresholds of `context-length`."""
    mains = [entry.chain.requests for entry in analysis.of_kind("main")]
    summaries = [entry.chain.requests[0].output for entry in analysis.of_kind("compaction calls")]
    kepts = [
        max(0, r.context - requests[0].context)
        for requests in mains
        for r in requests[1:]
        if ("compaction" in r.signs)
    ]
    summary = int(median(summaries or [assumed["summary_tokens"]]))
    return Restart(
        cached=int(median([requests[0].read for requests in mains] or [0])),
        summary=summary,
        kept=max(summary, int(median(kepts or [assumed["kept_tokens"]]))) + int(assumed["reread_tokens"]),
        measured=bool(kepts),
    )


def replay_window(entry: Ledger, window: int, restart: Restart) -> tuple[float, int]:
    """The net saving of auto-compaction at `window`, and the compactions that it adds."""
    requests, trigger = entry.chain.requests, window - COMPACTION_MARGIN
    after = requests[0].context + restart.kept
    saving, count, dropped, last = 0.0, 0, 0, 0
    if after >= trigger:
        return saving, count  # it would compact without end
    first = bisect_right(
        list(accumulate((r.context for r in requests), max)), trigger
    )  # nothing changes before the trigger is first passed
    for index, (context, carry) in enumerate(
        zip([r.context for r in entry.requests][first:], entry.carry[first:], strict=True), first
    ):
        if context < last:  # a real compaction or rewind has dropped the same tokens
            dropped = 0 if ("compaction" in requests[index].signs) else max(0, dropped - (last - context))
        last = context
        if context - dropped > trigger:
            request, tariff = requests[index], entry.tariffs[index]
            rewritten = after - min(restart.cached, after)
            saving -= (context - dropped) * carry + restart.summary * tariff.output
            saving -= rewritten * max(0, tariff.unread(request) - carry)
            dropped, count = context - after, count + request.counted
        saving += dropped * carry
    return saving, count


def cut_advice(accounts: list[Ledger], restart: Restart, in_force: int | None) -> CutAdvice:
    """Only windows below the one that is set now are tried, and they are measured against it."""
    typical_after = median([entry.first_context for entry in accounts] or [0]) + restart.kept
    best: tuple[float, int, int | None] = (0, 0, None)
    already = sum(replay_window(entry, in_force, restart)[0] for entry in accounts) if in_force else 0
    for window in WINDOWS:
        if (not in_force or window < in_force) and window - COMPACTION_MARGIN > typical_after:
            replays = [
                replay_window(e, window, restart)
                for e in accounts
                if max(r.context for r in e.requests) > window - COMPACTION_MARGIN
            ]
            if (saving := sum(usd for usd, _ in replays) - already) > best[0]:
                best = (saving, sum(count for _, count in replays), window)
    horizon = _median_rest(len(entry.chain.requests) for entry in accounts)
    priced = [entry for entry in accounts if entry.tariffs[-1].read]
    break_even = None
    if priced and horizon > 1:
        latest = max(priced, key=lambda entry: entry.chain.requests[-1].time)
        overhead = _compaction_overhead(latest, int(typical_after), restart) / latest.tariffs[-1].read
        # Solves: context + overhead = horizon * (context - after), in tokens at the read price.
        break_even = ceil((overhead + horizon * typical_after) / (horizon - 1))
    return CutAdvice(
        max((max(r.context for r in entry.requests) for entry in accounts), default=0),
        best[2],
        best[0],
        best[1],
        break_even,
        horizon,
    )


def payback(entry: Ledger, restart: Restart) -> Payback:
    """For a cut after the chain's last request, with the cache still warm."""
    requests, read = entry.chain.requests, entry.tariffs[-1].read
    prefix, context = requests[0].context, requests[-1].context + requests[-1].output

    def requests_to_pay(usd: float, after: int) -> int | None:
        return max(1, ceil(usd / ((context - after) * read))) if context > after and read else None

    after = prefix + restart.kept
    return Payback(
        clear=requests_to_pay(_rewrite_cost(entry, prefix, restart), prefix),
        compact=requests_to_pay(context * read + _compaction_overhead(entry, after, restart), after),
    )


def _rewrite_cost(entry: Ledger, tokens: int, restart: Restart) -> float:
    tariff = entry.tariffs[-1]
    return max(0, tokens - restart.cached) * (
        tariff.write(ttl_used(entry.chain.requests) or "5m") - tariff.read
    )


def _compaction_overhead(entry: Ledger, after: int, restart: Restart) -> float:
    """What a compaction costs besides reading the context once more."""
    return restart.summary * entry.tariffs[-1].output + _rewrite_cost(entry, after, restart)


def _median_rest(lengths: Iterable[int]) -> int:
    """The median number of requests that follow a request in its session."""
    ordered = sorted(lengths)
    half, shorter = sum(ordered) / 2, 0
    for index, length in enumerate(ordered):
        if shorter + length * (len(ordered) - index) >= half:
            return ceil((half - shorter) / (len(ordered) - index))
        shorter += length
    return 0
