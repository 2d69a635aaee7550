"""The model and effort, and where each is set."""

from collections.abc import Iterator

from claude_audit.checker import GREEN, Context, Finding
from claude_audit.checks.common import measured, rule, set_where
from claude_audit.domain import owners
from claude_audit.words import joined


@rule
def model_setting(ctx: Context) -> Iterator[Finding]:
    model = ctx.setup.model
    effort = ctx.setup.effort
    thinking = ctx.analysis.sources.get(owners.THINKING) if ctx.analysis else None
    yield ctx.finding(
        GREEN,
        f"Model {model.value}, effort {effort.value or 'not sent'}",
        joined(_origins(ctx), _client(ctx), "the cost is that of thinking" if thinking else None, by="; "),
        subject="model",
        at=model.origin,
        cost=measured(ctx, thinking),
        headline=True,
    )


def _origins(ctx: Context) -> str:
    model = set_where(ctx, ctx.setup.model.origin)
    effort = set_where(ctx, ctx.setup.effort.origin)
    return f"both: {model}" if model == effort else f"model: {model}; effort: {effort}"


def _client(ctx: Context) -> str:
    client = ctx.setup.client
    name = f"Claude Code {client.version}"
    return name if client.origin.kind == "log" else f"{name} ({client.origin.note})"
