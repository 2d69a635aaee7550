"""Reads agents, skills, commands and output styles: what Claude Code lists in every request."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from claude_audit.claude_code.variables import TRUE_WORDS
from claude_audit.collect.memory_text import scoping_patterns
from claude_audit.collect.plugins import MANIFEST, Plugin
from claude_audit.domain.listings import Agent, Prompt, Skill
from claude_audit.domain.origin import Origin, Scope, Sourced
from claude_audit.domain.place import Place
from claude_audit.domain.settings import Settings
from claude_audit.formats.loose import strings, typed
from claude_audit.formats.syntax import Page, split_page
from claude_audit.system.files import Files

LONGEST_AGENT_NAME = 256
LONGEST_FIRST_LINE = 100
SKILL_FILE = "SKILL.md"


class Source(NamedTuple):
    folder: Path
    scope: Scope
    prefix: tuple[str, ...] = ()  # the plugin's name
    plugin: str | None = None


class Listings:
    def __init__(self, files: Files, place: Place, settings: Settings, plugins: list[Plugin]) -> None:
        self._files = files
        self._place = place
        self._settings = settings
        self._plugins = plugins

    def agents(self) -> list[Agent]:
        managed, user, project = self._own_sources("agents")
        found: dict[str, Agent] = {}
        for source in (managed, *project, user, *self._plugin_sources("agents", "agents")):
            for path, page in self._pages(self._files.walk(source.folder, ".md")):
                if agent := self._agent(source, path, page):
                    found.setdefault(agent.name, agent)
        return list(found.values())

    def skills(self) -> list[Skill]:
        found: dict[str, Skill] = {}
        seen: set[Path] = set()
        for source, parts, path in (*self._skill_files(), *self._command_files()):
            name, real = ":".join((*source.prefix, *parts)), self._files.real(path)
            if name not in found and real not in seen:
                for _, page in self._pages([path]):
                    found[name] = self._skill(name, source, path, page)
                    seen.add(real)
        return list(found.values())

    def style(self) -> Prompt | None:
        """The selected output style, if it is one of the user's."""
        managed, user, project = self._own_sources("output-styles")
        chosen, selected = None, self._settings.value("outputStyle")
        for source in (managed, *project, user, *self._plugin_sources("outputStyles", "output-styles")):
            for path, page in self._pages(self._files.walk(source.folder, ".md")):
                name = ":".join((*source.prefix, typed(str, page.fields, "name") or path.stem))
                style = Prompt(name, Origin(path, scope=source.scope), page.body.strip())
                if source.prefix and _is_true(page.fields.get("force-for-plugin")):
                    return style
                chosen = chosen or (style if name == selected else None)
        return chosen

    def _own_sources(self, kind: str) -> tuple[Source, Source, list[Source]]:
        """Managed, user, and the project's folders from the cwd up to the git root or home."""
        place, folders = self._place, []
        for folder in place.folders:
            if folder == place.home:
                break
            folders.append(folder / ".claude" / kind)
            if folder == place.git_root:
                if place.state_folder != folder and not self._files.kind(folders[-1]):
                    folders.append(place.state_folder / ".claude" / kind)
                break
        project = [Source(folder, "project") for folder in folders]
        return (
            Source(place.managed / ".claude" / kind, "managed"),
            Source(place.config / kind, "user"),
            project,
        )

    def _plugin_sources(self, key: str, default: str) -> list[Source]:
        return [
            Source(f, "plugin", (plugin.name,), plugin.id)
            for plugin in self._plugins
            for f in plugin.folders(key, default)
        ]

    def _pages(self, paths: Iterator[Path] | list[Path]) -> Iterator[tuple[Path, Page]]:
        for path in paths:
            if (text := self._files.text(path)) is not None:
                yield path, split_page(text)

    def _agent(self, source: Source, path: Path, page: Page) -> Agent | None:
        name, description = typed(str, page.fields, "name"), typed(str, page.fields, "description")
        if source.prefix:
            name = ":".join((*source.prefix, *path.relative_to(source.folder).parts[:-1], name or path.stem))
            description = description or f"Agent from {source.prefix[0]} plugin"
        elif why := _why_dropped(page, name, description):
            # Prose beside the agents, such as a README, is not meant as one.
            if page.header is not None or page.body.lstrip().startswith("---"):
                self._files.report(
                    Origin(path, 1), f"Claude Code ignores this agent: {why}", "Repair its frontmatter"
                )
            return None
        description = description.replace("\\n", "\n")
        return Agent(
            name,
            Origin(path, page.line("model"), scope=source.scope),
            listing=f"- {name}: {description} (Tools: {_tools(page.fields)})",
            body=page.body.strip(),
            declared_model=typed(str, page.fields, "model").strip() or None,
            cache_ttl=typed(str, page.fields, "experimental", "cacheTtl") or None,
            loads_memory=not _is_true(page.fields.get("omitClaudeMd")),
            has_frontmatter=page.header is not None,
            plugin=source.plugin,
        )

    def _skill_files(self) -> Iterator[tuple[Source, tuple[str, ...], Path]]:
        managed, user, project = self._own_sources("skills")
        synced = Source(user.folder / "synced", "user")
        sources = [managed, user, *project, synced]
        for plugin in self._plugins:
            folders = (plugin.root / "skills", *plugin.named_paths("skills"))
            sources += [Source(folder, "plugin", (plugin.name,), plugin.id) for folder in folders]
        for source in sources:
            is_skill = source.prefix and self._files.kind(source.folder / SKILL_FILE)
            for folder in [source.folder] if is_skill else self._files.children(source.folder):
                if SKILL_FILE in self._files.entries(folder) and (
                    source.prefix or not self._files.kind(folder / MANIFEST)
                ):
                    yield source, (folder.name,), folder / SKILL_FILE

    def _command_files(self) -> Iterator[tuple[Source, tuple[str, ...], Path]]:
        managed, user, project = self._own_sources("commands")
        for source in (managed, user, *project, *self._plugin_sources("commands", "commands")):
            paths = list(self._files.walk(source.folder, ".md"))
            skill_folders = {path.parent for path in paths if path.name == SKILL_FILE}
            for path in paths:
                parents = path.relative_to(source.folder).parts[:-1]
                if path.name == SKILL_FILE:
                    yield source, parents or (path.parent.name,), path
                elif path.parent not in skill_folders:
                    yield source, (*parents, path.stem), path

    def _skill(self, name: str, source: Source, path: Path, page: Page) -> Skill:
        fields = page.fields
        if page.broken:
            cause = "Claude Code ignores this frontmatter: its YAML is invalid"
            self._files.report(Origin(path, 1), cause, "Repair the frontmatter")
        description, when = _scalar(fields.get("description")), _scalar(fields.get("when_to_use"))
        override = None if source.prefix else self._settings.value("skillOverrides", name)
        hidden = (
            _is_true(fields.get("disable-model-invocation"))
            or scoping_patterns(fields.get("paths"))
            or override in ("off", "user-invocable-only")
            or (source.prefix and not description and not when)
        )
        first_line = page.body.strip().partition("\n")[0].lstrip("# ").strip()[:LONGEST_FIRST_LINE]
        text = " - ".join(filter(None, [description or first_line, when]))
        declared = ":".join((*source.prefix, typed(str, fields, "name")))
        renamed = path.name == SKILL_FILE and typed(str, fields, "name") and declared != name
        model = (
            ""
            if fields.get("context") == "fork" or override == "off"
            else typed(str, fields, "model").strip()
        )
        return Skill(
            name,
            Origin(path, scope=source.scope),
            label=f"{name} ({declared})" if renamed else name,
            description="" if override == "name-only" else text,
            listed=not hidden,
            plugin=source.plugin,
            model=Sourced(model, Origin(path, page.line("model"), ("model",), kind="setting"))
            if model
            else None,
        )


def _scalar(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else typed(str, value).strip()


def _is_true(value: Any) -> bool:
    return value is True or (isinstance(value, str) and value.lower() in TRUE_WORDS)


def _why_dropped(page: Page, name: str, description: str) -> str:
    if page.broken:
        return "its frontmatter is invalid YAML"
    if page.header is None:
        return "its frontmatter is not on the first line, or never closes"
    if not name or not description:
        return f"it has no {'description' if name else 'name'}"
    if ":" in name or name.startswith("-") or len(name) > LONGEST_AGENT_NAME:
        return "its name has a colon, starts with a dash or is too long"
    return ""


def _tools(fields: dict[Any, Any]) -> str:
    def names(key: str) -> list[str]:
        return [name.strip() for item in strings(fields.get(key)) for name in item.split(",") if name.strip()]

    allowed, denied = [name for name in names("tools") if name != "*"], names("disallowedTools")
    if allowed:
        return ", ".join(name for name in allowed if name not in denied) or "None"
    return f"All tools except {', '.join(denied)}" if denied else "All tools"
