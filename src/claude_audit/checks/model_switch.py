"""What changes the model or the effort in mid-session."""

from collections.abc import Iterator

from msgspec.structs import replace

from claude_audit.checker import AMBER, GREEN, RED, Context, Finding, Fix, Rebuild, Saving, Severity
from claude_audit.checks.common import as_cause, base_url, graded_together, look_at, measured, rule, set_where
from claude_audit.checks.edits import removal_fix, setting_fix
from claude_audit.claude_code.settings import Setting
from claude_audit.domain.setup import Switch
from claude_audit.domain.spend import usd_of
from claude_audit.spend.switch_signs import made_by_modes
from claude_audit.spend.switches import OneModel, Reason, one_model, switches_by_reason
from claude_audit.words import counted, times

BY_HAND: Reason = "by hand"


@rule
def model_switch(ctx: Context) -> Iterator[Finding]:
    """A row for each mode, and for the logged changes of model and effort that no mode explains."""
    groups = switches_by_reason(ctx.analysis, ctx.setup.switches)
    cured = _of_modes_now_gone(ctx, groups.get(BY_HAND, []))
    if cured:
        yield _mode_now_gone(ctx, cured)
        sessions = {switch.session.path for switch in cured}
        groups[BY_HAND] = [switch for switch in groups[BY_HAND] if switch.session.path not in sessions]
    costs = {reason: usd_of(rebuilds) for reason, rebuilds in groups.items()}
    for reason, severity in graded_together(ctx, costs, costs).items():
        if isinstance(reason, Switch):
            yield _mode(ctx, reason, groups[reason], severity)
        elif groups[reason]:
            yield _by_hand(ctx, reason, groups[reason], severity)
    if not ctx.setup.switches:
        yield ctx.finding(GREEN, "No setting switches the model", "0 modes, such as opusplan", headline=True)


def _of_modes_now_gone(ctx: Context, unexplained: list[Rebuild]) -> list[Rebuild]:
    """A gateway can switch models too, and so can a client that is left to its default."""
    if not ctx.setup.model.origin.is_chosen or base_url(ctx):
        return []
    return made_by_modes(unexplained, [skill.name for skill in ctx.setup.skills])


def _mode_now_gone(ctx: Context, switches: list[Rebuild]) -> Finding:
    return ctx.finding(
        GREEN,
        f"A mode, now gone, switched the model {times(len(switches))}",
        f"1 model is now set: {set_where(ctx, ctx.setup.model.origin)}",
        subject="earlier mode",
        cost=measured(ctx, usd_of(switches)),
    )


def _mode(ctx: Context, mode: Switch, rebuilds: list[Rebuild], grade: Severity) -> Finding:
    """A mode is AMBER even before it has cost anything."""
    effect = counted(len(rebuilds), "switch", "switches") if rebuilds else mode.effect
    does = (
        "switches the model by itself" if mode.models else "is on, and each change of speed loses the cache"
    )
    return ctx.finding(
        RED if grade is RED else AMBER,
        f"{mode.name} {does}",
        f"{set_where(ctx, mode.origin)}, {effect}",
        subject=mode.name,
        at=mode.origin,
        fix=_mode_fix(ctx, mode, rebuilds),
        cost=measured(ctx, usd_of(rebuilds)),
    )


def _mode_fix(ctx: Context, mode: Switch, rebuilds: list[Rebuild]) -> Fix:
    if mode.origin == ctx.setup.model.origin:
        return _one_model_fix(ctx, mode, rebuilds)
    if mode.origin.key == Setting.FAST_MODE:
        return setting_fix(ctx, Setting.FAST_MODE, False, mode.origin)
    if _is_a_plugins(ctx, mode):  # its files are not the user's to edit
        fix = Fix(action=f"Type {mode.name} only at the start of a session, while the context is small")
    else:
        fix = replace(removal_fix(ctx, mode.origin), trade_off=_given_up(mode))
    return as_cause(fix, usd_of(rebuilds))


def _is_a_plugins(ctx: Context, mode: Switch) -> bool:
    return any(skill.plugin and skill.origin.path == mode.origin.path for skill in ctx.setup.skills)


def _given_up(mode: Switch) -> str:
    if mode.origin.key == Setting.FALLBACK_MODEL:
        return "an overloaded model then makes you wait"
    return "it then runs on the conversation's model"


def _one_model_fix(ctx: Context, mode: Switch, rebuilds: list[Rebuild]) -> Fix:
    best = one_model(ctx.analysis, rebuilds, ctx.prices) if ctx.analysis else None
    best = best or OneModel(mode.models[-1], 0)
    return replace(
        setting_fix(ctx, Setting.MODEL, best.model, mode.origin),
        trade_off="one model then both plans and works",
        saving=Saving(best.saving, "replayed"),
    )


def _by_hand(ctx: Context, reason: str, rebuilds: list[Rebuild], severity: Severity) -> Finding:
    what = "effort" if reason == "effort" else "model"
    usd = usd_of(rebuilds)
    tokens = sum(rebuild.tokens for rebuild in rebuilds)
    fix = Fix(action=f"Choose the {what} before the first prompt, and run /clear before you change it")
    return ctx.finding(
        severity,
        f"The {what} was changed mid-session {times(len(rebuilds))}",
        f"{tokens:,} tokens rewritten; {look_at((one.session, one.usd) for one in rebuilds)}",
        subject=reason,
        fix=as_cause(fix, usd),
        cost=measured(ctx, usd),
    )
