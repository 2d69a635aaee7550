"""Reads hooks and their scripts. It never runs one."""

import re
from collections.abc import Iterator
from typing import Any

from claude_audit.collect.plugins import Plugin
from claude_audit.collect.shell import Trace
from claude_audit.domain.document import Document
from claude_audit.domain.hooks import Hook
from claude_audit.domain.place import Place
from claude_audit.domain.settings import Settings
from claude_audit.formats.loose import Key, dig, strings, typed
from claude_audit.formats.shell_words import program_name
from claude_audit.system.files import Files

# A malformed hook on these events drops the settings file; on others, only the hook.
GUARD_EVENTS = ("PreToolUse", "PermissionRequest")
NEEDED_FIELD = {
    "command": "command",
    "http": "url",
    "mcp_tool": "tool",
    "prompt": "prompt",
    "agent": "prompt",
}
FILTER_PROGRAMS = frozenset({"rtk", "snip", "squeez"})
LONGEST_MATCHER = 2_000

_SHORTENS = re.compile(
    r"\b(?:tail|head|grep|rg|awk|sed|cut|rtk|snip|squeez)\b|quiet|silent|filter|trunc|trim| -q\b"
)
_COMMENT_LINE = re.compile(r"^[ \t]*(?:#|//).*", re.MULTILINE)


def malformed_guard(data: dict[str, Any]) -> tuple[tuple[Key, ...], str] | None:
    for event in GUARD_EVENTS:
        groups = dig(data, "hooks", event)
        if groups is not None and not (isinstance(groups, list) and all(map(_is_group, groups))):
            return ("hooks", event), 'it should be a list of {"matcher", "hooks": [{"type", "command"}]}'
    return None


def _is_group(group: Any) -> bool:
    handlers = dig(group, "hooks")
    return (
        isinstance(handlers, list)
        and isinstance(group.get("matcher", ""), str)
        and all(map(_is_handler, handlers))
    )


def _is_handler(handler: Any) -> bool:
    field = NEEDED_FIELD.get(typed(str, handler, "type"))
    return bool(field and typed(str, handler, field)) and isinstance(handler.get("timeout", 1), int | float)


def read_hooks(files: Files, place: Place, settings: Settings, plugins: list[Plugin]) -> Iterator[Hook]:
    disabled = settings.get("disableAllHooks")
    all_off = bool(disabled and disabled.value)
    managed_off = bool(all_off and disabled and disabled.origin.scope == "managed")
    only_managed = any(
        s.value is True and s.origin.scope == "managed" for s in settings.each("allowManagedHooksOnly")
    )
    sources = [(layer, "") for layer in settings.layers]
    sources += [(doc, str(plugin.root)) for plugin in plugins for doc in plugin.documents(files, "hooks")]
    seen = set()
    for document, plugin_root in sources:
        enabled = not (managed_off if document.scope == "managed" else all_off or only_managed)
        variables = {"CLAUDE_PROJECT_DIR": str(place.cwd), "CLAUDE_PLUGIN_ROOT": plugin_root}
        for event, keys, matcher, handler in _handlers(files, document):
            command, arguments = typed(str, handler, "command"), strings(handler.get("args"))
            identity = (
                event,
                matcher,
                plugin_root,
                command or id(handler),
                *arguments,
                typed(str, handler, "if"),
            )
            if identity in seen:
                continue
            seen.add(identity)
            trace = Trace(files, place, place.cwd, variables)
            trace.call([command, *arguments]) if arguments else trace.run(command)
            trims = enabled and _trims(event, command, trace) and handler.get("async") is not True
            if trims and (on_bash := _matches_bash(matcher)) is None:
                files.report(document.origin(*keys), "This hook's matcher is broken or too complex")
            trims = trims and bool(on_bash) and typed(str, handler, "if").partition("(")[0] in ("", "Bash")
            program = trace.program if handler["type"] == "command" else f"{handler['type']} hook"
            yield Hook(event, program, document.origin(*keys), trims, enabled)


def _handlers(files: Files, document: Document) -> Iterator[tuple[str, tuple[Key, ...], str, dict[str, Any]]]:
    for event, groups in typed(dict, document.data, "hooks").items():
        for index, group in enumerate(groups if isinstance(groups, list) else [None]):
            if not _is_group(group):
                cause = f"Claude Code ignores a malformed {event} hook"
                files.report(
                    document.origin("hooks", event, index), cause, "Give the hook a type and a command"
                )
            for position, handler in enumerate(typed(list, group, "hooks")):
                if _is_handler(handler):
                    yield (
                        event,
                        ("hooks", event, index, "hooks", position),
                        typed(str, group, "matcher"),
                        handler,
                    )


def _trims(event: str, command: str, trace: Trace) -> bool:
    source = _COMMENT_LINE.sub("", "\n".join([command, *trace.shell_scripts, *trace.other_scripts]))
    if event == "PreToolUse":
        if any(program_name(words[0]) in FILTER_PROGRAMS for words, _ in trace.commands):
            return True
        return "updatedInput" in source and "hookEventName" in source and bool(_SHORTENS.search(source))
    # For Bash, a replacement that is not shaped like its result is refused.
    return (
        event == "PostToolUse"
        and "updatedToolOutput" in source
        and bool(re.search("stdout|tool_response", source))
    )


def _matches_bash(matcher: str) -> bool | None:
    """None: the matcher is no regular expression, or one that cannot be judged in time."""
    if matcher in ("", "*"):
        return True
    if re.fullmatch(r"[\w ,|-]+", matcher, re.ASCII):
        return "Bash" in map(str.strip, re.split("[,|]", matcher))
    # Counted repeats are unrolled when compiled, which no time-out covers.
    if len(matcher) > LONGEST_MATCHER or matcher.count("{") > 2 or re.search(r"\{[0-9,]*[0-9]{3}", matcher):
        return None
    import regex

    try:
        return bool(regex.search(matcher, "Bash", timeout=0.1))
    except (regex.error, TimeoutError, RecursionError):
        return None
