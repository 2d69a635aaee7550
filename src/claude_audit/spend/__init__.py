"""Pure arithmetic on requests: prices, rebuilds, sources and replay."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from claude_audit.domain.logs import Chain, Session, Window, newest_first
from claude_audit.domain.spend import Account, Analysis
from claude_audit.spend.ledger import account, total
from claude_audit.spend.merge import Merge
from claude_audit.spend.prices import Prices
from claude_audit.spend.replay import on_each_ttl


def conversation_of(session: Session, prices: Prices) -> Account:
    """A session's main chain as it was logged, with what it shares with a fork or had before the window."""
    return account(session, Chain("main", [replace(r, counted=True) for r in session.conversation]), prices)


def analyse(arriving: Iterable[Session], window: Window, prices: Prices) -> Analysis | None:
    """None if the window holds no request."""
    # Chains are priced as they arrive, while others are still being read. Few change in the merge.
    merge, priced = Merge(), {}
    for session in arriving:
        merge.add(session)
        priced.update({id(chain): account(session, chain, prices) for chain in session.chains})
    sessions = merge.counted_once(window)
    accounts = [priced.get(id(c)) or account(s, c, prices) for s in sessions for c in s.chains]
    if not accounts:
        return None
    sources: dict[str, float] = {}
    for entry in accounts:
        for name, usd in entry.sources.items():
            sources[name] = sources.get(name, 0) + usd
    dearest_first = sorted(sources.items(), key=lambda item: (-item[1], item[0]))
    with_unpriced = (
        r for entry in accounts if entry.bill.unpriced for r in entry.chain.requests if r.counted
    )
    return Analysis(
        sessions=sessions,
        accounts=accounts,
        bill=total([entry.bill for entry in accounts]),
        sources={name: usd for name, usd in dearest_first if usd},
        on_ttl={
            kind: on_each_ttl([a for a in accounts if a.chain.kind == kind]) for kind in ("main", "subagent")
        },
        calls=Counter(call for entry in accounts for call in entry.calls),
        unpriced_models=Counter(r.model for r in with_unpriced if not prices.knows(r.model)),
        start=min(entry.span[0] for entry in accounts),
        end=max(entry.span[1] for entry in accounts),
        newest=next((conversation_of(session, prices) for session in newest_first(sessions)), None),
        skipped_lines=sum(skipped.lines for session in merge.sessions for skipped in session.skipped),
    )
