"""How much of the context came from the cache."""

from collections.abc import Iterator

from claude_audit.checker import AMBER, GREEN, RED, Bill, Context, Finding, Fix, Spend
from claude_audit.checks.common import as_cause, measured, rule
from claude_audit.checks.edits import removal_fix
from claude_audit.domain import owners
from claude_audit.domain.spend import Ledger
from claude_audit.words import counted, day, joined

# Past this share of requests without a final output count, the figures are said to be sized by characters.
OLD_LOGS_SHARE = 0.1


@rule
def cache_share(ctx: Context) -> Iterator[Finding]:
    if not ctx.analysis:
        yield _no_logs(ctx)
        return
    if ctx.analysis.newest:
        yield _newest_session(ctx, ctx.analysis.newest)
    yield _window(ctx, ctx.analysis)


def _no_logs(ctx: Context) -> Finding:
    if ctx.setup.place.project_only:
        return ctx.finding(GREEN, "Logs are outside the project scope", "0 logs read")
    looked_in = ctx.setup.logs_looked_in
    evidence = f"UNKNOWN: 0 requests in the window in {looked_in}; name other logs with --logs"
    return ctx.finding(AMBER, "No session log to read, so no cost is known", evidence)


def _newest_session(ctx: Context, newest: Ledger) -> Finding:
    shares = newest.bill.tokens.shares()
    last = newest.requests[-1]
    uncached = newest.sources.get(owners.UNCACHED, 0)
    return ctx.finding(
        RED if _never_read(ctx, newest.bill) else GREEN,
        f"Newest session ({day(last.time)}): {shares.cache_read:.1%} cache reads",
        f"write {shares.cache_write:.1%}, input {shares.input:.1%}, output {shares.output:.1%}; "
        f"context {newest.first_context:,} → {last.context:,}",
        subject="newest session",
        at=newest.session.origin,
        fix=None if newest.bill.tokens.cache_write else _caching_fix(ctx, uncached),
        cost=measured(ctx, newest.bill.usd),
        headline=True,
    )


def _window(ctx: Context, spend: Spend) -> Finding:
    bill = spend.bill
    tokens = bill.tokens
    uncached = spend.sources.get(owners.UNCACHED, 0)
    lines = f"read {tokens.cache_read:,}, write {tokens.cache_write:,}, input {tokens.input:,}"
    if ctx.is_costly(uncached) or (_never_read(ctx, bill) and not tokens.cache_write):
        text = "The history was sent again and again with no cache"
        fix = _caching_fix(ctx, uncached)
        return ctx.finding(RED, text, lines, subject="window", fix=fix, cost=measured(ctx, uncached))
    is_old = bill.partial > OLD_LOGS_SHARE * bill.requests
    caveat = "older logs understate output, and their sources are sized by characters" if is_old else None
    return ctx.finding(
        RED if _never_read(ctx, bill) else GREEN,  # what was written in vain is `cache-rebuild`'s to fix
        f"Window: {counted(bill.requests, 'request')}, {tokens.total:,} tokens",
        joined(f"{lines}, output {tokens.output:,}", caveat, by="; "),
        subject="window",
        cost=measured(ctx, bill.usd),
    )


def _never_read(ctx: Context, bill: Bill) -> bool:
    return bill.tokens.cache_read == 0 and bill.requests >= ctx.thresholds["many_requests"]


def _caching_fix(ctx: Context, uncached: float) -> Fix:
    ttl = ctx.setup.cache_ttl
    base_url = next((gateway for gateway in ctx.setup.gateways if gateway.is_base_url), None)
    if ttl.value == "off":
        fix = removal_fix(ctx, ttl.origin)
    elif base_url:
        gateway = f"the gateway in {base_url.origin.key} ({ctx.where(base_url.origin)})"
        fix = Fix(action=f"Make {gateway} pass cache_control on, or go without it")
    else:
        fix = Fix(
            action="Find what drops cache_control: a proxy, or a variable of whatever starts Claude Code"
        )
    return as_cause(fix, uncached, "counted")
