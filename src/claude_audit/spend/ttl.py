"""Prices the user's own requests under the other cache lifetime."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from claude_audit.claude_code.cache import TTL_SECONDS
from claude_audit.domain.bills import Tariff
from claude_audit.domain.logs import Request
from claude_audit.domain.spend import Ledger, Rebuild
from claude_audit.spend.prices import Prices
from claude_audit.spend.rebuilds import expected_read
from claude_audit.spend.replay import Repriced, on_next_model

SHORTEST_TTL = min(TTL_SECONDS.values())


class TtlSaving(NamedTuple):
    """What another TTL would have saved in each half of the window's requests."""

    earlier: float
    later: float

    @property
    def usd(self) -> float:
        return self.earlier + self.later

    @property
    def halves_agree(self) -> bool:
        return self.earlier > 0 and self.later > 0


def surviving_prefix(ledgers: Sequence[Ledger]) -> int:
    """What is still read after a break: the prefix that other sessions keep warm."""
    rebuilds = (rebuild for ledger in ledgers for rebuild in ledger.rebuilds)
    after_breaks = [rebuild.request.read for rebuild in rebuilds if rebuild.cause == "idle"]
    at_start = [ledger.requests[0].read for ledger in ledgers]
    return int(median(after_breaks or at_start or [0]))


def predicted_loss(previous: Request, request: Request, ttl: str, surviving: int) -> int:
    """The tokens that a break loses, from the timestamps alone."""
    if request.time - previous.time <= TTL_SECONDS[ttl]:
        return 0
    return max(0, expected_read(previous, request) - surviving)


def extra_costs(ledger: Ledger, tariffs: list[Tariff], ttl: str, surviving: int) -> Iterator[float]:
    """What each request would have cost under `ttl`, less what it did.

    Misses after breaks are predicted. Other rebuilds, and the first request, stay as they were.
    """
    rebuilds = {rebuild.index: rebuild for rebuild in ledger.rebuilds}
    previous = ledger.requests[0]
    for index, (request, tariff) in enumerate(zip(ledger.requests, tariffs, strict=True)):
        price = tariff.write(ttl)
        extra = request.write * (price - tariff.unread(request))
        if request.time - previous.time > SHORTEST_TTL:
            more_lost = _more_lost(previous, request, rebuilds.get(index), ttl, surviving)
            extra += more_lost * (price - tariff.read)
        yield extra
        previous = request


def _more_lost(previous: Request, request: Request, rebuild: Rebuild | None, ttl: str, surviving: int) -> int:
    if not request.write or (rebuild and rebuild.cause != "idle"):
        return 0
    really_lost = min(rebuild.tokens, request.write) if rebuild else 0
    return predicted_loss(previous, request, ttl, surviving) - really_lost


def ttl_saving(chains: Sequence[Repriced], in_force: str, other: str) -> TtlSaving:
    """Where the window had both TTLs, only what was really paid can have been saved."""
    in_order = sorted(chains, key=lambda chain: chain.ledger.start)
    surviving = surviving_prefix([chain.ledger for chain in in_order])
    with_other = _against_paid(in_order, other, surviving)
    if with_other.usd <= 0:  # it is dearer than what was paid, whatever is in force
        return with_other
    as_is = _against_paid(in_order, in_force, surviving)
    return TtlSaving(
        earlier=with_other.earlier - max(0, as_is.earlier),
        later=with_other.later - max(0, as_is.later),
    )


def _against_paid(chains: Sequence[Repriced], ttl: str, surviving: int) -> TtlSaving:
    extras: list[float] = []
    for chain in chains:
        costs = extra_costs(chain.ledger, chain.tariffs, ttl, surviving)
        counted = zip(costs, chain.ledger.requests, strict=True)
        extras += [usd * chain.growth for usd, request in counted if request.counted]
    middle = len(extras) // 2
    return TtlSaving(earlier=-sum(extras[:middle]), later=-sum(extras[middle:]))


def saving_on_next_model(
    ledgers: Sequence[Ledger], model: str | None, prices: Prices, in_force: str, other: str
) -> TtlSaving:
    """`ttl_saving` on the next session's `model`. With None, each chain keeps its own."""
    if other == "1h" and not any(rebuild.cause == "idle" for one in ledgers for rebuild in one.rebuilds):
        return TtlSaving(0, 0)  # with no break to cure, dearer writes cannot win
    chains = [on_next_model(one, model or one.requests[-1].model, prices) for one in ledgers]
    return ttl_saving(chains, in_force, other)
