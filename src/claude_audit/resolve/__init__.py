"""Pure: which model, effort, TTL, deferral and tokenizer are in force, and why."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import asdict, replace

from claude_audit.claude_code.models import Catalog
from claude_audit.claude_code.versions import version_numbers
from claude_audit.domain.client import Client
from claude_audit.domain.logs import Session, newest_first
from claude_audit.domain.memory import CountTokens, MemoryFile
from claude_audit.domain.origin import Origin
from claude_audit.domain.setup import Facts, Setup, Tokenizer
from claude_audit.resolve import cache, jobs, listings, tools
from claude_audit.resolve.models import Models


def resolve(
    facts: Facts,
    sessions: list[Session],
    catalog: Catalog,
    *,
    version: str | None,
    tokenizer: Tokenizer | None,
    claude_counter: Callable[[str], CountTokens],
) -> Setup:
    sessions = newest_first(sessions)
    newest, settings = next(iter(sessions), None), facts.settings
    client = _client(version, newest)
    # A model that `modelOverrides` renames behaves as before.
    renames = (pair for layer in settings.layers for pair in layer.data.get("modelOverrides", {}).items())
    catalog = replace(catalog, models={new: catalog.model(old) for old, new in renames} | catalog.models)
    models = Models(settings, catalog, client, newest)
    agents = listings.offered_agents(facts.agents, settings)
    lead = next((agent for agent in facts.agents if agent.name == settings.value("agent")), None)
    choice = models.choice(lead)
    model = models.main(choice)
    traits = catalog.model(model.value).traits
    window = models.window(choice.value, model.value)
    subagent_ttl = cache.subagent_ttl(models, sessions)
    gateways = tools.gateways(settings)
    is_claude = "claude" in model.value.lower() or model.value.startswith("arn:")
    foreign = not (is_claude or model.value in (*catalog.models, "default"))
    resolved: dict[str, Any] = {
        "memory": tuple(_as_loaded(file, client) for file in facts.memory),
        "agents": tuple(
            cache.with_ttl(models.of_agent(agent, model.value), subagent_ttl) for agent in agents
        ),
        "skills": listings.within_budget(facts.skills, settings, window, traits),
        "mcp_servers": tools.with_logs(facts.mcp_servers, settings, sessions),
        "jobs": jobs.with_logs(facts.jobs, models, model.value, sessions),
    }
    return Setup(
        **asdict(facts) | resolved,
        catalog=catalog,
        client=client,
        provider=models.provider.value,
        newest=newest,
        tokenizer=tokenizer
        or Tokenizer(f"ctok {traits.tokenizer}", claude_counter(traits.tokenizer), foreign),
        model=model,
        effort=models.effort(model.value),
        switches=tuple(models.switches(choice, model.value, facts.skills)),
        gateways=gateways,
        deferral=tools.deferral(models, model, gateways),
        cache_ttl=cache.main_ttl(models, model.value),
        subagent_ttl=subagent_ttl,
        compact_window=models.compact_window(model.value),
        prompts=listings.prompts(facts.style, lead),
    )


def _client(version: str | None, newest: Session | None) -> Client:
    if version:
        return Client(version, Origin(note="--claude-version"))
    if newest and (numbers := version_numbers(newest.conversation[-1].version or "")):
        return Client(".".join(map(str, numbers)), newest.origin)
    return Client()


def _as_loaded(file: MemoryFile, client: Client) -> MemoryFile:
    if file.kind == "agents-md" and not client.has("agents-md"):
        return replace(file, loading="never", reason=f"Claude Code {client.version} does not read AGENTS.md")
    return file
