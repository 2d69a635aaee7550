"""Counts each request and each event once across all files, and only inside the window."""

from operator import attrgetter

from msgspec.structs import replace

from claude_audit.domain.events import Event
from claude_audit.domain.logs import Chain, Request, Session, Window

_key = attrgetter("key")
_time = attrgetter("time")


class Merge:
    """Takes sessions as they arrive, so that little is left to do once the last is in."""

    def __init__(self) -> None:
        self.sessions: list[Session] = []
        self._holders: dict[str, Chain] = {}  # the last chain that was seen with each reply
        self._overlapping: set[int] = set()  # the ids of the chains that share a reply with another
        self._spans: dict[int, tuple[float, float]] = {}

    def add(self, session: Session) -> None:
        self.sessions.append(session)
        for chain in session.chains:
            holders = dict.fromkeys(map(_key, chain.requests), chain)
            if not self._holders.keys().isdisjoint(holders):
                others = [self._holders[key] for key in holders if key in self._holders]
                self._overlapping.update(map(id, [chain, *others]))
            self._holders |= holders
            times = list(map(_time, chain.requests))
            self._spans[id(chain)] = (min(times), max(times))

    def newest(self, sessions: list[Session]) -> float:
        """The time of the newest request in these sessions, or 0."""
        return max((self._spans[id(chain)][1] for session in sessions for chain in session.chains), default=0)

    def counted_once(self, window: Window) -> list[Session]:
        """The sessions with a request or an event in the window, in a fixed order.

        Copies and earlier requests stay in their chains, uncounted: they are the history of what follows.
        """
        # What a fork copied belongs to its parent, which ends sooner.
        sessions = sorted(self.sessions, key=lambda session: (session.end, session.path))
        copies = self._copies(sessions)
        seen: set[Event] = set()
        merged = []
        for session in sessions:
            settled = (self._settled(chain, copies, window) for chain in session.chains)
            chains = [chain for chain in settled if chain]
            events = _new_events(session.events, seen, window)
            if chains or events or session.skipped:
                merged.append(replace(session, chains=chains, events=events))
        return merged

    def _copies(self, sessions: list[Session]) -> dict[str, list[Request]]:
        """The copies of each reply in the chains that overlap. The first is the one that counts."""
        chains = [chain for session in sessions for chain in session.chains if id(chain) in self._overlapping]
        # A reply belongs to a conversation before a subagent, and to a subagent before a progress record.
        chains.sort(key=lambda chain: (chain.is_copy, chain.kind != "main"))
        copies: dict[str, list[Request]] = {}
        for chain in chains:
            for request in chain.requests:
                copies.setdefault(request.key, []).append(request)
        return copies

    def _settled(self, chain: Chain, copies: dict[str, list[Request]], window: Window) -> Chain | None:
        """The same object if all of it counts, and None if nothing does."""
        first, last = self._spans[id(chain)]
        if id(chain) not in self._overlapping and window.holds(first) and window.holds(last):
            return chain
        requests = [
            _settled(request, copies.get(request.key, [request]), window) for request in chain.requests
        ]
        if not any(request.counted for request in requests):
            return None
        return replace(chain, requests=requests)


def _settled(request: Request, copies: list[Request], window: Window) -> Request:
    fullest = max(copies, key=lambda copy: (copy.output, copy.final))
    counted = copies[0] is request and window.holds(request.time)
    return replace(request, output=fullest.output, final=fullest.final, counted=counted)


def _new_events(events: list[Event], seen: set[Event], window: Window) -> list[Event]:
    new = []
    for event in events:
        if window.holds(event.time) and event not in seen:
            new.append(event)
        if event.id:  # without one, a copy cannot be told from a coincidence
            seen.add(event)
    return new
