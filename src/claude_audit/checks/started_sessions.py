"""Ties headless sessions to the hook or the plugin that started them."""

from msgspec.structs import replace

from claude_audit.checker import Context, Fix, Hook, Spend
from claude_audit.checks.culprit import Culprit, hook_culprit
from claude_audit.checks.edits import plugin_off_fix
from claude_audit.checks.model_hooks import child_fix
from claude_audit.claude_code.models import HAIKU, family
from claude_audit.domain.setup import EnabledPlugin
from claude_audit.domain.spend import dearest_session
from claude_audit.spend import unattended
from claude_audit.spend.culprits import without_conversations
from claude_audit.spend.unattended import Unattended
from claude_audit.words import counted, listed

SUBJECT = "sessions"
FIND_IT = "Find the hook, plugin or script that runs claude -p (see /hooks), and guard or stop it"


def started_sessions(ctx: Context, machine: Spend) -> Culprit | None:
    """What started headless sessions after the person's turns, or in a plugin's folder."""
    found = unattended.started_sessions(machine, ctx.setup.jobs, ctx.setup.plugins)
    if not found.number:
        return None
    if plugin := unattended.plugin_of(dearest_session(found.costs), ctx.setup.plugins):
        return _by_plugin(ctx, plugin, found)
    hook = _likeliest(_running_claude(ctx))
    if not (hook and hook.plugin):  # a plugin's worker may keep a session going
        found = without_conversations(found)
    if hook and found.number:
        return _by_hook(ctx, hook, found)
    if found.number >= ctx.thresholds["many_sessions"]:
        return _by_something(ctx, machine, found)
    return None


def _sessions(found: Unattended) -> str:
    return counted(found.number, "headless session")


def _running_claude(ctx: Context) -> list[Hook]:
    return [hook for hook in ctx.setup.hooks if hook.enabled and hook.runs_claude]


def _likeliest(hooks: list[Hook]) -> Hook | None:
    """One that nothing keeps from firing again, and then one that runs on the main model."""
    return min(hooks, key=lambda hook: (hook.guarded, hook.model is not None), default=None)


def _by_plugin(ctx: Context, plugin: EnabledPlugin, found: Unattended) -> Culprit:
    if hook := _likeliest([hook for hook in _running_claude(ctx) if hook.plugin == plugin.id]):
        return _by_hook(ctx, hook, found)
    text = f"The plugin {plugin.id} started {_sessions(found)}"
    fix = replace(plugin_off_fix(ctx, plugin.id), reason=f"It started {_sessions(found)}")
    return Culprit(subject=SUBJECT, text=text, found=found, fix=fix, at=plugin.enabled_by)


def _by_hook(ctx: Context, hook: Hook, found: Unattended) -> Culprit:
    deed = f"started {_sessions(found)}"
    if _has_been_mended(hook, found):
        return hook_culprit(hook, f"{deed}; it is now guarded, and on {HAIKU}", SUBJECT, found, None)
    return hook_culprit(hook, deed, SUBJECT, found, child_fix(ctx, hook))


def _has_been_mended(hook: Hook, found: Unattended) -> bool:
    logged_model = dearest_session(found.costs).conversation[0].model
    return hook.guarded and family(hook.model or "") == HAIKU and family(logged_model) != HAIKU


def _by_something(ctx: Context, machine: Spend, found: Unattended) -> Culprit:
    """Another project's hooks are not read, so work there leaves the question open."""
    hooks = [hook for hook in ctx.setup.hooks if hook.enabled]
    has_suspects = bool(ctx.setup.plugins) or any(hook.script or hook.unfollowed for hook in hooks)
    worked_elsewhere = any(not session.headless and not session.in_project for session in machine.sessions)
    if not has_suspects and not worked_elsewhere:
        text = f"{_sessions(found)} followed your turns; no hook or plugin could start them now"
        return Culprit(subject=SUBJECT, text=text, found=found)
    text = f"Something started {_sessions(found)} right after your turns"
    return Culprit(subject=SUBJECT, text=text, found=found, fix=_search_fix(hooks))


def _search_fix(hooks: list[Hook]) -> Fix:
    """A plugin's hook often hands its work to a server, where the audit cannot follow it."""
    plugins = sorted({hook.plugin for hook in hooks if hook.plugin})
    if not plugins:
        return Fix(action=FIND_IT)
    return Fix(action=f"Turn off the plugins with hooks ({listed(plugins)}) in turn, until the sessions stop")
