"""Prices the user's own requests under another TTL, or on another model."""

from statistics import median

from claude_audit.claude_code.cache import TTL_SECONDS
from claude_audit.domain.bills import Tariff
from claude_audit.domain.logs import Request
from claude_audit.domain.spend import Ledger
from claude_audit.spend.billing import stretches_of
from claude_audit.spend.prices import Prices
from claude_audit.spend.rebuilds import expected_read


def surviving_prefix(accounts: list[Ledger]) -> int:
    """What is still read after a break: the prefix that other sessions keep warm."""
    after_breaks = [r.request.read for entry in accounts for r in entry.rebuilds if r.cause == "idle"]
    return int(median(after_breaks or [entry.chain.requests[0].read for entry in accounts] or [0]))


def predicted_loss(previous: Request, request: Request, ttl: str, surviving: int) -> int:
    """The tokens that a break loses, from the timestamps alone."""
    if request.time - previous.time <= TTL_SECONDS[ttl]:
        return 0
    return max(0, expected_read(previous, request) - surviving)


def on_each_ttl(accounts: list[Ledger]) -> dict[str, float]:
    """The bill under each TTL. Misses after breaks are predicted; other rebuilds stay as they were."""
    surviving = surviving_prefix(accounts)
    bills = dict.fromkeys(TTL_SECONDS, 0.0)
    for entry in accounts:
        requests, (read_usd, _, input_usd, output_usd) = entry.chain.requests, entry.bill.dollars
        pauses = [i for i in range(1, len(requests)) if requests[i].time - requests[i - 1].time > 300]
        rebuilds = {rebuild.index: rebuild for rebuild in entry.rebuilds}
        for ttl in TTL_SECONDS:
            write_usd = sum(s.bill.tokens.cache_write * s.tariff.write(ttl) for s in entry.stretches)
            bills[ttl] += read_usd + write_usd + input_usd + output_usd
            for index in pauses:
                request, tariff, rebuild = requests[index], entry.tariffs[index], rebuilds.get(index)
                if request.write and (not rebuild or rebuild.cause == "idle"):
                    lost = min(rebuild.tokens, request.write) if rebuild else 0
                    more = predicted_loss(requests[index - 1], request, ttl, surviving) - lost
                    bills[ttl] += more * (tariff.write(ttl) - tariff.read)
    return bills


def on_model(accounts: list[Ledger], model: str, prices: Prices) -> float | None:
    """The bill with every request on `model`, and so with no switch. Token counts stay as they were."""
    if not prices.knows(model) or any(entry.bill.unpriced for entry in accounts):
        return None
    usd = 0.0
    for entry in accounts:
        tariffs = prices.tariffs(entry.chain.requests, model)
        usd += sum(s.bill.dollars.total for s in stretches_of(entry.requests, tariffs))
        switches = (rebuild for rebuild in entry.rebuilds if rebuild.cause == "model")
        usd -= sum(r.tokens * _rewrite(r.request, tariffs[r.index]) for r in switches)
    return usd


def _rewrite(request: Request, tariff: Tariff) -> float:
    return tariff.unread(request) - tariff.read
