"""The setup of the next session: what was collected, and what is in force."""

from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from claude_audit.model.catalog import Catalog, Provider
from claude_audit.model.client import Client
from claude_audit.model.document import strings
from claude_audit.model.logs import Session
from claude_audit.model.memory import BrokenImport, CountTokens, MemoryFile, ProjectTree
from claude_audit.model.origin import Origin, Problem, Scope, Sourced
from claude_audit.model.place import Place
from claude_audit.model.schedule import Job
from claude_audit.model.settings import Settings


class Agent(Struct, frozen=True):
    name: str
    origin: Origin
    listing: str = ""  # its line in every request
    body: str = ""
    declared_model: str | None = None
    loads_memory: bool = True
    built_in: bool = False
    model: str = ""
    inherits: bool = False
    cache_ttl: str | None = None  # as declared, then as resolved


class Skill(Struct, frozen=True):
    """A skill or a command."""

    name: str
    origin: Origin
    label: str
    description: str
    listed: bool
    model: Sourced[str] | None = None  # what it switches the conversation to
    listing: str = ""  # its line in every request


class Prompt(Struct, frozen=True):
    """Text that is sent whole: the selected output style, or the main agent's body."""

    name: str
    origin: Origin
    text: str


class Probe(Struct, frozen=True):
    """A server's own answer, or why there is none."""

    tools: tuple[str, ...] = ()
    schemas: str = ""
    instructions: str = ""
    failure: str = ""


class McpServer(Struct, frozen=True):
    name: str
    id: str  # as in tool names
    scope: Scope
    origin: Origin
    entry: dict[str, Any] = {}  # holds secrets: never shown
    off: str = ""  # why it does not load
    approved: bool = True
    plugin: str | None = None
    root: Path | None = None  # the plugin's folder
    probe: Probe | None = None
    tools: int | None = None
    deferred_text: str | None = None  # what it adds to a request in each state
    loaded_text: str | None = None
    seen: float | None = None  # the time of the log that shows its tools

    @property
    def active(self) -> bool:
        return not self.off

    @property
    def always_load(self) -> bool:
        return self.entry.get("alwaysLoad") is True

    def turned_off(self, settings: Settings) -> str:
        """Why it is off, by the switches that reach every kind of server."""
        if self.name in strings(settings.project_state("disabledMcpServers")):
            return "turned off with /mcp"
        whole = f"mcp__{self.id}"
        rules = settings.names("permissions", "deny")
        if any(
            rule == whole or (rule.endswith("*") and f"{whole}__".startswith(rule[:-1])) for rule in rules
        ):
            return "denied in permissions"
        return ""


class Hook(Struct, frozen=True):
    event: str
    program: str
    origin: Origin
    trims_output: bool
    enabled: bool = True


class Gateway(Struct, frozen=True):
    origin: Origin  # its key is the variable's name
    host: str | None  # scheme, host and port

    @property
    def is_base_url(self) -> bool:
        return self.origin.key == "ANTHROPIC_BASE_URL"


class Deferral(Struct, frozen=True):
    value: bool | None
    origin: Origin
    reason: str = ""
    cure: Literal["variable", "permission", "model", "auto", "upgrade", "old-gateway", "gateway"] | None = (
        None
    )


class Switch(Struct, frozen=True):
    """A mode that changes the model by itself."""

    name: str
    effect: str
    origin: Origin
    models: tuple[str, ...]  # that it switches to


class Tokenizer(Struct, frozen=True):
    name: str
    count: CountTokens
    foreign: bool = False  # Claude's counts, for a model that is not Claude


class Facts(Struct, frozen=True, kw_only=True):
    """All that was read from files and the environment."""

    place: Place
    settings: Settings
    memory: tuple[MemoryFile, ...]
    broken_imports: tuple[BrokenImport, ...]
    tree: ProjectTree
    agents: tuple[Agent, ...]
    skills: tuple[Skill, ...]
    style: Prompt | None
    mcp_servers: tuple[McpServer, ...]
    hooks: tuple[Hook, ...]
    jobs: tuple[Job, ...]
    problems: tuple[Problem, ...]
    changed: dict[Path, float]  # when each file that was read was last written


class Setup(Facts, frozen=True, kw_only=True):
    """The facts, resolved: what is in force for the next session."""

    catalog: Catalog
    client: Client
    provider: Provider
    newest: Session | None
    tokenizer: Tokenizer
    model: Sourced[str]
    effort: Sourced[str | None]
    switches: tuple[Switch, ...]
    gateways: tuple[Gateway, ...]
    deferral: Deferral
    cache_ttl: Sourced[str | None]
    subagent_ttl: Sourced[str | None]
    compact_window: Sourced[int] | None
    prompts: tuple[Prompt, ...]

    def count(self, text: str) -> int:
        return self.tokenizer.count(text)

    @property
    def startup_memory(self) -> list[MemoryFile]:
        return [file for file in self.memory if file.loading == "startup"]

    def listings(self) -> list[tuple[str, Origin, int]]:
        """The name, origin and tokens of each of the user's skills, agents and styles."""
        entries: list[Agent | Skill] = [*self.agents, *self.skills]
        lines = [(entry.name, entry.origin, entry.listing) for entry in entries if entry.listing]
        lines += [(prompt.name, prompt.origin, prompt.text) for prompt in self.prompts]
        return [(name, origin, self.count(text)) for name, origin, text in lines]

    def startup_tokens(self) -> dict[Path, int]:
        """What each file adds to every request."""
        sizes = [(file.path, self.count(file.text)) for file in self.startup_memory]
        sizes += [(origin.path, tokens) for _, origin, tokens in self.listings() if origin.path]
        totals: dict[Path, int] = {}
        for path, tokens in sizes:
            totals[path] = totals.get(path, 0) + tokens
        return totals

    def server_tokens(self, server: McpServer) -> int | None:
        up_front = server.always_load or self.deferral.value is False
        text = server.loaded_text if up_front else server.deferred_text
        return None if text is None else self.count(text)
