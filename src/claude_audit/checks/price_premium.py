"""Prices that nobody chose."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from claude_audit.checker import AMBER, GREEN, RED, Context, Cost, Finding, Fix, Saving, Spend
from claude_audit.checks.common import as_cause, look_at, measured, rule, set_where
from claude_audit.checks.edits import removal_fix, setting_fix, variable_fix
from claude_audit.claude_code.models import SMALL_WINDOW, canonical, family
from claude_audit.claude_code.settings import EFFORTS, Setting
from claude_audit.claude_code.variables import TRUE_WORDS, Variable
from claude_audit.domain import owners
from claude_audit.domain.logs import ChainKind
from claude_audit.domain.spend import Ledger, Stretch, usd_of
from claude_audit.spend.premiums import fast_premium, long_premium
from claude_audit.spend.replay import saving_on
from claude_audit.words import counted, dollars, joined

ADVISOR: ChainKind = "advisor calls"


@rule
def price_premium(ctx: Context) -> Iterator[Finding]:
    rows = list(_api_key(ctx))
    if ctx.analysis:
        for premium in (_fast_mode, _long_prompts, _advisor, _dear_model, _high_effort):
            rows += premium(ctx, ctx.analysis)
    yield from rows
    if not rows:
        requests = counted(ctx.analysis.bill.requests if ctx.analysis else 0, "request")
        yield ctx.finding(GREEN, "No premium on the base price is seen", requests)


def _api_key(ctx: Context) -> Iterator[Finding]:
    plan = ctx.setup.plan
    through_gateway = any(gateway.is_base_url for gateway in ctx.setup.gateways)
    if not plan.name or not plan.api_key or through_gateway:
        return
    ledgers = ctx.analysis.ledgers if ctx.analysis else []
    usd = usd_of(ledger for ledger in ledgers if ledger.session.setup.credential != "login")
    fix = replace(removal_fix(ctx, plan.api_key), trade_off="the work then counts against your plan's limits")
    yield ctx.finding(
        RED,
        f"An API key pays, though you have a {plan.name} subscription",
        f"1 key: {set_where(ctx, plan.api_key)}",
        subject="api key",
        at=plan.api_key,
        fix=as_cause(fix, usd),
        cost=measured(ctx, usd),
    )


def _paying(spend: Spend, premium: Callable[[Stretch], float]) -> list[tuple[Ledger, Stretch]]:
    stretches = ((ledger, stretch) for ledger in spend.ledgers for stretch in ledger.stretches)
    return [(ledger, stretch) for ledger, stretch in stretches if premium(stretch) > 0]


def _fast_mode(ctx: Context, spend: Spend) -> Iterator[Finding]:
    if not (usd := spend.premiums.get(owners.FAST_PREMIUM)):
        return
    paying = _paying(spend, fast_premium)
    setting = ctx.setup.chosen.get(Setting.FAST_MODE)
    fix = Fix(action="Turn fast mode off with /fast, and leave it off in long conversations")
    if setting and setting.value:
        fix = setting_fix(ctx, Setting.FAST_MODE, False, setting.origin)
    is_turned_off = setting is not None and setting.value is False
    requests = counted(sum(stretch.bill.requests for _, stretch in paying), "request")
    dearest = look_at((ledger.session, fast_premium(stretch)) for ledger, stretch in paying)
    yield ctx.finding(
        GREEN if is_turned_off else ctx.grade(usd),
        f"Fast mode made {requests} cost {paying[-1][1].tariff.factors.fast:g}× the price",
        joined(
            ctx.where(setting.origin) if setting else requests,
            "now off" if is_turned_off else dearest,
            by="; ",
        ),
        subject="fast mode",
        at=setting.origin if setting else None,
        fix=as_cause(fix, usd, "measured"),
        cost=measured(ctx, usd),
    )


def _long_prompts(ctx: Context, spend: Spend) -> Iterator[Finding]:
    if not (usd := spend.premiums.get(owners.LONG_PREMIUM)):
        return
    paying = _paying(spend, long_premium)
    dearest = max(paying, key=lambda pair: long_premium(pair[1]))[0]
    model = max(dearest.requests, key=lambda request: request.context).model
    price = ctx.prices.catalog.model(model).price
    assert price and price.long
    fix = None if price.long.until else _long_fix(ctx, dearest, model, price.long.over)
    requests = counted(sum(stretch.bill.requests for _, stretch in paying), "request")
    yield ctx.finding(
        ctx.grade(usd) if fix else GREEN,
        f"Long prompts, over {price.long.over:,} tokens, paid a premium",
        f"{requests} on {model}; " + (look_at([(dearest.session, usd)]) if fix else "it no longer applies"),
        subject="long prompts",
        fix=as_cause(fix, usd) if fix else None,
        cost=measured(ctx, usd),
    )


def _long_fix(ctx: Context, dearest: Ledger, model: str, over: int) -> Fix | None:
    """None if contexts can no longer grow so long."""
    if over < SMALL_WINDOW or dearest.chain.kind != "main":
        return Fix(
            action=f"Keep work on {model} under {over:,} tokens: smaller tasks, or /clear between them"
        )
    small = ctx.setup.chosen.get(Variable.DISABLE_1M_CONTEXT)
    if small and str(small.value).lower() in TRUE_WORDS:
        return None
    fix = variable_fix(ctx, Variable.DISABLE_1M_CONTEXT, "1")
    return replace(fix, trade_off=f"every model then compacts before {SMALL_WINDOW:,} tokens")


def _advisor(ctx: Context, spend: Spend) -> Iterator[Finding]:
    if not (calls := spend.of_kind(ADVISOR)):
        return
    usd = spend.sources.get(ADVISOR, 0)
    setting = ctx.setup.chosen.get(Setting.ADVISOR_MODEL)
    fix = None
    if setting:
        fix = as_cause(replace(removal_fix(ctx, setting.origin), trade_off="no second opinion"), usd)
    dearest = look_at((call.session, call.usd) for call in calls)
    yield ctx.finding(
        AMBER if setting and ctx.is_notable(usd) else GREEN,
        f"The advisor read the whole conversation, uncached, in {counted(len(calls), 'call')}",
        f"{ctx.where(setting.origin)}; {dearest}" if setting else "0 settings ask for it now",
        subject="advisor",
        at=setting.origin if setting else None,
        fix=fix,
        cost=measured(ctx, usd),
    )


def _dear_model(ctx: Context, spend: Spend) -> Iterator[Finding]:
    setup = ctx.setup
    chosen = setup.model.origin.is_chosen
    model = setup.model.value if chosen or not spend.newest else spend.newest.requests[-1].model
    default = setup.default_model
    on_it = [one for one in spend.ledgers if canonical(one.requests[-1].model) == canonical(model)]
    if canonical(model) == canonical(default) or not on_it:
        return
    saving = saving_on(on_it, model, default, ctx.prices)
    if saving < ctx.thresholds["cheaper_share"] * usd_of(on_it) or not ctx.is_notable(saving):
        return
    fix = setting_fix(ctx, Setting.MODEL, family(default) or default, setup.model.origin)
    yield ctx.finding(
        AMBER,
        f"{model} costs more than the default model",
        f"the same work is {dollars(usd_of(on_it) - saving)} on {default}",
        subject="main model",
        at=setup.model.origin,
        fix=replace(
            fix, kind="downgrade", trade_off="results may differ", saving=Saving(saving, "upper-bound")
        ),
        cost=Cost(usd=saving, basis="upper-bound"),
    )


def _high_effort(ctx: Context, spend: Spend) -> Iterator[Finding]:
    effort = ctx.setup.effort
    usual = ctx.setup.catalog.model(ctx.setup.model.value).traits.effort
    if not (effort.value and usual and EFFORTS.index(effort.value) > EFFORTS.index(usual)):
        return
    usd = spend.sources.get(owners.THINKING, 0)
    fix = replace(removal_fix(ctx, effort.origin), trade_off=f"Claude then thinks at {usual} effort")
    yield ctx.finding(
        AMBER if ctx.is_costly(usd) else GREEN,
        f"Thinking at {effort.value} effort, above the model's default",
        f"1 setting: {set_where(ctx, effort.origin)}",
        subject="effort",
        at=effort.origin,
        fix=replace(fix, kind="downgrade", saving=Saving(usd, "upper-bound")),
        cost=measured(ctx, usd),
    )
