"""Finds where hooks are configured: in settings, plugins, and the frontmatter of skills and agents."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec import Struct

from claude_audit.claude_code.hooks import EVENT_FORM, GUARD_EVENTS, NEEDED_FIELD
from claude_audit.claude_code.settings import Setting
from claude_audit.collect.plugins import Plugin
from claude_audit.domain.listings import Agent, Skill
from claude_audit.domain.origin import Origin
from claude_audit.domain.settings import Settings
from claude_audit.formats.loose import Key, dig, strings, typed
from claude_audit.formats.syntax import split_page
from claude_audit.system.files import Files

HOOKS = Setting.HOOKS.value
# YAML aliases can repeat one list any number of times.
MOST_HOOKS_IN_A_FILE = 2_000


class Source(Struct, frozen=True):
    """A file that may hold hooks."""

    data: Any
    origin: Callable[..., Origin]  # of the value at some keys
    plugin: Plugin | None = None
    owner: str | None = None


class Entry(Struct, frozen=True):
    """One well-formed hook, as it is written."""

    event: str
    matcher: str
    handler: dict[str, Any]
    origin: Origin
    source: Source

    @property
    def command(self) -> str:
        return typed(str, self.handler, "command")

    @property
    def arguments(self) -> list[str]:
        return strings(self.handler.get("args"))

    @property
    def condition(self) -> str:
        """The permission rule that a tool call must match, or ""."""
        return typed(str, self.handler, "if")


def malformed_guard(data: dict[str, Any]) -> tuple[tuple[Key, ...], str] | None:
    """The keys of a hook for which Claude Code drops the whole settings file, and what is wrong."""
    for event in GUARD_EVENTS:
        groups = dig(data, HOOKS, event)
        if groups is None:
            continue
        if not isinstance(groups, list) or not all(map(_is_group, groups)):
            return (HOOKS, event), 'it should be a list of {"matcher", "hooks": [{"type", "command"}]}'
    return None


def hook_entries(
    files: Files, settings: Settings, plugins: list[Plugin], owners: Iterable[Skill | Agent]
) -> list[Entry]:
    """Every hook that Claude Code loads. A command that two settings files share runs once."""
    first: dict[object, Entry] = {}
    for source in _sources(files, settings, plugins, owners):
        for entry in _entries(files, source):
            first.setdefault(_identity(entry), entry)
    return list(first.values())


def _identity(entry: Entry) -> object:
    plugin = entry.source.plugin
    holder = (plugin and plugin.id, entry.source.owner)
    action = entry.command or id(entry.handler)
    return (entry.event, entry.matcher, holder, action, tuple(entry.arguments), entry.condition)


def _sources(
    files: Files, settings: Settings, plugins: list[Plugin], owners: Iterable[Skill | Agent]
) -> Iterator[Source]:
    for layer in settings.layers:
        yield Source(layer.data, layer.origin)
    for plugin in plugins:
        for document in plugin.documents(files, "hooks"):
            yield Source(document.data, document.origin, plugin)
    for owner in owners:
        yield from _frontmatter(files, owner, plugins)


def _frontmatter(files: Files, owner: Skill | Agent, plugins: list[Plugin]) -> Iterator[Source]:
    path = owner.origin.path
    scope = owner.origin.scope
    is_agent = isinstance(owner, Agent)
    if path is None or (is_agent and scope == "plugin"):  # Claude Code ignores a plugin agent's hooks
        return
    text = (files.data(path) or b"").decode("utf-8-sig", "replace")
    if HOOKS not in text:  # few have any, and parsing is the slow part
        return
    page = split_page(text)

    def origin(*keys: Key) -> Origin:
        return Origin(path, page.line(HOOKS), keys, scope=scope, kind="setting")

    plugin = next((plugin for plugin in plugins if path.is_relative_to(plugin.root)), None)
    kind = "agent" if is_agent else "skill"
    yield Source(page.fields, origin, plugin, f"{kind} {owner.name}")


def _entries(files: Files, source: Source) -> Iterator[Entry]:
    seen = 0
    for event, index, group in _groups(files, source):
        handlers = typed(list, group, HOOKS)
        seen += len(handlers) or 1
        if seen > MOST_HOOKS_IN_A_FILE:
            cause = f"Not read: it has over {MOST_HOOKS_IN_A_FILE:,} hooks"
            files.report(source.origin(HOOKS), cause, unread=True)
            return
        if not _is_group(group):
            cause = f"Claude Code ignores a malformed {event} hook"
            files.report(source.origin(HOOKS, event, index), cause, "Give the hook a type and a command")
        for position, handler in enumerate(handlers):
            if _is_handler(handler):
                origin = source.origin(HOOKS, event, index, HOOKS, position)
                yield Entry(event, typed(str, group, "matcher"), handler, origin, source)


def _groups(files: Files, source: Source) -> Iterator[tuple[str, int, Any]]:
    """Each matcher group, with its event and its place in that event's list."""
    for event, groups in typed(dict, source.data, HOOKS).items():
        if not EVENT_FORM.fullmatch(str(event)):
            cause = "Claude Code ignores hooks under a key that is no event"
            files.report(source.origin(HOOKS), cause, "Spell the event as in PreToolUse")
            continue
        listed = groups if isinstance(groups, list) else [None]
        for index, group in enumerate(listed):
            yield str(event), index, group


def _is_group(group: Any) -> bool:
    handlers = dig(group, HOOKS)
    if not isinstance(handlers, list):
        return False
    return isinstance(group.get("matcher", ""), str) and all(map(_is_handler, handlers))


def _is_handler(handler: Any) -> bool:
    field = NEEDED_FIELD.get(typed(str, handler, "type"))
    if not field or not typed(str, handler, field):
        return False
    return isinstance(handler.get("timeout", 1), int | float)
