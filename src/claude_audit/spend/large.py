"""Finds the named things that cost much, in large pieces or by coming again and again."""

from collections.abc import Mapping
from statistics import median
from typing import NamedTuple

from claude_audit.domain import owners
from claude_audit.domain.spend import Spend
from claude_audit.spend.sources import Piece, pieces

NAMED = (owners.FILE, owners.MEMORY, owners.SKILL, owners.REMINDER, owners.IMAGES, owners.MCP, owners.TOOL)


class LargeSource(NamedTuple):
    name: str
    usd: float
    pieces: list[Piece]
    usual_tokens: int


def large_sources(spend: Spend, thresholds: Mapping[str, float]) -> list[LargeSource]:
    """Dearest first. The thresholds are those of `large-source`."""
    least = max(thresholds["min_share"] * spend.usd, thresholds["min_usd"])
    dear: dict[str, list[Piece]] = {
        name: [] for name, usd in spend.sources.items() if usd >= least and name.startswith(NAMED)
    }
    if not dear:
        return []
    logged = {name for one in spend.ledgers for name in one.sources if spend.names.source(name) in dear}
    for piece in pieces(spend.ledgers, lambda arrival: arrival.source in logged):
        dear[spend.names.source(piece.arrival.source)].append(piece)
    found = []
    for name, all_pieces in dear.items():
        wasteful = _wasteful(name, all_pieces, thresholds)
        usd = sum(piece.usd for piece in wasteful)
        if usd >= least:
            found.append(LargeSource(name, usd, wasteful, round(median(piece.tokens for piece in wasteful))))
    return found


def _wasteful(name: str, all_pieces: list[Piece], thresholds: Mapping[str, float]) -> list[Piece]:
    large = [piece for piece in all_pieces if piece.tokens >= thresholds["large_tokens"]]
    sizeable = [piece for piece in all_pieces if piece.tokens >= thresholds["sizeable_tokens"]]
    if name.startswith(owners.MCP):
        return sizeable
    if name.startswith(owners.TOOL):
        # Growth that a tool's own bytes cannot hold came from something that the log does not show.
        return [piece for piece in large if piece.arrival.size >= piece.tokens]
    # Short reads of the file that is being worked on are the work itself.
    repeats = sizeable if name.startswith(owners.FILE) else all_pieces
    return repeats if len(repeats) >= thresholds["many_times"] else large
