"""Scheduled work against the cache's lifetime."""

from collections.abc import Iterator

from claude_audit.checker import AMBER, GREEN, RED, Context
from claude_audit.checks.common import measured, rule, set_ttl
from claude_audit.claude_code.cache import TTL_SECONDS
from claude_audit.domain.events import WAKE_UPS
from claude_audit.domain.finding import Cost, Finding
from claude_audit.domain.jobs import Job
from claude_audit.formats.calendars import Cadence
from claude_audit.spend.fires import Fires, logged_fires
from claude_audit.words import counted, dollars, duration

NOT_COVERED = "not seen: cloud routines, Windows Task Scheduler"
NOUNS = {
    "cron": "Cron job",
    "systemd": "Timer",
    "launchd": "launchd job",
    "workflow": "Workflow",
    "task": "Task",
    "loop": "Loop",
    "desktop": "Desktop task",
}


def _title(job: Job) -> str:
    if job.kind in ("cron", "workflow"):  # the evidence names the file
        return f"A {NOUNS[job.kind].lower()}"
    return "A self-paced loop" if job.name == WAKE_UPS else f"{NOUNS[job.kind]} {job.name}"


def _interval(cadence: Cadence) -> str:
    return "every " + " to ".join(dict.fromkeys(map(duration, (cadence.shortest, cadence.longest))))


def _fix(ctx: Context, job: Job, curable: bool) -> str | None:
    where = ctx.where(job.origin)
    if job.kind in ("task", "loop"):
        if curable:
            return set_ttl(ctx, "1h")
        return (
            None
            if job.off
            else f"Give {_title(job).removeprefix('A ').lower()} a longer interval, or end it ({where})"
        )
    if curable and job.kind != "workflow":
        return f"Set CLAUDE_CODE_PROMPT_CACHE_TTL=1h for the job in {where}, or run it less often"
    return f"Run the job in {where} less often, or ignore it with a reason in .claude-audit.toml"


def _unlogged_cost(ctx: Context, cadence: Cadence, misses: float) -> tuple[Cost, str]:
    """With no logged fire, each is taken to send the newest session's prefix, or else the user's files."""
    fires = f"{counted(cadence.per_day(), 'fire')} a day" if cadence.per_day() > 1 else ""
    if not (newest := ctx.analysis and ctx.analysis.newest) or not newest.bill.usd:
        tokens = sum(ctx.setup.startup_tokens().values())
        return Cost(tokens=tokens, basis="counted") if tokens else Cost(), fires
    usd = newest.first_context * (
        misses * newest.carry[0] + (cadence.per_day() - misses) * newest.tariffs[0].read
    )
    price = f"{fires}, up to {dollars(usd)} a day" if fires else f"up to {dollars(usd)} a fire"
    return Cost(tokens=newest.first_context, basis="measured"), f"{price} in start-up tokens"


def _recurring(ctx: Context, job: Job, cadence: Cadence, fires: Fires) -> Finding:
    lifetime = 0 if job.ttl == "off" else TTL_SECONDS[job.ttl or "5m"]
    misses = cadence.per_day(over=lifetime)
    cured = cadence.per_day(over=lifetime, up_to=TTL_SECONDS["1h"]) if job.ttl in ("5m", None) else 0
    # A loop dies with its session, so only what it has cost can make it RED.
    frequent = job.ttl == "5m" and job.kind != "loop" and cured >= ctx.thresholds["misses_per_day"]
    serious = (frequent or ctx.is_costly(fires.usd)) and job.kind != "workflow" and not job.elsewhere
    if not misses:
        verdict = "keeps the cache warm" + (", but is costly" if serious else "")
    else:
        verdict = (
            "misses the cache" if job.ttl or cadence.longest > TTL_SECONDS["1h"] else "may miss the cache"
        )
        verdict += f" {misses:.0f} times a day" if misses >= 2 and job.kind != "loop" else ""
    if fires.number:
        cost, count = measured(ctx, fires.usd), counted(fires.number, "logged fire")
    else:
        cost, count = (
            (Cost(), "") if job.elsewhere or job.kind == "loop" else _unlogged_cost(ctx, cadence, misses)
        )
    details = [
        _interval(cadence),
        f"TTL {job.ttl or 'UNKNOWN'}",
        count,
        job.off,
        "in another project" * job.elsewhere,
    ]
    return ctx.finding(
        RED if serious and not job.off else AMBER if misses or serious else GREEN,
        f"{_title(job)} {verdict}",
        ", ".join(filter(None, [ctx.where(job.origin), *details])),
        subject=job.name,
        at=job.origin,
        fix=_fix(ctx, job, cured > 0),
        cost=cost,
        saving=fires.missed_usd if cured else fires.usd,
        saving_basis="upper-bound",
    )


@rule
def schedule_interval(ctx: Context) -> Iterator[Finding]:
    live = [
        job
        for job in ctx.setup.jobs
        if job.runs_claude and not job.off and (job.cadence or job.interval_unknown)
    ]
    yield ctx.finding(
        GREEN,
        f"{counted(len(live), 'scheduled job')} {'runs' if len(live) == 1 else 'run'} Claude",
        f"{len(live)} found; {NOT_COVERED}",
        headline=True,
    )
    for job in ctx.setup.jobs:
        fires = logged_fires(job, ctx.analysis) if ctx.analysis and job.runs_claude else Fires(0, 0, 0)
        where = ctx.where(job.origin)
        if job.runs_claude and job.cadence and (fires.number or not job.off):
            yield _recurring(ctx, job, job.cadence, fires)
        elif job.interval_unknown:
            text = f"{_title(job)} may miss the cache"
            yield ctx.finding(AMBER, text, f"{where}: interval UNKNOWN", subject=job.name, at=job.origin)
        elif job.kind == "background":
            yield ctx.finding(
                GREEN,
                f"Sessions started {job.name}",
                f"newest in {where}",
                subject="background",
                at=job.origin,
            )
        else:
            state = (
                f"is off: {job.off}"
                if job.off
                else "does not recur"
                if job.runs_claude
                else "does not run Claude"
            )
            evidence = f"{where}, {job.program}" + (f", {_interval(job.cadence)}" if job.cadence else "")
            yield ctx.finding(GREEN, f"{_title(job)} {state}", evidence, subject=job.name, at=job.origin)
