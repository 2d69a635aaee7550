"""Finds the checkers of every installed package, this one included."""

from collections.abc import Iterable
from importlib.metadata import entry_points
from typing import NamedTuple

from claude_audit.checker import Checker
from claude_audit.collect.rule_pages import read_rule
from claude_audit.domain.finding import Rule
from claude_audit.domain.origin import Origin
from claude_audit.domain.problem import Problem, UsageError

GROUP = "claude_audit.checkers"


class Registry(NamedTuple):
    rules: dict[str, Rule]
    checkers: dict[str, Checker]
    crashes: list[Problem]


def crash(what: str, error: BaseException) -> Problem:
    """Names the error's type and place. Its message could quote a secret."""
    where, frame = "UNKNOWN", error.__traceback__
    while frame:
        where, frame = f"{frame.tb_frame.f_globals.get('__name__')}:{frame.tb_lineno}", frame.tb_next
    return Problem(
        f"{what} crashed with {type(error).__name__}", Origin(note=where), input="memory", crashed=True
    )


def load_registry() -> Registry:
    registry = Registry({}, {}, [])
    # The built-in ones come first, so that no package can take their ids.
    for entry in sorted(
        entry_points(group=GROUP), key=lambda e: (not e.module.startswith("claude_audit."), e.name)
    ):
        try:
            loaded = entry.load()
            for checker in loaded if isinstance(loaded, Iterable) else [loaded]:
                rule = read_rule(checker.page)
                if rule.id in registry.rules:
                    raise KeyError(rule.id)
                registry.rules[rule.id], registry.checkers[rule.id] = rule, checker
        except Exception as error:
            registry.crashes.append(crash(f"Loading the checkers of {entry.name}", error))
    if "input-problem" not in registry.rules:
        raise UsageError("the built-in rules did not load. Install claude-audit again.")
    return registry
