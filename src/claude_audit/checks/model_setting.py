"""The model and effort, and where each is set."""

from collections.abc import Iterator

from claude_audit.checker import GREEN, Context, Finding
from claude_audit.checks.common import measured, rule, set_where
from claude_audit.domain import owners


@rule
def model_setting(ctx: Context) -> Iterator[Finding]:
    model = ctx.setup.model
    effort = ctx.setup.effort
    thinking = ctx.analysis.sources.get(owners.THINKING) if ctx.analysis else None
    text = f"Model {model.value}, effort {effort.value or 'not sent'}"
    yield ctx.finding(
        GREEN,
        f"{text}; its thinking cost" if thinking else text,
        _origins(ctx),
        subject="model",
        at=model.origin,
        cost=measured(ctx, thinking),
        headline=True,
    )
    client = ctx.setup.client
    evidence = f"{client.version}: {ctx.where(client.origin)}"
    yield ctx.finding(GREEN, f"Claude Code is version {client.version}", evidence, subject="version")


def _origins(ctx: Context) -> str:
    model = set_where(ctx, ctx.setup.model.origin)
    effort = set_where(ctx, ctx.setup.effort.origin)
    if ctx.setup.model.origin.path or ctx.setup.effort.origin.path:
        return f"model: {model}; effort: {effort}"
    version = ctx.setup.client.version
    return (
        f"the defaults of {version}" if model == effort else f"model: {model}; effort: {effort}; on {version}"
    )
