"""Prices, and what a set of requests came to."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, cast

from msgspec import Struct

from claude_audit.domain.logs import Request

BILL_LINES = ("cache read", "cache write", "input", "output")


class Lines[T: float](NamedTuple):
    """One figure for each line of a bill, in the order of BILL_LINES."""

    cache_read: T
    cache_write: T
    input: T
    output: T

    @property
    def total(self) -> T:
        return cast("T", self.cache_read + self.cache_write + self.input + self.output)

    def shares(self) -> "Lines[float]":
        total = self.total or 1
        return Lines(
            self.cache_read / total, self.cache_write / total, self.input / total, self.output / total
        )


def add_lines[T: float](lines: Iterable[Lines[T]], zero: T) -> Lines[T]:
    columns = zip(Lines(zero, zero, zero, zero), *lines, strict=True)
    return Lines(*(cast("T", sum(column)) for column in columns))


class Factors(Struct, frozen=True, gc=False):
    """By how much a tariff is above the model's base price."""

    fast: float = 1
    long_prompt: float = 1
    long_output: float = 1
    region: float = 1


class Tariff(Struct, frozen=True, gc=False, kw_only=True):
    """USD per token. All are 0 unless it is `priced`."""

    state: Literal["priced", "unpriced", "uncounted"]
    input: float = 0
    output: float = 0
    read: float = 0
    write_5m: float = 0
    write_1h: float = 0
    factors: Factors = Factors()

    def write(self, ttl: str) -> float:
        return self.write_1h if ttl == "1h" else self.write_5m

    def unread(self, request: Request) -> float:
        """What the request paid for a token that it did not read from the cache."""
        if not request.write:
            return self.input
        return self.write_5m + (self.write_1h - self.write_5m) * request.write_1h / request.write


class Bill(Struct, frozen=True, kw_only=True):
    """The tokens and dollars of some requests."""

    requests: int = 0
    unpriced: int = 0
    partial: int = 0  # requests whose logged output is only a lower bound
    tokens: Lines[int] = Lines(0, 0, 0, 0)
    dollars: Lines[float] = Lines(0.0, 0.0, 0.0, 0.0)

    @property
    def usd(self) -> float | None:
        """None if no request has a known price."""
        return self.dollars.total if self.requests > self.unpriced else None


def add_bills(bills: list[Bill]) -> Bill:
    if len(bills) == 1:
        return bills[0]
    return Bill(
        requests=sum(bill.requests for bill in bills),
        unpriced=sum(bill.unpriced for bill in bills),
        partial=sum(bill.partial for bill in bills),
        tokens=add_lines((bill.tokens for bill in bills), 0),
        dollars=add_lines((bill.dollars for bill in bills), 0.0),
    )
