"""Cut or continue: after how many more requests a cut of one conversation has paid for itself."""

from math import ceil
from typing import NamedTuple

from claude_audit.claude_code.compaction import Toll
from claude_audit.domain.logs import ttl_used
from claude_audit.domain.spend import Ledger


class Payback(NamedTuple):
    """None: never."""

    clear: int | None
    compact: int | None


def payback(conversation: Ledger, toll: Toll, cached: int) -> Payback:
    """For a cut after the last request, while the cache is warm.

    Take `toll` from `compaction.toll_of`, and `cached` from `compaction.warm_prefix`.
    """
    tariff = conversation.tariffs[-1]
    last = conversation.requests[-1]
    context = last.context + last.output
    rewrite_price = tariff.write(ttl_used(conversation.requests) or "5m") - tariff.read

    def requests_to_pay(once: float, after: float) -> int | None:
        saved_each = (context - after) * tariff.read
        usd = once + max(0, after - cached) * rewrite_price
        return max(1, ceil(usd / saved_each)) if saved_each > 0 else None

    after_compaction = conversation.first_context + toll.kept + toll.regrowth
    reads = context + toll.requests * after_compaction
    return Payback(
        clear=requests_to_pay(0, conversation.first_context),
        compact=requests_to_pay(reads * tariff.read + toll.summary * tariff.output, after_compaction),
    )
