"""Where plugins are installed, and the files that one holds."""

from claude_audit.claude_code.mcp_servers import SERVERS_FILE, SERVERS_KEY

PLUGINS_FOLDER = "plugins"
KNOWN_MARKETPLACES_FILE = "known_marketplaces.json"
INSTALLED_PLUGINS_FILE = "installed_plugins.json"

# In known_marketplaces.json. A marketplace of this kind is read from its own folder, not from the cache.
MARKETPLACE_KIND = ("source", "source")
LIVE_MARKETPLACE = "directory"
MARKETPLACE_LOCATION = "installLocation"

# In installed_plugins.json.
INSTALL_PATH = "installPath"
INSTALL_PROJECT = "projectPath"

METADATA_FOLDER = ".claude-plugin"
MANIFEST = f"{METADATA_FOLDER}/plugin.json"
MARKETPLACE_MANIFEST = f"{METADATA_FOLDER}/marketplace.json"

# The file that is read for each of these manifest keys, beside those that the manifest names.
DEFAULT_FILES = {"hooks": "hooks/hooks.json", SERVERS_KEY: SERVERS_FILE}

# The marketplace of a plugin that lies in a skills folder.
SKILLS_MARKETPLACE = "skills-dir"
