from collections.abc import Iterator
from pathlib import Path

from claude_audit.checker import AMBER, GREEN, Checker, Context, Finding, Fix


def memory_lines(ctx: Context) -> Iterator[Finding]:
    """Flags each start-up memory file that has too many lines."""
    limit = ctx.thresholds["max_lines"]
    for file in ctx.setup.startup_memory:
        name = ctx.where(file.path)
        lines = len(file.text.splitlines())
        tokens = ctx.setup.count(file.text)
        yield ctx.finding(
            AMBER if lines > limit else GREEN,
            f"{name} has {lines} lines",
            f"{name}: {tokens} tokens",
            at=file.path,
            cost=ctx.price(tokens, file.scope),
            fix=Fix(action=f"Shorten {name} to {limit:g} lines"),
        )


CHECKERS = [Checker(memory_lines, Path(__file__).with_name("memory-lines.md"))]
