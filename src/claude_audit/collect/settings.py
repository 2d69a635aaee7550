"""Reads the settings files of every scope, and .claude.json."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from claude_audit.claude_code.folders import (
    CLAUDE_FOLDER,
    LOCAL_SETTINGS_FILE,
    MANAGED_DROP_IN_FOLDER,
    MANAGED_SETTINGS_FILE,
    SETTINGS_FILE,
)
from claude_audit.collect.letter_case import report_other_case
from claude_audit.collect.settings_problems import ignored_in_environment, ignored_keys, why_dropped
from claude_audit.domain.document import Document
from claude_audit.domain.origin import Origin, Scope
from claude_audit.domain.place import Place
from claude_audit.domain.settings import Settings
from claude_audit.formats.profiles import export_line
from claude_audit.system.files import MIB, Files

LARGEST_STATE_FILE = 128 * MIB
SHELL_PROFILES = (
    ".zshrc",
    ".zprofile",
    ".zshenv",
    ".bashrc",
    ".bash_profile",
    ".profile",
    ".config/fish/config.fish",
)


def read_settings(files: Files, place: Place, shell: Mapping[str, str]) -> Settings:
    """The settings that Claude Code would accept. What it would ignore is reported."""
    scopes = dict(_settings_files(files, place))  # in the home folder, the project's file is the user's
    layers = [_read_layer(files, path, scope) for path, scope in scopes.items()]
    state = files.json(place.state_file, "user", LARGEST_STATE_FILE)
    settings = Settings(
        layers=tuple(layer for layer in layers if layer),
        state=state or Document(place.state_file, "", {}),
        project_key=place.state_folder.as_posix(),
        shell=shell,
    )
    files.problems += ignored_in_environment(settings)
    return settings


def exported_at(files: Files, place: Place, name: str) -> Origin | None:
    """The line of the user's shell profile that exports the variable `name`, if one does."""
    for profile in SHELL_PROFILES:
        path = place.home / profile
        with files.quietly():
            text = files.text(path) or ""
        if line := export_line(text, name):
            return Origin(path, line, (name,), kind="variable")
    return None


def _settings_files(files: Files, place: Place) -> Iterator[tuple[Path, Scope]]:
    """Highest precedence first."""
    for path in reversed(files.children(place.managed / MANAGED_DROP_IN_FOLDER, ".json")):
        if not path.name.startswith("."):
            yield path, "managed"
    yield place.managed / MANAGED_SETTINGS_FILE, "managed"
    if place.state_folder != place.home and place.platform != "win32":
        yield place.state_folder / CLAUDE_FOLDER / LOCAL_SETTINGS_FILE, "local"
    yield place.cwd / CLAUDE_FOLDER / LOCAL_SETTINGS_FILE, "local"
    yield place.cwd / CLAUDE_FOLDER / SETTINGS_FILE, "project"
    yield place.config / SETTINGS_FILE, "user"


def _read_layer(files: Files, path: Path, scope: Scope) -> Document | None:
    report_other_case(files, path.parent, path.name)
    layer = files.json(path, scope)
    if layer is None:
        return None
    if problem := why_dropped(layer):
        files.problems.append(problem)
        return None
    files.problems += ignored_keys(layer)
    return layer
