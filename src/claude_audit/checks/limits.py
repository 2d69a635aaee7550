"""The plan's limits."""

from collections.abc import Iterator

from claude_audit.checker import AMBER, Context, Cost, Finding, Fix, Spend
from claude_audit.checks.common import rule
from claude_audit.domain import owners
from claude_audit.spend.cut_offs import CutOff, cut_offs
from claude_audit.spend.limits import Period, period_before
from claude_audit.words import clock, counted, day, joined, listed, times

MOST = 0.5  # an owner of this share filled the period
SIZEABLE = 0.2  # a second trigger is named from this share on


@rule
def usage_limit(ctx: Context) -> Iterator[Finding]:
    """One row for all cut-offs, with what filled the five hours before the last."""
    found = cut_offs(ctx.machine) if ctx.machine else []
    if not ctx.machine or not found:
        return
    last = found[-1]
    period = period_before(ctx.machine, last.time)
    yield ctx.finding(
        AMBER,
        _when(found),
        f"{_filling(ctx, period)}; see claude-audit limits",
        subject="plan",
        at=last.session.origin,
        fix=_fix(period),
        cost=_cost(period, ctx.machine),
        headline=True,
    )


def _when(found: list[CutOff]) -> str:
    moments = listed(f"{day(one.time)} {clock(one.time)}" for one in reversed(found))
    if len(found) == 1:
        return f"The plan cut work off on {moments}"
    return f"The plan cut work off {times(len(found))}: {moments}"


def _filling(ctx: Context, period: Period) -> str:
    if not period.bill.requests:
        return "no request was logged here in the 5 h before"
    shares = joined(*_triggers(period), _elsewhere(ctx, period))
    unlogged = counted(period.unlogged_agents, "unlogged agent") if period.unlogged_agents else ""
    return joined(f"5 h before: {shares}", unlogged, by=", and ")


def _triggers(period: Period) -> list[str]:
    """The top trigger, and the next if it is sizeable."""
    shares = [(name, period.share(bill)) for name, bill in period.by(lambda part: part.trigger).items()]
    named = shares[:1] + [(name, share) for name, share in shares[1:2] if share >= SIZEABLE]
    return [f"{share:.0%} {_in_words(name)}" for name, share in named]


def _in_words(trigger: str) -> str:
    if trigger.startswith(owners.AGENT):
        kind, bracket, depth = trigger.removeprefix(owners.AGENT).partition(" (")
        return f"{kind} agents{bracket}{depth}"
    return trigger


def _elsewhere(ctx: Context, period: Period) -> str:
    """Another folder, if its sessions filled the period."""
    folders = period.by(lambda part: None if part.session.in_project else part.session.folder)
    folder, bill = next(iter(folders.items()))
    if folder is None or period.share(bill) < MOST:
        return ""
    return f"{period.share(bill):.0%} in {ctx.where(folder)}"


def _fix(period: Period) -> Fix | None:
    """Only where agents filled it. It asks for less work, so any real cause ranks before it."""
    by_kind = period.by(lambda part: part.trigger.startswith((owners.AGENT, owners.WORKFLOW)))
    if True not in by_kind or period.share(by_kind[True]) < MOST:
        return None
    return Fix(action="Start fewer agents within five hours, or give them a smaller model", kind="downgrade")


def _cost(period: Period, machine: Spend) -> Cost:
    if not period.bill.usd:
        return Cost()
    return Cost(usd=period.bill.usd, basis="measured", of_usd=machine.usd)
