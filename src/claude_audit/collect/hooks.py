"""Says what each hook does, by reading it and its scripts. It never runs one."""

import re
from collections.abc import Iterable, Iterator

from claude_audit.claude_code import hooks as facts
from claude_audit.claude_code import launch
from claude_audit.claude_code.settings import Setting
from claude_audit.claude_code.variables import Variable
from claude_audit.collect.hook_entries import Entry, hook_entries, malformed_guard
from claude_audit.collect.listings import Listings
from claude_audit.collect.plugins import Plugin
from claude_audit.collect.schedulers.job import runs_claude
from claude_audit.collect.shell import Trace
from claude_audit.domain.hooks import Hook, fingerprint
from claude_audit.domain.listings import Agent, Skill
from claude_audit.domain.origin import Scope
from claude_audit.domain.place import Place
from claude_audit.domain.settings import Settings
from claude_audit.formats.loose import typed
from claude_audit.formats.shell_words import program_name
from claude_audit.system.files import Files

__all__ = ["malformed_guard", "read_hooks"]

LONGEST_MATCHER = 2_000

_SHORTENS = re.compile(
    r"\b(?:tail|head|grep|rg|awk|sed|cut|rtk|snip|squeez)\b|quiet|silent|filter|trunc|trim| -q\b"
)
_COMMENT_LINE = re.compile(r"^[ \t]*(?:#|//).*", re.MULTILINE)
_LIST_OF_NAMES = re.compile(r"[\w ,|-]+", re.ASCII)
_LARGE_REPEAT = re.compile(r"\{[0-9,]*[0-9]{3}")


def read_hooks(
    files: Files,
    place: Place,
    settings: Settings,
    plugins: list[Plugin],
    owners: Iterable[Skill | Agent] | None = None,
) -> Iterator[Hook]:
    """Every configured hook. Pass the skills and agents as `owners`, or they are read again."""
    if owners is None:
        listings = Listings(files, place, settings, plugins)
        owners = [*listings.skills(), *listings.agents()]
    for entry in hook_entries(files, settings, plugins, owners):
        yield _hook(files, entry, _trace(files, place, entry), _is_enabled(settings, entry.origin.scope))


def _is_enabled(settings: Settings, scope: Scope | None) -> bool:
    """Only managed settings can turn managed hooks off."""
    disabled = settings.get(Setting.DISABLE_ALL_HOOKS)
    if disabled and disabled.value:
        return scope == "managed" and disabled.origin.scope != "managed"
    restrictions = settings.each(Setting.ALLOW_MANAGED_HOOKS_ONLY)
    only_managed = any(found.value is True and found.origin.scope == "managed" for found in restrictions)
    return scope == "managed" or not only_managed


def _trace(files: Files, place: Place, entry: Entry) -> Trace:
    variables: dict[str, str] = {Variable.PROJECT_DIR: str(place.cwd)}
    if entry.source.plugin:
        variables[Variable.PLUGIN_ROOT] = str(entry.source.plugin.root)
    trace = Trace(files, place, place.cwd, variables)
    if entry.arguments:
        return trace.call([entry.command, *entry.arguments])
    return trace.run(entry.command)


def _hook(files: Files, entry: Entry, trace: Trace, enabled: bool) -> Hook:
    kind = entry.handler["type"]
    source = _COMMENT_LINE.sub("", "\n".join([entry.command, *trace.shell_scripts, *trace.other_scripts]))
    plugin = entry.source.plugin
    named = re.search(r"--model\W{1,4}([\w.-]+)", source)
    model = typed(str, entry.handler, "model") or (named[1] if named else "")
    return Hook(
        event=entry.event,
        program=trace.program if trace.commands else "",
        origin=entry.origin,
        trims_output=enabled and _trims(entry, trace, source) and _fires_on_shell(files, entry),
        enabled=enabled,
        kind=kind,
        script=next(iter(trace.paths), None),
        fingerprint=fingerprint(entry.command),
        runs_claude=runs_claude(trace) or any(mark in source for mark in launch.SDK_MARKS),
        calls_model=kind in facts.MODEL_KINDS or any(mark in source for mark in launch.API_MARKS),
        model=model if launch.MODEL_NAME.fullmatch(model) else None,
        guarded=facts.STOP_IS_ACTIVE in source or bool(launch.WITHOUT_HOOKS.search(source)),
        injects_text=_injects_text(entry, source),
        plugin=plugin.id if plugin else None,
        owner=entry.source.owner,
    )


def _injects_text(entry: Entry, source: str) -> bool:
    if entry.event in facts.STDOUT_EVENTS:
        return True
    return entry.event in facts.CONTEXT_EVENTS and facts.ADDED_CONTEXT in source


def _trims(entry: Entry, trace: Trace, source: str) -> bool:
    if entry.handler.get("async") is True:
        return False
    if entry.event == facts.POST_TOOL_USE:
        # For a shell tool, a replacement that is not shaped like its result is refused.
        return facts.NEW_OUTPUT in source and ("stdout" in source or "tool_response" in source)
    if entry.event != facts.PRE_TOOL_USE:
        return False
    if any(program_name(words[0]) in facts.FILTER_PROGRAMS for words, _ in trace.commands):
        return True
    rewrites = facts.NEW_INPUT in source and facts.EVENT_NAME in source
    return rewrites and bool(_SHORTENS.search(source))


def _fires_on_shell(files: Files, entry: Entry) -> bool:
    only_on = entry.condition.partition("(")[0]
    tools = [tool for tool in facts.SHELL_TOOLS if only_on in ("", tool)]
    try:
        return any(_matches(entry.matcher, tool) for tool in tools)
    except ValueError:
        files.report(entry.origin, "This hook's matcher is broken or too complex")
        return False


def _matches(matcher: str, tool: str) -> bool:
    """Raises ValueError if the matcher is no regular expression, or one that cannot be judged in time."""
    if matcher in ("", "*"):
        return True
    if _LIST_OF_NAMES.fullmatch(matcher):
        return tool in map(str.strip, re.split("[,|]", matcher))
    # Counted repeats are unrolled when compiled, which no time-out covers.
    if len(matcher) > LONGEST_MATCHER or matcher.count("{") > 2 or _LARGE_REPEAT.search(matcher):
        raise ValueError("too complex")
    import regex

    try:
        return bool(regex.search(matcher, tool, timeout=0.1))
    except (regex.error, TimeoutError, RecursionError) as error:
        raise ValueError("broken or too slow") from error
