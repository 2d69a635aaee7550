"""The built-in rules, one module per area. pyproject.toml registers them as any package would."""

from claude_audit.checker import Checker
from claude_audit.checks import cache, hooks, inputs, memory, model, scheduled, subagents, tools

CHECKERS = [
    value
    for module in (memory, tools, model, hooks, subagents, scheduled, cache, inputs)
    for value in vars(module).values()
    if isinstance(value, Checker)
]
