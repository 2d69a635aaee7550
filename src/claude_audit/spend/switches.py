"""Ties logged changes of model and effort to the modes that explain them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from claude_audit.claude_code.models import canonical
from claude_audit.domain.setup import Switch
from claude_audit.domain.spend import Rebuild, Spend, usd_of
from claude_audit.spend.prices import Prices
from claude_audit.spend.replay import on_model

type Reason = Switch | Literal["by hand", "effort"]


class OneModel(NamedTuple):
    """The model to stay on."""

    model: str
    saving: float


def switches_by_reason(spend: Spend | None, modes: Sequence[Switch]) -> dict[Reason, list[Rebuild]]:
    """Every mode is there, with or without rebuilds."""
    groups: dict[Reason, list[Rebuild]] = {mode: [] for mode in modes}
    for rebuild in spend.rebuilds if spend else ():
        if rebuild.cause in ("model", "effort") and not rebuild.request.job:
            groups.setdefault(_reason(rebuild, modes), []).append(rebuild)
    return groups


def _reason(rebuild: Rebuild, modes: Sequence[Switch]) -> Reason:
    if rebuild.cause == "effort":
        return "effort"
    between = {canonical(rebuild.previous.model), canonical(rebuild.request.model)}
    only_the_speed = len(between) == 1
    for mode in modes:
        targets = set(map(canonical, mode.models))
        explains = not targets if only_the_speed else bool(between & targets)
        if explains:
            return mode
    return "by hand"


def one_model(spend: Spend, rebuilds: Sequence[Rebuild], prices: Prices) -> OneModel | None:
    """The dearest of the switched models that still wins, so that the saving costs no quality."""
    conversations = spend.of_kind("main")
    paid = usd_of(conversations)
    models = {request.model for rebuild in rebuilds for request in (rebuild.previous, rebuild.request)}
    bills = {model: on_model(conversations, model, prices) for model in sorted(models)}
    winning = {model: usd for model, usd in bills.items() if usd is not None and usd < paid}
    if not winning:
        return None
    model = max(winning, key=winning.__getitem__)
    # What a cheaper model saves beyond the rebuilds is no waste, and is left out.
    return OneModel(model, min(paid - winning[model], usd_of(rebuilds)))
