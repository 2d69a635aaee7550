"""The figures behind the charts of the HTML page."""

from datetime import date
from typing import NamedTuple

from claude_audit.domain.bills import Bill
from claude_audit.domain.setup import Setup
from claude_audit.domain.spend import Ledger, Spend
from claude_audit.spend.cut_offs import cut_offs
from claude_audit.views import Grouping
from claude_audit.views.usage import bills_of

REST_OF_THE_PREFIX = "the rest of the newest session's first request: system prompt, tools, prompt"


class Days(NamedTuple):
    """The time line. It reaches to the cut-offs too, as the plan is shared with other projects."""

    first: date
    last: date
    bills: dict[date, Bill]
    cut_offs: list[float]


def startup_parts(setup: Setup, spend: Spend | None) -> dict[str, float]:
    """The tokens of each thing in the first request, largest first."""
    files = setup.startup_tokens().items()
    parts: dict[str, float] = {setup.place.show(path): tokens for path, tokens in files}
    for server in setup.mcp_servers:
        tokens = setup.server_tokens(server) if server.active else None
        if tokens:
            parts[f"MCP server {server.name}"] = tokens
    first_context = spend.newest.first_context if spend and spend.newest else 0
    rest = first_context - sum(parts.values())
    if rest > 0:
        parts[REST_OF_THE_PREFIX] = rest
    return dict(sorted(parts.items(), key=lambda item: -item[1]))


def days_of(spend: Spend, machine: Spend) -> Days:
    """The project's cost on each local day, and the machine's cut-offs."""
    bills = {date.fromisoformat(name): bill for name, bill in bills_of(spend, Grouping.DAY).items()}
    times = [cut_off.time for cut_off in cut_offs(machine)]
    dates = [*bills, *map(date.fromtimestamp, times)]
    return Days(first=min(dates), last=max(dates), bills=bills, cut_offs=times)


def dearest_conversations(spend: Spend, most: int) -> list[Ledger]:
    """Dearest first."""
    return sorted(spend.of_kind("main"), key=lambda ledger: -ledger.usd)[:most]
