"""The model and effort, and what switches them."""

from collections import Counter
from collections.abc import Iterator

from claude_audit.checker import AMBER, GREEN, Context
from claude_audit.checks.common import graded, measured, rebuild_cost, remove, rule, set_key
from claude_audit.claude_code.models import canonical
from claude_audit.domain.finding import Finding, Severity
from claude_audit.domain.origin import Origin
from claude_audit.domain.setup import Switch
from claude_audit.domain.spend import Ledger, Rebuild
from claude_audit.spend.replay import on_model
from claude_audit.words import counted, times

BY_HAND, EFFORT = "by hand", "effort"


def _source(ctx: Context, origin: Origin) -> str:
    return f"{origin.key} in {ctx.where(origin)}" if origin.kind == "variable" else ctx.where(origin)


@rule
def model_setting(ctx: Context) -> Iterator[Finding]:
    model, effort, client = ctx.setup.model, ctx.setup.effort, ctx.setup.client
    assumed = "" if client.origin.path else f" ({client.origin.note})"
    yield ctx.finding(
        GREEN,
        f"Model {model.value}, effort {effort.value or 'not sent'}",
        f"model: {_source(ctx, model.origin)}; effort: {_source(ctx, effort.origin)}; "
        f"Claude Code {client.version}{assumed}",
        subject="model",
        at=model.origin,
        headline=True,
    )


def _behind(ctx: Context, rebuild: Rebuild) -> Switch | str:
    """The configured mode that explains a switch."""
    if rebuild.cause == "effort":
        return EFFORT
    between = {canonical(rebuild.previous.model), canonical(rebuild.request.model)}
    for switch in ctx.setup.switches:
        targets = set(map(canonical, switch.models))
        if (between & targets) if len(between) > 1 else not targets:
            return switch
    return BY_HAND


def _one_model(ctx: Context, accounts: list[Ledger], rebuilds: list[Rebuild]) -> tuple[str, float] | None:
    """The dearest of the switched models that still wins, so that the saving costs no quality."""
    real = sum(entry.bill.usd or 0 for entry in accounts)
    models = Counter(request.model for rebuild in rebuilds for request in (rebuild.previous, rebuild.request))
    bills = [
        (usd, model)
        for model in models
        if (usd := on_model(accounts, model, ctx.prices)) is not None and usd < real
    ]
    # What a cheaper model saves beyond the rebuilds is no waste, and is left out.
    return (max(bills)[1], min(real - max(bills)[0], rebuild_cost(rebuilds))) if bills else None


def _mode(ctx: Context, switch: Switch, rebuilds: list[Rebuild], severity: Severity) -> Finding:
    fix, saving = remove(ctx, switch.origin), rebuild_cost(rebuilds)
    effect = counted(len(rebuilds), "switch", "switches") if rebuilds else switch.effect
    replayed = switch.origin == ctx.setup.model.origin
    if replayed:
        best = _one_model(ctx, ctx.analysis.of_kind("main"), rebuilds) if ctx.analysis else None
        model, saving = best or (switch.models[-1], 0)
        fix = set_key(ctx, "model", model, switch.origin)
    return ctx.finding(
        AMBER if severity is GREEN else severity,
        f"{switch.name} switches the model by itself",
        f"{_source(ctx, switch.origin)}, {effect}",
        subject=switch.name,
        at=switch.origin,
        fix=fix,
        cost=measured(ctx, rebuild_cost(rebuilds)),
        saving=saving,
        saving_basis="replayed" if replayed else "upper-bound",
    )


@rule
def model_switch(ctx: Context) -> Iterator[Finding]:
    groups: dict[Switch | str, list[Rebuild]] = {switch: [] for switch in ctx.setup.switches}
    for rebuild in ctx.analysis.rebuilds if ctx.analysis else ():
        if rebuild.cause in ("model", "effort") and not rebuild.request.job:
            groups.setdefault(_behind(ctx, rebuild), []).append(rebuild)
    for cause, severity in graded(ctx, groups, groups).items():
        rebuilds = groups[cause]
        if isinstance(cause, Switch):
            yield _mode(ctx, cause, rebuilds, severity)
            continue
        what, saving = "effort", rebuild_cost(rebuilds)
        if cause == BY_HAND and ctx.analysis:
            switched = [
                entry for entry in ctx.analysis.ledgers if any(r.cause == "model" for r in entry.rebuilds)
            ]
            what, saving = "model", (_one_model(ctx, switched, rebuilds) or ("", 0))[1]
        yield ctx.finding(
            severity,
            f"The {what} was changed mid-session {times(len(rebuilds))}",
            f"{sum(rebuild.tokens for rebuild in rebuilds):,} tokens rewritten",
            subject=cause,
            fix=f"Choose the {what} before the first prompt, and run /clear before you change it",
            cost=measured(ctx, rebuild_cost(rebuilds)),
            saving=saving,
            saving_basis="replayed",
        )
    if not ctx.setup.switches:
        yield ctx.finding(GREEN, "No setting switches the model by itself", "0 modes", headline=True)
