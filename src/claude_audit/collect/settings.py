"""Reads the settings files of every scope, and .claude.json."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from claude_audit.collect.hooks import malformed_guard
from claude_audit.domain.document import Document
from claude_audit.domain.origin import Origin, Scope
from claude_audit.domain.place import Place
from claude_audit.domain.settings import Settings
from claude_audit.formats.loose import Key, dig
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
SETTINGS_EFFORTS = ("low", "medium", "high", "xhigh")

# Keys that Claude Code passes over unless the value is one of these.
CHOICES = {
    "effortLevel": SETTINGS_EFFORTS,
    "maxEffortLevel": (*SETTINGS_EFFORTS, "max"),
    "promptCacheTtl": ("5m", "1h"),
    "subagentPromptCacheTtl": ("5m", "1h"),
}
# Keys that do nothing in these scopes, and what works instead.
_ANY: tuple[Scope, ...] = ("user", "project", "local")
MISPLACED: list[tuple[tuple[Key, ...], tuple[Scope, ...], str]] = [
    (("mcpServers",), _ANY, "Move the servers to .mcp.json, or add them with claude mcp add"),
    (("disabledMcpServers",), _ANY, "Turn the servers off with /mcp"),
    (("disabledSkills",), _ANY, "Use skillOverrides"),
    (("claudeMd",), _ANY, "Move the text to CLAUDE.md"),
    (("env", "CLAUDE_CONFIG_DIR"), ("project", "local"), "Set it in the shell"),
    (("pluginConfigs", "agents-md@builtin"), ("project", "local"), "Move it to the user settings"),
    (("pluginConfigs", "cc-plugin-agents-md@builtin"), ("project", "local"), "Move it to the user settings"),
]


def read_settings(files: Files, place: Place, shell: Mapping[str, str]) -> Settings:
    scopes: dict[Path, Scope] = {}
    for path, scope in _settings_files(files, place):
        scopes[path] = scope  # in the home folder, the project's file is the user's
    layers = [layer for path, scope in scopes.items() if (layer := _read_layer(files, path, scope))]
    state = files.json(place.state_file, "user", LARGEST_STATE_FILE) or Document(place.state_file, "", {})
    return Settings(tuple(layers), state, place.state_folder.as_posix(), shell)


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
    for path in reversed(files.children(place.managed / "managed-settings.d", ".json")):
        if not path.name.startswith("."):
            yield path, "managed"
    yield place.managed / "managed-settings.json", "managed"
    if place.state_folder != place.home and place.platform != "win32":
        yield place.state_folder / ".claude/settings.local.json", "local"
    yield place.cwd / ".claude/settings.local.json", "local"
    yield place.cwd / ".claude/settings.json", "project"
    yield place.config / "settings.json", "user"


def _read_layer(files: Files, path: Path, scope: Scope) -> Document | None:
    if not (layer := files.json(path, scope)):
        return None
    from claude_audit.claude_code.settings_schema import wrong_value  # building it takes a moment

    if wrong := wrong_value(layer.data) or malformed_guard(layer.data):
        keys, demand = wrong
        name = ".".join(map(str, keys[:2]))
        cause = f"Claude Code ignores this whole file: {name} is wrong"
        files.report(layer.origin(*keys), cause, f"Correct {name} ({demand})")
        return None
    for key, choices in CHOICES.items():
        if key in layer.data and layer.data[key] not in choices:
            fix = f"Set {key} to one of {', '.join(choices)}"
            files.report(layer.origin(key), f"Claude Code ignores this value of {key}", fix)
    for keys, ignored_in, fix in MISPLACED:
        if scope in ignored_in and dig(layer.data, *keys):
            files.report(layer.origin(*keys), f"Claude Code ignores {keys[-1]} in {scope} settings", fix)
    return layer
