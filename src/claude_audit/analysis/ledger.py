"""Prices one chain."""

from collections.abc import Callable, Iterable

from claude_audit.analysis.prices import UNCOUNTED, UNPRICED, Prices
from claude_audit.analysis.rebuilds import find_rebuilds, write_price
from claude_audit.analysis.sources import attribute
from claude_audit.model.logs import Chain, Request, Session
from claude_audit.model.spend import Account, Bill, Rebuild, Tariff


def account(session: Session, chain: Chain, prices: Prices) -> Account:
    requests = chain.requests
    tariffs = prices.tariffs(requests)
    bill = bill_of(zip(requests, tariffs, strict=True))
    rebuilds = find_rebuilds(requests, tariffs)
    if chain.kind in ("main", "subagent"):
        sources = attribute(requests, tariffs, rebuilds, bill)
    else:
        sources = {chain.kind: bill.usd or 0}
    contexts, carry = [request.context for request in requests], _carry(requests, tariffs, rebuilds)
    return Account(session, chain, contexts, tariffs, carry, sum(carry), bill, rebuilds, sources)


def bill_of(priced: Iterable[tuple[Request, Tariff]]) -> Bill:
    count = unpriced = read = write = fresh = output = 0
    read_usd = write_usd = fresh_usd = output_usd = 0.0
    for request, tariff in priced:
        if tariff is UNCOUNTED:
            continue
        count += 1
        unpriced += tariff is UNPRICED
        read += request.read
        write += request.write
        fresh += request.input
        output += request.output
        read_usd += request.read * tariff.read
        write_usd += (request.write - request.write_1h) * tariff.write_5m + request.write_1h * tariff.write_1h
        fresh_usd += request.input * tariff.input
        output_usd += request.output * tariff.output
    return Bill(count, unpriced, (read, write, fresh, output), (read_usd, write_usd, fresh_usd, output_usd))


def total(bills: list[Bill]) -> Bill:
    return Bill(
        sum(bill.requests for bill in bills),
        sum(bill.unpriced for bill in bills),
        tuple(map(sum, zip(Bill().tokens, *(bill.tokens for bill in bills), strict=True))),
        tuple(map(sum, zip(Bill().dollars, *(bill.dollars for bill in bills), strict=True))),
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
