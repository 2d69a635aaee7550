"""Prices tokens that stand in the start-up prefix."""

from collections.abc import Iterable

from claude_audit.domain.finding import Cost
from claude_audit.domain.origin import Scope
from claude_audit.domain.spend import Ledger, Spend

_EVERY_PROJECT: frozenset[Scope | None] = frozenset({"managed", "user", "account"})


def carriers(spend: Spend | None, scope: Scope | None = "project") -> list[Ledger]:
    """The conversations and subagents that start with what is set up in `scope`.

    A project's files are charged to its own sessions alone, whichever logs were read.
    """
    if not spend:
        return []
    chains = [ledger for ledger in spend.ledgers if ledger.chain.kind in ("main", "subagent")]
    if scope in _EVERY_PROJECT:
        return chains
    return [ledger for ledger in chains if ledger.session.in_project]


class Carrying:
    """What it cost these chains to carry some tokens from their first request on."""

    def __init__(self, ledgers: Iterable[Ledger]) -> None:
        chains = list(ledgers)
        self._per_token = sum(ledger.carry_total for ledger in chains)
        # A file that has grown since cannot have cost more than the largest prefix did.
        self._most = max((ledger.first_context for ledger in chains), default=0)

    def usd(self, tokens: float | None) -> float | None:
        """None with no priced request to go by."""
        if not tokens or not self._per_token:
            return None
        return min(tokens, self._most) * self._per_token

    def cost(self, tokens: int | None) -> Cost:
        if not tokens:
            return Cost()
        usd = self.usd(tokens)
        return Cost(usd=usd, tokens=tokens, basis="measured" if usd else "counted")


def cost_of(usd: float, tokens: int | None) -> Cost:
    """Measured where there are dollars, and else only counted."""
    if usd:
        return Cost(usd=usd, tokens=tokens, basis="measured")
    return Cost(tokens=tokens, basis="counted" if tokens else None)
