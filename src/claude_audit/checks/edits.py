"""Makes the fixes that change one setting or variable, in the place where that takes effect."""

from msgspec.structs import replace

from claude_audit.checker import Context, Fix, Origin, RemoveKey, SetKey
from claude_audit.claude_code.settings import Setting
from claude_audit.claude_code.variables import Variable
from claude_audit.domain.fix import Value
from claude_audit.words import lower_first


def setting_fix(ctx: Context, key: Setting, value: Value, now: Origin | None = None) -> Fix:
    """Makes `value` win over what is set `now`, which may be a variable for the same thing."""
    needs = ctx.setup.client.needs_for(key)
    written = ctx.setup.chosen.get(key)
    if needs and written and written.value == value:
        return Fix(needs=needs, trade_off=f'this one ignores "{key}" in {ctx.where(written.origin)}')
    if written and not (now and now.is_chosen):
        now = written.origin  # Claude Code passes it over, and would not see one below it
    if now and now.is_chosen:
        return replace(_changed(ctx, now, value), needs=needs)
    return Fix(
        edits=(SetKey(path=ctx.setup.place.user_settings, key=(key.value,), value=value),), needs=needs
    )


def variable_fix(ctx: Context, name: Variable, value: str) -> Fix:
    """Sets a variable in a settings file, which beats the shell."""
    written = ctx.setup.chosen.get(name)
    if written and written.origin.path:
        return _changed(ctx, written.origin, value)
    edit = SetKey(path=ctx.setup.place.user_settings, key=(Setting.ENV.value, name.value), value=value)
    return Fix(edits=(edit,), needs=ctx.setup.client.needs_for(name))


def removal_fix(ctx: Context, origin: Origin) -> Fix:
    """Takes a setting or a variable out."""
    if origin.scope == "managed":
        return Fix(action=f"Ask your administrator to remove {origin.key} from {ctx.where(origin)}")
    if not origin.path:
        return Fix(action=f"Unset {origin.key} in {_shell(ctx, origin)}")
    return Fix(edits=(RemoveKey(path=origin.path, key=_keys(origin)),))


def ttl_fix(ctx: Context, ttl: str, *, subagents: bool = False) -> Fix:
    """Makes the conversation's or the subagents' cache live for `ttl`."""
    now = (ctx.setup.subagent_ttl if subagents else ctx.setup.cache_ttl).origin
    key = Setting.SUBAGENT_PROMPT_CACHE_TTL if subagents else Setting.PROMPT_CACHE_TTL
    if now.key == Variable.FORCE_5M_CACHE:
        return both(removal_fix(ctx, now), setting_fix(ctx, key, ttl), ctx)
    gives_way = now.key in (Variable.ENABLE_1H_CACHE, Variable.ENABLE_1H_CACHE_ON_BEDROCK)
    return setting_fix(ctx, key, ttl, None if gives_way else now)


def plugin_off_fix(ctx: Context, plugin_id: str) -> Fix:
    """Turns a plugin off where it is turned on. Its own files are not the user's to edit."""
    enabled_by = next((plugin.enabled_by for plugin in ctx.setup.plugins if plugin.id == plugin_id), None)
    if enabled_by and enabled_by.is_chosen:
        fix = _changed(ctx, enabled_by, False)
    else:
        key = (Setting.ENABLED_PLUGINS.value, plugin_id)
        fix = Fix(edits=(SetKey(path=ctx.setup.place.user_settings, key=key, value=False),))
    return replace(fix, trade_off="you lose the plugin")


def both(first: Fix, second: Fix, ctx: Context) -> Fix:
    """Two steps as one fix. If one has no edits, making only the other's would be half a fix."""
    needs = first.needs or second.needs
    if first.edits and second.edits:
        return Fix(edits=first.edits + second.edits, needs=needs)
    steps = [ctx.words(Fix(edits=step.edits, action=step.action)) for step in (first, second)]
    return Fix(action=", and ".join(lower_first(step) for step in steps if step), needs=needs)


def _changed(ctx: Context, origin: Origin, value: Value) -> Fix:
    if origin.scope == "managed":
        return Fix(action=f"Ask your administrator to set {origin.key} to {value} in {ctx.where(origin)}")
    if not origin.path:
        return Fix(action=f"Set {origin.key}={value} in {_shell(ctx, origin)}")
    written = str(value) if origin.kind == "variable" else value
    return Fix(edits=(SetKey(path=origin.path, key=_keys(origin), value=written),))


def _keys(origin: Origin) -> tuple[str, ...]:
    return tuple(map(str, origin.keys))


def _shell(ctx: Context, origin: Origin) -> str:
    export = ctx.setup.exports.get(origin.key)
    return ctx.where(export) if export else "your shell"
