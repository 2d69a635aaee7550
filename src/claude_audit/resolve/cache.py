"""How long the prompt cache lives."""

from collections.abc import Iterator

from msgspec.structs import replace

from claude_audit.claude_code.cache import TTL_SECONDS
from claude_audit.claude_code.models import family
from claude_audit.domain.listings import Agent
from claude_audit.domain.logs import Session, ttl_used
from claude_audit.domain.origin import Origin, Sourced
from claude_audit.resolve.models import Models

API_CREDENTIALS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")


def main_ttl(models: Models, model: str) -> Sourced[str | None]:
    settings, alias = models.settings, family(model)
    # A family's switch hits only the id that its alias points to, and every Fable.
    is_hit = alias and (alias == "fable" or models.id_of(alias) == model)
    if is_hit and (off := settings.switch(f"DISABLE_PROMPT_CACHING_{alias}".upper())):
        return Sourced("off", off)
    if chosen := next(_chosen(models, "CLAUDE_CODE_PROMPT_CACHE_TTL", "promptCacheTtl"), None):
        return chosen
    if models.newest and (logged := ttl_used(models.newest.conversation)):
        return Sourced(logged, models.newest.origin)
    if (
        models.provider.origin.is_chosen
        or settings.get("apiKeyHelper")
        or any(map(settings.variable, API_CREDENTIALS))
    ):
        return Sourced("5m", Origin(note="the default on API billing"))
    return Sourced(None, Origin(note="no setting or log names it"))


def subagent_ttl(models: Models, sessions: list[Session]) -> Sourced[str | None]:
    if chosen := next(
        _chosen(models, "CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL", "subagentPromptCacheTtl"), None
    ):
        return chosen
    for session in sessions:
        for chain in session.chains:
            if chain.kind == "subagent" and (logged := ttl_used(chain.requests)):
                return Sourced(logged, session.origin)
    return Sourced("5m")


def with_ttl(agent: Agent, shared: Sourced[str | None]) -> Agent:
    """An agent's own TTL gives way to every setting but ENABLE_PROMPT_CACHING_1H."""
    overruled = shared.origin.is_chosen and not shared.origin.key.startswith("ENABLE_")
    return (
        agent if agent.cache_ttl in TTL_SECONDS and not overruled else replace(agent, cache_ttl=shared.value)
    )


def _chosen(models: Models, variable: str, key: str) -> Iterator[Sourced[str | None]]:
    """What the user has asked for, strongest first."""
    settings = models.settings
    for name, ttl in (("DISABLE_PROMPT_CACHING", "off"), ("FORCE_PROMPT_CACHING_5M", "5m")):
        if on := settings.switch(name):
            yield Sourced(ttl, on)
    for found in (
        (settings.variable(variable), *settings.each(key)) if models.client.has("ttl-settings") else ()
    ):
        if found and found.value in tuple(TTL_SECONDS):
            yield Sourced(found.value, found.origin)
    on_bedrock = models.provider.value == "bedrock"
    for name in ("ENABLE_PROMPT_CACHING_1H", *["ENABLE_PROMPT_CACHING_1H_BEDROCK"] * on_bedrock):
        if on := settings.switch(name):
            yield Sourced("1h", on)
