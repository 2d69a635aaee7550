"""Prices the user's own requests on another model."""

from collections.abc import Iterable
from typing import NamedTuple

from claude_audit.claude_code.models import NEW_TOKENS_PER_OLD, OLD_TOKENIZER
from claude_audit.domain.bills import Tariff
from claude_audit.domain.spend import Ledger, usd_of
from claude_audit.spend.billing import stretches_of
from claude_audit.spend.ledger import carry_prices
from claude_audit.spend.prices import Prices


class Repriced(NamedTuple):
    """A chain as it would run today."""

    ledger: Ledger
    tariffs: list[Tariff]
    carry: list[float]
    growth: float  # tokens today for each logged one
    has_new_tokenizer: bool


def token_growth(logged: str, model: str, prices: Prices) -> float:
    """The same text has more tokens on the newer tokenizer."""
    was_old = prices.tokenizer(logged) == OLD_TOKENIZER
    is_old = prices.tokenizer(model) == OLD_TOKENIZER
    if was_old == is_old:
        return 1
    return NEW_TOKENS_PER_OLD if was_old else 1 / NEW_TOKENS_PER_OLD


def on_next_model(ledger: Ledger, model: str, prices: Prices) -> Repriced:
    """On the model that the next session will use.

    A chain that ran on a cheaper one was put there on purpose, and keeps its prices.
    """
    logged = ledger.requests[-1].model
    if 0 < prices.base(model).read < prices.base(logged).read:
        tariffs = prices.tariffs(ledger.requests, model)
        carry = carry_prices(ledger.requests, tariffs, ledger.rebuilds)
        is_new = prices.tokenizer(model) != OLD_TOKENIZER
        return Repriced(ledger, tariffs, carry, token_growth(logged, model, prices), is_new)
    return Repriced(ledger, ledger.tariffs, ledger.carry, 1, prices.tokenizer(logged) != OLD_TOKENIZER)


def on_model(ledgers: Iterable[Ledger], model: str, prices: Prices) -> float | None:
    """The bill with the same text sent to `model`, and so with no switch. None if a price is unknown."""
    if not prices.knows(model):
        return None
    usd = 0.0
    for ledger in ledgers:
        if ledger.bill.unpriced:
            return None
        usd += _chain_on(ledger, model, prices) * token_growth(ledger.requests[-1].model, model, prices)
    return usd


def _chain_on(ledger: Ledger, model: str, prices: Prices) -> float:
    tariffs = prices.tariffs(ledger.requests, model)
    usd = sum(stretch.bill.dollars.total for stretch in stretches_of(ledger.requests, tariffs))
    for rebuild in ledger.rebuilds:
        if rebuild.cause == "model":
            tariff = tariffs[rebuild.index]
            usd -= rebuild.tokens * (tariff.unread(rebuild.request) - tariff.read)
    return usd


def saving_on(ledgers: list[Ledger], now: str, other: str, prices: Prices) -> float:
    """Of `other` against the model that would be used `now`, and never more than against what was paid."""
    with_other = on_model(ledgers, other, prices)
    as_it_is = on_model(ledgers, now, prices)
    if with_other is None or as_it_is is None:
        return 0
    return max(0, min(as_it_is, usd_of(ledgers)) - with_other)
