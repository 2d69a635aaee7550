"""Names a hook without its command, which may hold a secret."""

from claude_audit.checker import Context, Hook
from claude_audit.words import joined


def hook_name(ctx: Context, hook: Hook) -> str:
    """What the user would open: its plugin or script, or else the line that sets it up."""
    if not hook.plugin:
        return ctx.where(hook.script or hook.origin)
    script = hook.script.name if hook.script else None
    return joined(script, f"the plugin {hook.plugin}", by=" of ")


def hook_title(hook: Hook) -> str:
    """Such as "Stop hook notes.sh of skill deploy"."""
    program = hook.script.name if hook.script else hook.program
    title = joined(f"{hook.event} hook", program, by=" ")
    plugin = f"the plugin {hook.plugin}" if hook.plugin else None
    return joined(title, hook.owner, plugin, by=" of ")
