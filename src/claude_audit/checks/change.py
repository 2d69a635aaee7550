"""What a change does to the setup."""

from collections.abc import Iterator

from claude_audit.checker import GREEN, Context
from claude_audit.checks.common import rule
from claude_audit.domain.finding import Cost, Finding
from claude_audit.words import counted


@rule
def startup_change(ctx: Context) -> Iterator[Finding]:
    if not ctx.base:
        return
    changes = ctx.base.changes(ctx.setup)
    added, before = sum(new - old for old, new in changes.values()), sum(ctx.base.tokens.values())
    text = f"adds {counted(added, 'token')} to" if added >= 0 else f"removes {counted(-added, 'token')} from"
    files = "".join(f"; {ctx.where(path)} {new - old:+,}" for path, (old, new) in list(changes.items())[:10])
    more = f"; and {len(changes) - 10} more" if len(changes) > 10 else ""
    yield ctx.finding(
        GREEN,
        f"This change {text} every request",
        f"{before:,} → {before + added:,} since {ctx.base.revision}{files}{more}",
        subject="total",
        cost=Cost(tokens=added, basis="counted") if added > 0 else None,
        headline=True,
    )
    for path, (old, new) in changes.items():
        yield ctx.finding(
            GREEN,
            f"{path.name} changes by {new - old:+,} tokens",
            f"{ctx.where(path)}: {old:,} → {new:,}",
            at=path,
        )
