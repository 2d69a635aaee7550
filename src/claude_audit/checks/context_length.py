"""Whether compacting sooner would have paid."""

from collections.abc import Iterator

from msgspec.structs import replace

from claude_audit.checker import AMBER, GREEN, Context, Cost, Finding, Fix, Origin, Saving
from claude_audit.checks.common import rule, set_where
from claude_audit.checks.edits import removal_fix, setting_fix, together
from claude_audit.claude_code.settings import Setting
from claude_audit.spend.compaction import WindowAdvice, WindowReplay
from claude_audit.words import counted, joined

SUBJECT = "cache"


@rule
def context_length(ctx: Context) -> Iterator[Finding]:
    """One row: the gentlest window that pays, if one does."""
    if not ctx.analysis or not ctx.spend:
        return
    replay = WindowReplay(ctx.analysis, ctx.setup, ctx.prices, ctx.thresholds)
    evidence = joined(f"context up to {replay.peak:,} tokens", _what_is_set(ctx), by="; ")
    advice = _advice(ctx, replay)
    if not advice or not ctx.is_notable(advice.saving):
        yield ctx.finding(GREEN, "Compacting sooner would have saved little", evidence, subject=SUBJECT)
        return
    window = ctx.setup.compaction.window
    yield ctx.finding(
        AMBER,
        "Long contexts were re-read on every request",
        evidence,
        subject=SUBJECT,
        at=window.origin if window else None,
        fix=_fix(ctx, advice),
        cost=Cost(usd=advice.saving, basis="replayed"),
    )


def _what_is_set(ctx: Context) -> str | None:
    compaction = ctx.setup.compaction
    if compaction.turned_off:
        return f"auto-compaction is off ({set_where(ctx, compaction.turned_off[0])})"
    lowered = compaction.percent or compaction.window
    return f"{lowered.value:,} is set ({set_where(ctx, lowered.origin)})" if lowered else None


def _advice(ctx: Context, replay: WindowReplay) -> WindowAdvice | None:
    compaction = ctx.setup.compaction
    window = compaction.window.value if compaction.window else None
    if not compaction.turned_off:
        # A percentage would apply to a new window too, and start compactions sooner than any replay does.
        return None if compaction.percent else replay.advice(window)
    as_written = replay.against(window, None) if window else None
    return as_written or replay.advice(None)


def _fix(ctx: Context, advice: WindowAdvice) -> Fix:
    compaction = ctx.setup.compaction
    steps = [_turn_on(ctx, origin) for origin in compaction.turned_off]
    now = compaction.window
    if not now or now.value != advice.window:
        set_at = now.origin if now else None
        steps.append(setting_fix(ctx, Setting.AUTO_COMPACT_WINDOW, advice.window, set_at))
    return replace(
        together(ctx, steps),
        trade_off=f"{counted(advice.compactions, 'more compaction')} of about a minute each",
        saving=Saving(advice.saving, "replayed", advice.low, advice.high),
    )


def _turn_on(ctx: Context, turned_off_at: Origin) -> Fix:
    if turned_off_at.kind == "variable":
        return removal_fix(ctx, turned_off_at)
    return setting_fix(ctx, Setting.AUTO_COMPACT_ENABLED, True, turned_off_at)
