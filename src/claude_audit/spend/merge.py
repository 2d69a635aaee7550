"""Counts each reply once across all files, and only inside the window."""

from operator import attrgetter

from msgspec.structs import replace

from claude_audit.domain.logs import Chain, Request, Session, Window

_key, _time = attrgetter("key"), attrgetter("time")


class Merge:
    """Takes sessions as they arrive, so that little is left to do once the last is in."""

    def __init__(self) -> None:
        self.sessions: list[Session] = []
        self._holders: dict[str, Chain] = {}  # the last chain that was seen with each reply
        self._overlapping: set[int] = set()
        self._starts: dict[int, float] = {}
        self._newest = 0.0

    def add(self, session: Session) -> None:
        self.sessions.append(session)
        for chain in session.chains:
            keys, times = dict.fromkeys(map(_key, chain.requests), chain), list(map(_time, chain.requests))
            if not self._holders.keys().isdisjoint(keys):
                others = (self._holders[key] for key in keys if key in self._holders)
                self._overlapping.update(map(id, (chain, *others)))
            self._holders |= keys
            self._starts[id(chain)], self._newest = min(times), max(self._newest, *times)

    def counted_once(self, window: Window) -> list[Session]:
        """The sessions with a request in the window, in a fixed order.

        Copies and earlier requests stay in their chains, uncounted: they are the history of what follows.
        """
        sessions = sorted(self.sessions, key=lambda session: (session.end, session.path))
        cutoff = window.cutoff(self._newest)
        copies: dict[str, list[Request]] = {}
        overlapping = [chain for s in sessions for chain in s.chains if id(chain) in self._overlapping]
        # A reply belongs to a conversation before a subagent, and to a fork's parent, which ends sooner.
        for chain in sorted(overlapping, key=lambda chain: (chain.is_copy, chain.kind != "main")):
            for request in chain.requests:
                copies.setdefault(request.key, []).append(request)

        def settled(request: Request) -> Request:
            same = copies.get(request.key, [request])
            fullest = max(same, key=lambda copy: (copy.output, copy.final))
            counted = same[0] is request and request.time >= cutoff
            return replace(request, output=fullest.output, final=fullest.final, counted=counted)

        def kept(chain: Chain) -> Chain | None:
            if id(chain) not in self._overlapping and self._starts[id(chain)] >= cutoff:
                return chain
            requests = list(map(settled, chain.requests))
            return replace(chain, requests=requests) if any(request.counted for request in requests) else None

        merged = (
            replace(session, chains=list(filter(None, map(kept, session.chains)))) for session in sessions
        )
        return [session for session in merged if session.chains]
