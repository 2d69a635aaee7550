"""Finds the requests that paid more than they had to."""

from collections.abc import Callable
from typing import NamedTuple

from claude_audit.claude_code.models import canonical
from claude_audit.domain.bills import Factors
from claude_audit.domain.logs import Session
from claude_audit.domain.spend import Ledger, Spend, Stretch, usd_of


class Surcharged(NamedTuple):
    """The requests that paid one premium."""

    requests: int
    costs: list[tuple[Session, float]]  # of the premium alone
    dearest: Ledger
    factors: Factors  # of the dearest stretch

    @property
    def usd(self) -> float:
        return sum(usd for _, usd in self.costs)


def surcharge(spend: Spend, premium: Callable[[Stretch], float]) -> Surcharged | None:
    """None if no request paid the premium."""
    paying = [(one, stretch) for one in spend.ledgers for stretch in one.stretches if premium(stretch) > 0]
    if not paying:
        return None
    dearest, dearest_stretch = max(paying, key=lambda pair: premium(pair[1]))
    return Surcharged(
        requests=sum(stretch.bill.requests for _, stretch in paying),
        costs=[(ledger.session, premium(stretch)) for ledger, stretch in paying],
        dearest=dearest,
        factors=dearest_stretch.tariff.factors,
    )


def paid_by_key(spend: Spend) -> float:
    """All but the sessions whose logs show that the login paid."""
    return usd_of(ledger for ledger in spend.ledgers if ledger.session.setup.credential != "login")


def chains_on(spend: Spend, model: str) -> list[Ledger]:
    """Those that ended on a model."""
    return [ledger for ledger in spend.ledgers if canonical(ledger.requests[-1].model) == canonical(model)]
