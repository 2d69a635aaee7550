"""Counts each reply once across all files, and only inside the window."""

from operator import attrgetter

from msgspec.structs import replace

from claude_audit.model.logs import Chain, Request, Session, Window

_key, _time = attrgetter("key"), attrgetter("time")


def count_once(sessions: list[Session], window: Window) -> list[Session]:
    """The sessions with a request in the window, in a fixed order.

    Copies and earlier requests stay in their chains, uncounted: they are the history of what follows.
    """
    sessions = sorted(sessions, key=lambda session: (session.end, session.path))
    chains = [chain for session in sessions for chain in session.chains]
    cutoff = window.cutoff(max((max(map(_time, chain.requests)) for chain in chains), default=0))
    owners: dict[str, Request] = {}
    fullest: dict[str, Request] = {}  # copies that know more of the output than their owner
    with_copies = set()
    # A reply belongs to a conversation before a subagent, and to a fork's parent, which ends sooner.
    for chain in sorted(chains, key=lambda chain: (chain.is_copy, chain.kind != "main")):
        own = dict(zip(map(_key, chain.requests), chain.requests, strict=True))
        if not owners.keys().isdisjoint(own):
            for key in [key for key in own if key in owners]:
                copy = own.pop(key)
                with_copies.add(id(chain))
                if copy.output > fullest.get(key, owners[key]).output:
                    fullest[key] = copy
        owners |= own

    def settled(chain: Chain) -> Chain | None:
        untouched = id(chain) not in with_copies and not (
            fullest and any(r.key in fullest for r in chain.requests)
        )
        if untouched and min(map(_time, chain.requests)) >= cutoff:
            return chain
        requests = [
            replace(r, output=best.output, final=best.final, counted=owners[r.key] is r and r.time >= cutoff)
            for r in chain.requests
            for best in [fullest.get(r.key, r)]
        ]
        return replace(chain, requests=requests) if any(request.counted for request in requests) else None

    kept = (replace(session, chains=list(filter(None, map(settled, session.chains)))) for session in sessions)
    return [session for session in kept if session.chains]
