"""Requests that nobody typed, in whichever folder they were logged."""

from collections.abc import Iterator

from claude_audit.checker import GREEN, Context, Finding, Fix, Hook, Spend
from claude_audit.checks.blocking_hooks import blocked_turns
from claude_audit.checks.common import rule
from claude_audit.checks.culprit import Culprit, culprit_row
from claude_audit.checks.model_hooks import model_hook_rows
from claude_audit.checks.started_sessions import started_sessions
from claude_audit.domain import owners
from claude_audit.spend.unattended import empty_notices, forced_turns
from claude_audit.words import counted, times


@rule
def unattended_spend(ctx: Context) -> Iterator[Finding]:
    """A row for each cause that the logs show, then for each other hook that calls a model."""
    rows: list[Finding] = []
    blamed: list[Hook] = []
    if ctx.machine:
        for culprit in _culprits(ctx, ctx.machine):
            row = culprit_row(ctx, ctx.machine, culprit)
            rows.append(row)
            if culprit.hook and row.is_flagged:
                blamed.append(culprit.hook)
    rows += model_hook_rows(ctx, blamed)
    yield from rows
    if not rows:
        hooks = counted(len(ctx.setup.hooks), "hook")
        yield ctx.finding(GREEN, "No hook or plugin is seen to start requests", hooks)


def _culprits(ctx: Context, machine: Spend) -> Iterator[Culprit]:
    for trigger in machine.triggers:
        if trigger.startswith(owners.HOOK):
            yield blocked_turns(ctx, machine, trigger.removeprefix(owners.HOOK))
    if owners.IDLE_NOTICE in machine.triggers:
        yield _idle_teammates(machine)
    yield from _background_tasks(ctx, machine)
    if starter := started_sessions(ctx, machine):
        yield starter


def _idle_teammates(machine: Spend) -> Culprit:
    found = forced_turns(machine, owners.IDLE_NOTICE)
    return Culprit(
        subject="idle teammates",
        text=f"Idle teammates' notices woke the lead {times(found.number)}",
        found=found,
        fix=Fix(action="Have the lead shut each teammate down as soon as its work is done"),
    )


def _background_tasks(ctx: Context, machine: Spend) -> Iterator[Culprit]:
    found = empty_notices(machine)
    if found.number and found.number >= ctx.thresholds["many_notices"]:
        yield Culprit(
            subject="background notices",
            text=f"Background tasks woke Claude {times(found.number)} for nothing",
            found=found,
            fix=Fix(action="Have monitors and background commands report only what Claude must act on"),
        )
