from collections.abc import Iterator
from pathlib import Path

from claude_audit.checker import AMBER, GREEN, Checker, Context, Finding


def memory_lines(ctx: Context) -> Iterator[Finding]:
    for file in ctx.setup.startup_memory:
        name, lines = ctx.where(file.path), len(file.text.splitlines())
        yield ctx.finding(
            AMBER if lines > ctx.thresholds["max_lines"] else GREEN,
            f"{name} has {lines} lines",
            f"{name}: {lines} lines",
            at=file.path,
            fix=f"Shorten {name}",
        )


CHECKERS = [Checker(memory_lines, Path(__file__).with_name("memory-lines.md"))]
