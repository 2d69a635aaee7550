"""What the logged requests cost, and why."""

from collections import Counter
from typing import Literal

from msgspec import Struct

from claude_audit.domain.logs import CODE_MODE, MCP, Chain, Request, Session

type Cause = Literal["idle", "model", "effort", "tools", "compaction", "version", "unknown"]

CAUSES: tuple[Cause, ...] = ("idle", "model", "effort", "tools", "compaction", "version", "unknown")
BILL_LINES = ("cache read", "cache write", "input", "output")

# Sources of cost, besides the names of what enters a context.
PREFIX = "start-up prefix"
OUTPUT = "output"
REREAD_OUTPUT = "re-read output"
REBUILDS = "cache rebuilds"
UNCACHED = "history sent uncached"
UNATTRIBUTED = "not attributable"


class Tariff(Struct, frozen=True, gc=False):
    """USD per token."""

    input: float
    output: float
    read: float
    write_5m: float
    write_1h: float

    def write(self, ttl: str) -> float:
        return self.write_1h if ttl == "1h" else self.write_5m


class Bill(Struct, frozen=True):
    """Tokens and dollars, each in the order of BILL_LINES."""

    requests: int = 0
    unpriced: int = 0
    partial: int = 0  # requests whose logged output is only a lower bound
    tokens: tuple[int, ...] = (0, 0, 0, 0)
    dollars: tuple[float, ...] = (0, 0, 0, 0)
    writes_on: tuple[float, ...] = (0, 0)  # the same writes at the 5m price, and at the 1h price

    @property
    def usd(self) -> float | None:
        return sum(self.dollars) if self.requests > self.unpriced else None


class Rebuild(Struct, frozen=True):
    index: int  # in its chain
    previous: Request
    request: Request
    cause: Cause
    tokens: int
    usd: float
    ttl: str

    @property
    def gap(self) -> float:
        return self.request.time - self.previous.time


class Account(Struct, frozen=True):
    """One chain, priced. The lists of figures run beside its requests."""

    session: Session
    chain: Chain
    contexts: list[int]
    peaks: list[int]  # the largest context so far
    tariffs: list[Tariff]
    carry: list[float]  # what one more token in the prefix would have cost
    carry_total: float
    bill: Bill
    span: tuple[float, float]  # of its counted requests
    pauses: list[int]  # the requests that came after the shortest TTL had run out
    calls: list[str]
    rebuilds: list[Rebuild]
    sources: dict[str, float]


class Analysis(Struct, frozen=True, kw_only=True):
    """The window's requests."""

    sessions: list[Session]
    accounts: list[Account]
    bill: Bill
    sources: dict[str, float]  # dearest first; they add up to the bill
    on_ttl: dict[str, dict[str, float]]  # kind of chain -> TTL -> the bill, replayed
    calls: Counter[str]
    unpriced_models: Counter[str]
    start: float
    end: float
    newest: Account | None  # the newest conversation, whole
    skipped_lines: int

    @property
    def rebuilds(self) -> list[Rebuild]:
        return [rebuild for account in self.accounts for rebuild in account.rebuilds]

    def of_kind(self, kind: str) -> list[Account]:
        return [account for account in self.accounts if account.chain.kind == kind]

    def server_calls(self, server_id: str) -> int | None:
        """None if no log shows the server, or if calls may hide inside Code Mode."""
        logged = not self.calls[CODE_MODE] and any(server_id in s.observed.servers for s in self.sessions)
        return self.calls[MCP + server_id] or (0 if logged else None)

    def sources_under(self, prefix: str) -> dict[str, float]:
        return {
            name.removeprefix(prefix): usd for name, usd in self.sources.items() if name.startswith(prefix)
        }


class Restart(Struct, frozen=True):
    """What starting again involves, in tokens."""

    cached: int  # the part of a prefix that other sessions keep warm
    summary: int  # written by a compaction
    kept: int  # in the context after one, besides the prefix
    measured: bool  # from the user's own compactions


class CutAdvice(Struct, frozen=True):
    peak: int  # the largest context
    window: int | None  # the cheapest autoCompactWindow, if any wins
    saving: float
    compactions: int
    break_even: int | None  # the context from which compacting pays
    horizon: int  # ... within so many requests, the median rest of a session


class Payback(Struct, frozen=True):
    """After how many more requests a cut of one session has paid for itself. None: never."""

    clear: int | None
    compact: int | None


class Jump(Struct, frozen=True):
    index: int
    tokens: int
    cause: str
