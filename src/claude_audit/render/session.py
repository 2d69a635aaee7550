"""`claude-audit session`: one conversation's growth, its rebuilds, and whether to cut it."""

from collections.abc import Iterator
from math import ceil

from msgspec.structs import asdict

from claude_audit.domain.cuts import CutAdvice, Payback, Restart
from claude_audit.domain.spend import Ledger, Spend
from claude_audit.render.data import instant, totals
from claude_audit.render.sheet import Chart, Sheet, Table
from claude_audit.spend.cuts import cut_advice, payback
from claude_audit.spend.jumps import largest_jumps
from claude_audit.words import counted, day, dollars, duration

CHART_HEIGHT = 10
MOST_JUMPS = 8
_EIGHTHS = " ▁▂▃▄▅▆▇█"


def session_sheet(
    entry: Ledger, analysis: Spend, restart: Restart, window_in_force: int | None, width: int
) -> Sheet:
    requests, priced = entry.chain.requests, entry.bill.usd is not None
    jumps, pays = largest_jumps(requests, MOST_JUMPS, analysis.names), payback(entry, restart)
    advice = cut_advice(analysis.of_kind("main"), restart, window_in_force)
    blocks: list[str | Table | Chart] = [
        f"Context: {requests[0].context:,} → {requests[-1].context:,} tokens",
        _chart(entry, width),
    ]
    if entry.rebuilds:
        rows = [
            [
                f"{r.cause}, after {duration(r.gap)}" if r.cause == "idle" else r.cause,
                f"{r.index + 1:,}",
                f"{r.tokens:,}",
                dollars(r.usd if priced else None),
            ]
            for r in entry.rebuilds
        ]
        blocks.append(Table(["REBUILD", "REQUEST", "TOKENS", "COST"], rows, frozenset({1, 2, 3})))
    if jumps:
        rows = [[jump.cause, f"{jump.index + 1:,}", f"+{jump.tokens:,}"] for jump in jumps]
        blocks.append(Table(["LARGEST JUMPS", "REQUEST", "TOKENS"], rows, frozenset({1, 2})))
    blocks += (
        _answer(pays, advice, restart)
        if priced
        else ["Cut or continue: UNKNOWN, as the model has no known price."]
    )
    data = {
        "id": entry.session.id,
        "path": entry.session.path,
        **totals(entry.bill),
        "contexts": [r.context for r in entry.requests],
        "rebuilds": [
            {
                "request": r.index + 1,
                "time": instant(r.request.time),
                "cause": r.cause,
                "tokens": r.tokens,
                "usd": r.usd if priced else None,
            }
            for r in entry.rebuilds
        ],
        "jumps": [{"request": jump.index + 1, "tokens": jump.tokens, "cause": jump.cause} for jump in jumps],
        "requests_to_pay_back": asdict(pays),
        "all_sessions": asdict(advice),
        "restart": asdict(restart),
    }
    summary = f"{counted(len(requests), 'request')}, {day(requests[-1].time)}"
    summary += f" · {dollars(entry.bill.usd)} at API prices"
    return Sheet(f"Session {entry.session.id} · {summary}", blocks, data)


def _chart(entry: Ledger, width: int) -> Chart:
    contexts = [r.context for r in entry.requests]
    peak = max(r.context for r in entry.requests) or 1
    margin = len(f"{peak:,}")
    room = max(10, min(width, 120) - margin - 2)
    per_column, repeat = ceil(len(contexts) / room), min(4, max(1, room // len(contexts)))
    heights = [
        max(contexts[at : at + per_column]) * 8 * CHART_HEIGHT / peak
        for at in range(0, len(contexts), per_column)
    ]
    lines = []
    for row in reversed(range(CHART_HEIGHT)):
        label = f"{peak * (row + 1) // CHART_HEIGHT:,}" if (row + 1) % (CHART_HEIGHT // 2) == 0 else ""
        cells = "".join(_EIGHTHS[min(8, max(0, round(height) - 8 * row))] * repeat for height in heights)
        lines.append(f"{label:>{margin}} {'┤' if label else '│'}{cells}".rstrip())
    rebuilt = {rebuild.index // per_column for rebuild in entry.rebuilds}
    axis = "".join(("▲" if column in rebuilt else "─").ljust(repeat, "─") for column in range(len(heights)))
    legend = f"requests 1 to {len(contexts):,}" + (", ▲ cache rebuilt" if rebuilt else "")
    return Chart([*lines, f"{0:>{margin}} └{axis}", f"{'':>{margin}}  {legend}"])


def _answer(pays: Payback, advice: CutAdvice, restart: Restart) -> Iterator[str]:
    def after(requests: int | None) -> str:
        return (
            f"pays for itself after {counted(requests, 'more request')}" if requests else "saves nothing yet"
        )

    yield f"Cut or continue: /clear {after(pays.clear)}; /compact {after(pays.compact)}."
    if advice.break_even:
        horizon = counted(advice.horizon, "more request")
        yield (
            f"Your sessions typically go on for {horizon}, "
            f"so compacting pays from a context of {advice.break_even:,} tokens."
        )
    if advice.window:
        yield (
            f'The cheapest "autoCompactWindow" would have been {advice.window}, '
            f"saving {dollars(advice.saving)} over all sessions."
        )
    else:
        yield 'No smaller "autoCompactWindow" would have been cheaper.'
    basis = "from your own compactions" if restart.measured else "assumed"
    yield (
        f"A compaction is taken to leave {restart.kept:,} tokens beyond the prefix ({basis}). "
        "What a cut forgets is not priced."
    )
