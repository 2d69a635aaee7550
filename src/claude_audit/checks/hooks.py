"""Hooks that trim shell output, and hooks that add text."""

from collections.abc import Iterator

from claude_audit.checker import AMBER, GREEN, RED, Context
from claude_audit.checks.common import measured, rule
from claude_audit.domain import owners
from claude_audit.domain.finding import Finding
from claude_audit.words import counted, dollars, listed

# The model runs these in order to read what they print, so trimming them is no advice.
READERS = frozenset(
    {"cat", "sed", "head", "tail", "echo", "grep", "rg", "git grep", "find", "ls", "awk", "git", "a command"}
)


@rule
def output_filter(ctx: Context) -> Iterator[Finding]:
    hooks = [hook for hook in ctx.setup.hooks if hook.enabled]
    commands = ctx.analysis.sources_under(owners.SHELL_OUTPUT) if ctx.analysis else {}
    usd = sum(commands.values())
    dearest = listed(f"{command} {dollars(cost)}" for command, cost in list(commands.items())[:3])
    output = f"; shell output: {dearest}" if dearest else ""
    for hook in ctx.setup.hooks:
        state = (
            "trims shell output"
            if hook.trims_output
            else "does not trim shell output"
            if hook.enabled
            else "is off"
        )
        failures = ", unless the command fails" * (hook.trims_output and hook.event == "PostToolUse")
        yield ctx.finding(
            GREEN,
            f"{hook.event} hook {hook.program} {state}{failures}",
            ctx.where(hook.origin) + (output if hook.trims_output else ""),
            at=hook.origin,
            detail=f"{hook.event} {hook.program}",
            cost=measured(ctx, usd) if hook.trims_output else None,
            headline=hook.trims_output,
        )
    if any(hook.trims_output for hook in hooks):
        return
    # Old logs cannot tell shell output from the rest, which is no proof that it is small.
    hidden = ctx.analysis.sources.get(owners.UNATTRIBUTED, 0) if ctx.analysis else 0
    harmless = ctx.setup.place.project_only or (ctx.spend and not ctx.is_notable(usd + hidden))
    if hidden > usd:  # what is known of it would mislead
        commands, usd, output = {}, 0, "; these logs are too old to size shell output"
    noisy = [command for command in commands if command not in READERS][:3]
    target = ctx.where(ctx.setup.place.user_settings)
    yield ctx.finding(
        GREEN if harmless else AMBER,
        "No hook trims shell output",
        counted(len(hooks), "hook") + output,
        fix=f'Add the hook that "claude-audit explain output-filter" prints to {target}, '
        f"for {listed(noisy) or 'tests and builds'}",
        cost=measured(ctx, usd),
        saving=sum(commands[command] for command in noisy),
        saving_basis="upper-bound",
        headline=True,
    )


@rule
def hook_context(ctx: Context) -> Iterator[Finding]:
    if not ctx.analysis:
        return
    events = ctx.analysis.sources_under(owners.HOOK)
    usd = sum(events.values())
    dearest = next(iter(events), None)
    hook = next((hook for hook in ctx.setup.hooks if hook.enabled and hook.event == dearest), None)
    yield ctx.finding(
        RED if ctx.is_costly(usd) else AMBER if ctx.is_notable(usd) else GREEN,
        "Hooks add text to the context" if events else "No hook text shows in the logs",
        listed(f"{event} {dollars(cost)}" for event, cost in events.items())
        or counted(ctx.analysis.bill.requests, "request"),
        subject="hooks",
        at=hook.origin if hook else None,
        fix=f"Make the {dearest} hook print less ({ctx.where(hook.origin) if hook else 'see /hooks'})",
        cost=measured(ctx, usd),
        saving=events.get(dearest or ""),
        saving_basis="upper-bound",
    )
