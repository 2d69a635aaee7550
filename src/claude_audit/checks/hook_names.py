"""Names a hook without its command, which may hold a secret."""

from claude_audit.checker import Context, Hook
from claude_audit.words import joined


def hook_name(ctx: Context, hook: Hook) -> str:
    """What the user would open: its plugin or script, or else the line that sets it up."""
    if hook.plugin:
        script = hook.script.name if hook.script else None
        return joined(script, f"the plugin {hook.plugin}", by=" of ")
    return ctx.where(hook.script or hook.origin)


def hook_title(hook: Hook) -> str:
    """Such as "Stop hook notes.sh"."""
    name = hook.script.name if hook.script else hook.program
    owner = hook.owner or (hook.plugin and f"the plugin {hook.plugin}")
    return joined(
        joined(f"{hook.event} hook", name if hook.kind == "command" else None, by=" "), owner, by=" of "
    )
