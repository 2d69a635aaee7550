"""What Claude Code ignores in a settings file: all of it, or single keys."""

from collections.abc import Iterator

from claude_audit.claude_code.ignored_settings import MISPLACED
from claude_audit.claude_code.settings import CHOICES
from claude_audit.collect.hooks import malformed_guard
from claude_audit.domain.document import Document
from claude_audit.domain.problem import Problem
from claude_audit.formats.loose import dig


def why_dropped(layer: Document) -> Problem | None:
    """The wrong value for which Claude Code drops the whole file, if there is one."""
    from claude_audit.claude_code.settings_schema import wrong_value  # it imports pydantic

    wrong = wrong_value(layer.data) or malformed_guard(layer.data)
    if not wrong:
        return None
    keys, demand = wrong
    name = ".".join(map(str, keys[:2]))
    cause = f"Claude Code ignores this whole file: {name} is wrong"
    return Problem(cause, layer.origin(*keys), f"Correct {name} ({demand})")


def ignored_keys(layer: Document) -> Iterator[Problem]:
    """The keys that do nothing, in a file that Claude Code accepts."""
    yield from _wrong_choices(layer)
    yield from _misplaced_keys(layer)


def _wrong_choices(layer: Document) -> Iterator[Problem]:
    for setting, choices in CHOICES.items():
        if setting in layer.data and layer.data[setting] not in choices:
            fix = f"Set {setting} to one of {', '.join(choices)}"
            yield Problem(f"Claude Code ignores this value of {setting}", layer.origin(setting), fix)


def _misplaced_keys(layer: Document) -> Iterator[Problem]:
    for misplaced in MISPLACED:
        if layer.scope in misplaced.ignored_in and dig(layer.data, *misplaced.keys):
            cause = f"Claude Code ignores {misplaced.keys[-1]} in {layer.scope} settings"
            yield Problem(cause, layer.origin(*misplaced.keys), misplaced.fix)
