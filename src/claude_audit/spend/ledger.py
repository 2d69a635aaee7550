"""Prices one chain."""

from collections.abc import Callable, Iterable
from itertools import accumulate, pairwise
from operator import attrgetter
from typing import Any

from claude_audit.claude_code.cache import TTL_SECONDS
from claude_audit.domain.logs import Chain, Request, Session
from claude_audit.domain.spend import Account, Bill, Rebuild, Tariff
from claude_audit.spend.prices import UNCOUNTED, UNPRICED, Prices
from claude_audit.spend.rebuilds import find_rebuilds, write_price
from claude_audit.spend.sources import attribute

SHORTEST_TTL = min(TTL_SECONDS.values())


def account(session: Session, chain: Chain, prices: Prices) -> Account:
    requests = chain.requests
    tariffs = prices.tariffs(requests)
    bill = bill_of(zip(requests, tariffs, strict=True))
    rebuilds = find_rebuilds(requests, tariffs)
    if chain.kind in ("main", "subagent"):
        sources = attribute(requests, tariffs, rebuilds, bill)
    else:
        sources = {chain.kind: bill.usd or 0}
    counted = [request for request in requests if request.counted]
    times, carry = [request.time for request in counted], _carry(requests, tariffs, rebuilds)
    contexts = [request.context for request in requests]
    steps = enumerate(pairwise(requests), 1)
    return Account(
        session=session,
        chain=chain,
        contexts=contexts,
        peaks=list(accumulate(contexts, max)),
        tariffs=tariffs,
        carry=carry,
        carry_total=sum(carry),
        bill=bill,
        span=(min(times), max(times)),
        pauses=[index for index, (previous, request) in steps if request.time - previous.time > SHORTEST_TTL],
        calls=[call for request in counted for call in request.calls],
        rebuilds=rebuilds,
        sources=sources,
    )


def bill_of(priced: Iterable[tuple[Request, Tariff]]) -> Bill:
    count = unpriced = final = read = write = fresh = output = 0
    read_usd = write_usd = fresh_usd = output_usd = on_5m = on_1h = 0.0
    for request, tariff in priced:
        if tariff is UNCOUNTED:
            continue
        count += 1
        unpriced += tariff is UNPRICED
        final += request.final
        read += request.read
        write += request.write
        fresh += request.input
        output += request.output
        read_usd += request.read * tariff.read
        write_usd += (request.write - request.write_1h) * tariff.write_5m + request.write_1h * tariff.write_1h
        fresh_usd += request.input * tariff.input
        output_usd += request.output * tariff.output
        on_5m += request.write * tariff.write_5m
        on_1h += request.write * tariff.write_1h
    dollars = (read_usd, write_usd, fresh_usd, output_usd)
    return Bill(count, unpriced, count - final, (read, write, fresh, output), dollars, (on_5m, on_1h))


def total(bills: list[Bill]) -> Bill:
    def columns(name: str) -> tuple[Any, ...]:
        return tuple(map(sum, zip(*map(attrgetter(name), [Bill(), *bills]), strict=True)))

    return Bill(
        requests=sum(bill.requests for bill in bills),
        unpriced=sum(bill.unpriced for bill in bills),
        partial=sum(bill.partial for bill in bills),
        tokens=columns("tokens"),
        dollars=columns("dollars"),
        writes_on=columns("writes_on"),
    )


def bills_by(accounts: list[Account], group: Callable[[Account, Request], str]) -> dict[str, Bill]:
    groups: dict[str, list[tuple[Request, Tariff]]] = {}
    for entry in accounts:
        for request, tariff in zip(entry.chain.requests, entry.tariffs, strict=True):
            if request.counted:
                groups.setdefault(group(entry, request), []).append((request, tariff))
    return {name: bill_of(priced) for name, priced in groups.items()}


def _carry(requests: list[Request], tariffs: list[Tariff], rebuilds: list[Rebuild]) -> list[float]:
    """A token is written when first sent or rebuilt, and read on every other request."""
    carry = [t.read if r.read else write_price(r, t) for r, t in zip(requests, tariffs, strict=True)]
    for index in (0, *(rebuild.index for rebuild in rebuilds)):
        carry[index] = write_price(requests[index], tariffs[index])
    return carry
