"""Requests that nobody typed, in whichever folder they were logged."""

from collections.abc import Iterator

from claude_audit.checker import AMBER, GREEN, Context, Cost, Finding, Fix, Hook, Origin, Spend
from claude_audit.checks.common import as_cause, look_at, rule
from claude_audit.checks.edits import plugin_off_fix
from claude_audit.checks.hook_names import hook_name, hook_title
from claude_audit.checks.model_hooks import child_fix, model_hook_rows
from claude_audit.domain import owners
from claude_audit.domain.setup import EnabledPlugin
from claude_audit.domain.spend import dearest_session
from claude_audit.spend import unattended
from claude_audit.spend.unattended import Unattended
from claude_audit.words import counted, joined


@rule
def unattended_spend(ctx: Context) -> Iterator[Finding]:
    measured = list(_logged_rows(ctx, ctx.machine)) if ctx.machine else []
    named = {(row.path, row.line) for row in measured if row.is_flagged}
    rows = [*measured, *model_hook_rows(ctx, named)]
    yield from rows
    if not rows:
        hooks = counted(len(ctx.setup.hooks), "hook")
        yield ctx.finding(GREEN, "No hook or plugin is seen to start requests", hooks)


def _logged_rows(ctx: Context, machine: Spend) -> Iterator[Finding]:
    for trigger in machine.triggers:
        if trigger.startswith(owners.HOOK):
            yield _blocked_turns(ctx, machine, trigger.removeprefix(owners.HOOK))
    if owners.IDLE_NOTICE in machine.triggers:
        yield _idle_teammates(ctx, machine)
    notices = unattended.empty_notices(machine)
    if notices.number >= ctx.thresholds["many_notices"]:
        text = f"Background tasks woke Claude {notices.number:,} times for nothing"
        fix = Fix(action="Have monitors and background commands report only what Claude must act on")
        yield _row(ctx, machine, notices, text, subject="background notices", fix=fix)
    started = unattended.started_sessions(machine, ctx.setup.jobs, ctx.setup.plugins)
    if started.number:
        yield from _started_sessions(ctx, machine, started)


def _row(
    ctx: Context,
    machine: Spend,
    found: Unattended,
    text: str,
    *,
    subject: str,
    fix: Fix | None,
    at: Origin | None = None,
) -> Finding:
    """It is judged against the whole machine's spend, as the plan is shared."""
    dearest = dearest_session(found.costs)
    elsewhere = not dearest.in_project and machine is not ctx.analysis
    folder = f"in {ctx.where(dearest.folder)}" if elsewhere else None
    severity = ctx.grade(found.usd, of=machine.usd)
    return ctx.finding(
        severity if fix or severity is GREEN else AMBER,
        text,
        joined(ctx.where(at) if at else counted(found.number, "time"), folder, look_at(found.costs), by="; "),
        subject=subject,
        at=at,
        fix=as_cause(fix, found.usd) if fix else None,
        cost=Cost(usd=found.usd, basis="measured", of_usd=None if machine is ctx.analysis else machine.usd),
    )


def _blocked_turns(ctx: Context, machine: Spend, event: str) -> Finding:
    found = unattended.forced_turns(machine, owners.HOOK + event)
    hook = unattended.blocking_hook(machine, event, ctx.setup.hooks)
    turns = counted(found.number, "extra turn")
    if hook:
        text = f"{hook_title(hook)} forced {turns}"
        return _row(ctx, machine, found, text, subject=event, fix=_blocking_fix(ctx, hook), at=hook.origin)
    newest = ctx.setup.newest
    is_gone = all(session.in_project for session in found.sessions) and not (
        newest and any(session.path == newest.path for session in found.sessions)
    )
    if is_gone and not any(one.enabled and one.event == event for one in ctx.setup.hooks):
        return _row(ctx, machine, found, f"A {event} hook, now gone, forced {turns}", subject=event, fix=None)
    fix = Fix(action=f"Find the {event} hook with /hooks, and make it pass when stop_hook_active is true")
    return _row(ctx, machine, found, f"A {event} hook forced {turns}", subject=event, fix=fix)


def _blocking_fix(ctx: Context, hook: Hook) -> Fix:
    name = hook_name(ctx, hook)
    if hook.plugin:
        return plugin_off_fix(ctx, hook.plugin)
    if hook.guarded or hook.kind != "command":
        return Fix(
            action=f"Make the {hook.event} hook {name} block only when there is work left, or remove it"
        )
    return Fix(action=f"Make the {hook.event} hook {name} pass when stop_hook_active is true in its input")


def _idle_teammates(ctx: Context, machine: Spend) -> Finding:
    found = unattended.forced_turns(machine, owners.IDLE_NOTICE)
    text = f"Idle teammates' notices woke the lead {found.number:,} times"
    fix = Fix(action="Have the lead shut each teammate down as soon as its work is done")
    return _row(ctx, machine, found, text, subject="idle teammates", fix=fix)


def _started_sessions(ctx: Context, machine: Spend, found: Unattended) -> Iterator[Finding]:
    sessions = counted(found.number, "headless session")
    plugin = unattended.plugin_of(dearest_session(found.costs), ctx.setup.plugins)
    hook = _starting_hook(ctx, plugin)
    if hook:
        text = f"{hook_title(hook)} started {sessions}"
        yield _row(ctx, machine, found, text, subject="sessions", fix=child_fix(ctx, hook), at=hook.origin)
    elif plugin:
        text = f"The plugin {plugin.id} started {sessions}"
        fix = plugin_off_fix(ctx, plugin.id)
        yield _row(ctx, machine, found, text, subject="sessions", fix=fix, at=plugin.enabled_by)
    elif found.number >= ctx.thresholds["many_sessions"]:
        text = f"Something started {sessions} right after your turns"
        fix = Fix(
            action="Find the hook, plugin or script that runs claude -p (see /hooks), and guard or stop it"
        )
        yield _row(ctx, machine, found, text, subject="sessions", fix=fix)


def _starting_hook(ctx: Context, plugin: EnabledPlugin | None) -> Hook | None:
    """The likeliest: the plugin's own, or else one that nothing keeps from firing again."""
    hooks = [hook for hook in ctx.setup.hooks if hook.enabled and hook.runs_claude]
    if plugin:
        hooks = [hook for hook in hooks if hook.plugin == plugin.id]
    return min(hooks, key=lambda hook: (hook.guarded, hook.model is not None), default=None)
