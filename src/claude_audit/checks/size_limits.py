"""The limits on what loads at start, and the room that they leave for the memory files."""

from typing import NamedTuple

from claude_audit.checker import AMBER, GREEN, RED, Context, Setup, Severity
from claude_audit.domain.memory_plan import Limits

FILE_RULE = "memory-file-size"
TOTAL_RULE = "memory-total-size"
STARTUP_RULE = "startup-size"


class Sizes(NamedTuple):
    """The tokens that a setup adds to a first request."""

    memory: int
    descriptions: int  # with the style and the main agent
    tools: int

    @property
    def total(self) -> int:
        return sum(self)


def sizes_of(setup: Setup) -> Sizes:
    return Sizes(
        memory=sum(setup.count(file.text) for file in setup.startup_memory),
        descriptions=sum(tokens for _, _, tokens in setup.listings()),
        tools=sum(setup.server_tokens(server) or 0 for server in setup.mcp_servers if server.active),
    )


def limits_of(ctx: Context, rule: str) -> Limits:
    """A size rule's limit, and where its AMBER band starts."""
    thresholds = ctx.all_thresholds[rule]
    limit = thresholds["max_tokens"]
    return Limits(limit=int(limit), aim=int(limit * thresholds["warn_share"]))


def against_limits(tokens: int, limits: Limits) -> tuple[Severity, str]:
    """The severity of a size, and the words for it."""
    if tokens > limits.limit:
        return RED, f"over {limits.limit:,} tokens"
    if tokens > limits.aim:
        return AMBER, f"close to {limits.limit:,} tokens"
    return GREEN, f"within {limits.limit:,} tokens"


def memory_limits(ctx: Context) -> Limits:
    """What all memory files have to fit in: their own limits, or less where they have to give way."""
    every = _limits_on_all_memory(ctx)
    return Limits(limit=min(limits.limit for limits in every), aim=min(limits.aim for limits in every))


def on_the_way_to(ctx: Context, goal: Limits) -> list[Limits]:
    """The looser limits on all memory, then `goal`. A plan that falls short of it may still meet those."""
    looser = [limits for limits in _limits_on_all_memory(ctx) if limits.limit > goal.limit]
    return [*sorted(looser, reverse=True), goal]


def _limits_on_all_memory(ctx: Context) -> list[Limits]:
    """The largest part of a setup is the one that gives way."""
    own = limits_of(ctx, TOTAL_RULE)
    sizes = sizes_of(ctx.setup)
    if sizes.memory < max(sizes):
        return [own]
    return [own, room_left(limits_of(ctx, STARTUP_RULE), sizes.total - sizes.memory)]


def room_left(limits: Limits, taken: int) -> Limits:
    return Limits(limit=max(0, limits.limit - taken), aim=max(0, limits.aim - taken))
