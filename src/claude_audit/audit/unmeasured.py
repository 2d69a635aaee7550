"""Finds the start-up inputs that a change touches and that cannot be measured."""

from collections.abc import Callable, Collection
from pathlib import Path

from claude_audit.domain.comparison import Unmeasured
from claude_audit.domain.problem import Input
from claude_audit.domain.setup import Setup

STARTUP_INPUTS: tuple[Input, ...] = ("settings", "plugins", "memory", "skills", "agents", "servers")


def unmeasured_inputs(
    before: Setup, after: Setup, differs: Callable[[Path], bool], not_fetched: Collection[Path]
) -> list[Unmeasured]:
    """An input is touched if it differs from the base, or if only now it is loaded and unreadable.

    One that only the base could not read counts for what was read of it, or no repair could ever pass.
    """
    earlier = _unreadable(before)
    now = _unreadable(after)
    touched = [Unmeasured(path, cause) for path, cause in now.items() if path not in earlier or differs(path)]
    lacking = [
        Unmeasured(path, cause, not_fetched=True)
        for path, cause in earlier.items()
        if path in not_fetched and path not in now
    ]
    return touched + lacking


def _unreadable(setup: Setup) -> dict[Path, str]:
    """Each start-up input that was not read whole, with the cause."""
    causes = {file.path: f"Not read: it is {file.reason}" for file in setup.memory if file.oversize}
    for problem in setup.problems:
        if problem.unread and problem.input in STARTUP_INPUTS and problem.origin.path:
            causes.setdefault(problem.origin.path, problem.cause)
    on_demand = _on_demand(setup)
    return {path: cause for path, cause in causes.items() if path not in on_demand}


def _on_demand(setup: Setup) -> set[Path]:
    """The memory files below the starting folder and their imports, unless they also load at start."""
    imported = {file.path for file in setup.memory if file.depth and file.loading != "on-demand"}
    # A scoped rule is left out: what it imports loads at start.
    later = {file.path for file in setup.memory if file.loading == "on-demand" and file.kind != "rule"}
    return later.union(setup.tree.nested_memory) - imported
