"""What the logs lack: requests that leave no reply, and agents whose logs are gone."""

from collections import Counter

from claude_audit.domain.events import AgentLaunch, ClientTotal
from claude_audit.domain.spend import Ledger, Spend
from claude_audit.spend.billing import bills_by


def unlogged_usd(spend: Spend) -> float | None:
    """The client's own totals, less the logged replies. None if no session has a total to go by."""
    totals = spend.events_of(ClientTotal)
    last_totals = {session.path: total for session, total in totals}
    after_reply = {total.after: total for _, total in reversed(totals)}
    ledgers: dict[str, list[Ledger]] = {}
    for ledger in spend.ledgers:
        ledgers.setdefault(ledger.session.path, []).append(ledger)
    gaps = (_gap(ledgers.get(path, []), total, after_reply) for path, total in last_totals.items())
    known = [gap for gap in gaps if gap is not None]
    return sum(known) if known else None


def _gap(ledgers: list[Ledger], total: ClientTotal, after_reply: dict[str, ClientTotal]) -> float | None:
    if not ledgers or any(ledger.bill.unpriced for ledger in ledgers):
        return None
    conversation = ledgers[0].session.conversation
    inherited = 0.0
    if copied := [request for request in conversation if not request.counted]:
        # A fork's total starts from its parent's. Without that, as before the window, nothing is known.
        parents = after_reply.get(copied[-1].key)
        if not parents:
            return None
        inherited = parents.usd
    is_final = bool(conversation) and conversation[-1].key == total.after
    logged = bills_by(ledgers, lambda _, request: is_final or request.time <= total.time).get(True)
    return max(0, total.usd - inherited - (logged.dollars.total if logged else 0))


def missing_agent_logs(spend: Spend) -> int:
    """How many agents were launched and left no log."""
    launched = Counter(session.path for session, _ in spend.events_of(AgentLaunch))
    agents = (ledger for ledger in spend.of_kind("subagent") if not ledger.chain.workflow_run)
    # A subagent can be in its own file and in its parent's progress records.
    logged = Counter(path for path, _ in {(one.session.path, one.chain.agent_id) for one in agents})
    return (launched - logged).total()
