"""The prompt cache: its shares, its rebuilds, its lifetime, and the length of what it holds."""

from collections.abc import Iterator
from statistics import median

from claude_audit.checker import AMBER, GREEN, RED, Context
from claude_audit.checks.common import graded, measured, rebuild_cost, remove, rule, set_key, set_ttl
from claude_audit.claude_code.cache import TTL_SECONDS
from claude_audit.domain import owners
from claude_audit.domain.bills import BILL_LINES
from claude_audit.domain.finding import Basis, Cost, Finding
from claude_audit.domain.logs import ChainKind
from claude_audit.domain.origin import Sourced
from claude_audit.domain.spend import Cause, Rebuild
from claude_audit.spend.cuts import cut_advice, restart_of
from claude_audit.spend.replay import on_model
from claude_audit.words import counted, day, duration, listed, times

# What happened, and what to do about it.
CAUSES: dict[Cause, tuple[str, str | None]] = {
    "tools": (
        "Tool changes rebuilt the cache {}",
        "Update Claude Code, and connect MCP servers before the first prompt, not mid-session",
    ),
    "compaction": ("Compaction rebuilt the cache {}", None),
    "version": (
        "An upgrade rebuilt the cache {}",
        "Start a new session after an upgrade instead of resuming",
    ),
    "unknown": ("The cache was rebuilt {} for no logged reason", None),
}


@rule
def cache_share(ctx: Context) -> Iterator[Finding]:
    analysis, place = ctx.analysis, ctx.setup.place
    if not analysis:
        if place.project_only:
            yield ctx.finding(GREEN, "Logs are outside the project scope", "0 logs read")
        else:
            yield ctx.finding(
                AMBER, "No session log to read, so no cost is known", "UNKNOWN: 0 requests in the window"
            )
        return
    fix = "Make the gateway pass cache_control on" if ctx.setup.gateways else "Turn prompt caching back on"
    if ctx.setup.cache_ttl.value == "off":
        fix = remove(ctx, ctx.setup.cache_ttl.origin)
    if newest := analysis.newest:
        bill, requests = newest.bill, newest.chain.requests
        read, write, fresh, output = (tokens / (sum(bill.tokens) or 1) for tokens in bill.tokens)
        yield ctx.finding(
            RED if not read and bill.requests >= ctx.thresholds["many_requests"] else GREEN,
            f"Newest session ({day(requests[-1].time)}): {read:.1%} cache reads",
            f"write {write:.1%}, input {fresh:.1%}, output {output:.1%}; "
            f"context {requests[0].context:,} → {requests[-1].context:,} "
            f"in {counted(bill.requests, 'request')}",
            subject="newest session",
            at=newest.session.origin,
            fix=fix,
            cost=measured(ctx, bill.usd),
            headline=True,
        )
    bill = analysis.bill
    partial = "; older logs understate output" if bill.partial > bill.requests / 10 else ""
    yield ctx.finding(
        RED if not bill.tokens[0] and bill.requests >= ctx.thresholds["many_requests"] else GREEN,
        f"Window: {counted(bill.requests, 'request')}, {sum(bill.tokens):,} tokens",
        ", ".join(
            f"{line.removeprefix('cache ')} {n:,}" for line, n in zip(BILL_LINES, bill.tokens, strict=True)
        )
        + partial,
        subject="window",
        fix=fix,
        cost=measured(ctx, bill.usd),
        headline=True,
    )


def _ttls(ctx: Context) -> dict[ChainKind, Sourced[str | None]]:
    """The TTL in force for each kind of chain."""
    return {"main": ctx.setup.cache_ttl, "subagent": ctx.setup.subagent_ttl}


def _other_ttl(ctx: Context, kind: ChainKind, in_force: str | None) -> tuple[str, float] | None:
    """The other TTL and its net saving, if that is notable."""
    if not ctx.analysis or in_force not in TTL_SECONDS:
        return None
    bills, other = on_each_ttl(ctx.analysis.of_kind(kind)), "1h" if in_force == "5m" else "5m"
    # Where the window had both TTLs, only what was really paid could have been saved.
    paid = sum(entry.bill.usd or 0 for entry in ctx.analysis.of_kind(kind))
    saving = min(bills[in_force], paid) - bills[other]
    return (other, saving) if ctx.is_notable(saving) else None


def _idle_fix(ctx: Context, rebuilds: list[Rebuild]) -> tuple[str, float, Basis]:
    assert ctx.analysis
    for kind, ttl in _ttls(ctx).items():
        if (better := _other_ttl(ctx, kind, ttl.value)) and better[0] == "1h":
            return set_ttl(ctx, "1h", subagents=kind == "subagent"), better[1], "replayed"
    limit = TTL_SECONDS.get(ctx.setup.cache_ttl.value or "", TTL_SECONDS[rebuilds[-1].ttl])
    saving = 0.0
    for entry in ctx.analysis.of_kind("main"):
        for rebuild in entry.rebuilds:
            if rebuild.cause == "idle" and rebuild.gap > limit and not rebuild.request.job:
                # A new session writes its prefix too, so only the history is saved.
                history = max(0, rebuild.request.context - entry.first_context)
                saving += rebuild.usd * min(1, history / rebuild.tokens)
    fix = f"Run /compact before a break of over {duration(limit)}, or /clear after it"
    return fix, saving, "upper-bound"


@rule
def cache_rebuild(ctx: Context) -> Iterator[Finding]:
    if not ctx.analysis:
        return
    groups: dict[Cause, list[Rebuild]] = {}
    for rebuild in ctx.analysis.rebuilds:
        if rebuild.cause not in ("model", "effort") and not rebuild.request.job:
            groups.setdefault(rebuild.cause, []).append(rebuild)
    for cause, severity in graded(ctx, groups, ("idle", "tools")).items():
        rebuilds = groups[cause]
        evidence, saving = (
            f"{sum(rebuild.tokens for rebuild in rebuilds):,} tokens rewritten",
            rebuild_cost(rebuilds),
        )
        basis: Basis = "upper-bound"
        fix: str | None
        if cause == "idle":
            text = f"The cache expired during {counted(len(rebuilds), 'break')}"
            ttls = listed(sorted({rebuild.ttl for rebuild in rebuilds}, reverse=True))
            evidence = f"median break {duration(median(rebuild.gap for rebuild in rebuilds))}, TTL {ttls}"
            fix, saving, basis = _idle_fix(ctx, rebuilds)
        else:
            text, fix = CAUSES[cause][0].format(times(len(rebuilds))), CAUSES[cause][1]
        cost = measured(ctx, rebuild_cost(rebuilds))
        yield ctx.finding(
            severity, text, evidence, subject=cause, fix=fix, cost=cost, saving=saving, saving_basis=basis
        )
    if not groups:
        yield ctx.finding(
            GREEN, "No break or tool change rebuilt the cache", counted(ctx.analysis.bill.requests, "request")
        )


@rule
def cache_ttl(ctx: Context) -> Iterator[Finding]:
    for kind, ttl in _ttls(ctx).items():
        accounts, where = ctx.analysis.of_kind(kind) if ctx.analysis else [], ctx.where(ttl.origin)
        subagents = kind == "subagent"
        whose = "The subagents' cache" if subagents else "The cache"
        if ttl.value == "off":
            if not subagents:
                # With a cache, what was sent before would have been read at the read price.
                usd = ctx.analysis.sources.get(owners.UNCACHED) if ctx.analysis else None
                yield ctx.finding(
                    RED,
                    "Prompt caching is disabled",
                    f"{ttl.origin.key}=1 in {where}",
                    subject=kind,
                    at=ttl.origin,
                    fix=remove(ctx, ttl.origin),
                    cost=measured(ctx, usd),
                    saving=usd,
                    saving_basis="counted",
                )
        elif better := _other_ttl(ctx, kind, ttl.value):
            yield ctx.finding(
                AMBER,
                f"A {better[0]} TTL would have been cheaper" + " for subagents" * subagents,
                f"{counted(sum(entry.bill.requests for entry in accounts), 'request')} replayed "
                f"against {ttl.value} ({where})",
                subject=kind,
                at=ttl.origin,
                fix=set_ttl(ctx, better[0], subagents=subagents),
                cost=Cost(usd=better[1], basis="replayed"),
                saving=better[1],
                saving_basis="replayed",
            )
        else:
            value = ttl.value or "UNKNOWN"
            text, headline = f"{whose} TTL is {value}", not subagents and ttl.value is not None
            yield ctx.finding(
                GREEN, text, f"{value}: {where}", subject=kind, at=ttl.origin, headline=headline
            )


@rule
def context_length(ctx: Context) -> Iterator[Finding]:
    if not ctx.analysis or not ctx.spend or not (accounts := ctx.analysis.of_kind("main")):
        return
    now = ctx.setup.compaction.window
    advice = cut_advice(accounts, restart_of(ctx.analysis, ctx.thresholds), now.value if now else None)
    pays = f"a compaction pays from {advice.break_even:,} tokens" if advice.break_even else ""
    evidence = ", ".join(filter(None, [f"context up to {advice.peak:,}", pays]))
    if not advice.window or not ctx.is_notable(advice.saving):
        yield ctx.finding(GREEN, "Compacting sooner would have saved little", evidence)
        return
    yield ctx.finding(
        AMBER,
        "Long contexts were re-read on every request",
        f"{evidence}; replayed with {counted(advice.compactions, 'more compaction')}",
        at=now.origin if now else None,
        subject="cache",
        fix=set_key(ctx, "autoCompactWindow", advice.window, now.origin if now else None),
        cost=Cost(usd=advice.saving, basis="replayed"),
        saving=advice.saving,
        saving_basis="replayed",
    )
