"""Pure arithmetic on requests: prices, rebuilds, sources and replay."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain as flatten
from operator import attrgetter

from msgspec.structs import replace

from claude_audit.analysis.ledger import account, total
from claude_audit.analysis.merge import count_once
from claude_audit.analysis.prices import Prices
from claude_audit.analysis.replay import on_each_ttl
from claude_audit.model.logs import Chain, Session, Window, newest_first
from claude_audit.model.spend import Account, Analysis


def conversation_of(session: Session, prices: Prices) -> Account:
    """A session's main chain as it was logged, with what it shares with a fork or had before the window."""
    return account(session, Chain("main", [replace(r, counted=True) for r in session.conversation]), prices)


def analyse(arriving: Iterable[Session], window: Window, prices: Prices) -> Analysis | None:
    """None if the window holds no request."""
    # Chains are priced as they arrive, while others are still being read. Few change in the merge.
    logged, priced = [], {}
    for session in arriving:
        logged.append(session)
        priced.update({id(chain): account(session, chain, prices) for chain in session.chains})
    sessions = count_once(logged, window)
    accounts = [
        priced.get(id(c)) or account(session, c, prices) for session in sessions for c in session.chains
    ]
    requests = [request for entry in accounts for request in entry.chain.requests if request.counted]
    if not requests:
        return None
    sources: dict[str, float] = {}
    for entry in accounts:
        for name, usd in entry.sources.items():
            sources[name] = sources.get(name, 0) + usd
    unpriced = (
        r.model
        for a in accounts
        if a.bill.unpriced
        for r in a.chain.requests
        if r.counted and not prices.knows(r.model)
    )
    times = list(map(attrgetter("time"), requests))
    return Analysis(
        sessions=sessions,
        accounts=accounts,
        bill=total([entry.bill for entry in accounts]),
        sources={
            name: usd for name, usd in sorted(sources.items(), key=lambda item: (-item[1], item[0])) if usd
        },
        on_ttl={
            kind: on_each_ttl([a for a in accounts if a.chain.kind == kind]) for kind in ("main", "subagent")
        },
        calls=Counter(flatten.from_iterable(map(attrgetter("calls"), requests))),
        unpriced_models=Counter(unpriced),
        start=min(times),
        end=max(times),
        newest=next((conversation_of(session, prices) for session in newest_first(sessions)), None),
        skipped_lines=sum(skipped.lines for session in logged for skipped in session.skipped),
        partial_outputs=len(requests) - sum(map(attrgetter("final"), requests)),
    )
