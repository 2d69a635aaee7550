"""The setup of the next session: what was collected, and what is in force."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from claude_audit.claude_code.models import Catalog, Provider
from claude_audit.domain.client import Client
from claude_audit.domain.hooks import Hook
from claude_audit.domain.jobs import Job
from claude_audit.domain.listings import Agent, Prompt, Skill
from claude_audit.domain.logs import Session
from claude_audit.domain.memory import BrokenImport, CountTokens, MemoryFile
from claude_audit.domain.origin import Origin, Sourced
from claude_audit.domain.place import Place
from claude_audit.domain.problem import Problem
from claude_audit.domain.servers import McpServer
from claude_audit.domain.settings import Settings
from claude_audit.domain.tree import ProjectTree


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
