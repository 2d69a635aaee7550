"""Finds where a chain lost its cache, and why."""

from itertools import pairwise

from claude_audit.claude_code.cache import TTL_SECONDS
from claude_audit.domain.logs import Request, ttl_used
from claude_audit.domain.spend import Cause, Rebuild, Tariff

LEAST_TOKENS = 2_000
LEAST_SHARE = 0.05
API_LABELS: dict[str | None, Cause] = {"tools_changed": "tools", "model_changed": "model"}


def expected_read(previous: Request, request: Request) -> int:
    return min(previous.read + previous.write, request.context)


def write_price(request: Request, tariff: Tariff) -> float:
    """What the request paid for a token that it did not read from the cache."""
    if not request.write:
        return tariff.input
    return tariff.write_5m + (tariff.write_1h - tariff.write_5m) * request.write_1h / request.write


def find_rebuilds(requests: list[Request], tariffs: list[Tariff]) -> list[Rebuild]:
    rebuilds = []
    ttl, ttl_known_to = "5m", 0
    for index, (previous, request) in enumerate(pairwise(requests), 1):
        if previous.read + previous.write - request.read <= LEAST_TOKENS or not request.counted:
            continue
        expected = expected_read(previous, request)
        lost = expected - request.read
        if lost <= LEAST_TOKENS or lost <= LEAST_SHARE * expected:
            continue
        tariff, gap = tariffs[index], request.time - previous.time
        ttl, ttl_known_to = ttl_used(requests[ttl_known_to:index]) or ttl, index
        written = min(lost, request.write)
        usd = written * write_price(request, tariff) + (lost - written) * tariff.input - lost * tariff.read
        cause = _cause(previous, request, gap > TTL_SECONDS[ttl])
        rebuilds.append(Rebuild(index, previous, request, cause, lost, usd, ttl))
    return rebuilds


def _cause(previous: Request, request: Request, expired: bool) -> Cause:
    if request.after_compaction:
        return "compaction"
    if request.model != previous.model or (
        "fast" in request.surcharges and "fast" not in previous.surcharges
    ):
        return "model"
    if expired:
        return "idle"
    if previous.effort and request.effort and previous.effort != request.effort:
        return "effort"
    if request.after_tool_change:
        return "tools"
    if request.version != previous.version:
        return "version"
    return API_LABELS.get(request.miss_label, "unknown")
