"""Finds the memory files of a session, in the order in which Claude Code loads them."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from claude_audit.claude_code.folders import slug
from claude_audit.claude_code.variables import FALSE_WORDS
from claude_audit.collect.imports import Loader
from claude_audit.collect.memory_text import capped, parse_memory
from claude_audit.domain.memory import BrokenImport, MemoryFile
from claude_audit.domain.origin import Scope
from claude_audit.domain.place import Place
from claude_audit.domain.settings import Settings
from claude_audit.domain.tree import ProjectTree
from claude_audit.system.files import Files

AGENTS_MD_PLUGINS = ("cc-plugin-agents-md@builtin", "agents-md@builtin")


def read_memory(
    files: Files, place: Place, settings: Settings, tree: ProjectTree
) -> tuple[list[MemoryFile], list[BrokenImport]]:
    if settings.switch("CLAUDE_CODE_DISABLE_CLAUDE_MDS"):
        return [], []
    loader, mode = Loader(files, place, settings), _agents_md_mode(settings)
    memory = loader.load(place.managed / "CLAUDE.md", "managed", "instructions")
    for found in settings.each("claudeMd"):
        if found.origin.scope == "managed" and found.origin.path and found.value.strip():
            memory.append(
                MemoryFile(found.origin.path, "managed", "instructions", "startup", found.value.strip())
            )
            break
    if mode != "managed-only":
        for path, scope in _own_files(place):
            if path.name == "rules":
                memory += [
                    file for rule in files.walk(path, ".md") for file in loader.load(rule, scope, "rule")
                ]
            else:
                memory += loader.load(path, scope, "instructions")
        memory += _agents_md(loader, place, mode, memory)
    memory += _auto_memory(files, place, settings)
    loader.seen = {file.real for file in memory if file.real}
    for path in tree.nested_memory:
        if path.name == "AGENTS.md" and (
            mode == "claude-md" or path.with_name("CLAUDE.md") in tree.nested_memory
        ):
            continue
        nested = loader.load(path, "project", "instructions", "on-demand")
        memory += [replace(file, reason=file.reason or "below the starting folder") for file in nested]
    return memory, loader.broken_imports(
        {file.real for file in memory if file.real and (file.text or file.oversize or file.depth)}
    )


def _shared_folders(place: Place) -> Iterator[tuple[Path, bool]]:
    """Each ancestor from the top down, and whether its committed files load."""
    for folder in reversed(place.folders):
        # A worktree nested in its main checkout would otherwise get every file twice.
        outer = (
            place.git_root
            and folder.is_relative_to(place.state_folder)
            and not folder.is_relative_to(place.git_root)
        )
        yield folder, not outer


def _own_files(place: Place) -> Iterator[tuple[Path, Scope]]:
    yield place.config / "CLAUDE.md", "user"
    yield place.config / "rules", "user"
    for folder, shared in _shared_folders(place):
        if shared:
            yield folder / "CLAUDE.md", "project"
        if shared and (folder != place.home or folder in (place.cwd, place.git_root)):
            yield folder / ".claude/CLAUDE.md", "project"
            yield folder / ".claude/rules", "project"
        yield folder / "CLAUDE.local.md", "local"


def _agents_md_mode(settings: Settings) -> str:
    if any(settings.value("enabledPlugins", plugin) is False for plugin in AGENTS_MD_PLUGINS):
        return "claude-md"
    options = (
        o
        for plugin in AGENTS_MD_PLUGINS
        for o in settings.each("pluginConfigs", plugin, "options", "instructionFiles")
    )
    return next(
        (str(o.value) for o in options if o.origin.scope in ("user", "managed")), "claude-md-or-agents-md"
    )


def _agents_md(loader: Loader, place: Place, mode: str, memory: list[MemoryFile]) -> list[MemoryFile]:
    """A plugin reads AGENTS.md on its own, and knows the other files only by name and text."""
    loaded = [file for file in memory if file.loading == "startup"]
    project = [file for file in loaded if file.scope in ("project", "local")]
    blocker = next((file for file in project if file.kind == "instructions"), None)
    reason = ""
    if mode == "claude-md":
        reason = "AGENTS.md is turned off"
    elif blocker and mode != "claude-md-and-agents-md":
        reason = f"{place.show(blocker.path)} takes its place"
    paths, texts = {file.path for file in loaded}, {file.text for file in project}
    candidates = [
        f / name
        for f, shared in _shared_folders(place)
        if shared
        for name in ("AGENTS.md", ".claude/AGENTS.md")
    ]
    if reason:
        return [
            MemoryFile(path, "project", "agents-md", "never", reason=reason)
            for path in candidates
            if loader.is_new(path)
        ]
    loader.seen = set()
    found = [file for path in candidates for file in loader.load(path, "project", "agents-md")]
    return [file for file in found if file.path not in paths and file.text not in texts]


def _auto_memory(files: Files, place: Place, settings: Settings) -> list[MemoryFile]:
    variable = settings.variable("CLAUDE_CODE_DISABLE_AUTO_MEMORY")
    forced_on = variable and variable.value.lower() in FALSE_WORDS
    off = settings.switch("CLAUDE_CODE_DISABLE_AUTO_MEMORY") or settings.value("autoMemoryEnabled") is False
    if off and not forced_on:
        return []
    named = settings.shell.get("CLAUDE_CONFIG_DIR") and settings.shell.get("CLAUDE_CODE_PROJECT_DIR_NAME")
    folder = place.config / "projects" / (named or slug(place.state_folder)) / "memory"
    moved = settings.value("autoMemoryDirectory") or ""
    if moved.startswith("~/") or Path(moved).is_absolute():
        folder = place.expand(moved, place.cwd)
    text = capped(parse_memory(files.text(folder / "MEMORY.md") or "").text)
    return [MemoryFile(folder / "MEMORY.md", "user", "auto", "startup", text)] if text else []
