"""Ties the turns that a hook forced to the hook."""

from claude_audit.checker import Context, Fix, Hook, Spend
from claude_audit.checks.culprit import Culprit, hook_culprit
from claude_audit.checks.edits import plugin_off_fix
from claude_audit.checks.hook_names import hook_name
from claude_audit.claude_code.hooks import STOP_EVENTS, STOP_IS_ACTIVE
from claude_audit.domain import owners
from claude_audit.domain.spend import dearest_session
from claude_audit.spend.culprits import blocking_commands, first_forced_turns
from claude_audit.spend.unattended import Unattended, blocking_hook, forced_turns
from claude_audit.words import counted

STOP, SUBAGENT_STOP = STOP_EVENTS
ONLY_WITH_WORK_LEFT = "block only when there is work left, or remove it"
EVERYWHERE = ("user", "plugin", "managed")  # the scopes whose hooks also fire in other projects


def blocked_turns(ctx: Context, machine: Spend, event: str) -> Culprit:
    """The hook that kept turns from ending on an event."""
    found = forced_turns(machine, owners.HOOK + event)
    commands = blocking_commands(machine, event)
    hooks = _within_reach(ctx, event, found)
    hook = _blocker(machine, event, hooks, commands)
    if not hook:
        may_be_there = not commands or _may_be_a_script(ctx, found, hooks)
        return _not_in_the_files(ctx, event, found, may_be_there)
    if _checks_for_a_loop(hook):
        still_forced = first_forced_turns(machine, owners.HOOK + event)
        found = still_forced if still_forced.costs else found
    return hook_culprit(hook, f"forced {_turns(found)}", event, found, _fix(ctx, hook))


def _turns(found: Unattended) -> str:
    return counted(found.number, "extra turn")


def _within_reach(ctx: Context, event: str, found: Unattended) -> list[Hook]:
    """This project's own hooks did not fire in another."""
    hooks = [hook for hook in ctx.setup.hooks if hook.enabled and _fires_on(hook, event)]
    if dearest_session(found.costs).in_project:
        return hooks
    return [hook for hook in hooks if hook.origin.scope in EVERYWHERE]


def _fires_on(hook: Hook, event: str) -> bool:
    """An agent's own Stop hook fires as the agent ends."""
    is_an_agents_stop = hook.event == STOP and (hook.owner or "").startswith("agent ")
    return hook.event == event or (is_an_agents_stop and event == SUBAGENT_STOP)


def _blocker(machine: Spend, event: str, hooks: list[Hook], commands: set[int]) -> Hook | None:
    """The one that the logs name. Failing that, the likeliest of those that they could have meant."""
    if named := [hook for hook in hooks if hook.fingerprint in commands]:
        return blocking_hook(machine, event, named) or named[0]
    if commands:
        hooks = [hook for hook in hooks if _may_be_logged_otherwise(hook)]
    return min(hooks, key=lambda hook: (not hook.injects_text, hook.guarded), default=None)


def _may_be_logged_otherwise(hook: Hook) -> bool:
    """A log may spell out a plugin's folder, and a command may have been reworded since."""
    return hook.injects_text or hook.plugin is not None or hook.kind != "command"


def _may_be_a_script(ctx: Context, found: Unattended, hooks: list[Hook]) -> bool:
    """Any script can block by its exit status, so only a later session shows that none does."""
    newest = ctx.setup.newest
    is_recent = newest is not None and any(session.path == newest.path for session in found.sessions)
    return is_recent and any(hook.script or hook.unfollowed for hook in hooks)


def _checks_for_a_loop(hook: Hook) -> bool:
    return hook.guarded and not hook.runs_claude  # else the guard may be the one for its child


def _fix(ctx: Context, hook: Hook) -> Fix:
    if hook.plugin:
        return plugin_off_fix(ctx, hook.plugin)
    can_be_guarded = hook.event in STOP_EVENTS and hook.kind == "command" and not hook.guarded
    change = f"pass when {STOP_IS_ACTIVE} is true in its input" if can_be_guarded else ONLY_WITH_WORK_LEFT
    return Fix(action=f"Make the {hook.event} hook {hook_name(ctx, hook)} {change}")


def _not_in_the_files(ctx: Context, event: str, found: Unattended, may_be_there: bool) -> Culprit:
    """It has been removed, unless it can come from where this audit does not look."""
    dearest = dearest_session(found.costs)
    if not dearest.in_project:
        action = f"Run claude-audit in {ctx.where(dearest.folder)}, where the {event} hook is set up"
    elif dearest.headless:
        action = f"Make the {event} hook of the program that starts Claude Code {ONLY_WITH_WORK_LEFT}"
    elif may_be_there:
        action = f"Find the {event} hook with /hooks, and make it {ONLY_WITH_WORK_LEFT}"
    else:
        return Culprit(subject=event, text=f"A {event} hook, now gone, forced {_turns(found)}", found=found)
    text = f"A {event} hook forced {_turns(found)}"
    return Culprit(subject=event, text=text, found=found, fix=Fix(action=action))
