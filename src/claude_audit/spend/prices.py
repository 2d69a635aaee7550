"""The price of a request's tokens."""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime
from math import inf, prod

from claude_audit.claude_code.models import Catalog, Price, canonical
from claude_audit.domain.logs import Request
from claude_audit.domain.spend import Tariff

PER_TOKEN = 1e-6
WRITE_5M, WRITE_1H = 1.25, 2
# Two zero tariffs, told apart by identity: nothing to pay, and no known price.
UNCOUNTED = Tariff(0, 0, 0, 0, 0)
UNPRICED = Tariff(0, 0, 0, 0, 0)

_BEDROCK_REGION = re.compile(r"(?:^|/)(us-gov|us|eu|au|jp|apac)\.anthropic\.")

# (usual, for a long prompt, over how many tokens, until when, before a price cut, until when)
type _Plan = tuple[Tariff, Tariff, float, float, Tariff, float]


class Prices:
    def __init__(self, catalog: Catalog, overrides: Mapping[str, Price]) -> None:
        self._catalog = catalog
        self._overrides = {canonical(name): price for name, price in overrides.items()} | dict(overrides)
        self._plans: dict[tuple[str, str], _Plan] = {}

    def knows(self, model: str) -> bool:
        return self._price(model) is not None

    def tariffs(self, requests: list[Request], on_model: str | None = None) -> list[Tariff]:
        """One for each request: on its own model, or as if it had been sent to another."""
        tariffs, model, surcharges = [], None, None
        for request in requests:
            if request.model != model or request.surcharges != surcharges:
                model, surcharges = request.model, request.surcharges
                usual, long, over, long_until, earlier, earlier_until = self._plan(
                    on_model or model, surcharges
                )
            if not request.counted:
                tariffs.append(UNCOUNTED)
            elif request.context > over and request.time < long_until:
                tariffs.append(long)
            else:
                tariffs.append(earlier if request.time < earlier_until else usual)
        return tariffs

    def _price(self, model: str) -> Price | None:
        own = self._overrides.get(model) or self._overrides.get(canonical(model))
        return own or self._catalog.model(model).price

    def _plan(self, model: str, surcharges: str) -> _Plan:
        if (model, surcharges) not in self._plans:
            price, plan = self._price(model), (UNPRICED, UNPRICED, inf, 0.0, UNPRICED, 0.0)
            if price:
                factor, long, earlier = (
                    self._factor(price, model, surcharges.split()),
                    price.long,
                    price.earlier,
                )
                usual = _tariff(price, price.read, factor, factor)
                plan = (
                    usual,
                    _tariff(price, price.read, factor * long.input, factor * long.output) if long else usual,
                    long.over if long else inf,
                    _midnight(long.until) if long and long.until else inf,
                    _tariff(price, earlier.read, factor, factor) if earlier else usual,
                    _midnight(earlier.until) if earlier else 0,
                )
            self._plans[model, surcharges] = plan
        return self._plans[model, surcharges]

    def _factor(self, price: Price, model: str, surcharges: list[str]) -> float:
        if region := _BEDROCK_REGION.search(model):
            surcharges.append("bedrock-gov" if region[1] == "us-gov" else "bedrock-region")
        factors = self._catalog.factors if price.regional else {"batch": self._catalog.factors["batch"]}
        return prod((factors | {"fast": price.fast or 1}).get(name, 1) for name in surcharges)


def _tariff(price: Price, read: float, prompt_factor: float, output_factor: float) -> Tariff:
    scale = prompt_factor * PER_TOKEN
    return Tariff(
        price.input * scale,
        price.output * output_factor * PER_TOKEN,
        read * scale,
        (price.input * WRITE_5M if price.write_5m is None else price.write_5m) * scale,
        (price.input * WRITE_1H if price.write_1h is None else price.write_1h) * scale,
    )


def _midnight(day: date) -> float:
    return datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp()
