"""Adds requests up into bills."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import groupby
from operator import attrgetter

from claude_audit.domain.bills import Bill, Lines, Tariff, add_bills
from claude_audit.domain.logs import Request
from claude_audit.domain.spend import Ledger, Stretch

_trigger = attrgetter("trigger")


def bill_of(requests: list[Request], tariff: Tariff) -> Bill:
    """Of requests that share one tariff."""
    read = write = write_1h = uncached = output = final = 0
    for request in requests:
        read += request.read
        write += request.write
        write_1h += request.write_1h
        uncached += request.input
        output += request.output
        final += request.final
    return Bill(
        requests=len(requests),
        unpriced=len(requests) if tariff.state == "unpriced" else 0,
        partial=len(requests) - final,
        tokens=Lines(cache_read=read, cache_write=write, input=uncached, output=output),
        dollars=Lines(
            cache_read=read * tariff.read,
            cache_write=(write - write_1h) * tariff.write_5m + write_1h * tariff.write_1h,
            input=uncached * tariff.input,
            output=output * tariff.output,
        ),
    )


def stretches_of(requests: list[Request], tariffs: list[Tariff]) -> list[Stretch]:
    """The counted requests, cut wherever the tariff or the trigger changes."""
    runs = _billed_runs(requests, tariffs, map(_trigger, requests))
    return [Stretch(tariff, trigger, bill) for tariff, trigger, bill in runs]


def bills_by[K: Hashable](
    ledgers: Iterable[Ledger], group: Callable[[Ledger, Request], K | None]
) -> dict[K, Bill]:
    """The counted requests' bill for each group. Those in the group None are left out."""
    parts: dict[K, list[Bill]] = {}
    for ledger in ledgers:
        groups = [group(ledger, request) for request in ledger.requests]
        for _, name, bill in _billed_runs(ledger.requests, ledger.tariffs, groups):
            if name is not None:
                parts.setdefault(name, []).append(bill)
    return {name: add_bills(bills) for name, bills in parts.items()}


def _billed_runs[K](
    requests: list[Request], tariffs: list[Tariff], groups: Iterable[K]
) -> Iterator[tuple[Tariff, K, Bill]]:
    start = 0
    for (tariff, group), run in groupby(zip(tariffs, groups, strict=True)):
        stop = start + len(list(run))
        if tariff.state != "uncounted":
            yield tariff, group, bill_of(requests[start:stop], tariff)
        start = stop
