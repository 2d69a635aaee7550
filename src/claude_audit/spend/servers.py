"""What carrying an MCP server's tools cost."""

from typing import NamedTuple

from claude_audit.claude_code.tools import MCP_PREFIX
from claude_audit.domain.finding import Cost
from claude_audit.domain.servers import McpServer
from claude_audit.domain.setup import Setup
from claude_audit.domain.spend import Spend
from claude_audit.spend.carrying import Carrying, carriers, cost_of


class Carried(NamedTuple):
    """What a server's tools cost, and how much of that their names alone would not have."""

    cost: Cost
    deferral_saves: float = 0


def carried(server: McpServer, setup: Setup, spend: Spend | None) -> Carried:
    """Each session is priced as it ran: with the tools' names, or with their whole schemas."""
    sessions = spend.sessions_with(server.id) if spend else []
    offers = {session.setup.tools for session in sessions}
    in_full = {offered for offered in offers if f'"{MCP_PREFIX}{server.id}__' in offered.schemas}
    chains = [one for one in carriers(spend, server.scope) if one.session.setup.tools in offers]
    up_front = Carrying(one for one in chains if one.session.setup.tools in in_full)
    deferred = Carrying(one for one in chains if one.session.setup.tools not in in_full)
    names = setup.count(server.deferred_text or "")
    schemas = setup.count(server.loaded_text or "") if in_full else 0
    usd = (up_front.usd(schemas) or 0) + (deferred.usd(names) or 0)
    return Carried(cost_of(usd, setup.server_tokens(server)), up_front.usd(max(0, schemas - names)) or 0)


def together(costs: list[Cost]) -> Cost:
    """The tokens are known only if those of each server are."""
    tokens = [cost.tokens for cost in costs if cost.tokens is not None]
    usd = sum(cost.usd or 0 for cost in costs)
    if len(tokens) < len(costs):
        return cost_of(usd, None)
    return cost_of(usd, sum(tokens) or None)
