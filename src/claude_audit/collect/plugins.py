"""Finds the plugins that load, and the folders that they load from."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from claude_audit.domain.document import Document
from claude_audit.domain.origin import Origin
from claude_audit.domain.place import Place
from claude_audit.domain.settings import Settings
from claude_audit.formats.loose import dig, strings, typed
from claude_audit.system.files import Files

MANIFEST = ".claude-plugin/plugin.json"
DEFAULT_FILES = {"hooks": "hooks/hooks.json", "mcpServers": ".mcp.json"}


class Plugin(Struct, frozen=True):
    id: str
    name: str
    root: Path
    manifest: Document | None
    enabled_by: Origin

    def named_paths(self, key: str) -> list[Path]:
        return [self.root / name for name in strings(dig(self.manifest and self.manifest.data, key))]

    def folders(self, key: str, default: str) -> list[Path]:
        """Paths in the manifest replace the default folder."""
        return self.named_paths(key) or [self.root / default]

    def documents(self, files: Files, key: Literal["hooks", "mcpServers"]) -> list[Document]:
        """The default file, those that the manifest names, and the manifest itself."""
        paths = dict.fromkeys([self.root / DEFAULT_FILES[key], *self.named_paths(key)])
        found = [document for path in paths if (document := files.json(path, "plugin"))]
        return [*found, self.manifest] if self.manifest and typed(dict, self.manifest.data, key) else found


def read_plugins(files: Files, place: Place, settings: Settings) -> list[Plugin]:
    return [*_from_marketplaces(files, place, settings), *_from_skills_folders(files, place, settings)]


def _plugin(files: Files, plugin_id: str, root: Path, enabled_by: Origin) -> Plugin:
    manifest = files.json(root / MANIFEST, "plugin")
    name = typed(str, manifest and manifest.data, "name") or plugin_id.partition("@")[0]
    return Plugin(plugin_id, name, root, manifest, enabled_by)


def _data(files: Files, path: Path) -> Any:
    document = files.json(path)
    return document and document.data


def _from_marketplaces(files: Files, place: Place, settings: Settings) -> Iterator[Plugin]:
    moved = settings.shell.get("CLAUDE_CODE_PLUGIN_CACHE_DIR")
    folder = place.expand(moved, place.cwd) if moved else place.config / "plugins"
    marketplaces = _data(files, folder / "known_marketplaces.json")
    installed = _data(files, folder / "installed_plugins.json")
    named = {name for layer in settings.layers for name in typed(dict, layer.data, "enabledPlugins")}
    for plugin_id in sorted(named):
        enabled = settings.get("enabledPlugins", plugin_id)
        name, _, market = plugin_id.partition("@")
        if not (enabled and enabled.value and (marketplace := typed(dict, marketplaces, market))):
            continue
        installs = typed(list, installed, "plugins", plugin_id)
        here = [
            i
            for i in installs
            if typed(str, i, "projectPath") in ("", str(place.cwd), str(place.state_folder))
        ]
        if installs and not here:
            continue
        cached = typed(str, here, 0, "installPath")
        root = Path(cached) if cached and files.kind(Path(cached)) else None
        if not root or dig(marketplace, "source", "source") == "directory":
            root = _in_marketplace(files, folder / typed(str, marketplace, "installLocation"), name) or root
        if root:
            yield _plugin(files, plugin_id, root, enabled.origin)


def _in_marketplace(files: Files, location: Path, name: str) -> Path | None:
    listed = typed(list, _data(files, location / ".claude-plugin/marketplace.json"), "plugins")
    source = next((typed(str, entry, "source") for entry in listed if dig(entry, "name") == name), "")
    return location / source if source and files.kind(location / source) else None


def _from_skills_folders(files: Files, place: Place, settings: Settings) -> Iterator[Plugin]:
    folders = [place.config, *([place.cwd / ".claude"] if settings.trusted else [])]
    for folder in dict.fromkeys(folders):
        for root in files.children(folder / "skills"):
            if files.kind(root / MANIFEST):
                plugin = _plugin(
                    files, f"{root.name}@skills-dir", root, Origin(root / MANIFEST, scope="user")
                )
                if settings.value("enabledPlugins", f"{plugin.name}@skills-dir") is not False:
                    yield plugin
