"""Splits a bill into the base price and the premiums on it."""

from claude_audit.domain import owners
from claude_audit.domain.spend import Ledger, Rebuild, Stretch, usd_of


def premiums_of(ledger: Ledger) -> dict[str, float]:
    """They add up to the chain's bill. Each factor is taken off in turn, so none is counted twice."""
    if not ledger.usd:
        return {}
    premiums = {
        owners.FAST_PREMIUM: sum(map(fast_premium, ledger.stretches)),
        owners.LONG_PREMIUM: sum(map(long_premium, ledger.stretches)),
        owners.REGION_PREMIUM: sum(map(_region_premium, ledger.stretches)),
    }
    plain = ledger.usd - sum(premiums.values())
    rebuilt = sum(_at_base_price(rebuild, ledger) for rebuild in ledger.rebuilds)
    uncached = (plain - rebuilt) * _uncached_share(ledger)
    return premiums | {
        owners.REBUILD_PREMIUM: rebuilt,
        owners.UNCACHED_PREMIUM: uncached,
        owners.BASE_PRICE: plain - rebuilt - uncached,
    }


def _at_base_price(rebuild: Rebuild, ledger: Ledger) -> float:
    factors = ledger.tariffs[rebuild.index].factors
    return rebuild.usd / (factors.fast * factors.long_prompt * factors.region)


def _uncached_share(ledger: Ledger) -> float:
    """Of the bill without its rebuilds."""
    uncached = ledger.sources.get(owners.UNCACHED, 0)
    return uncached / (ledger.usd - usd_of(ledger.rebuilds)) if uncached > 0 else 0


def fast_premium(stretch: Stretch) -> float:
    """What the same tokens would not have cost at the standard speed."""
    return stretch.bill.dollars.total * (1 - 1 / stretch.tariff.factors.fast)


def long_premium(stretch: Stretch) -> float:
    """What they would not have cost below the long-prompt tier, at the standard speed."""
    factors = stretch.tariff.factors
    dollars = stretch.bill.dollars
    on_prompt = (dollars.total - dollars.output) * (1 - 1 / factors.long_prompt)
    on_output = dollars.output * (1 - 1 / factors.long_output)
    return (on_prompt + on_output) / factors.fast


def _region_premium(stretch: Stretch) -> float:
    rest = stretch.bill.dollars.total - fast_premium(stretch) - long_premium(stretch)
    return rest * (1 - 1 / stretch.tariff.factors.region)
